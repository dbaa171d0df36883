"""Biometric figures from scores. Rates are fractions from 0 to 1."""
