"""Hypothesis strategies for small problems."""

from fractions import Fraction
from random import Random

from hypothesis import strategies as st

from exactree_models.table import Table


def random_table(rng, max_rows=14, max_features=4, max_values=3, numbers=True, priced=False):
    """A table with any of: conflicts, free choices, thresholds, missing values, weights, prices."""
    count = rng.randint(rng.choice([1, max_rows // 2 + 1]), max_rows)
    names = [f"f{index}" for index in range(rng.randint(1, max_features))]
    numeric = [name for name in names if numbers and rng.random() < 0.2]
    widest = rng.randint(2, max_values)
    domains = [
        ["1", "2.5", "4", "7", "?"][: rng.randint(2, 5)]
        if name in numeric
        else "abcdefgh"[: rng.randint(2, widest)]
        for name in names
    ]
    decisions = "pqrstuvw"[: rng.choice([2, 2, 3, 8])]
    weights = [1] + [rng.choice([0, 1, 2, 5, 0.5]) for _ in range(count - 1)]
    table = Table(
        [[rng.choice(domain) for domain in domains] for _ in range(count)],
        [rng.choice(decisions) for _ in range(count)],
        names,
        numeric=numeric,
        conflicts=rng.choice(["set", "majority", "any"]),
        weights=weights if priced and rng.random() < 0.5 else None,
    )
    prices = [0, 1, 1, 2, 3, 7, Fraction(5, 2), Fraction(2_000_001, 1_000_000)]
    return table.priced({name: rng.choice(prices) for name in names}) if priced else table


def tables(**options):
    """`random_table` with these options, from a seed."""
    return st.integers(0, 2**32).map(lambda seed: random_table(Random(seed), **options))
