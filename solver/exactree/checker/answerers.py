"""Puts single inputs to a table, a rule system or a tree, as it was given."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import TypeAlias

import numpy as np

from exactree.checker.rows import Indices, ListedInputs
from exactree_models.alignment import never_missing
from exactree_models.bitmasks import members
from exactree_models.columns import Column
from exactree_models.conditions import Option, Term, meets
from exactree_models.descent import NO_LEAF, apply
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.features import Feature, Value
from exactree_models.rows import Rows
from exactree_models.rules import RuleSystem
from exactree_models.tasks import Task
from exactree_models.tree import Tree
from exactree_models.values import MISSING, OTHER, Answer, Level, symbol

Input: TypeAlias = Mapping[str, Value]
Answerer: TypeAlias = Callable[[Input], Sequence[Answer]]
_TRUTHS = {"0": "false", "no": "false", "1": "true", "yes": "true"}


def answerer(source: RuleSystem | Tree | ListedInputs) -> Answerer:
    if isinstance(source, ListedInputs):
        return _table_answerer(source)
    answers = _rules_answerer(source) if isinstance(source, RuleSystem) else partial(_walk, source)
    readers = {f.name: cache(partial(_reading, f)) for f in source.features}
    needed = never_missing(source)

    def admitted(given: Input) -> Sequence[Answer]:
        try:
            own = {name: read(symbol(given[name])) for name, read in readers.items()}
        except InputError:
            return [None]
        return [None] if any(own[name] == MISSING for name in needed) else answers(own)

    return admitted


def answers_to_rows(tree: Tree, inputs: ListedInputs) -> tuple[list[Answer], Indices]:
    """What the tree's `answerer` gives all the rows: some answers, and each row's place there."""
    columns, is_refused = {}, np.zeros(len(inputs.labels), np.bool_)
    for feature in tree.features:
        name, values, codes = inputs.columns[feature.name]
        readings: list[Value | None] = [None] * len(values)
        for code, text in enumerate(values):
            with suppress(InputError):
                readings[code] = _reading(feature, text)
        columns[name] = Column(name, readings, codes)
        is_refused |= np.array([reading is None for reading in readings])[codes]
    leaves, reached, _ = apply(tree, Rows(columns, len(inputs.labels)))
    places = np.where(is_refused | (reached == NO_LEAF), len(leaves), reached)
    return [*(leaf.answer for leaf in leaves), None], places


def _reading(feature: Feature, text: str) -> Value:
    """A side refuses a number that it does not allow, but not a name that it does not know."""
    if feature.reads_numerals:
        return feature.admit(text)
    if feature.levels:
        return text if feature.rank(text) is None else feature.read(text)
    is_truth = all(value.lower() in ("false", "true", MISSING, OTHER) for value in feature.values)
    return feature.read(_TRUTHS.get(text.lower(), text) if is_truth else text)


def _walk(tree: Tree, given: Input) -> Sequence[Answer]:
    try:
        return [tree.walk(given.__getitem__)]
    except InputError:
        return [None]


def _rules_answerer(system: RuleSystem) -> Answerer:
    task = system.task
    assert isinstance(task, Task)
    rules_with: dict[str, dict[Term, int]] = {name: {} for name in system.positions}
    for number, rule in enumerate(system.rules):
        for term in rule.terms:
            rules_with[term.feature][term] = rules_with[term.feature].get(term, 0) | 1 << number

    @cache
    def failing(name: str, value: Value) -> int:
        feature, rules = system.features[system.positions[name]], 0
        for term, own in rules_with[name].items():
            if any(_meets(feature, value, option) for option in term.options) == term.negated:
                rules |= own
        return rules

    def answers(given: Input) -> Sequence[Answer]:
        applicable = (1 << len(system.rules)) - 1
        for name, value in given.items():
            applicable &= ~failing(name, value)
        return task.answers(system, task.summary(system, members(applicable)))

    return answers


def _meets(feature: Feature, value: Value, option: Option) -> bool:
    if isinstance(option, str):
        return feature.read(option) == value
    if feature.is_number and isinstance(value, str):
        return False
    return meets(value, option) if isinstance(value, str | Level) else _holds(value, option)


def _holds(number: Value, option: Option) -> bool:
    return all(test.holds(number) for test in Term("", (option,)).comparisons)


def _table_answerer(inputs: ListedInputs) -> Answerer:
    listed = list(inputs.columns.values())
    features = [Feature(column.name, tuple(column.values)) for column in listed]
    # Sorted, so that a row is found by halving in one column after another.
    order = np.lexsort([column.codes for column in reversed(listed)])
    columns = [column.codes[order].data for column in listed]

    @cache
    def code_of(at: int, text: str) -> int:
        return features[at].code(_reading(features[at], text))

    def answers(given: Input) -> Sequence[Answer]:
        start, stop = 0, len(order)
        for at, codes in enumerate(columns):
            code = code_of(at, symbol(given[features[at].name]))
            start = bisect_left(codes, code, start, stop)
            stop = bisect_right(codes, code, start, stop)
        if start == stop:
            raise WrongAnswerError(f"the table does not list {given}")
        choices: Sequence[Answer] = inputs.choices[inputs.labels[order[start]]]
        return choices

    return answers
