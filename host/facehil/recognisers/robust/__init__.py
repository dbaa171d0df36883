"""The weightless recogniser to ship."""
