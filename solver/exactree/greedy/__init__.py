"""Greedy algorithms: the upper bounds that exact runs start from."""
