"""`predict`: a tree's answer for each row of a table."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.formats.delimited import csv_text, save_rows
from exactree.formats.files import Location, require_writable
from exactree.formats.options import find_name
from exactree.formats.reading import read_sheet
from exactree.formats.sheet import Sheet, cells_of
from exactree.formats.text import located
from exactree.formats.trees import load_tree
from exactree.render.layout import node_ids
from exactree_models.errors import InputError
from exactree_models.features import COMPARISONS, Compare, Condition, Value
from exactree_models.table import Column
from exactree_models.tree import Leaf, Tree
from exactree_models.values import Answer, answer_text, answer_to_json

_NO_LEAF, _SEVERAL_LEAVES = -1, -2


class Unanswered(NamedTuple):
    #: The row's position, from 1.
    row: int
    reason: str


@dataclass(frozen=True)
class Predictions:
    #: One for each row. A row in `unanswered` has None.
    answers: tuple[Answer, ...]
    unanswered: tuple[Unanswered, ...]
    sheet: Sheet = field(repr=False)

    def rows(self) -> Iterator[Sequence[object]]:
        """The table's header and rows, each with its answer in a new last column."""
        title = "answer"
        while title in self.sheet.columns:
            title += "_"
        texts: list[str | None] = list(map(answer_text, self.answers))
        for row, _ in self.unanswered:
            texts[row - 1] = None
        yield [*self.sheet.columns, title]
        yield from zip(*map(cells_of, self.sheet.columns.values()), texts, strict=True)

    def to_json(self) -> dict[str, object]:
        return {
            "answers": list(map(answer_to_json, self.answers)),
            "unanswered": [row._asdict() for row in self.unanswered],
        }

    def __str__(self) -> str:
        return csv_text(self.rows()).removesuffix("\n")


def predict(
    tree: Tree | Location, source: Any, *, out: Location | None = None, **layout: Any
) -> Predictions:
    """The answers of a tree or a tree's file, for a table's file or a DataFrame.

    Columns are found by name, and others may stand among them. `out` gets the table with a column
    of answers. `layout` is `header`, `sheet` and `decimal`, as `read` takes them.
    """
    for given in (tree, source):
        if out and isinstance(given, str | os.PathLike):
            require_writable(out, given)
    if not isinstance(tree, Tree):
        tree = load_tree(tree)
    nodes = (tree.stored[index] for index in node_ids(tree))
    asked = {name for node in nodes for branch in node.branches for name, _ in branch.conditions}
    features = [feature for feature in tree.features if feature.name in asked or feature.fallback]
    sheet = read_sheet(source, numeric=[f.name for f in features if f.is_number], **layout)
    with located(source if isinstance(source, str | os.PathLike) else None):
        columns = {f.name: sheet.columns[find_name(f.name, sheet.columns)] for f in features}
        for feature in features:
            sheet.check_values(columns[feature.name], feature.read)
    predictions = _answers(tree, columns, sheet)
    if out:
        save_rows(out, predictions.rows())
    return predictions


def _answers(tree: Tree, columns: Mapping[str, Column], sheet: Sheet) -> Predictions:
    size = len(next(iter(sheet.columns.values())).codes)
    answers: list[Answer] = []
    unanswered = []
    for row, leaf in enumerate(_leaves(tree, columns, size).tolist()):
        if leaf >= 0 and isinstance(node := tree.stored[leaf], Leaf):
            answers.append(node.answer)
            continue
        try:  # A walk settles which path comes first, or says where the row got stuck.
            cells = {name: column.values[column.codes[row]] for name, column in columns.items()}
            answers.append(tree.predict([cells])[0])
        except InputError as error:
            answers.append(None)
            unanswered.append(Unanswered(row + 1, error.cause))
    return Predictions(tuple(answers), tuple(unanswered), sheet)


def _leaves(tree: Tree, columns: Mapping[str, Column], size: int) -> NDArray[np.intp]:
    """Each row's leaf, as a stored index. All the rows go down together, a node at a time."""

    @cache
    def values(name: str) -> list[Value]:
        return [tree.feature_named[name].read(value) for value in columns[name].values]

    @cache
    def numbers(name: str) -> NDArray[np.float64]:
        return np.array([nan if isinstance(value, str) else value for value in values(name)])

    @cache
    def passing(condition: Condition) -> NDArray[np.bool_]:
        return np.array([condition.test.holds(value) for value in values(condition.feature)], bool)

    leaves = np.full(size, _NO_LEAF)
    arrived = defaultdict(list, {root: [np.arange(size)] for root in tree.roots})
    for index in reversed(range(len(tree.stored))):
        if not (groups := arrived.pop(index, None)):
            continue
        rows = groups[0] if len(groups) == 1 else np.unique(np.concatenate(groups))
        if isinstance(node := tree.stored[index], Leaf):
            leaves[rows] = np.where(leaves[rows] == _NO_LEAF, index, _SEVERAL_LEAVES)
        for conditions, child in node.branches:
            following = rows
            for condition in conditions:
                name, test = condition
                codes = columns[name].codes[following]
                if isinstance(test, Compare):
                    compare: Any = COMPARISONS[test.op]
                    following = following[compare(numbers(name)[codes], test.threshold)]
                else:
                    following = following[passing(condition)[codes]]
            if len(following):
                arrived[child].append(following)
    for name in (feature.name for feature in tree.features if feature.fallback):
        leaves[np.isnan(numbers(name))[columns[name].codes]] = _NO_LEAF
    return leaves
