"""A whole study, and the file in which it is saved."""
