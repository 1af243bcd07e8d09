"""Exact search on boxes, for rule systems with thresholds."""
