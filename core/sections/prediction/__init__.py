"""Risks for new patients."""
