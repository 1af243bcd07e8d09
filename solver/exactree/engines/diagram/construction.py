"""From any task to the steps that build its function."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from exactree.engines.diagram.layout import BoundaryLayout, FeatureLevel
from exactree.engines.plans import numbered
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers
from exactree_models.bitmasks import members
from exactree_models.rules import RuleSystem
from exactree_models.tasks import Task
from exactree_models.values import Answer

# What a state costs in Python's own objects, counted in steps.
STEPS_PER_STATE = 8

# What is left of the task on a box: the summary of the rules that apply to all of it, and the mask
# of the rules that may yet apply.
Remainder: TypeAlias = tuple[Hashable, int]


#: The answer of inputs that a tree is to have no branch for. Their leaves cost nothing.
NO_ANSWER: Answer = object()


class DiagramPlan(NamedTuple):
    """A step is (boundary, low, high). A part's number counts the answers, then the steps."""

    answers: tuple[Answer, ...]
    steps: Integers
    root: int


class StateSource(Protocol):
    """States that stand for what is left of a problem once the features so far are known."""

    @property
    def start(self) -> Hashable: ...

    def following(self, states: list[Any], level: FeatureLevel) -> Iterable[Iterable[Hashable]]:
        """For each state, the state after each of a level's codes."""

    def answer(self, state: Any) -> Answer:
        """The answer of a state after the last level."""


class _TaskStates:
    """Follows a task through the levels."""

    def __init__(
        self, system: RuleSystem, task: Task, layout: BoundaryLayout, deadline: Deadline
    ) -> None:
        self.system, self.task, self.deadline = system, task, deadline
        self.add = cache(lambda summary, rule: task.add(system, summary, rule))
        self.places = places = {level.index: place for place, level in enumerate(layout.levels, 1)}
        #: The rules with no condition left, at the start and after each level.
        self.ending = [0] * (len(places) + 1)
        later = 0
        for index, place in reversed(places.items()):
            self.ending[place] = system.index.by_feature[index] & ~later
            later |= self.ending[place]
        self.ending[0] = system.index.possible & ~later
        self.start = self.settle(task.start, system.index.possible, 0)

    def settle(self, summary: Hashable, rules: int, place: int) -> Remainder:
        if not (certain := rules & self.ending[place]):
            return summary, rules
        rules ^= certain
        for rule in members(certain):
            summary = self.add(summary, rule)
        for rule in members(rules) if self.task.skips_rules else ():
            if self.add(summary, rule) == summary:
                rules ^= 1 << rule
        return summary, rules

    def following(self, states: list[Remainder], level: FeatureLevel) -> Iterator[list[Remainder]]:
        index, place = self.system.index, self.places[level.index]
        conditions = index.by_condition[level.index].items()
        kept = []
        for code in level.codes:
            self.deadline.check()
            failing = sum([rules for allowed, rules in conditions if not allowed >> code & 1])
            kept.append(index.possible - failing)
        for summary, rules in states:
            yield [self.settle(summary, rules & mask, place) for mask in kept]

    def answer(self, state: Remainder) -> Answer:
        (answer,) = self.task.answers(self.system, state[0])
        return answer


class _FunctionStates:
    """Stands in for a function of the whole input, of which nothing is known before the end."""

    start = ()

    def __init__(self, system: RuleSystem, layout: BoundaryLayout) -> None:
        self.system, self.indices = system, [level.index for level in layout.levels]

    def following(
        self, states: list[tuple[int, ...]], level: FeatureLevel
    ) -> Iterator[list[Hashable]]:
        return ([(*codes, code) for code in level.codes] for codes in states)

    def answer(self, state: tuple[int, ...]) -> Answer:
        codes = dict(zip(self.indices, state, strict=True))
        return self.system.answer([codes.get(at, 0) for at in range(len(self.system.features))])


def source_of(system: RuleSystem, layout: BoundaryLayout, deadline: Deadline) -> StateSource:
    if isinstance(system.task, Task):
        return _TaskStates(system, system.task, layout, deadline)
    return _FunctionStates(system, layout)


def plan_states(
    source: StateSource, layout: BoundaryLayout, deadline: Deadline, most_steps: int
) -> DiagramPlan:
    """Goes down the levels to list the distinct states, and back up to join them."""
    states, tables = [source.start], []
    for level in layout.levels:
        numbers: dict[Hashable, int] = {}
        table = []
        for row in source.following(states, level):
            deadline.check()
            table.append([numbers.setdefault(state, len(numbers)) for state in row])
            most_steps -= len(level.codes)
            if most_steps < STEPS_PER_STATE * len(numbers):
                raise OutOfRoom
        tables.append(np.array(table))
        states = list(numbers)
    ends = []
    for state in states:
        deadline.check()
        ends.append(source.answer(state))
    answers, indices = numbered(ends)
    parts = np.array(indices, np.int64)
    steps, used = [np.empty((0, 3), np.int64)], len(answers)
    for level, following in zip(reversed(layout.levels), reversed(tables), strict=True):
        lows, parts = parts[following].T, parts[following[:, -1]]
        deadline.check()
        for boundary, low in zip(reversed(level.boundaries), lows[-2::-1], strict=True):
            steps.append(np.column_stack([np.full(len(low), boundary), low, parts]))
            parts, used = np.arange(used, used + len(low)), used + len(low)
    return DiagramPlan(tuple(answers), np.concatenate(steps), int(parts[0]))
