"""Each guarantee as an inequality between two intervals, decided in exact arithmetic."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Context
from fractions import Fraction
from typing import NamedTuple

from exactree_models.values import Number


class Interval(NamedTuple):
    """Where a whole number lies. `upper` is None if nothing bounds it."""

    lower: int = 0
    upper: int | None = None

    @property
    def value(self) -> int | None:
        return self.lower if self.lower == self.upper else None


class Check(NamedTuple):
    """left ≤ right. `holds` is None where the intervals leave it open."""

    name: str
    holds: bool | None
    left_bounds: tuple[Number, Number | None]
    right_bounds: tuple[Number, Number | None]

    @property
    def left(self) -> Number | None:
        return _closed(self.left_bounds)

    @property
    def right(self) -> Number | None:
        return _closed(self.right_bounds)

    @property
    def slack(self) -> Number | None:
        return None if self.left is None or self.right is None else self.right - self.left

    def to_json(self) -> dict[str, object]:
        sides = {"left": self.left, "right": self.right, "slack": self.slack}
        bounds = {"left_bounds": list(self.left_bounds), "right_bounds": list(self.right_bounds)}
        return {"name": self.name, "holds": self.holds, **sides, **bounds}


def _closed(bounds: tuple[Number, Number | None]) -> Number | None:
    return bounds[0] if bounds[0] == bounds[1] else None


class Relation(NamedTuple):
    """Two rising functions for display, and the exact test of left(a) ≤ right(b)."""

    right: Callable[[int], Number] = int
    holds: Callable[[int, int], bool] = int.__le__
    left: Callable[[int], Number] = int


AT_MOST = Relation()


def compare(name: str, left: Interval, right: Interval, relation: Relation = AT_MOST) -> Check:
    """Both sides rise with their numbers, so the ends of the intervals decide."""
    holds = None
    if left.upper is not None and relation.holds(left.upper, right.lower):
        holds = True
    elif right.upper is not None and not relation.holds(left.lower, right.upper):
        holds = False
    sides = [
        (shown(side.lower), None if side.upper is None else shown(side.upper))
        for side, shown in ((left, relation.left), (right, relation.right))
    ]
    return Check(name, holds, *sides)


def is_below_logarithm(number: int, factor: int, argument: int) -> bool:
    """Whether number ≤ factor · ln(argument), for an argument of at least 1."""
    if argument == 1 or not factor:
        return number <= 0
    digits = 30
    while True:  # The logarithm is irrational, so enough digits settle it.
        logarithm = Fraction(Context(prec=digits).ln(argument))
        if abs(gap := factor * logarithm - number) > factor * logarithm / 10 ** (digits - 1):
            return gap > 0
        digits *= 2


def _greedy_relation(argument: int) -> Relation:
    return Relation(
        lambda factor: factor * math.log(argument) + 1,
        lambda depth, factor: is_below_logarithm(depth - 1, factor, argument),
    )


@dataclass
class Facts:
    """What is known of a problem. A measure that has no meaning for it is absent."""

    measures: dict[str, Interval] = field(default_factory=dict)
    #: Whether h^d ≤ (h^a)² applies.
    has_square_bound: bool = False
    #: Whether the greedy depth has a bound, and if not, why.
    no_greedy_bound: str | None = None
    greedy_measure: str = "pairs"

    def checks(self) -> Iterator[Check]:
        """The guarantees that apply."""
        known = self.measures
        ndt, ddt = known["ndt_depth"], known["ddt_depth"]
        yield compare("h^a <= h^d", ndt, ddt)
        if self.has_square_bound:
            yield compare(
                "h^d <= (h^a)^2", ddt, ndt, Relation(lambda h: h * h, lambda d, h: d <= h * h)
            )
        if "m" in known:
            yield compare("h^a <= M", ndt, known["m"])
            yield compare("M <= h^d", known["m"], ddt)
        if "h1" in known:
            yield compare("h^(3) <= h^(1)", known["h3"], known["h1"])
            yield compare("h^(3) <= h^(2)", known["h3"], known["h2"])
        if ddt.upper != 0:
            yield from self._with_logarithms()

    def _with_logarithms(self) -> Iterator[Check]:
        known = self.measures
        if "m" in known:
            rows = known["rows"].value
            halving = Relation(
                lambda m: m * math.log2(rows or 1), lambda d, m: 2**d <= (rows or 1) ** m
            )
            yield compare(
                "h^d <= M log2 N", known["ddt_depth"], known["m"] if rows else Interval(), halving
            )
            yield from self._greedy("greedy <= M ln P + 1", known["m"], known["pairs"].value)
        else:
            ndt = known["ndt_depth"]
            if "gamma" in known:
                yield from self._greedy("greedy <= h^a ln gamma + 1", ndt, known["gamma"].value)
            if "family_size" in known:
                product = (size := known["family_size"].value) and size * known["features"].lower
                yield from self._greedy("greedy <= h^a (ln |W| + ln n) + 1", ndt, product)
        if "h1" in known:
            rows_at_least = known["rows"] if known["rows"].lower else Interval(1)
            halving = Relation(lambda n: math.log2(n) + 1, lambda depth, n: 2**depth <= 2 * n)
            yield compare("h^(2) <= log2 N + 1", known["h2"], rows_at_least, halving)
            yield compare("halving <= log2 N + 1", known["halving_depth"], rows_at_least, halving)
        if "complete_depth" in known:
            lower, upper = known["complete_depth"]
            deepest = Interval(max(lower, 1), upper)  # Two rows differ somewhere.
            yield compare("d <= h^(2)", deepest, known["h2"])
            thinned = Relation(
                int, lambda d, h: 2**d <= (2 * d) ** h, lambda d: d / math.log2(2 * d)
            )
            yield compare("d / log2(2d) <= h^(3)", deepest, known["h3"], thinned)

    def _greedy(self, name: str, factor: Interval, argument: int | None) -> Iterator[Check]:
        if not self.no_greedy_bound and argument != 0:
            right = factor if argument else Interval()
            yield compare(
                name, self.measures["greedy_depth"], right, _greedy_relation(argument or 1)
            )
