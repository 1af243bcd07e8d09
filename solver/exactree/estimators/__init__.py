"""Estimators for scikit-learn: a file for each, on a shared `base` and shared `inputs`."""
