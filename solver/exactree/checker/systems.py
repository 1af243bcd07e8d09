"""Checks a tree against a rule system: input by input if there are few, otherwise box by box."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from math import prod
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from exactree.checker.atoms import Atoms
from exactree.checker.boxes import check_boxes
from exactree.checker.regions import check_deadline
from exactree.checker.rows import ListedInputs, check_rows
from exactree_models import limits
from exactree_models.bitmasks import members
from exactree_models.columns import Column
from exactree_models.features import Feature
from exactree_models.forests import forest_of
from exactree_models.rules import RuleSystem
from exactree_models.tasks import AnyRule, Count, Function, Task
from exactree_models.tree import Hypothesis, Tree
from exactree_models.values import Answer, AnswerNumbers, symbol
from exactree_models.verdict import Verdict

ENUMERATION = "enumeration"
# Up to these many inputs, and pairs of an input and a rule, listing them is the quicker check.
MOST_INPUTS_TO_ENUMERATE, MOST_PAIRS_TO_ENUMERATE = 2**14, 2**24
# So it is where the inputs, and those that each rule covers, are at most this many for a rule.
MOST_INPUTS_PER_RULE = 32

_enumerated: "WeakKeyDictionary[RuleSystem, ListedInputs]" = WeakKeyDictionary()


def check_system(system: RuleSystem, tree: Tree) -> Verdict:
    atoms = Atoms(system, tree)
    count = prod(feature.size for feature in atoms.features)
    is_small = (
        count <= MOST_INPUTS_TO_ENUMERATE and count * len(system.masks) <= MOST_PAIRS_TO_ENUMERATE
    )
    has_hypotheses = any(isinstance(node, Hypothesis) for node in tree.stored)
    is_listed = count <= min(2 * system.input_count, limits.MAX_EXPANSION) and is_list(system)
    if is_small or is_listed or has_hypotheses or isinstance(system.task, Function):
        verdict = check_rows(_all_inputs(atoms), tree, ENUMERATION)
    else:
        verdict = check_boxes(atoms)
    if not (verdict.valid and verdict.deterministic) or system.samples is None:
        return verdict
    rows = np.array([list(map(Feature.code, atoms.features, row)) for row in system.samples], int)
    weights = np.array(list(system.samples.values()), np.int64)
    sampled = check_rows(inputs_at(atoms, rows.T, weights), tree)
    averages = {cost: value for cost, value in sampled.costs.items() if cost.is_average}
    costs = {**verdict.costs, **averages}
    return replace(verdict, costs=costs, total_path_length=sampled.total_path_length)


def is_list(system: RuleSystem) -> bool:
    """Whether the rules name their inputs nearly one by one, as those of a truth table do."""
    sizes = [feature.size for feature in system.features]
    room = MOST_INPUTS_PER_RULE * len(system.masks) - system.input_count
    for box in system.masks:
        if room < 0:
            break
        allowed = prod(map(int.bit_count, box.values()))
        room -= allowed * system.input_count // prod(map(sizes.__getitem__, box))
    return room >= 0


def single_answers(system: RuleSystem) -> Sequence[Answer]:
    """The answers that the system can give, other than sets, and perhaps more."""
    task = system.task
    if isinstance(task, Function):
        return [answer for (answer,) in _all_inputs(Atoms(system)).choices]
    if isinstance(task, AnyRule | Count):
        return (False, True) if isinstance(task, AnyRule) else range(len(system.rules) + 1)
    forest = forest_of(system)
    return forest.classes if forest else (*system.decisions, *task.answers(system, task.start))


def _all_inputs(atoms: Atoms) -> ListedInputs:
    count = prod(feature.size for feature in atoms.features)
    advice = "a Python function or a tree with hypotheses is checked input by input"
    limits.require_at_most(count, limits.MAX_EXPANSION, "inputs", advice)
    if not atoms.is_refined and atoms.system in _enumerated:
        return _enumerated[atoms.system]
    columns, rest = np.empty((len(atoms.features), count), np.uint16), np.arange(count)
    for column, feature in zip(columns, atoms.features, strict=True):
        rest, column[:] = np.divmod(rest, feature.size)
    inputs = inputs_at(
        atoms, columns, np.ones(count, np.int64) if atoms.system.is_uniform else None
    )
    if not atoms.is_refined:
        _enumerated[atoms.system] = inputs
    return inputs


def inputs_at(
    atoms: Atoms, rows: NDArray[np.integer], weights: NDArray[np.int64] | None
) -> ListedInputs:
    """`rows` is features × inputs, of atoms."""
    system, codes = atoms.system, np.empty_like(rows)
    columns = {}
    for index, feature in enumerate(system.features):
        values = tuple(map(symbol, atoms.examples(index)))
        columns[feature.name] = Column(feature.name, values, rows[index])
        codes[index] = np.array(atoms.codes(index))[rows[index]]
    prices = {feature.name: feature.price for feature in system.features}
    labels, choices = _answers(system, codes)
    unit, preparations = system.weight_unit, system.preparations
    return ListedInputs(columns, labels, choices, weights, unit, prices, preparations)


def _answers(
    system: RuleSystem, codes: NDArray[np.integer]
) -> tuple[NDArray[np.intp], list[tuple[Answer, ...]]]:
    """Each input's label, and the answers that will do for each label."""
    if not isinstance(system.task, Task) or is_list(system):
        answers_of = _looked_up(system) if isinstance(system.task, Task) else system.answers
        choices, labels = AnswerNumbers[tuple[Answer, ...]](), []
        for row in codes.T:
            check_deadline()
            labels.append(choices.of(answers_of(row.tolist())))
        return np.array(labels), choices.answers
    applies = np.ones((len(system.masks) + 1, codes.shape[1]), np.bool_)
    for flags, box in zip(applies, system.masks, strict=False):
        for feature, mask in box.items():
            size = system.features[feature].size
            flags &= np.array([mask >> code & 1 for code in range(size)], np.bool_)[codes[feature]]
    packed = np.ascontiguousarray(np.packbits(applies, axis=0).T)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    sets = (np.flatnonzero(applies[:-1, first]).tolist() for first in firsts.tolist())
    task = system.task
    return inverse, [task.answers(system, task.summary(system, rules)) for rules in sets]


def _looked_up(system: RuleSystem) -> Callable[[Sequence[int]], tuple[Answer, ...]]:
    """As `system.answers`, from a list of each rule's inputs."""
    task = system.task
    assert isinstance(task, Task)
    everything = {at: (1 << feature.size) - 1 for at, feature in enumerate(system.features)}
    rules_at, allowed = dict[tuple[int, ...], list[int]](), cache(members)
    for rule, box in enumerate(system.masks):
        check_deadline()
        for point in product(*map(allowed, (everything | box).values())):
            rules_at.setdefault(point, []).append(rule)
    return lambda row: task.answers(system, task.summary(system, rules_at.get(tuple(row), [])))
