"""The two readings of Zarkasi et al. (2026): faces as matrices of bits."""
