"""Trials on tables of numbers, with the limits that choose a search lowered to fit small ones."""

from contextlib import ExitStack
from unittest.mock import patch

from exactree import Table, solve
from exactree.engines.witness import gap, lazy_rows, objective, space
from exactree.engines.witness.numbers import boxes, driver
from exactree.engines.witness.ranges import worker
from tests.differential.certified import tree as certified_tree
from tests.differential.trial import SHAPES
from tests.oracle import COSTS, Plain

SIZES = ("nodes", "leaves")
FOR_RANGES = ("FOR_AVERAGES", "FOR_SIZES")


def measurements(rng, rows, numbers, missing=0, conflicts="majority"):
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
    if conflicts == "any":
        cells[-3:] = rng.choices(cells, k=3)
    return Table(cells, decisions, names, numeric=numeric, conflicts=conflicts, weights=weights)


def _any_table(rng, rows, numbers):
    conflicts = rng.choice(["majority", "majority", "any"])
    table = measurements(rng, rows, numbers, rng.random() < 0.3, conflicts)
    if rng.random() < 0.7:
        return table
    # The numbers are free, since the searches would otherwise read them whole.
    return table.priced({f.name: 0 if f.is_number else rng.randint(0, 3) for f in table.features})


def _lowered(rng, is_lazy):
    limits = [(driver, "FEWEST_THRESHOLDS", 1), (driver, "THRESHOLDS_PER_FEATURE", 0)]
    limits += [(boxes, "SHARED_EFFORT", 1)]
    if rng.random() < 0.5:
        limits += [(driver, "FIRST_ROUND", 16), (gap, "QUICK_LOOK", 4), (gap, "FIRST_ROUND", 16)]
    if rng.random() < 0.5:
        limits += [(boxes, "FIRST_TIER_WORDS", 1), (boxes, "MOST_TIER_WORDS", 4)]
    if rng.random() < 0.3:
        limits += [(worker, "MOST_SLOTS", 16), (worker, "MOST_ENTRIES", 4)]
    if is_lazy:
        limits += [(space, "FEWEST_THRESHOLDS", 1), (space, "MOST_BYTES", 0)]
        limits += [(lazy_rows, "FIRST_ROWS", 1)]
    limits += [(objective, name, rng.choice([0, 0, 0, 10**9])) for name in FOR_RANGES]
    return _patched(limits)


def _patched(limits):
    patches = ExitStack()
    for limit in limits:
        patches.enter_context(patch.object(*limit))
    return patches


def against_brute_force(trial):
    rng = trial.rng
    table = _any_table(rng, rng.randint(4, 11), rng.randint(1, 3))
    plain = Plain.of(table)
    goal = trial.goal(plain.front, rng.choice([SIZES, COSTS]), SHAPES[:2])
    with _lowered(rng, is_lazy=rng.random() < 0.6):
        trial.solve(table, goal, "search", plain)


def against_bitsets(trial):
    """Too large for brute force. The search over bitsets gives the optimum."""
    rng = trial.rng
    table = _any_table(rng, rng.randint(16, 26), rng.randint(1, 5))
    order = rng.sample([rng.choice(SIZES), "depth", "average-depth"], rng.choice([1, 1, 2]))
    never = [(driver, "FEWEST_THRESHOLDS"), *((objective, name) for name in FOR_RANGES)]
    with _patched((*limit, 10**9) for limit in never):
        expected = tuple(bounds.value for bounds in solve(table, ",".join(order)).bounds)
    trial.facts["minimize"] = ",".join(order)
    with _lowered(rng, is_lazy=rng.random() < 0.3):
        trial.solve(table, (order, {}, expected), "search")


def certified(trial):
    def draw(rng):
        return _any_table(rng, rng.randint(4, 24), rng.randint(1, 3))

    with _lowered(trial.rng, is_lazy=trial.rng.random() < 0.5):
        certified_tree(draw, trial)
