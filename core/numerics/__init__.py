"""Algorithms on arrays: likelihoods, Newton's method, separation, sandwiches, samplers and imputation."""
