"""Checks trees against a table as it was given, not against the engines' listing of it."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property

import numpy as np

from exactree.checker.rows import Indices, ListedInputs, check_rows
from exactree_models.costs import Queries
from exactree_models.packed import PackedTree
from exactree_models.sequences import NumberTexts
from exactree_models.table import Conflicts, Table
from exactree_models.tree import Tree
from exactree_models.values import Answer, answer_key, as_number
from exactree_models.verdict import Verdict


class TableChecker:
    """The check of one table's trees. It keeps what it has worked out from tree to tree."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.inputs = ListedInputs(
            {column.name: column for column in table.columns},
            table.decision.codes,
            table.choices,
            table.weights,
            table.weight_unit,
            table.prices,
            table.preparations,
        )

    def __call__(self, tree: Tree) -> Verdict:
        # A tree that gives every row its own decision shows that no equal rows disagree.
        return check_rows(self.inputs, tree, settled=lambda: self.settled)

    def accept_quickly(self, tree: Tree, queries: Queries | None) -> Verdict | None:
        """The verdict on a valid packed tree, without unpacking it. None decides nothing."""
        if not isinstance(tree, PackedTree) or any(f.is_number for f in self._table.features):
            return None
        if self._table.preparations:
            return None
        from exactree.checker.packed import accept_packed

        verdict = accept_packed(self.inputs, tree, queries)
        return verdict or accept_packed(self.settled, tree, queries)

    @cached_property
    def settled(self) -> ListedInputs:
        """The inputs with one answer for all equal rows."""
        table = self._table
        order, group = equal_rows(table)
        decisions, weights = table.decision.codes[order], table.weights[order]
        disagrees = (np.diff(decisions) != 0) & (np.diff(group) == 0)
        conflicting = np.isin(group, group[1:][disagrees])
        votes: defaultdict[int, Counter[int]] = defaultdict(Counter)
        ballots = (column[conflicting].tolist() for column in (group, decisions, weights))
        for at, decision, weight in zip(*ballots, strict=True):
            votes[at][decision] += weight
        # Each group with a conflict gets a label of its own, after those of the decisions.
        labels = table.decision.codes.astype(np.intp)
        numbers = np.searchsorted(list(votes), group[conflicting])
        labels[order[conflicting]] = len(table.decision.values) + numbers
        choices = [*self.inputs.choices, *map(self._right_answers, votes.values())]
        return replace(self.inputs, labels=labels, choices=choices)

    def _right_answers(self, votes: Counter[int]) -> tuple[Answer, ...]:
        codes = sorted(votes)
        if self._table.conflicts is Conflicts.ANY:
            answers = [answer for code in codes for answer in self.inputs.choices[code]]
            return tuple(dict(zip(map(answer_key, answers), answers, strict=True)).values())
        if self._table.conflicts is Conflicts.MAJORITY:
            codes = [code for code in codes if votes[code] == max(votes.values())][:1]
        decisions = tuple(self._table.decision.values[code] for code in codes)
        return (decisions,) if len(decisions) > 1 else decisions


def equal_rows(table: Table) -> tuple[Indices, Indices]:
    """An order of the rows that puts equal ones together, and each one's group in that order."""
    columns = []
    for feature, (_, values, codes) in zip(table.features, table.columns, strict=True):
        if isinstance(values, NumberTexts):  # No two of them are one number.
            columns.append(codes)
            continue
        keys = [as_number(value) if feature.reads_numerals else value for value in values]
        same = {key: code for code, key in enumerate(keys)}
        columns.append(np.array([same[key] for key in keys], codes.dtype)[codes])
    order = np.lexsort(columns) if columns else np.arange(len(table))
    starts_group = np.zeros(len(table), np.bool_)
    for column in columns:
        starts_group[1:] |= np.diff(column[order]) != 0
    return order, np.cumsum(starts_group)
