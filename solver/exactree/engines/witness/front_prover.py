"""Derives the claims that need more caps at once than a kernel of the witness search keeps.

It finds the Pareto front of each subtable within the caps that are left. The largest cap vectors
that admit no point of a front are that subtable's nogoods.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from operator import add, itemgetter, le, sub
from typing import NamedTuple, TypeAlias

import numpy as np

from exactree.engines.recursion import Recursion, unwound
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.trimming import NUMBERS_PER_BLOCK
from exactree.runtime.bitsets import as_mask, pack
from exactree.runtime.budget import Budget
from exactree_models.bitmasks import members
from exactree_models.bound_proofs import Derivation, narrowed
from exactree_models.costs import Cost
from exactree_models.listing import Listing, Rows

Point: TypeAlias = tuple[int, ...]
BYTES_PER_NOGOOD = 500


class _Question(NamedTuple):
    branches: list[int]
    price: int
    #: The bit of a number that a path may ask again, for free.
    bit: int


@dataclass(eq=False)
class _Nogood:
    rows: int
    paid: int
    caps: Point
    cited: list["_Nogood"]


class _Front(NamedTuple):
    """All of a subtable's front that is within `caps`."""

    caps: Point
    points: list[Point]
    nogoods: list[_Nogood]


def derive_by_fronts(
    listing: Listing, numbers: Rows, caps: Mapping[Cost, int], budget: Budget
) -> Derivation | None:
    """`caps` are in whole units, and `numbers` are the problem's for the rows. None if one fits."""
    fronts = _Fronts(listing, list(caps), budget)
    front = unwound(fronts.of((1 << len(listing)) - 1, 0, tuple(caps.values())))
    if front.points:
        return None
    slots: dict[_Nogood, int] = {}
    blocks: list[list[int]] = [[]]

    def write(nogood: _Nogood) -> Recursion[None]:
        for cited in nogood.cited:
            if cited not in slots:
                yield write(cited)
        rows, slots[nogood] = numbers[members(nogood.rows)].tolist(), len(slots)
        if len(blocks[-1]) > NUMBERS_PER_BLOCK:
            budget.deadline.check()
            blocks.append([])
        blocks[-1] += [slots[nogood], nogood.paid, len(rows), len(nogood.cited), *nogood.caps]
        blocks[-1] += [*rows, *map(slots.__getitem__, nogood.cited)]

    unwound(write(front.nogoods[0]))
    measures = [{cost: 1} for cost in caps]
    return Derivation(len(slots), [narrowed(np.array(block)) for block in blocks], measures)


class _Fronts:
    def __init__(self, listing: Listing, costs: list[Cost], budget: Budget) -> None:
        self.listing, self.costs, self.budget = listing, costs, budget
        averages = tuple(cost for cost in costs if cost.is_average)[:1]
        priced = any(cost.is_priced for cost in costs)
        self.units = Objective(listing, averages, Cost.COST if priced else None)
        self.leaf = tuple(int(cost in (Cost.NODES, Cost.LEAVES)) for cost in costs)
        self.joins = [max if cost.is_worst_case else add for cost in costs]
        #: [feature]: the rows with each code, unless it has thresholds.
        self.members = [
            None if feature.intervals > 2 else [as_mask(pack(codes == c)) for c in np.unique(codes)]
            for feature, codes in zip(listing.features, listing.codes.T, strict=True)
        ]
        self.is_priced = priced
        self.known: dict[tuple[int, int], _Front] = {}
        self.size = 0

    def of(self, rows: int, paid: int, caps: Point) -> Recursion[_Front]:
        if known := self.known.get((rows, paid)):
            if _is_within(caps, known.caps):
                return known
            caps = tuple(map(max, caps, known.caps))
        listed = np.array(members(rows))
        if self.listing.common_answers(listed):
            self.known[rows, paid] = front = _Front((2**62,) * len(caps), [self.leaf], [])
            return front
        weight = int(self.units.weights[listed].sum())
        points: list[Point] = []
        cited: dict[_Nogood, None] = {}
        for parts, price, bit in self._questions(rows, listed):
            self.budget.deadline.check()
            own = self._own(0 if paid & bit else price, weight)
            room, sums = tuple(map(sub, caps, own)), [(0,) * len(caps)]
            for part in parts:
                if not (sums and _is_within(self.leaf, left := self._left(room, sums))):
                    sums = []
                    break
                below = yield self.of(part, paid | bit, left)
                cited |= dict.fromkeys(below.nogoods)
                joined = (self._joined(one, other) for one in sums for other in below.points)
                sums = _least(point for point in joined if _is_within(point, room))
            points += [tuple(map(add, own, point)) for point in sums]
        points, reasons = _least(points), list(cited)
        nogoods = [_Nogood(rows, paid, corner, reasons) for corner in _corners(caps, points)]
        self.size += len(nogoods) * (BYTES_PER_NOGOOD + 40 * (len(reasons) + len(listed)))
        self.budget.hold(self.size)
        self.known[rows, paid] = front = _Front(caps, points, nogoods)
        return front

    def _questions(self, rows: int, listed: Rows) -> Iterator[_Question]:
        """Those that split the rows, each with the branches that some take."""
        for at, (price, branches) in enumerate(zip(self.units.prices, self.members, strict=True)):
            splits = [branches] if branches else self._thresholds(at, rows, listed)
            bit = 1 << at % 63 if self.is_priced and price and not branches else 0
            for split in splits:
                if len(parts := [part for branch in split if (part := branch & rows)]) > 1:
                    yield _Question(parts, price, bit)

    def _thresholds(self, at: int, rows: int, listed: Rows) -> Iterator[list[int]]:
        """The rows below, above and missing, for each cut of a number that parts them anew."""
        codes, intervals = self.listing.codes[listed, at], self.listing.features[at].intervals
        missing = sum(1 << row for row in listed[codes >= intervals].tolist())
        pairs, below = sorted(zip(codes.tolist(), listed.tolist(), strict=True)), 0
        if pairs[0][0] > 0:
            yield [rows ^ missing, missing]
        for code, group in groupby(pairs, key=itemgetter(0)):
            if code >= intervals - 1:
                return
            below |= sum(1 << row for _, row in group)
            yield [below, rows ^ below ^ missing, missing]

    def _own(self, price: int, weight: int) -> Point:
        charges = {Cost.DEPTH: 1, Cost.NODES: 1, Cost.LEAVES: 0, Cost.COST: price}
        charges |= {Cost.AVERAGE_DEPTH: weight, Cost.AVERAGE_COST: price * weight}
        return tuple(map(charges.__getitem__, self.costs))

    def _left(self, room: Point, sums: list[Point]) -> Point:
        """What the next branch may cost, after the least that those before it do."""
        taken = zip(room, map(min, zip(*sums, strict=True)), self.joins, strict=True)
        return tuple(cap - least if join is add else cap for cap, least, join in taken)

    def _joined(self, one: Point, other: Point) -> Point:
        return tuple(join(a, b) for join, a, b in zip(self.joins, one, other, strict=True))


def _is_within(point: Point, caps: Point) -> bool:
    return all(map(le, point, caps))


def _least(points: Iterable[Point]) -> list[Point]:
    front: list[Point] = []
    for point in sorted(set(points)):
        if not any(_is_within(other, point) for other in front):
            front.append(point)
    return front


def _corners(caps: Point, points: list[Point]) -> list[Point]:
    """The largest vectors within the caps that admit none of the points."""
    corners = [caps]
    for point in points:
        lowered = {
            (*corner[:at], cost - 1, *corner[at + 1 :]) if _is_within(point, corner) else corner
            for corner in corners
            for at, cost in enumerate(point)
        }
        kept = [corner for corner in sorted(lowered) if min(corner) >= 0]
        corners = [c for c in kept if not any(c != d and _is_within(c, d) for d in kept)]
    return corners
