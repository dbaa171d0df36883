"""Fetches the default faces and the detector's weights into the cache."""
