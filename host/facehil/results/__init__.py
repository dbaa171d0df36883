"""A run's figures, the budgets that they are held to, and their comparison with the accepted baseline."""
