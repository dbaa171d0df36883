"""Load, jobs, latency and masks of a run of any length, from its sparse events."""
