"""The tree of one heuristic, which scores a question by its rows in each branch and class."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import inf
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree.engines.greedy.functions import failure, function_of, is_built_in, name_of
from exactree.runtime.deadline import Deadline
from exactree_models import limits
from exactree_models.errors import InputError, unknown
from exactree_models.features import Feature
from exactree_models.listing import Listing, Path, Rows
from exactree_models.tree import Tree

#: Rows by branch and class. A named heuristic also takes a stack of these.
Counts: TypeAlias = NDArray[np.int64]
Heuristic: TypeAlias = Callable[[Counts], Any]

MOST_COUNTS = 2**25
# A heuristic makes several copies of its stack, so that has about this many counts for a branch.
COUNTS_AT_ONCE = 2**16
# Sums of floats that are this close, as a share of their size, differ only by rounding.
ROUNDING = 1e-12


def entropy(counts: Counts) -> Any:
    sizes = counts.sum(-1, keepdims=True)
    return (counts * np.log2(np.maximum(sizes, 1) / np.maximum(counts, 1))).sum((-2, -1))


def gini(counts: Counts) -> Any:
    return (2 * unlike_pairs(counts) / np.maximum(counts.sum(-1), 1)).sum(-1)


def me(counts: Counts) -> Any:
    return (counts.sum(-1) - counts.max(-1)).sum(-1)


def rt(counts: Counts) -> Any:
    return unlike_pairs(counts).sum(-1)


def pairs(counts: Counts) -> Any:
    return unlike_pairs(counts).max(-1)


def unlike_pairs(counts: Counts) -> Any:
    """The pairs of rows with different classes. The last axis is the class."""
    return (counts.sum(-1) ** 2 - (counts**2).sum(-1)) // 2


NAMED: dict[str, Heuristic] = {each.__name__: each for each in (entropy, gini, me, rt, pairs)}


def heuristic_of(given: str | Heuristic) -> Heuristic:
    if not is_built_in(given):
        return function_of(given, "a heuristic")
    if (name := str(given).strip().lower()) not in NAMED:
        raise unknown("heuristic", str(given), [*NAMED, "MODULE:FUNCTION"])
    return NAMED[name]


@dataclass(frozen=True, eq=False)
class Chooser:
    """Of the questions that split a node's rows, picks the first with the least score."""

    heuristic: Heuristic
    deadline: Deadline
    features: Sequence[Feature]
    #: features × rows.
    codes: NDArray[np.integer]
    labels: NDArray[np.int32]
    #: How many of the problem's rows each row stands for.
    copies: Counts
    #: A question is open only with so many rows in each branch, and at most so many branches.
    least_rows: int = 1
    most_branches: float = inf

    def question(self, rows: NDArray[np.integer]) -> tuple[int, int] | None:
        """A feature and a cut, which is 0 for a feature that is read whole."""
        is_named = self.heuristic in NAMED.values()
        questions: list[tuple[int, int]] = []
        scores: list[Any] = []
        for feature, cuts, stack in self._counted(rows):
            sizes = stack.sum(-1)
            is_open = ((sizes == 0) | (sizes >= self.least_rows)).all(1)
            is_open &= (sizes > 0).sum(1) <= self.most_branches
            questions += [(feature, cut) for cut in cuts[is_open].tolist()]
            if is_named:
                scores += self.heuristic(stack[is_open]).tolist()
            else:
                scores += [_score(self.heuristic, each, self.deadline) for each in stack[is_open]]
        if not scores:
            return None
        least = min(scores)
        if is_named and isinstance(least, float):
            least *= 1 + ROUNDING
        return next(asked for asked, score in zip(questions, scores, strict=True) if score <= least)

    def _counted(self, rows: NDArray[np.integer]) -> Iterator[tuple[int, Rows, Counts]]:
        """Each feature that splits the rows, with some cuts at a time and their stack of counts."""
        classes, class_of = np.unique(self.labels[rows], return_inverse=True)
        for at, feature in enumerate(self.features):
            self.deadline.check()
            codes, code_of = np.unique(self.codes[at, rows], return_inverse=True)
            if len(codes) == 1:
                continue
            what = "pairs of a value and a class"
            limits.require_at_most(len(codes) * len(classes), MOST_COUNTS, what)
            counts = np.zeros((len(codes), len(classes)), np.int64)
            np.add.at(counts, (code_of, class_of), self.copies[rows])
            if feature.intervals:
                for cuts, stack in _by_cut(codes.astype(int), counts, feature.intervals):
                    yield at, cuts, stack
            else:
                yield at, np.array([0]), counts[None]


def heuristic_tree(listing: Listing, heuristic: Heuristic, deadline: Deadline) -> Tree:
    """The tree with no errors. Equal rows of a table each count."""
    copies = np.ones(len(listing), np.int64)
    if listing.origin:
        table, first_rows = listing.origin
        copies = np.bincount(table.groups.of_row)[table.groups.of_row[first_rows]]
    chooser = Chooser(
        heuristic, deadline, listing.features, listing.codes.T, listing.labels, copies
    )
    starts = listing.question_starts

    def choose(rows: Rows, _: Path) -> int:
        question = chooser.question(rows)
        assert question, "listed rows differ, so some question splits them"
        feature, cut = question
        return starts[feature] + cut

    return listing.grow(choose)


def _score(heuristic: Heuristic, counts: Counts, deadline: Deadline) -> Any:
    deadline.check()
    what, is_live = f"the heuristic {name_of(heuristic)}", counts.any(1)
    try:
        score = heuristic(counts[is_live])
    except Exception as error:
        raise failure(what, _shown(counts[is_live]), error) from error
    if isinstance(score, np.generic | np.ndarray) and not score.ndim:
        score = score.item()
    if not isinstance(score, Real | Decimal) or score != score:
        given = "NaN" if isinstance(score, float | Decimal) else f"a {type(score).__name__}"
        raise InputError(
            f"{what} must return a number, and gave {given} at {_shown(counts[is_live])}"
        )
    return score


def _shown(counts: Counts) -> str:
    return (
        f"the counts {counts.tolist()}" if counts.size <= 40 else f"counts of shape {counts.shape}"
    )


def _by_cut(codes: Rows, counts: Counts, intervals: int) -> Iterator[tuple[Rows, Counts]]:
    """A cut for each way to split these codes, with its rows below, above and with no number."""
    present = codes[codes < intervals]
    cuts = (present[:-1] + present[1:] - 1) // 2
    if len(present) < len(codes):
        # A cut beyond all the numbers that are left tells only the missing ones apart.
        if present[0] > 0:
            cuts = np.append(0, cuts)
        elif present[-1] < intervals - 1 or not len(cuts):
            cuts = np.append(cuts, max(intervals - 2, 0))
    up_to = np.cumulative_sum(counts[: len(present)], axis=0, include_initial=True)
    missing = counts[len(present) :].sum(0)
    for some in np.array_split(cuts, 1 + counts.size // COUNTS_AT_ONCE):
        below = up_to[np.searchsorted(present, some, "right")]
        yield some, np.stack(np.broadcast_arrays(below, up_to[-1] - below, missing), 1)
