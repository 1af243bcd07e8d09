"""Cheap sets that meet every one of some sets. Reducts and certificates are such sets."""
