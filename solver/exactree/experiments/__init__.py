"""Experiments over many problems: `bench`, `hunt` and `generate`."""
