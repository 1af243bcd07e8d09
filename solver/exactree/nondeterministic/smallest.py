"""Fewest nodes or leaves of a nondeterministic tree."""
