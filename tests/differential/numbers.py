"""Trials on tables of numbers, with the limits that choose a search lowered to fit small ones."""

from contextlib import ExitStack
from unittest.mock import patch

from exactree import Table, solve
from exactree.engines.witness import gap, lazy_rows, parts
from exactree.engines.witness.numbers import boxes, driver
from tests.differential.trial import SHAPES
from tests.oracle import COSTS, Plain

SIZES = ("nodes", "leaves")


def measurements(rng, rows, numbers, missing=0):
    """Numbers with ties beside some categories, in any order, with two to four decisions."""
    sizes = [rng.choice([4, 6, rows]) for _ in range(numbers)]
    domains = [[value / 2 for value in range(size)] + ["?"] * missing for size in sizes]
    domains += ["abcde"[: rng.randint(1, 5)] for _ in range(rng.randint(0, 2))]
    rng.shuffle(domains)
    names = [f"f{at}" for at in range(len(domains))]
    numeric = [name for name, domain in zip(names, domains, strict=True) if domain[0] == 0]
    cells = [[rng.choice(domain) for domain in domains] for _ in range(rows)]
    decisions = ["p", "q", *rng.choices("pqrs"[: rng.choice([2, 2, 3, 4])], k=rows - 2)]
    weights = [1, *rng.choices([0, 1, 1, 3], k=rows - 1)]
    return Table(cells, decisions, names, numeric=numeric, conflicts="majority", weights=weights)


def _lowered(rng, is_lazy):
    limits = [(driver, "FEWEST_THRESHOLDS", 1), (driver, "THRESHOLDS_PER_FEATURE", 0)]
    limits += [(boxes, "SHARED_EFFORT", 1)]
    if rng.random() < 0.5:
        limits += [(driver, "FIRST_ROUND", 16), (gap, "QUICK_LOOK", 4), (gap, "FIRST_ROUND", 16)]
    if rng.random() < 0.5:
        limits += [(boxes, "FIRST_TIER_WORDS", 1), (boxes, "MOST_TIER_WORDS", 4)]
    if is_lazy:
        limits += [(lazy_rows, name, 1) for name in ("FEWEST_THRESHOLDS", "FIRST_ROWS")]
        limits += [(lazy_rows, name, 0) for name in ("MOST_BYTES", "MOST_BYTES_FOR_AVERAGES")]
        limits += [(parts, "FIRST_ROWS", 3)]
    patches = ExitStack()
    for limit in limits:
        patches.enter_context(patch.object(*limit))
    return patches


def against_brute_force(trial):
    rng = trial.rng
    table = measurements(rng, rng.randint(4, 11), rng.randint(1, 3), missing=rng.random() < 0.3)
    plain = Plain.of(table)
    goal = trial.goal(plain.front, rng.choice([SIZES, COSTS]), SHAPES[:2])
    with _lowered(rng, is_lazy=rng.random() < 0.6):
        trial.solve(table, goal, "search", plain)


def against_bitsets(trial):
    """Too large for brute force. The search over bitsets gives the optimum."""
    rng = trial.rng
    table = measurements(rng, rng.randint(16, 26), rng.randint(1, 5))
    order = [rng.choice(SIZES), "depth"][: rng.choice([1, 1, 1, 2])]
    with patch.object(driver, "FEWEST_THRESHOLDS", 10**9):
        expected = tuple(bounds.value for bounds in solve(table, ",".join(order)).bounds)
    trial.facts["minimize"] = ",".join(order)
    with _lowered(rng, is_lazy=rng.random() < 0.3):
        trial.solve(table, (order, {}, expected), "search")
