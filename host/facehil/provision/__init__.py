"""Tools and data that are fetched into the cache on first use."""
