"""Observed and fitted proportions."""
