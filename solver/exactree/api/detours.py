"""After "don't know": the best tree for the inputs that are left, without the unknown features."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.api.interview import Following, Guessing, Plan, Replies
from exactree.api.routes import QUICKLY_LISTED_INPUTS
from exactree.api.solve_results import Result
from exactree_models.blinding import AnsweredRows, coded
from exactree_models.errors import InputError
from exactree_models.expansion import expand
from exactree_models.features import Condition, OneOf
from exactree_models.keys import Key
from exactree_models.listing import list_table
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.table import Table
from exactree_models.tree import Ask, Strategy, Tree
from exactree_models.values import Answer


class Detour(NamedTuple):
    """The plan of a tree for what is left of a problem."""

    result: Result
    #: From the tree's answer to the problem's answers that remain possible.
    outcome: Callable[[Answer], tuple[Answer, ...]]
    #: From a feature's name and value to what the tree takes for that value.
    translated: Callable[[str, str], str] = lambda _, value: value

    @property
    def strategy(self) -> Strategy:
        assert self.result.strategy
        return self.result.strategy

    def possible(self, read: Callable[[str], str]) -> tuple[Answer, ...]:
        return self.outcome(self.strategy.walk(lambda name: self.translated(name, read(name))))


@dataclass(frozen=True)
class Detours:
    problem: Problem | Key
    first: Strategy
    #: Finds a tree for a problem that is left.
    solve: Callable[[Table | Key], Result]

    def __call__(self, plans: Sequence[Plan], replies: Replies) -> Plan:
        known = {name: value for name, value in replies.items() if value is not None}
        hidden = self.problem.preparations.with_dependents(replies.keys() - known.keys())
        if isinstance(self.problem, Key):
            return self._of_key(self.problem, known, hidden)
        if isinstance(self.problem, Table):
            return self._of_table(self.problem, plans, known, hidden)
        return self._of_rules(self.problem, known, hidden)

    def _of_key(self, key: Key, known: Mapping[str, str], hidden: set[str]) -> Plan:
        left = key.restricted(known).without([*hidden, *known])
        left = left.prepared(key.preparations.after(known).among(left.positions))
        return Detour(self.solve(left), lambda given: given if type(given) is tuple else (given,))

    def _of_rules(self, system: RuleSystem, known: Mapping[str, str], hidden: set[str]) -> Plan:
        try:
            left = system.restricted(known)
        except InputError:  # No sample is like the input, so all inputs that are count alike.
            unweighted = copy.copy(system)
            unweighted.samples = None
            left = unweighted.restricted(known)
        if left.input_count > QUICKLY_LISTED_INPUTS:
            return Guessing.of(self.first, system.features)
        left = left.prepared(left.preparations.after(known))
        blinded = AnsweredRows.of(expand(left)).without({*hidden, *known})

        def translated(name: str, value: str) -> str:
            feature = left.features[left.positions[name]]
            return coded(feature, feature.code(value))

        return Detour(self.solve(blinded.table), blinded.outcome, translated)

    def _of_table(
        self, table: Table, plans: Sequence[Plan], known: Mapping[str, str], hidden: set[str]
    ) -> Plan:
        """A number need not be that of any row. So the rows are kept that pass the same tests, and
        the new tree may compare it again at no price."""
        named = {feature.name: feature for feature in table.features}
        numbers = {name for name in known if named[name].is_number}
        conditions = [Condition(name, OneOf((known[name],))) for name in known.keys() - numbers]
        for plan in plans:
            if isinstance(plan, Following | Detour) and isinstance(plan.strategy, Tree):
                conditions += (c for c in _passed(plan.strategy, known) if c.feature in numbers)
        kept = np.ones(len(table), np.bool_)
        for condition in conditions:
            kept &= _meeting(table, condition)
        if not kept.any():
            values = ", ".join(f"{name} = {value}" for name, value in known.items())
            raise InputError(f"no row of the table is like {values}")
        left = table.priced(dict.fromkeys(numbers, 0)).prepared(table.preparations.after(known))
        rows = AnsweredRows.of(list_table(left)).among(kept)
        blinded = rows.without({*hidden, *known} - numbers)
        return Detour(self.solve(blinded.table), blinded.outcome)


def _passed(tree: Tree, known: Mapping[str, str]) -> Iterator[Condition]:
    """The conditions on the input's path, as far as its known values lead."""
    node = tree.stored[tree.roots[0]]
    while isinstance(node, Ask) and node.feature in known:
        value = tree.feature_named[node.feature].read(known[node.feature])
        if edge := next((edge for edge in node.edges if edge.test.holds(value)), None):
            yield Condition(node.feature, edge.test)
        if (to := edge.to if edge else node.otherwise) is None:
            return
        node = tree.stored[to]


def _meeting(table: Table, condition: Condition) -> NDArray[np.bool_]:
    at = table.names.index(condition.feature)
    feature, (_, values, codes) = table.features[at], table.columns[at]
    return np.isin(codes, np.flatnonzero([condition.test.holds(feature.read(v)) for v in values]))
