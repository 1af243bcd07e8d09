"""Reducts where any of a row's decisions will do.

Rows with {a, b}, {b, c} and {a, c} share a decision two by two, but not all three. So an entry
belongs to a *group* of rows with no common decision, and holds the attributes that vary in it. A
set of attributes leaves a group together exactly when it misses the group's entry, so the reducts
are again the minimal hitting sets.
"""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from exactree.engines.hitting_set import mmcs
from exactree.engines.hitting_set.greedy import missed_by
from exactree.engines.hitting_set.hypergraph import LazyHypergraph
from exactree.engines.reducts.matrix import minimal_places
from exactree.engines.reducts.run import BaseReductRun, ReductFindings
from exactree.runtime.bitsets import as_mask, as_masks, as_word_rows, as_words, words_for
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers, Words
from exactree.runtime.run import Settings
from exactree_models.bitmasks import mask_of, members
from exactree_models.reducts import Reduction
from exactree_models.values import answer_key

GROUPS_PER_CANDIDATE = 16
BYTES_PER_LISTED_REDUCT = 100


class ManyValuedJudge(Protocol):
    """What a run asks of the checker. A false claim raises `WrongAnswerError`."""

    def require_reduct(self, attributes: int) -> None: ...

    def require_core(self, core: int) -> None: ...

    def require_no_reduct(self) -> None: ...


class GroupFinder:
    """A table's distinct rows, each with the set of all its copies' decisions."""

    def __init__(self, reduction: Reduction, budget: Budget) -> None:
        table, self._codes, self._deadline = reduction.table, reduction.codes, budget.deadline
        self._sizes = [len(column.values) for column in table.columns]
        bit_of = {answer_key(answer): bit for bit, answer in enumerate(table.classes)}
        words = words_for(len(bit_of))
        budget.hold(2 * self._codes.nbytes + 3 * 8 * words * len(table))
        masks = [mask_of(bit_of[answer_key(each)] for each in own) for own in table.choices]
        order, starts = self._classes(range(len(self._sizes)))
        decisions = as_word_rows(masks, words)[table.decision.codes[order]]
        self._decisions = np.bitwise_or.reduceat(decisions, starts)
        self._numbers, self._codes = order[starts], self._codes[:, order[starts]]

    def _classes(self, columns: Sequence[int]) -> tuple[Integers, Integers]:
        """An order that puts rows together if they agree on these, and where each class starts."""
        keys, span = np.zeros(self._codes.shape[1], np.int64), 1
        for column in columns:
            if span * self._sizes[column] >= 2**63:
                self._deadline.check()
                keys, span = np.unique(keys, return_inverse=True)[1], len(keys)
            keys = keys * self._sizes[column] + self._codes[column]
            span *= self._sizes[column]
        order = np.argsort(keys, kind="stable")
        return order, np.flatnonzero(np.diff(keys[order], prepend=-1))

    def groups(self, attributes: int) -> Iterator[tuple[tuple[int, ...], int]]:
        """Some groups that these attributes leave together: the rows' numbers, and the entry."""
        self._deadline.check()
        order, starts = self._classes(members(attributes))
        shared = np.bitwise_and.reduceat(self._decisions[order], starts)
        ends = np.append(starts[1:], len(order))
        for at in np.flatnonzero(~shared.any(axis=1))[:GROUPS_PER_CANDIDATE]:
            yield self._tight_group(order[starts[at] : ends[at]])

    def _tight_group(self, rows: Integers) -> tuple[tuple[int, ...], int]:
        """Each next row rules out a decision, and makes as few more attributes vary as it can."""
        codes, decisions = self._codes[:, rows], self._decisions[rows]
        differs = codes != codes[:, :1]
        group, shared, varies = [0], decisions[0], differs[:, 0]
        while shared.any():
            self._deadline.check()
            rivals = np.flatnonzero((shared & ~decisions).any(axis=1))
            group.append(rivals[differs[~varies].sum(axis=0)[rivals].argmin()])
            shared, varies = shared & decisions[group[-1]], varies | differs[:, group[-1]]
        numbers = sorted(self._numbers[rows[group]].tolist())
        return tuple(numbers), mask_of(np.flatnonzero(varies).tolist())

    def entries(self, attributes: Words) -> Words:
        """The oracle of the hitting-set search."""
        entries = [entry for _, entry in self.groups(as_mask(attributes))]
        return as_word_rows(entries, len(attributes)).T


class ManyValuedRun(BaseReductRun):
    def __init__(
        self, reduction: Reduction, checker: ManyValuedJudge, deadline: Deadline, settings: Settings
    ) -> None:
        super().__init__(reduction, deadline, settings)
        self.checker = checker

    def begin(self) -> None:
        finder = GroupFinder(self.reduction, self.budget)
        everything = self.elements.everything
        if group := next(finder.groups(self.elements.allowed), None):
            self.obstacle = group[0]
            return
        greedy = self.start(LazyHypergraph(self.elements, finder.entries, self.deadline))
        # The core lies in any set that suffices, and so in every reduct.
        self.core = mask_of(
            at for at in members(greedy) if any(finder.groups(everything ^ 1 << at))
        )
        self.assume(self.core)

    def batches(self) -> Iterator[Words]:
        """Lists the minimal sets for the known entries, and starts again when one is refuted.

        One that is not refuted is a reduct. Once none is refuted, there is no other reduct.
        """
        listed, words = set[int](), words_for(len(self.elements))
        is_refuted = not self.obstacle
        while is_refuted:
            is_refuted = False
            for batch in mmcs.batches(self._open_entries(), self.budget):
                for candidate in as_masks(batch):
                    if (chosen := candidate | self.elements.included) in listed:
                        continue
                    if self.hypergraph.refutes(chosen):
                        is_refuted = True
                        continue
                    self.checker.require_reduct(chosen)
                    listed.add(chosen)
                    self.budget.hold(len(listed) * (BYTES_PER_LISTED_REDUCT + 8 * words))
                    yield as_word_rows([chosen], words)
                if is_refuted:
                    break

    def _open_entries(self) -> Words:
        """The minimal known entries that no included attribute meets."""
        edges = self.hypergraph.edges
        edges = missed_by(edges, as_words(self.elements.included, len(edges)))
        return edges[:, minimal_places(edges, self.deadline)] if edges.size else edges

    def counts(self) -> Iterator[int]:
        yield from (count for count, _ in enumerate(self.batches(), 1))

    def _check(self, found: ReductFindings) -> None:
        if found.obstacle:
            self.checker.require_no_reduct()
        if found.reduct is not None:
            self.checker.require_reduct(found.reduct)
        if found.core:
            self.checker.require_core(found.core)
