"""Binary splits: features whose every question has two branches, and their trees turned back.

A category becomes one indicator for each value. A number that can be missing becomes two numbers,
with "missing" lowest in one and highest in the other. So no engine needs to know of binary splits.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree_models import limits
from exactree_models.fallbacks import ANY_NUMBER
from exactree_models.features import Compare, Cut, Feature, OneOf, Test
from exactree_models.labelled_rows import LabelledRows
from exactree_models.listing import Listing
from exactree_models.problems import Problem
from exactree_models.sequences import LazySequence
from exactree_models.table import Table
from exactree_models.tree import Ask, Strategy, Tree, TreeBuilder
from exactree_models.values import MISSING

_NO, _YES = "0", "1"
_ADVICE = "binary splits ask each value of a category apart, so leave out a column that has many"


@dataclass(frozen=True, eq=False, repr=False)
class _CountedCuts(LazySequence[Cut]):
    """The cuts at 0, 1, 2 and so on. Each stands for the cut in that place of another number."""

    length: int

    def __len__(self) -> int:
        return self.length

    def _item(self, index: int) -> Cut:
        return Cut(float(index))

    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int:
        return range(self.length).index(int(value.threshold))


class _Source(NamedTuple):
    """What a derived feature tells about the problem's feature with this index."""

    feature: int
    #: For an indicator, the code of its value.
    value: int | None = None
    #: For a number that can be missing.
    is_missing_lowest: bool | None = None

    @property
    def is_unchanged(self) -> bool:
        return self.value is None and self.is_missing_lowest is None


class BinarySplits:
    """A problem's derived features. Their trees are its binary trees, at the same costs."""

    def __init__(self, problem: Problem) -> None:
        self._own = problem.features
        # A table's last cut lies above all its numbers, and only tells them from "missing".
        self._spare_cuts = int(isinstance(problem, Table))
        sources = [source for at, own in enumerate(self._own) for source in _sources(at, own)]
        limits.require_at_most(len(sources), limits.MAX_FEATURES, "derived features", _ADVICE)
        self.features = tuple(map(self._feature, sources))
        self._sources = {f.name: source for f, source in zip(self.features, sources, strict=True)}

    @property
    def owners(self) -> list[int]:
        """For each derived feature, the index of the problem's feature that it asks."""
        return [source.feature for source in self._sources.values()]

    def _feature(self, source: _Source) -> Feature:
        own = self._own[source.feature]
        if source.is_unchanged:
            return own
        name = f"{own.name}\0{source.value} {source.is_missing_lowest}"
        if source.value is None:
            cuts = _CountedCuts(self._present(own))
            return Feature(name, (), cuts, own.price, paid_as=own.name, setups=own.setups)
        paid_as = own.name if own.size > 2 else None
        return Feature(name, (_NO, _YES), None, own.price, paid_as=paid_as, setups=own.setups)

    def _present(self, number: Feature) -> int:
        """How many codes the present values of a number have."""
        return max(1, number.intervals - self._spare_cuts)

    def listing(self, listing: Listing) -> Listing:
        codes = np.ascontiguousarray(self._codes(listing.codes.T).T)
        return replace(listing, features=self.features, codes=codes)

    def rows(self, rows: LabelledRows) -> LabelledRows:
        return replace(rows, features=self.features, codes=self._codes(rows.codes))

    def _codes(self, columns: NDArray[Any]) -> NDArray[Any]:
        """Both the given codes and the derived ones are features × rows."""
        shape = len(self.features), columns.shape[1]
        limits.require_at_most(shape[0] * shape[1], limits.MAX_CELLS, "derived cells", _ADVICE)
        derived = np.empty(shape, columns.dtype)
        for column, source in zip(derived, self._sources.values(), strict=True):
            own, codes = self._own[source.feature], columns[source.feature]
            if source.is_unchanged:
                column[:] = codes
            elif source.value is not None:
                column[:] = codes == source.value
            elif source.is_missing_lowest:
                column[:] = np.where(codes < own.intervals, codes + 1, 0)
            else:
                column[:] = np.minimum(codes, self._present(own))
        return derived

    def restored(self, tree: Strategy) -> Tree:
        """A tree of the derived features as one of the problem's own."""
        assert isinstance(tree, Tree), "the engines for listed inputs store their trees"
        builder, built = TreeBuilder(self._own), list[int]()
        for node in tree.stored:
            if not isinstance(node, Ask):
                built.append(builder.add(node))
            elif len(node.edges) == 1:
                built.append(built[node.edges[0].to])
            else:
                edges = sorted(node.edges, key=lambda edge: _is_second(edge.test))
                first, second = (built[to] for _, to in edges)
                built.append(self._ask(builder, node.feature, edges[0].test, first, second))
        return builder.tree(built[tree.roots[0]])

    def _ask(self, builder: TreeBuilder, name: str, test: Test, first: int, second: int) -> int:
        """`test` leads to `first`. It is an indicator's "yes", or the low side of a threshold."""
        source = self._sources[name]
        own = self._own[source.feature]
        if source.value is not None:
            value = own.values[source.value]
            rest = tuple(other for other in own.values if other != value)
            return builder.ask(own.name, [(OneOf((value,)), first), (OneOf(rest), second)], second)
        assert isinstance(test, Compare)
        if source.is_unchanged:
            return builder.ask(own.name, [(test, first), (test.cut.above, second)])
        missing, other = (first, second) if source.is_missing_lowest else (second, first)
        cut = int(test.threshold) - bool(source.is_missing_lowest)
        if 0 <= cut < self._present(own) - 1:
            edges = list(zip(own.tests(cut), (first, second), strict=False))
            if first == second and not source.is_missing_lowest:
                edges.reverse()  # Of two edges to one stored node, `otherwise` means the first.
            return builder.ask(own.name, edges, missing)
        present = Compare("<=", own.level(-1)) if own.levels else ANY_NUMBER
        return builder.ask(own.name, [(OneOf((MISSING,)), missing), (present, other)], other)


def _sources(index: int, feature: Feature) -> Iterator[_Source]:
    if not feature.is_number and feature.size > 1:
        # Of two values, one indicator tells both. The later one is "yes", "true" or 1.
        codes = range(feature.size) if feature.size > 2 else [1]
        yield from (_Source(index, value=code) for code in codes)
    elif feature.is_number and feature.values:
        yield from (_Source(index, is_missing_lowest=lowest) for lowest in (True, False))
    else:
        yield _Source(index)


def _is_second(test: Test) -> bool:
    return not test.is_below if isinstance(test, Compare) else test.values == (_NO,)
