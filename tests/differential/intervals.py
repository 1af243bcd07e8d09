"""Other kinds of trial, with every table taken for one that has many thresholds, or some."""

from unittest.mock import patch

from exactree import Table
from exactree.engines import pareto, thresholds
from exactree.engines.intervals import engine
from tests.differential import drawing


def on_intervals(kind, trial):
    """The witness search would settle most goals before the search over intervals got them."""
    with (
        patch.multiple(thresholds, MANY_THRESHOLDS=0, FEW_ROWS=0),
        patch.object(engine, "_search_by_witnesses"),
    ):
        kind(trial)


def with_tries(kind, trial):
    """Tables this small would get no try, and their first list of subtables would be whole."""
    with (
        patch.multiple(thresholds, SOME_THRESHOLDS=0, FEW_ROWS=0),
        patch.object(pareto, "SUBTABLES_BEFORE_DEPTHS", 0),
    ):
        kind(trial)


def table(rng, most_rows=12):
    """Mostly numbers, some of them with gaps."""
    count, names = rng.randint(2, most_rows), ["f0", "f1", "f2"][: rng.choice([1, 2, 2, 3])]
    numeric = [name for name in names if rng.random() < 0.8]
    pools = [
        [*range(rng.choice([2, 4, 20])), *["?"] * rng.choice([0, 0, 3])]
        if name in numeric
        else "abc"
        for name in names
    ]
    drawn = Table(
        [list(map(rng.choice, pools)) for _ in range(count)],
        rng.choices("pqrs"[: rng.choice([2, 2, 3, 4])], k=count),
        names,
        numeric=numeric,
        conflicts=rng.choice(["set", "majority", "any"]),
        weights=rng.choice([None, [1, *rng.choices([0, 1, 2, 9], k=count - 1)]]),
    )
    return drawing.priced(rng, drawn)
