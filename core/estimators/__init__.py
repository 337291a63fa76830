"""From a design to estimates: one file for each method. No statsmodels object leaves this package."""
