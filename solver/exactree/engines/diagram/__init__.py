"""Exact search on a rule system's decision diagram, one box of inputs at a time."""
