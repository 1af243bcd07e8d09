"""From any task to the steps that build its function."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from exactree.engines.diagram.order import Layout, Level
from exactree.engines.plans import numbered
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers
from exactree_models.rules import RuleSystem, codes_in
from exactree_models.tasks import Task
from exactree_models.values import Answer

# What a state costs in Python's own objects, counted in steps.
STEPS_PER_STATE = 8

# What is left of the task on a box: the summary of the rules that apply to all of it, and the mask
# of the rules that may yet apply.
State: TypeAlias = tuple[Hashable, int]


#: The answer of inputs that a tree is to have no branch for. Their leaves cost nothing.
NO_ANSWER: Answer = object()


class Plan(NamedTuple):
    """A step is (boundary, low, high). A part's number counts the answers, then the steps."""

    answers: tuple[Answer, ...]
    steps: Integers
    root: int


class Source(Protocol):
    """States that stand for what is left of a problem once the features so far are known."""

    @property
    def start(self) -> Hashable: ...

    def following(self, states: list[Any], level: Level) -> Iterable[Iterable[Hashable]]:
        """For each state, the state after each of a level's codes."""

    def answer(self, state: Any) -> Answer:
        """The answer of a state after the last level."""


class _Remainders:
    """Follows a task through the levels."""

    def __init__(self, system: RuleSystem, task: Task, layout: Layout, deadline: Deadline) -> None:
        self.system, self.task, self.deadline = system, task, deadline
        self.all_rules = (1 << len(system.masks)) - 1
        self.add = cache(lambda summary, rule: task.add(system, summary, rule))
        self.places = places = {level.index: place for place, level in enumerate(layout.levels, 1)}
        #: For each feature, the rules by the mask that they allow.
        self.restricted: dict[int, dict[int, int]] = {index: {} for index in places}
        #: The rules with no condition left, at the start and after each level.
        self.ending = [0] * (len(places) + 1)
        live = 0
        for rule, box in enumerate(system.masks):
            deadline.check()
            if all(box.values()):
                live |= 1 << rule
                self.ending[max((places[index] for index in box), default=0)] |= 1 << rule
                for index, mask in box.items():
                    self.restricted[index][mask] = self.restricted[index].get(mask, 0) | 1 << rule
        self.start = self.settle(task.start, live, 0)

    def settle(self, summary: Hashable, rules: int, place: int) -> State:
        if not (certain := rules & self.ending[place]):
            return summary, rules
        rules ^= certain
        for rule in codes_in(certain):
            summary = self.add(summary, rule)
        for rule in codes_in(rules) if self.task.skips_rules else ():
            if self.add(summary, rule) == summary:
                rules ^= 1 << rule
        return summary, rules

    def following(self, states: list[State], level: Level) -> Iterator[list[State]]:
        by_mask, place = self.restricted[level.index].items(), self.places[level.index]
        kept = []
        for code in level.codes:
            self.deadline.check()
            kept.append(self.all_rules - sum(r for mask, r in by_mask if not mask >> code & 1))
        for summary, rules in states:
            yield [self.settle(summary, rules & mask, place) for mask in kept]

    def answer(self, state: State) -> Answer:
        (answer,) = self.task.answers(self.system, state[0])
        return answer


class _Inputs:
    """Stands in for a function of the whole input, of which nothing is known before the end."""

    start = ()

    def __init__(self, system: RuleSystem, layout: Layout) -> None:
        self.system, self.indices = system, [level.index for level in layout.levels]

    def following(self, states: list[tuple[int, ...]], level: Level) -> Iterator[list[Hashable]]:
        return ([(*codes, code) for code in level.codes] for codes in states)

    def answer(self, state: tuple[int, ...]) -> Answer:
        codes = dict(zip(self.indices, state, strict=True))
        return self.system.answer([codes.get(at, 0) for at in range(len(self.system.features))])


def source_of(system: RuleSystem, layout: Layout, deadline: Deadline) -> Source:
    if isinstance(system.task, Task):
        return _Remainders(system, system.task, layout, deadline)
    return _Inputs(system, layout)


def plan_states(source: Source, layout: Layout, deadline: Deadline, most_steps: int) -> Plan:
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
                raise MemoryError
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
    return Plan(tuple(answers), np.concatenate(steps), int(parts[0]))
