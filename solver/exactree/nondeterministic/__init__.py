"""Certificates, and the nondeterministic trees that are made of them."""
