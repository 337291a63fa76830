"""The statistical review."""
