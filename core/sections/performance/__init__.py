"""Discrimination, calibration and usefulness."""
