"""From an execution trace to modelled Cortex-M4 cycles. docs/timing.md gives the method."""
