"""Greedy trees. They give the exact engines their start."""
