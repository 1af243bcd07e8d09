"""The work behind `check`: gaps, overlaps, dead rules and irrelevant features."""
