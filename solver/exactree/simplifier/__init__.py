"""Fewer questions for a tree that a user already has."""
