"""Plumbing that knows nothing of firmware or faces."""
