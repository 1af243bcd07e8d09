"""Experiments: `generate` makes instances, `bench` runs many, and `hunt` seeks worst cases.

`families/` has what `generate` draws from, `batch/` runs the jobs of `bench`, and `report/` sums
them up.
"""
