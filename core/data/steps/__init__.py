"""Preparation steps, one class each."""
