"""Estimators for scikit-learn, and `distill`, which imitates a fitted model of any library."""
