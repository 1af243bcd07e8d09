"""Exact search on the rules themselves, for systems whose inputs are too many to list."""
