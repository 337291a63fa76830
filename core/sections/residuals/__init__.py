"""Residuals and influence."""
