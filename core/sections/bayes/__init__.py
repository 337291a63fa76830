"""The Bayesian fit."""
