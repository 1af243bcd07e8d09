"""Trials of `reduct`. A way to draw returns a table and all its reducts."""

from collections import Counter
from fractions import Fraction
from itertools import product
from unittest.mock import patch

import exactree
from exactree.engines.reducts import brief_search
from tests.differential import drawing
from tests.differential.trial import (
    SECONDS,
)
from tests.oracle import KINDS, all_reducts
from tests.strategies import table_of


def compare(draw, engines, trial):
    rng = trial.rng
    options = {"preserve": rng.choice(KINDS), "engine": rng.choice(engines)}
    table, expected = draw(rng, options)
    if rng.random() < 0.5:
        options["costs"] = {name: rng.choice(drawing.PRICES) for name in table.names}
    if options["engine"] != "greedy":
        options |= rng.choice([{}, {"count": True}, {"all": True}])
    trial.problem, trial.facts = table, trial.facts | options
    # The brief search would settle all of these, and leave the long one untried.
    with patch.object(brief_search, "BRIEF_EFFORT", rng.choice([0, 20, 10**6, 10**6])):
        result = exactree.reduct(table, time_limit=SECONDS, **options, **trial.settings())
    if not expected:
        assert result.status == "infeasible"
        return

    def price(names):
        return sum(Fraction(options.get("costs", {}).get(name, 1)) for name in names)

    cheapest = min(map(price, expected))
    assert result.lower_bound <= cheapest, f"{result.lower_bound} is above {cheapest}"
    if result.reduct is not None:
        assert frozenset(result.reduct) in expected
        assert result.value == price(result.reduct)
    if result.status != "optimal":
        assert result.status != "infeasible"
        assert options["engine"] == "greedy" or result.stopped != "finished"
        trial.is_proved = options["engine"] == "greedy"
        return
    assert result.value == cheapest, f"{result.value} is not {cheapest}"
    if "include" not in options:
        assert set(result.core) == frozenset.intersection(*expected)
    if "count" in options or "all" in options:
        assert result.count == len(expected), f"counted {result.count}, not {len(expected)}"
    if "all" in options:
        assert Counter(map(frozenset, result.reducts)) == Counter(expected)


def small(rng, options):
    width, values = rng.randint(1, 6), rng.choice(["01", "01?", "0001", "abcde"])
    rows = [rng.choices(values, k=width) for _ in range(rng.randint(1, 11))]
    rows += rng.choices(rows, k=rng.choice([0, 0, 2, 4]))
    table = exactree.Table(rows, rng.choices("xyz"[: rng.randint(2, 3)], k=len(rows)))
    forced = {}
    if width > 1 and rng.random() < 0.2:
        kept, dropped = rng.sample(table.names, 2)
        forced = {"include": [kept], "exclude": [dropped][: rng.randrange(2)]}
    options |= forced
    return table, set(map(frozenset, all_reducts(table, options["preserve"], **forced)))


def medium(rng, options):
    """A matrix whose rows overlap enough for the search to branch and prune."""
    width = rng.randint(8, 12)
    entries = [rng.sample(range(width), rng.randint(2, 4)) for _ in range(rng.randint(6, 30))]
    masks = [sum(1 << column for column in entry) for entry in entries]
    hitting = {kept for kept in range(2**width) if all(kept & mask for mask in masks)}
    table, bits = table_of(entries, width), [1 << column for column in range(width)]
    return table, {
        frozenset(name for name, bit in zip(table.names, bits, strict=True) if kept & bit)
        for kept in hitting
        if not any(kept & bit and kept ^ bit in hitting for bit in bits)
    }


def tall(rng, options):
    rows = rng.sample(list(product(range(9), range(5), range(4))), drawing.word_edge(rng))
    rows = [(a, b, c, (a + b) % 9, (b + c) % 5) for a, b, c in rows]
    rows += rng.choices(rows, k=rng.choice([0, 2]))
    table = exactree.Table(rows, [(row[3] + (rng.random() < 0.02)) % 2 for row in rows])
    return table, set(map(frozenset, all_reducts(table, options["preserve"])))


def wide(rng, options):
    """A matrix of a few rows that share columns, beside rows that do not."""
    width = drawing.word_edge(rng)
    columns = rng.sample(range(width), width)
    shared = [rng.sample(columns[:8], rng.randint(1, 4)) for _ in range(rng.randint(1, 4))]
    cut = rng.choice([10, 40, width])
    apart = [columns[8:cut], *([column] for column in columns[cut:])]
    picks = set(map(frozenset, product(*shared)))
    minimal = [pick for pick in picks if not any(other < pick for other in picks)]
    table = table_of(shared + apart, width)
    chosen = ([*pick, *rest] for pick in minimal for rest in product(*apart))
    return table, {frozenset(table.names[column] for column in each) for each in chosen}
