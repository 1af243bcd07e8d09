"""Finds an input that a tree's edges would take, but that its features keep out.

A tree made for another problem may allow narrower ranges, only whole numbers, or no missing value.
"""

from collections.abc import Iterator
from dataclasses import fields, replace
from math import ceil, floor, inf, nextafter

from exactree.checker.atoms import Atoms
from exactree_models.descent import apply
from exactree_models.domains import Integer
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.problems import Problem
from exactree_models.rows import Rows
from exactree_models.rules import Box, RuleSystem
from exactree_models.table import Table
from exactree_models.tree import Ask, Tree
from exactree_models.values import answer_key, answer_text, symbol

Failure = tuple[dict[str, object], str]


def kept_out(problem: Problem, tree: Tree) -> Failure | None:
    """An input to which `predict` does not give the answer of the tree's edges, and why not."""
    if not (tree.required or any(f.ranges or isinstance(f, Integer) for f in tree.features)):
        return None
    if isinstance(problem, Table):
        return _row_kept_out(problem, tree)
    for given in _probes(problem, tree):
        try:
            tree.walk(given.__getitem__)
        except InputError as error:
            return given, f"the tree refuses this input: {error.cause}"
    return None


def _row_kept_out(table: Table, tree: Tree) -> Failure | None:
    rows = Rows({column.name: column for column in table.columns}, len(table))
    reached = apply(tree, rows)
    for row, reason in reached.reasons.items():
        return dict(table.row(row)), f"the tree refuses this input: {reason}"
    if tree.fallback:
        kept = [part.name for part in fields(Feature)]
        plain = [Feature(**{name: getattr(f, name) for name in kept}) for f in tree.features]
        by_edges = apply(replace(tree, features=tuple(plain)), rows).answers()
        for row, answer in enumerate(reached.answers()):
            if answer_key(answer) != answer_key(by_edges[row]):
                return dict(table.row(row)), f"the tree's fallback answers {answer_text(answer)}"
    return None


def _probes(system: RuleSystem, tree: Tree) -> Iterator[dict[str, object]]:
    """For each question, an input that reaches it with a value that only the system allows."""
    strangers = {
        reader.name: stranger
        for reader in tree.features
        if reader.reads_numerals and reader.name in system.positions
        for stranger in _strangers(system.features[system.positions[reader.name]], reader)
    }
    atoms = Atoms(system, tree)
    boxes: dict[int, Box] = {root: {} for root in tree.roots}
    for at in range(max(tree.roots) if strangers else -1, -1, -1):
        if at in boxes and isinstance(node := tree.stored[at], Ask):
            box, feature = boxes.pop(at), system.positions[node.feature]
            if node.feature in strangers:
                yield atoms.shown(box) | {node.feature: strangers[node.feature]}
            possible = box.get(feature, (1 << atoms.features[feature].size) - 1)
            for child, part in zip(node.children, atoms.parts(node, possible), strict=True):
                if part:
                    boxes[child] = {**box, feature: part}


def _strangers(own: Feature, reader: Feature) -> Iterator[str]:
    """Values that `own` allows and `reader` does not. If any exist, one is beside a range's end."""
    ends = [end for ends in (*own.ranges, *reader.ranges) for end in ends if abs(end) < inf] or [0]
    near = [nextafter(end, side) for end in ends for side in (-inf, inf)]
    near += [end + step for step in (0.5, -0.5, 1, -1, 0) for end in ends]
    near += [whole(end) for whole in (floor, ceil) for end in ends]
    for text in (*map(symbol, near if own.reads_numerals else ()), *own.values):
        if _allows(own, text) and not _allows(reader, text):
            yield text


def _allows(feature: Feature, text: str) -> bool:
    try:
        feature.admit(text)
    except InputError:
        return False
    return True
