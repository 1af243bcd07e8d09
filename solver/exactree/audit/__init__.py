"""Faults in a rule system: gaps, overlaps, dead rules and features that never matter."""
