"""Enrolling, identifying and evaluating: what the commands, the keywords and Python users call."""
