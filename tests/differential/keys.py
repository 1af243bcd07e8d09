"""Trials of keys, against brute force on their inputs and against their expansion."""

from collections import Counter
from fractions import Fraction
from itertools import product
from math import lcm, prod
from typing import NamedTuple

import exactree
from exactree import Between, Compare, Key
from exactree_models.ordinals import ordinal
from tests.differential.trial import SEARCHES, SECONDS, SHAPES, assert_answers
from tests.oracle import COSTS, Plain

TOP = 3
# The whole numbers, and two points in each gap, so that thresholds within a range are tried too.
POINTS = sorted([*range(TOP + 1), *(at + part for at in range(TOP) for part in (0.25, 0.75))])


class Drawn(NamedTuple):
    """A cell is None, a set of letters, or a list of ranges (low, high)."""

    rows: list
    decisions: list
    priors: list
    prices: list

    @classmethod
    def of(cls, rng, most_rows=5, most_features=3, numbers=True):
        rows, count = rng.randint(1, most_rows), rng.randint(1, most_features)
        ranged = rng.choice([0, 0, 1, 1, 2 if count == 2 else 1]) * numbers
        columns = [_column(rng, rows, _ranges if at < ranged else _letters) for at in range(count)]
        rng.shuffle(columns)
        names = [f"d{at}" for at in range(rows)]
        decisions = names if rng.random() < 0.6 else rng.choices(names[:3], k=rows)
        priors = [1, *rng.choices([0, 1, 1, 2, 7, Fraction(1, 3)], k=rows - 1)]
        prices = rng.choices([0, 1, 1, 2, 5, Fraction(3, 2)], k=count)
        return cls(list(zip(*columns, strict=True)), decisions, priors, prices)

    @property
    def names(self):
        return [f"f{at}" for at in range(len(self.prices))]

    def key(self, ordered=()):
        features = [ordinal(name, [*"abc"]) if name in ordered else name for name in self.names]
        cells = [dict(zip(self.names, map(_as_given, row), strict=True)) for row in self.rows]
        key = Key(zip(cells, self.decisions, strict=True), features, weights=self.priors)
        return key.priced(dict(zip(self.names, self.prices, strict=True)))

    def plain(self):
        columns = [_chances(column) for column in zip(*self.rows, strict=True)]
        weights, decisions = Counter(), {}
        for *cells, decision, prior in zip(*columns, self.decisions, self.priors, strict=True):
            for values in product(*cells):
                weights[values] += prior * prod(map(dict.get, cells, values))
                decisions.setdefault(values, set()).add(decision)
        questions = []
        for at, values in enumerate(zip(*weights, strict=True)):
            if isinstance(values[0], str):
                questions.append((at, values))
            else:
                questions += [(at, [value <= cut for value in values]) for cut in set(values)]
        unit = lcm(*(weight.denominator for weight in weights.values()))
        return Plain(
            [dict(zip(self.names, values, strict=True)) for values in weights],
            [some if len(some) == 1 else {tuple(sorted(some))} for some in decisions.values()],
            [int(weight * unit) for weight in weights.values()],
            list(map(Fraction, self.prices)),
            questions,
        )


def _column(rng, rows, draw):
    return [None if at and rng.random() < 0.15 else draw(rng) for at in range(rows)]


def _letters(rng):
    return set(rng.sample("abc", rng.choice([1, 1, 2])))


def _ranges(rng):
    return [sorted(rng.choices(range(TOP + 1), k=2)) for _ in range(rng.choice([1, 1, 1, 2]))]


def _as_given(cell):
    if isinstance(cell, list):
        return [Between(Compare(">=", low), Compare("<=", high)) for low, high in cell]
    return cell


def _chances(column):
    """For each cell, the chance of each value that it allows."""
    known = [cell for cell in column if cell]
    if isinstance(known[0], set):
        odds = [dict.fromkeys(sorted(cell or set().union(*known)), 1) for cell in column]
    else:
        ends = [end for cell in known for pair in cell for end in pair]
        cells = [cell or [(min(ends), max(ends))] for cell in column]
        inside = [[x for x in POINTS if any(a <= x <= b for a, b in cell)] for cell in cells]
        odds = [{x: bool(x % 1) or not any(y % 1 for y in own) for x in own} for own in inside]
    return [{x: Fraction(n, sum(own.values())) for x, n in own.items()} for own in odds]


def least(trial, prepared=False):
    rng, drawn = trial.rng, Drawn.of(trial.rng)
    trial.facts["drawn"], plain, names, options = drawn, drawn.plain(), drawn.names, {}
    if prepared:
        order = rng.sample(range(len(names)), len(names))
        before = [
            (a, b) for at, a in enumerate(order) for b in order[at + 1 :] if rng.random() < 0.5
        ]
        setups = [(price, rng.sample(order, rng.randint(1, len(order)))) for price in (1, 4)]
        plain = plain._replace(before=tuple(before), setups=tuple(setups))
        options["before"] = [(names[a], names[b]) for a, b in before]
        options["setup"] = {f"s{p}": (p, [names[at] for at in some]) for p, some in setups}
    goal = trial.goal(plain.front, COSTS, SHAPES)
    trial.solve(drawn.key(), goal, rng.choice(SEARCHES), plain, **options)


def pareto(trial):
    axes = trial.facts["axes"] = trial.rng.sample(COSTS, 2)
    drawn = Drawn.of(trial.rng, numbers=not all("average" in axis for axis in axes))
    trial.facts["drawn"], plain = drawn, drawn.plain()
    front = exactree.pareto(drawn.key(), axes, time_limit=SECONDS)
    trial.is_proved = front.status == "optimal"
    if trial.is_proved:
        assert [point.values for point in front.points] == plain.front(axes)
    for point in front.points:
        assert_answers(point.tree, plain)


def against_expansion(trial):
    """On keys too large for brute force, the engines for tables give the optimum."""
    drawn = trial.facts["drawn"] = Drawn.of(trial.rng, 14, 6, numbers=False)
    ordered = [name for name in drawn.names if trial.rng.random() < 0.3]
    key, order = drawn.key(ordered), trial.rng.sample(COSTS, trial.rng.randint(1, 2))
    trial.facts |= {"minimize": ",".join(order), "ordered": ordered}
    listed = exactree.solve(key.expanded(), order, time_limit=SECONDS)
    trial.is_proved = listed.status == "optimal"
    if trial.is_proved:
        assert exactree.verify(key, listed.tree).costs == listed.verdict.costs
        trial.solve(key, (order, {}, tuple(each.value for each in listed.bounds)), "auto")
