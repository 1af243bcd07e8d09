"""A small rule system as a table, with a row for each combination of values and intervals."""

from collections.abc import Callable, Hashable
from itertools import product
from math import prod

import numpy as np
from numpy.typing import NDArray

from exactree_models import limits
from exactree_models.bitmasks import members
from exactree_models.listing import Listing
from exactree_models.rules import Box, RuleSystem
from exactree_models.tasks import Task
from exactree_models.values import Answer, AnswerNumbers

CHECK_EVERY = 1024


def can_expand(system: RuleSystem) -> bool:
    cells = system.input_count * len(system.features)
    return system.input_count <= limits.MAX_EXPANSION and cells <= limits.MAX_CELLS


def require_expandable(system: RuleSystem, what: str = "this goal, engine or task") -> None:
    advice = f"{what} needs every input of the rule system listed"
    limits.require_at_most(system.input_count, limits.MAX_EXPANSION, "inputs", advice)
    cells = system.input_count * len(system.features)
    limits.require_at_most(cells, limits.MAX_CELLS, "cells", advice)


def expand(system: RuleSystem, deadline_check: Callable[[], None] | None = None) -> Listing:
    """Every input, with the first feature changing slowest. `deadline_check` is called often."""
    require_expandable(system)
    check = deadline_check or (lambda: None)
    sizes = [feature.size for feature in system.features]
    if isinstance(system.task, Task):
        labels, choices = _label_by_rules(system, system.task, check)
    else:
        labels, choices = _label_by_function(system, check)
    codes = np.empty((len(sizes), system.input_count), np.uint16)
    slower = 1
    for column, size in zip(codes, sizes, strict=True):
        check()
        column.reshape(slower, size, -1)[:] = np.arange(size)[:, None]
        slower *= size
    return Listing(system.features, codes.T, labels, choices, _weights(system))


Labelling = tuple[NDArray[np.int32], tuple[tuple[Answer, ...], ...]]


def _label_by_rules(system: RuleSystem, task: Task, check: Callable[[], None]) -> Labelling:
    """Each row holds the number of its summary, and each rule updates the rows that it covers."""
    sizes = [feature.size for feature in system.features]
    strides = {at: prod(sizes[at + 1 :]) for at, size in enumerate(sizes) if size > 1}
    states = np.zeros(system.input_count, np.int32)
    numbers: dict[Hashable, int] = {task.start: 0}
    summaries = [task.start]
    for rule, box in enumerate(system.masks):
        if not all(box.values()):
            continue
        rows = _rows_in(box, sizes, strides)
        present, inverse = _distinct(states[rows], len(summaries))
        following = []
        for step, state in enumerate(present):
            if not step % CHECK_EVERY:
                check()
            summary = task.add(system, summaries[state], rule)
            following.append(numbers.setdefault(summary, len(summaries)))
            if len(numbers) > len(summaries):
                summaries.append(summary)
        states[rows] = np.array(following, np.int32)[inverse]
    present, inverse = _distinct(states, len(summaries))
    choices, labels = AnswerNumbers[tuple[Answer, ...]](), []
    for step, state in enumerate(present):
        if not step % CHECK_EVERY:
            check()
        labels.append(choices.of(task.answers(system, summaries[state])))
    return np.array(labels, np.int32)[inverse], tuple(choices.answers)


def _rows_in(box: Box, sizes: list[int], strides: dict[int, int]) -> NDArray[np.intp]:
    rows, offset = np.zeros(1, np.intp), 0
    for feature, stride in reversed(strides.items()):
        mask = box.get(feature)
        if mask and mask.bit_count() == 1:  # As in each of a truth table's many rules.
            offset += (mask.bit_length() - 1) * stride
        else:
            codes = np.array(members(mask)) if mask else np.arange(sizes[feature])
            rows = np.add.outer(codes * stride, rows).ravel()
    return rows + offset


def _distinct(states: NDArray[np.int32], count: int) -> tuple[list[int], NDArray[np.intp]]:
    """As `np.unique` with the inverse, but without a sort where there are few states."""
    if len(states) == 1:
        return states.tolist(), np.zeros(1, np.intp)
    if count > len(states):
        present, inverse = np.unique(states, return_inverse=True)
        return present.tolist(), inverse
    seen = np.zeros(count, np.bool_)
    seen[states] = True
    return np.flatnonzero(seen).tolist(), (np.cumsum(seen) - 1)[states]


def _label_by_function(system: RuleSystem, check: Callable[[], None]) -> Labelling:
    choices, labels = AnswerNumbers[tuple[Answer, ...]](), np.empty(system.input_count, np.int32)
    for row, codes in enumerate(product(*(range(feature.size) for feature in system.features))):
        check()  # A user's function may be slow.
        labels[row] = choices.of(system.answers(codes))
    return labels, tuple(choices.answers)


def _weights(system: RuleSystem) -> NDArray[np.int64] | None:
    if system.samples is None:
        return np.ones(system.input_count, np.int64) if system.is_uniform else None
    weights = np.zeros(system.input_count, np.int64)
    for values, weight in system.samples.items():
        row = 0
        for feature, value in zip(system.features, values, strict=True):
            row = row * feature.size + feature.code(value)
        weights[row] += weight
    return weights
