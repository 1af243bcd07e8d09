"""Checks trees that may make errors, and counts those from the table as it was given."""

from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from exactree.checker.rows import Indices, RowCheck, RowFailure
from exactree.checker.tables import TableChecker, equal_rows
from exactree_models.costs import Cost, Goal, Uncertainty
from exactree_models.table import Table
from exactree_models.tree import Tree
from exactree_models.values import Answer, Exact, answer_key, exact_text
from exactree_models.verdict import Verdict


class ErrorChecker:
    """The check of one table's trees under a goal's rules for leaves."""

    def __init__(self, table: Table, goal: Goal) -> None:
        self._table, self._rules = table, goal.leaf_rules
        self._exact = TableChecker(table)
        self._allows_errors = goal.allows_errors
        self._class_of = {answer_key(each): at for at, each in enumerate(table.decision.values)}
        self.inputs = self._exact.inputs

    def __call__(self, tree: Tree) -> Verdict:
        if not self._allows_errors and not (verdict := self._exact(tree)).valid:
            return verdict
        check = RowCheck(self.inputs, tree)
        try:
            check.descend()
            verdict = check.measured("rows")
            for _, end in check.ends:
                if fault := self.leaf_fault(end.rows):
                    raise RowFailure(end.rows[0], fault)
        except RowFailure as failure:
            return Verdict(False, "rows", self.inputs.row(failure.row), failure.reason)
        if not verdict.deterministic:
            return Verdict(False, "rows", reason="errors are counted only in a deterministic tree")
        if not self._allows_errors:
            return verdict
        wrong = sum([self._wrong_weight(answer, end.rows) for answer, end in check.ends])
        errors = wrong * self._table.weight_unit
        costs = {**verdict.costs, Cost.ERRORS: _plain(errors)}
        penalized = errors + self._rules.price * costs[Cost.LEAVES]
        return replace(verdict, costs=costs | {Cost.PENALIZED_ERRORS: _plain(penalized)})

    def leaf_fault(self, rows: Indices) -> str | None:
        """Why these rows may not share a leaf, whatever it answers."""
        rules = self._rules
        if len(rows) < rules.least_rows:
            return f"this row's leaf has {len(rows)} rows, and it needs {rules.least_rows}"
        if rules.uncertainty is None or (own := self._uncertainty(rows)) <= self._allowed:
            return None
        if np.ptp(self._groups[rows]) == 0:  # No question splits equal rows.
            return None
        return f"this row's leaf has the uncertainty {own}, above {exact_text(self._allowed)}"

    def _wrong_weight(self, answer: Answer, rows: Indices) -> int:
        is_wrong = self._table.decision.codes[rows] != self._class_of.get(answer_key(answer), -1)
        return int(self._table.weights[rows[is_wrong]].sum())

    def _uncertainty(self, rows: Indices) -> int:
        counts = np.bincount(self._table.decision.codes[rows])
        if self._rules.uncertainty is Uncertainty.ME:
            return len(rows) - int(counts.max())
        return (len(rows) ** 2 - int(counts @ counts)) // 2

    @cached_property
    def _allowed(self) -> Exact:
        return self._rules.alpha * self._uncertainty(np.arange(len(self._table)))

    @cached_property
    def _groups(self) -> Indices:
        """For each row, a number that only equal rows share."""
        order, group = equal_rows(self._table)
        return group[np.argsort(order)]


def _plain(amount: Fraction) -> Exact:
    return amount.numerator if amount.denominator == 1 else amount
