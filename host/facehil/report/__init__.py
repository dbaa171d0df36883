"""Static pages that work offline."""
