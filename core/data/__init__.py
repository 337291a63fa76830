"""From a file's bytes to typed, cleaned columns."""
