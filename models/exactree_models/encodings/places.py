"""The places where a tree's node can stand.

A place is a set of rows that some path selects, with the number of questions still allowed there.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from exactree_models.encodings.row_sets import RowSets, Split

ROOT = 0
BYTES_PER_PLACE = 500
BYTES_PER_BRANCH = 90


class PlaceOption(NamedTuple):
    """A question that splits a place, and the places that its branches lead to."""

    question: int
    children: tuple[int, ...]


class Places:
    """`explore` lists them. A nondeterministic tree may leave out a branch that is a dead end.

    `part` narrows the problem to some of the rows and some of the questions. `with_errors`,
    a path may end at a place that is not settled.
    """

    def __init__(
        self,
        sets: RowSets,
        depth: int | None,
        *,
        deterministic: bool = True,
        with_errors: bool = False,
        part: tuple[int, list[Split]] | None = None,
    ) -> None:
        self.sets = sets
        self.rows: list[int] = []
        self.settled: list[bool] = []
        self.options: list[list[PlaceOption]] = []
        #: How many branches the options have.
        self.size = 0
        self._deterministic, self._with_errors = deterministic, with_errors
        self._index: dict[tuple[int, int | None], int] = {}
        self._waiting: list[tuple[int | None, list[Split]]] = []
        rows, splits = part or (sets.everything, sets.splits)
        self._place(rows, depth, splits)

    @property
    def bytes(self) -> int:
        per_place = self.sets.bytes_per_set + BYTES_PER_PLACE
        return len(self.rows) * per_place + self.size * BYTES_PER_BRANCH

    def _place(self, rows: int, allowed: int | None, splits: list[Split]) -> int:
        settled = self.sets.is_settled(rows)
        if allowed is not None and (settled or allowed >= min(len(splits), rows.bit_count() - 1)):
            allowed = None  # No tree can use more, so places that differ only in this are one.
        index = self._index.setdefault((rows, allowed), len(self.rows))
        if index == len(self.rows):
            self.rows.append(rows)
            self.settled.append(settled)
            self._waiting.append((allowed, [] if settled or allowed == 0 else splits))
        return index

    def explore(self) -> Iterator[int]:
        """Finds each place's options in turn, and yields how many questions it tried there."""
        is_settled, is_whole = self.sets.is_settled, self.sets.is_whole
        for rows, (allowed, splits) in zip(self.rows, self._waiting, strict=True):
            distinct: dict[Hashable, tuple[frozenset[int], Split]] = {}
            for split in splits:
                parts = frozenset([inside for part in split.parts if (inside := part & rows)])
                if len(parts) > 1:
                    distinct.setdefault(split.question if is_whole else parts, (parts, split))
            useful, options = [split for _, split in distinct.values()], []
            left = None if allowed is None else allowed - 1
            must_settle = left == 0 and not self._with_errors
            for parts, split in distinct.values():
                kept = sorted(filter(is_settled, parts) if must_settle else parts)
                if len(kept) >= (len(parts) if self._deterministic else 1):
                    children = tuple([self._place(part, left, useful) for part in kept])
                    options.append(PlaceOption(split.question, children))
                    self.size += len(children)
            self.options.append(options)
            yield len(splits)

    def describe(
        self, variable: int, place: int, question: int | None, children: Sequence[int]
    ) -> str:
        if question is None:
            return f"variable {variable}: place {place} has a leaf"
        asks = f"place {place} asks {self.sets.name(question)}"
        return f"variable {variable}: {asks}, which leads to {', '.join(map(str, children))}"

    def smallest_first(self) -> list[int]:
        """The unsettled places, each after those that its options lead to."""
        unsettled = (place for place, settled in enumerate(self.settled) if not settled)
        return sorted(unsettled, key=lambda place: self.rows[place].bit_count())
