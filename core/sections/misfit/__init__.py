"""The half-normal plot of groups, which judges the model."""
