"""The cascade of Wang and Sitjongsataporn (2026)."""
