"""Rival models on the same rows."""
