"""Certificates of single inputs, and the nondeterministic trees that are made of them."""
