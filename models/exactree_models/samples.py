"""A rule system's inputs for averages over sample rows, where cuts between the samples count.

A *cell* is a combination of the system's own values and intervals. Listing every combination of the
finer intervals would take a row for each tuple of sample values. It is enough to list, for each
sample and each cell, the cell's point nearest to the sample: a box that holds the sample and meets
the cell holds that point. Every right tree is right on these rows, so their bounds hold, and
`SampleGrid.completed` makes a tree for them right on all inputs at no higher cost.
"""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree_models import limits
from exactree_models.features import Compare, Cut, Feature, Test
from exactree_models.listing import Listing, Rows
from exactree_models.rules import RuleSystem
from exactree_models.scales import scale_of
from exactree_models.tree import Ask, Fork, Leaf, Tree, grown
from exactree_models.values import Number, number_text

Codes: TypeAlias = NDArray[np.uint16]
# For each number that a path has asked, the least and the greatest interval that are left.
Ranges: TypeAlias = dict[int, tuple[int, int]]


class _FinerFeature(NamedTuple):
    """A feature with the samples' cuts added."""

    feature: Feature
    #: The first code of each cell, and then the number of codes.
    starts: list[int]
    #: For each code, the system's own.
    own_codes: NDArray[np.intp]


class _Arrival(NamedTuple):
    stored: int
    ranges: Ranges
    #: The samples that arrive, or if there are none, one that reached a node above.
    samples: Rows


class SampleGrid:
    def __init__(self, system: RuleSystem) -> None:
        self._system = system
        self._samples = {row: weight for row, weight in (system.samples or {}).items() if weight}
        columns = [{row[at] for row in self._samples} for at in range(len(system.features))]
        self._axes = list(map(_axis, system.features, columns))
        self.features = tuple(axis.feature for axis in self._axes)
        #: Whether any threshold counts that the system lacks.
        self.is_finer = self.features != system.features

    @cached_property
    def _codes(self) -> Codes:
        rows = [list(map(Feature.code, self.features, row)) for row in self._samples]
        return np.array(rows, np.uint16)

    def listing(self, cells: Listing, most_rows: int, check: Callable[[], None]) -> Listing | None:
        """`cells` is the system's expansion. None if it would take more rows than `most_rows`."""
        if any(feature.size > limits.MAX_VALUES for feature in self.features):
            return None
        rows = _distinct(self._codes * [feature.is_number for feature in self.features])[0]
        for index, (feature, starts, _) in enumerate(self._axes):
            parts, count = [], 0
            for start, stop in pairwise(starts):
                check()
                nearest = rows.copy()
                nearest[:, index] = rows[:, index].clip(start, stop - 1)
                parts.append(_distinct(nearest)[0] if feature.is_number else nearest)
                if (count := count + len(parts[-1])) > most_rows:
                    return None
            rows = np.concatenate(parts)
        rows, places = _distinct(np.concatenate([self._codes, rows]))
        weights = np.zeros(len(rows), np.int64)
        np.add.at(weights, places[: len(self._samples)], list(self._samples.values()))
        cell = np.zeros(len(rows), np.intp)
        for own, axis, column in zip(self._system.features, self._axes, rows.T, strict=True):
            cell = cell * own.size + axis.own_codes[column]
        return Listing(self.features, rows, cells.labels[cell], cells.choices, weights)

    def completed(self, tree: Tree, check: Callable[[], None]) -> Tree:
        """A tree for the listing as one for all inputs. No cost rises.

        A cut inside a cell stays if it parts two samples. Any other moves away from the samples to
        the cell's end, so that each cell in a leaf's box has a listed row that reached that leaf.
        """

        def expand(visit: _Arrival) -> Leaf | Fork[_Arrival]:
            check()
            if isinstance(node := tree.stored[visit.stored], Ask):
                return Fork(node.feature, list(self._branches(node, visit)))
            assert isinstance(node, Leaf)
            return node

        root = _Arrival(tree.roots[0], {}, np.arange(len(self._samples)))
        return grown(self.features, root, expand, self._system.preparations.awaited)

    def _branches(self, node: Ask, visit: _Arrival) -> Iterator[tuple[Test, _Arrival]]:
        index = self._system.positions[node.feature]
        feature, starts, _ = self._axes[index]
        codes, targets = self._codes[visit.samples, index], dict(node.edges)

        def branch(test: Test, taking: NDArray[np.bool_], ranges: Ranges) -> _Arrival:
            samples = visit.samples[taking] if taking.any() else visit.samples[:1]
            return _Arrival(targets[test], visit.ranges | ranges, samples)

        if not feature.is_number:
            for code, test in enumerate(feature.tests()):
                yield test, branch(test, codes == code, {})
            return
        compared = next(test for test in targets if isinstance(test, Compare))
        cut = moved = self._cut_numbers[index][compared.cut]
        is_low, is_missing = codes <= cut, codes >= feature.intervals
        is_high = ~is_low & ~is_missing
        cell = bisect_right(starts, cut)
        if cut + 1 < starts[cell] and not (is_low.any() and is_high.any()):
            moved = starts[cell] - 1 if is_low.any() else starts[cell - 1] - 1
        low, high = visit.ranges.get(index, (0, feature.intervals - 1))
        asked = feature.tests(cut)
        # A question whose cut leaves the range has one branch, and is dropped.
        tests = feature.tests(moved) if low <= moved < high else asked
        if low <= moved:
            yield tests[0], branch(asked[0], is_low, {index: (low, min(moved, high))})
        if moved < high:
            yield tests[1], branch(asked[1], is_high, {index: (max(moved + 1, low), high)})
        if feature.values and index not in visit.ranges:
            yield tests[2], branch(asked[2], is_missing, {})

    @cached_property
    def _cut_numbers(self) -> list[dict[Cut, int]]:
        return [{cut: at for at, cut in enumerate(f.cuts or ())} for f in self.features]


def _axis(feature: Feature, values: Collection[str | Number]) -> _FinerFeature:
    numbers = sorted(value for value in values if not isinstance(value, str))
    if feature.cuts is None or feature.levels or not numbers:
        return _FinerFeature(feature, list(range(feature.size + 1)), np.arange(feature.size))
    ends, own = list(feature.cuts), list(map(feature.code, numbers))
    # A question that only looks for "missing" needs a cut with all the samples on one side.
    if feature.values and own[0] == 0:
        ends.append(Cut(numbers[0], inclusive=False))
    if feature.values and own[-1] == feature.intervals - 1:
        ends.append(Cut(numbers[-1]))
    scale = scale_of(feature.name, list(map(number_text, numbers)), True)
    assert scale
    between = zip(scale.cuts(), pairwise(own), strict=True)
    cuts = sorted([*ends, *(cut for cut, (below, above) in between if below == above)])
    finer, is_end = replace(feature, cuts=tuple(cuts)), set(ends).__contains__
    starts = [0, *(at + 1 for at, cut in enumerate(cuts) if is_end(cut))]
    own_codes = [feature.code(finer.example(code)) for code in range(finer.size)]
    return _FinerFeature(
        finer, [*starts, *range(finer.intervals, finer.size + 1)], np.array(own_codes)
    )


def _distinct(rows: NDArray[np.integer]) -> tuple[Codes, Rows]:
    """The distinct rows in order, and each row's place among them."""
    keys = np.ascontiguousarray(rows, ">u2").view(f"V{2 * rows.shape[1]}").ravel()
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return rows[firsts].astype(np.uint16), places
