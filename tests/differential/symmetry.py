"""Trials of the search over normal forms, which here runs before the witness search."""

from contextlib import contextmanager
from itertools import product
from unittest.mock import patch

from exactree import Table, solve
from exactree.engines.witness import engine, symmetry
from exactree.runtime.budget import completed
from tests.differential.drawing import PRICES
from tests.oracle import COSTS, Plain


@contextmanager
def symmetry_first():
    """Yields the list of whether each of its searches finished its run."""
    finished, usual, search = [], engine.work, symmetry.ClassSearch.work

    def work(listing, run):
        if not engine._needs_no_question(listing):
            completed(symmetry.work(listing, run))
        yield from usual(listing, run)

    def noted(self):
        yield from search(self)
        finished.append(self._run.finished)

    with (
        patch.object(engine, "work", work),
        patch.object(symmetry.ClassSearch, "work", noted),
        patch.object(symmetry, "FEWEST_ALIKE", 0),
    ):
        yield finished


def symmetric_table(rng, shapes=((4, 2), (5, 2), (3, 3), (2, 5))):
    """Whole orbits of a random group. A decision, a weight or a price may spoil the symmetry."""
    width, size = rng.choice(shapes)
    renames_values = rng.random() < 0.5
    moves = [
        [
            (column, rng.sample(range(size), size) if renames_values else range(size))
            for column in rng.sample(range(width), width)
        ]
        for _ in range(rng.randint(1, 3))
    ]
    rows, decisions, weights, seen = [], [], [], set()
    for first in product(range(size), repeat=width):
        if first in seen:
            continue
        orbit = [first]
        for row in orbit:
            images = {tuple(values[row[column]] for column, values in move) for move in moves}
            orbit += sorted(images - set(orbit))
        seen.update(orbit)
        if not rows or rng.random() < 0.8:
            shared, all_differ = rng.choice("pqr"), rng.random() < 0.2
            rows += orbit
            decisions += [str(row) if all_differ else shared for row in orbit]
            weights += [rng.choice([1, 1, 1, 4])] * len(orbit)
    prices = [rng.choice(PRICES)] * width
    for entries, other in ((decisions, "p"), (weights, 9), (prices, 5)):
        if rng.random() < 0.3:
            entries[rng.randrange(len(entries))] = other
    names = [f"f{at}" for at in range(width)]
    table = Table(rows, decisions, names, numeric=rng.choice([[], [], names]), weights=weights)
    return table.priced(dict(zip(names, prices, strict=True)))


def against_brute_force(draw, trial):
    table = draw(trial.rng)
    plain = Plain.of(table)
    _solve(trial, table, trial.goal(plain.front, COSTS, (), pairs=0.1), plain)


def against_witnesses(trial):
    table, cost = symmetric_table(trial.rng, [(6, 2), (7, 2), (4, 3)]), trial.rng.choice(COSTS)
    with patch.object(symmetry, "MOST_LITERALS", 0):
        expected = solve(table, cost).value
    trial.facts["minimize"] = cost
    _solve(trial, table, ([cost], {}, (expected,)))


def _solve(trial, table, goal, plain=None):
    with symmetry_first() as finished:
        trial.solve(table, goal, "search", plain)
    assert all(finished), "its tree does not meet its bound"
