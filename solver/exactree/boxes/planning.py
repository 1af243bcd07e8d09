"""From any task to the steps that build its function."""

from collections.abc import Hashable, Iterator
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from exactree.bits import Integers
from exactree.boxes.layout import Layout, Level
from exactree.deadline import Deadline
from exactree_models.rules import RuleSystem
from exactree_models.tasks import AnyRule, First, Task
from exactree_models.values import Answer

# What a state costs in Python's own objects, counted in steps.
STEPS_PER_STATE = 8

# What is left of the task on a box: the summary of the rules that apply to all of it, and the mask
# of the rules that may yet apply.
State: TypeAlias = tuple[Hashable, int]


class OutOfMemory(Exception):
    """The work does not fit within the memory cap."""


class Plan(NamedTuple):
    """A step is (boundary, low, high). A part's number counts the answers, then the steps."""

    answers: tuple[Answer, ...]
    steps: Integers
    root: int


class _Remainders:
    """Follows a task through the levels."""

    def __init__(self, system: RuleSystem, task: Task, layout: Layout) -> None:
        self.system, self.task = system, task
        self.add = cache(lambda summary, rule: task.add(system, summary, rule))
        places = {level.index: place for place, level in enumerate(layout.levels, 1)}
        #: For each feature, the rules by the mask that they allow.
        self.restricted: dict[int, dict[int, int]] = {index: {} for index in places}
        #: The rules with no condition left, at the start and after each level.
        self.ending = [0] * (len(places) + 1)
        live = 0
        for rule, box in enumerate(system.masks):
            if all(box.values()):
                live |= 1 << rule
                self.ending[max((places[index] for index in box), default=0)] |= 1 << rule
                for index, mask in box.items():
                    self.restricted[index][mask] = self.restricted[index].get(mask, 0) | 1 << rule
        self.start = self.settle(task.start, live, 0)

    def settle(self, summary: Hashable, rules: int, place: int) -> State:
        certain = rules & self.ending[place]
        rules ^= certain
        while certain:
            lowest = certain & -certain
            summary = self.add(summary, lowest.bit_length() - 1)
            certain ^= lowest
            if isinstance(self.task, First | AnyRule):
                return summary, rules & (lowest - 1 if isinstance(self.task, First) else 0)
        return summary, rules

    def following(self, states: list[State], level: Level, place: int) -> Iterator[list[State]]:
        by_mask = self.restricted[level.index].items()
        kept = [~sum(rules for mask, rules in by_mask if not mask >> c & 1) for c in level.codes]
        for summary, rules in states:
            yield [self.settle(summary, rules & mask, place) for mask in kept]

    def answers(self, state: State) -> tuple[Answer, ...]:
        return self.task.answers(self.system, state[0])


class _Inputs:
    """Stands in for a function of the whole input, of which nothing is known before the end."""

    start: State = ((), 0)

    def __init__(self, system: RuleSystem, layout: Layout) -> None:
        self.system, self.indices = system, [level.index for level in layout.levels]

    def following(self, states: list[State], level: Level, place: int) -> Iterator[list[State]]:
        return ([((*codes, code), 0) for code in level.codes] for codes, _ in states)

    def answers(self, state: State) -> tuple[Answer, ...]:
        codes = dict(zip(self.indices, state[0], strict=True))
        return self.system.answers([codes.get(at, 0) for at in range(len(self.system.features))])


def plan_task(system: RuleSystem, layout: Layout, deadline: Deadline, most_steps: int) -> Plan:
    """Goes down the levels to list the distinct states, and back up to join them."""
    task = system.task
    source = (
        _Remainders(system, task, layout) if isinstance(task, Task) else _Inputs(system, layout)
    )
    states, tables = [source.start], []
    for place, level in enumerate(layout.levels, 1):
        numbers: dict[State, int] = {}
        table = []
        for row in source.following(states, level, place):
            deadline.check()
            table.append([numbers.setdefault(state, len(numbers)) for state in row])
            most_steps -= len(row)
            if most_steps < STEPS_PER_STATE * len(numbers):
                raise OutOfMemory
        tables.append(np.array(table))
        states = list(numbers)
    answers: dict[Answer, int] = {}
    parts = np.empty(len(states), np.int64)
    for at, state in enumerate(states):
        deadline.check()
        (answer,) = source.answers(state)
        parts[at] = answers.setdefault(answer, len(answers))
    steps, used = [np.empty((0, 3), np.int64)], len(answers)
    for level, following in zip(reversed(layout.levels), reversed(tables), strict=True):
        lows, parts = parts[following].T, parts[following[:, -1]]
        for boundary, low in zip(reversed(level.boundaries), lows[-2::-1], strict=True):
            steps.append(np.column_stack([np.full(len(low), boundary), low, parts]))
            parts, used = np.arange(used, used + len(low)), used + len(low)
    return Plan(tuple(answers), np.concatenate(steps), int(parts[0]))
