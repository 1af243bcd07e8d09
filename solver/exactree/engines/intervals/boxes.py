"""Subtables that are made only when a search meets them, with no bitset for any question.

A subtable is known by its *box*: the least and the greatest code of each feature among its rows.
Replies leave an interval of each feature's codes, so no other row is in that box.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from exactree.engines.plans import numbered_answers
from exactree.engines.subtables.cost_scale import CostScale
from exactree.engines.subtables.layout import NO_ANSWER, ROOT
from exactree.engines.subtables.leaves import LeafTally, labelled_by_class
from exactree.engines.subtables.splits import Split
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers
from exactree_models.bitmasks import members
from exactree_models.costs import Goal
from exactree_models.listing import Codes, Listing, Path, Rows
from exactree_models.preparations import Marks
from exactree_models.values import answer_key

# The branches of a threshold.
LOW, HIGH, MISSING = range(3)
REMEMBERED_ORDERS = 4


class Box(NamedTuple):
    #: The bytes of the least codes, and then of the greatest.
    corners: bytes
    #: The `Marks` of the path, and above them a bit for each price that it has paid.
    marks: int
    #: The subtable from which it was first reached, and by which question and branch.
    parent: int
    step: tuple[int, int]
    size: int
    weight: int
    answer: int
    errors: int
    is_closed: bool


class Order(NamedTuple):
    """A subtable's rows by rising code of one feature."""

    rows: Rows
    #: features × rows.
    codes: Codes
    #: Where each run of equal codes starts, and then where the last ends. Missing ones come after.
    runs: Integers


class Part(NamedTuple):
    """The rows of an order from `start` to `end`, and the reply at a cut that leaves them."""

    start: int
    end: int
    branch: int
    cut: int = 0


class Boxes:
    """`owners` has, for each of the listing's features, the problem's feature that it asks."""

    def __init__(
        self,
        listing: Listing,
        owners: Sequence[int],
        scale: CostScale,
        goal: Goal,
        deadline: Deadline,
        most_subtables: float = inf,
    ) -> None:
        if goal.allows_errors:
            listing = labelled_by_class(listing)
        self.listing, self.deadline, self._owners, self._scale = listing, deadline, owners, scale
        self.answers = numbered_answers(listing)[0]
        self._index_of = {answer_key(answer): at for at, answer in enumerate(self.answers)}
        self._has_free_choices = listing.has_free_choices
        self._tally = None
        if not goal.is_plain:
            self._tally = LeafTally(listing, goal, counts_errors=any(scale.axes.error))
        self._codes = np.ascontiguousarray(listing.codes.T)
        self._first_question = listing.question_starts
        features, is_priced = listing.features, any(scale.axes.priced)
        self._marks = Marks.of(features, priced=is_priced)
        self._mark_prices: list[int] = scale.axes.mark_prices.tolist()
        payers = {feature.paid_as or feature.name: at for at, feature in enumerate(features)}
        self._paid_mask = [
            is_priced << (len(self._marks.prices) + payers[feature.paid_as or feature.name])
            for feature in features
        ]
        self._most_subtables = most_subtables
        self._boxes: list[Box] = []
        self._numbers: dict[tuple[bytes, int], int] = {}
        # A deep search would hold an order for each level, so they are made again when needed.
        self._order = lru_cache(REMEMBERED_ORDERS)(self._sorted)
        self._number(np.arange(len(listing)), self._codes, 0, ROOT, (0, 0))

    def __len__(self) -> int:
        return len(self._boxes)

    def __getitem__(self, subtable: int) -> Box:
        return self._boxes[subtable]

    def size(self, subtable: int) -> int:
        return self._boxes[subtable].size

    def as_leaf(self, subtable: int) -> tuple[int, int]:
        return self._boxes[subtable].answer, self._boxes[subtable].errors

    def is_closed(self, subtable: int) -> bool:
        return self._boxes[subtable].is_closed

    def path(self, subtable: int) -> Path:
        steps = []
        while subtable != ROOT:
            steps.append(self._boxes[subtable].step)
            subtable = self._boxes[subtable].parent
        return tuple(reversed(steps))

    def rows(self, subtable: int) -> Rows:
        corners = np.frombuffer(self._boxes[subtable].corners, self._codes.dtype)
        least, greatest = corners.reshape(2, -1, 1)
        return np.flatnonzero(((least <= self._codes) & (self._codes <= greatest)).all(axis=0))

    def askable(self, subtable: int) -> list[int]:
        """The features whose prerequisites have been asked."""
        marks = self._boxes[subtable].marks
        return [at for at, needs in enumerate(self._marks.needs) if not needs & ~marks]

    def intervals(self, subtable: int, feature: int) -> list[range]:
        """The places of a number's thresholds that have rows on both sides, for `interval`.

        Those with one label on a side come apart, since halving would take long to find them.
        """
        if not self.listing.features[feature].is_number:
            return []
        rows, _, runs = self._order(subtable, feature)
        changes = np.flatnonzero(np.diff(self.listing.labels[rows[: runs[-1]]])) + 1
        ends = {1, max(1, len(runs) - 1)}
        if len(changes):
            ends |= {
                int(runs.searchsorted(changes[0], "right")),
                int(runs.searchsorted(changes[-1])),
            }
        return [range(*pair) for pair in pairwise(sorted(ends))]

    def interval(self, subtable: int, feature: int, places: range) -> Split:
        """The question at one place. For several, the rows that they send alike.

        Each branch is then a part of that branch of every one of these questions. The charge is
        no more than what such a question and the rows left out add to those parts' costs.
        """
        order = self._order(subtable, feature)
        below, above, present = order.runs[[places[0], places[-1], -1]].tolist()
        first, last = order.codes[feature, [below - 1, above - 1]].tolist()
        sides = [Part(0, below, LOW, first), Part(above, present, HIGH, last)]
        split = self._split(subtable, feature, [*sides, Part(present, len(order.rows), MISSING)])
        low, high, *_ = children = [self._boxes[child] for child in split.children]
        if below == above or max(low.answer, high.answer) != NO_ANSWER:
            return split
        # Neither side can be a leaf, so each row that is left out is asked one more question.
        left_out = self._boxes[subtable].weight - sum(child.weight for child in children)
        terms = zip(split.charge, self._scale.axes.least, self._scale.axes.weighted, strict=True)
        charge = [own + least * left_out * is_weighted for own, least, is_weighted in terms]
        return split._replace(charge=charge)

    def others(self, subtable: int, feature: int) -> Iterator[Split]:
        """The question that reads a category, or that has all of a number's values on one side."""
        order, cuts = self._order(subtable, feature), self.listing.features[feature].cuts
        codes, present = order.codes[feature], int(order.runs[-1])
        missing = Part(present, len(codes), MISSING)
        if cuts is None:
            runs = pairwise(order.runs.tolist())
            parts = [Part(start, end, int(codes[start])) for start, end in runs]
        elif cuts and (not present or codes[0] > 0):
            parts = [Part(0, present, HIGH), missing]
        elif codes[present - 1] < len(cuts):
            parts = [Part(0, present, LOW, len(cuts) - 1), missing]
        else:
            return
        branches = sum(part.start < part.end for part in parts)
        if branches > 1 or self._marks.opens[feature] & ~self._boxes[subtable].marks:
            yield self._split(subtable, feature, parts)

    def _split(self, subtable: int, feature: int, parts: list[Part]) -> Split:
        """The question is that of the first part."""
        box, order = self._boxes[subtable], self._order(subtable, feature)
        first, sets = self._first_question[feature], self._marks.sets[feature]
        marks, children = box.marks | sets | self._paid_mask[feature], {}
        for start, end, branch, cut in parts:
            if start < end:
                rows, codes = order.rows[start:end], order.codes[:, start:end]
                children[branch] = self._number(rows, codes, marks, subtable, (first + cut, branch))
        question, axes = first + parts[0].cut, self._scale.axes
        is_paid = bool(box.marks & self._paid_mask[feature])
        setups = sum(self._mark_prices[mark] for mark in members(sets & ~box.marks))
        own = axes.charge[question].tolist()
        charge = self._scale.charge(own, box.weight, is_paid=is_paid, setups=setups)
        return Split(question, self._owners[feature], [*children], [*children.values()], charge)

    def _sorted(self, subtable: int, feature: int) -> Order:
        rows = self.rows(subtable)
        rows = rows[np.argsort(self._codes[feature, rows], kind="stable")]
        codes, own = self._codes.take(rows, axis=1), self.listing.features[feature]
        present = codes[feature, : np.searchsorted(codes[feature], own.intervals or own.size)]
        is_boundary = np.ones(len(present) + 1, np.bool_)
        is_boundary[1:-1] = present[1:] != present[:-1]
        return Order(rows, codes, np.flatnonzero(is_boundary))

    def _number(
        self, rows: Rows, codes: Codes, marks: int, parent: int, step: tuple[int, int]
    ) -> int:
        """The subtable of these rows, which is stored if it is new."""
        corners = codes.min(axis=1).tobytes() + codes.max(axis=1).tobytes()
        number = self._numbers.setdefault((corners, marks), len(self._boxes))
        if number == len(self._boxes):
            if number > self._most_subtables:
                raise OutOfRoom
            weights, common = self.listing.weights, self._common_answer(rows)
            weight = len(rows) if weights is None else int(weights[rows].sum())
            leaf = self._tally.of_rows(rows, common) if self._tally else (common, 0, common >= 0)
            self._boxes.append(Box(corners, marks, parent, step, len(rows), weight, *leaf))
        return number

    def _common_answer(self, rows: Rows) -> int:
        if not self._has_free_choices:
            labels = self.listing.labels[rows]
            if labels.min() != labels.max():
                return NO_ANSWER
            rows = rows[:1]
        common = self.listing.common_answers(rows)
        return self._index_of[answer_key(common[0])] if common else NO_ANSWER
