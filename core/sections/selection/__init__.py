"""Choosing terms by AIC or BIC."""
