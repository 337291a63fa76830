"""What may be wrong with a column's values. Each rule shows its evidence, and the user decides."""
