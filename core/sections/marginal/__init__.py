"""Standardised risks."""
