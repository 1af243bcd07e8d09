"""Trials of the search for the least depth of a table with numbers."""

from contextlib import contextmanager
from unittest.mock import patch

import exactree
from exactree import Table
from exactree.api.routes import DDT_OF_LISTING
from exactree.engines.boxes import engine, search
from tests.differential.trial import SECONDS, projected
from tests.oracle import Plain


def numeric_table(rng, count, width):
    """Numbers with ties and gaps, some categories, and classes that follow from a few cuts."""

    def column(kind):
        if kind == "word":
            return rng.choices("abcdefghijklmnopqrst"[: rng.choice([1, 2, 3, 5, 20])], k=count)
        numbers = [at + 0.5 for at in range(rng.choice([1, 3, 8, count, count]))]
        return rng.choices(
            [*numbers, *[None] * (kind == "gaps") * (1 + len(numbers) // 4)], k=count
        )

    kinds = rng.choices(rng.choice([["number"], ["number"] * 3 + ["gaps", "word"]]), k=width)
    columns = list(map(column, kinds))
    cuts = [(each, str(rng.choice(each))) for each in rng.choices(columns, k=rng.randint(1, 4))]
    cells = [tuple(str(each[row]) <= cut for each, cut in cuts) for row in range(count)]
    classes, noise = range(rng.choice([2, 2, 3, 9])), rng.choice([0, 2, 8, 30]) / count
    planted = {cell: rng.choice(classes) for cell in cells}
    decisions = [rng.choice(classes) if rng.random() < noise else planted[cell] for cell in cells]
    rows = list(zip(*columns, strict=True))
    conflicts = rng.choice(["set", "majority", "any"])
    if conflicts == "any":
        rows[-3:] = rng.choices(rows, k=3)
    return Table(rows, decisions, conflicts=conflicts)


@contextmanager
def as_if_large(trial):
    """Makes a small table take several rounds, overflow its pool and outgrow its levels."""
    effort, slots = trial.rng.choice([1, 500, 2**24]), trial.rng.choice([16, 2048])
    trial.facts |= {"effort": effort, "slots": slots}
    with (
        patch("exactree.api.routes.FEW_ROWS_OR_CUTS", 0),
        patch.multiple(engine, FIRST_ROUND=effort, LONG_LOOK=effort),
        patch.multiple(engine, FEW_CUTS=0, FEW_CUTS_PER_FEATURE=0),
        patch.multiple(search, MOST_SLOTS=slots, FEWEST_LEVELS=2, SPARE_LEVELS=1),
    ):
        yield


def against_brute_force(trial):
    rng, splits = trial.rng, trial.rng.choice(["multiway", "multiway", "binary"])
    table = numeric_table(rng, *rng.choice([(30, 1), (20, 2), (14, 3), (10, 4), (6, 18)]))
    plain = Plain.of(table, binary=splits == "binary")
    with as_if_large(trial):
        goal = trial.goal(plain.front, ["depth"], ["depth"])
        trial.solve(table, goal, "auto", plain, splits=splits)


def against_bitsets(trial):
    rng = trial.rng
    table = numeric_table(rng, *rng.choice([(200, 2), (120, 4), (60, 8), (30, 17), (20, 33)]))
    with patch("exactree.api.routing.routes_for", return_value=DDT_OF_LISTING):
        other = exactree.solve(table, time_limit=SECONDS)
    trial.is_proved = other.status == "optimal"
    if trial.is_proved:
        goal = trial.goal(projected([{"depth": other.value}]), ["depth"], ["depth"])
        with as_if_large(trial):
            result = trial.solve(table, goal, "auto", certify=rng.random() < 0.3)
        assert result.certified or not trial.facts["certify"] or trial.facts["memory"] == 1
