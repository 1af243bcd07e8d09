"""The questions that a subtable can ask, as a search from the root down sees them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Protocol

import numpy as np

from exactree.engines.subtables.cost_scale import CostScale
from exactree.engines.subtables.graph import Subtables
from exactree.engines.subtables.layout import NO_ANSWER, ROOT
from exactree.runtime.deadline import Deadline
from exactree_models.listing import Listing, Path
from exactree_models.values import Answer


class Split(NamedTuple):
    """A question as one subtable asks it."""

    question: int
    #: The problem's feature that it asks.
    owner: int
    branches: Sequence[int]
    children: Sequence[int]
    #: What it adds to each cost.
    charge: Sequence[int]


class Splits(Protocol):
    """Numbered subtables. The whole listing is ROOT."""

    listing: Listing
    answers: list[Answer]
    deadline: Deadline

    def size(self, subtable: int) -> int: ...

    def path(self, subtable: int) -> Path:
        """Some replies that leave just its rows."""

    def as_leaf(self, subtable: int) -> tuple[int, int]:
        """Its answer and errors as a leaf. NO_ANSWER if it may be none."""

    def is_closed(self, subtable: int) -> bool:
        """Whether no question is of use in it."""


class ListedSplits:
    """Reads the edges of a graph. With `expands`, it lists those of the subtables that it is asked.

    `owners` has, for each of the listing's features, the problem's feature that it asks.
    """

    def __init__(
        self, subtables: Subtables, scale: CostScale, owners: Sequence[int], *, expands: bool
    ) -> None:
        self._subtables, self._scale, self._expands = subtables, scale, expands
        self.listing, self.answers = subtables.listing, subtables.answers
        self.deadline, self.as_leaf = subtables.deadline, subtables.as_leaf
        #: Whether no subtable that it was asked has lacked its edges.
        self.is_whole = True
        self._literals = literals = subtables.literals
        self._question_of: list[int] = literals.question.tolist()
        branches = np.arange(len(literals.question)) - literals.first[literals.question]
        self._branch_of: list[int] = branches.tolist()
        self._owner = [owners[feature] for feature in literals.feature.tolist()]
        self._charges: list[list[int]] = scale.axes.charge.tolist()
        # The graph drops a repeated split only between neighbouring thresholds of one feature.
        self._may_repeat = {owner for owner, shares in Counter(owners).items() if shares > 1}
        for owner, feature in zip(owners, self.listing.features, strict=True):
            if feature.is_number and feature.values:
                self._may_repeat.add(owner)

    def size(self, subtable: int) -> int:
        return int(self._subtables.graph.size[subtable])

    def is_closed(self, subtable: int) -> bool:
        return bool(self._subtables.graph.answer[subtable] != NO_ANSWER)

    def path(self, subtable: int) -> Path:
        graph, steps = self._subtables.graph, []
        while subtable != ROOT:
            literal, parent = graph.entry[subtable], graph.parent[subtable]
            if graph.size[subtable] < graph.size[parent]:  # A prerequisite may split nothing.
                steps.append((self._question_of[literal], self._branch_of[literal]))
            subtable = parent
        return tuple(reversed(steps))

    def of(self, subtable: int) -> Iterator[Split]:
        """One question for each way in which a feature splits the subtable's rows."""
        subtables = self._subtables
        if subtables.is_open(subtable):
            if self._expands:
                subtables.expand(np.array([subtable]))
            elif not subtables.complete:  # Or else the caps leave no room for a question.
                self.is_whole = False
        edges = slice(subtables.graph.first[subtable], subtables.graph.last[subtable])
        children: list[int] = subtables.graph.child[edges].tolist()
        listed: list[int] = subtables.graph.literal[edges].tolist()
        branches = list(map(self._branch_of.__getitem__, listed))
        if self._may_repeat and children:
            rows = subtables.rows_of(subtable)
        is_fixed = not any(self._scale.axes.priced + self._scale.axes.weighted)
        seen, end = set(), 0
        for question, group in groupby(listed, self._question_of.__getitem__):
            literals = list(group)
            start, end = end, end + len(literals)
            if (owner := self._owner[question]) in self._may_repeat:
                parts = owner, frozenset(map(bytes, self._literals.rows[literals] & rows))
                if parts in seen:
                    continue
                seen.add(parts)
            charge = self._charges[question] if is_fixed else self._charge(subtable, question)
            yield Split(question, owner, branches[start:end], children[start:end], charge)

    def _charge(self, subtable: int, question: int) -> list[int]:
        """No setup is due, since no priced goal with setups is searched from the root."""
        graph, bit = self._subtables.graph, int(self._literals.paid_bit[question])
        is_paid = bit >= 0 and bool(int(graph.keys[subtable, bit >> 6]) >> (bit & 63) & 1)
        weight = int(graph.weight[subtable])
        return self._scale.charge(self._charges[question], weight, is_paid=is_paid)
