"""Hardware-in-the-loop tests for Cortex-M firmware, without a board."""
