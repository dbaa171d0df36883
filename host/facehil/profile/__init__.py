"""Where a run's modelled cycles go. docs/profiles.md describes the views."""
