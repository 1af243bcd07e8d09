"""`predict`: a tree's answer for each row of a table."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from exactree.io.files import Location, require_writable
from exactree.io.options import find_name
from exactree.io.problems import read_sheet
from exactree.io.tables.delimited import csv_text, save_rows
from exactree.io.tables.sheet import Sheet, cells_of
from exactree.io.text import located
from exactree.io.trees.files import load_tree
from exactree.io.trees.layout import node_ids
from exactree_models.descent import apply
from exactree_models.frames import frame_of
from exactree_models.rows import Rows, is_positional, with_short_names
from exactree_models.tree import Tree
from exactree_models.values import Answer, answer_text, answer_to_json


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
    """The answers of a tree or a tree's file, for a table's file, a DataFrame, an array or rows.

    Columns are found by name, and others may stand among them. `out` gets the table with a column
    of answers. `layout` is `header`, `sheet`, `decimal` and `encoding`, as `read` takes them.
    """
    for given in (tree, source):
        if out and isinstance(given, str | os.PathLike):
            require_writable(out, given)
    if not isinstance(tree, Tree):
        tree = load_tree(tree)
    needed = _needed_names(tree)
    features = [feature for feature in tree.features if feature.name in needed]
    source = _labelled(source, tree)
    sheet = read_sheet(source, numeric=[f.name for f in features if f.is_number], **layout)
    with located(source if isinstance(source, str | os.PathLike) else None):
        as_given = sheet.columns | sheet.objects
        known = with_short_names(as_given)
        columns = {
            f.name: known.get(f.name) or as_given[find_name(f.name, as_given)] for f in features
        }
        for feature in features:
            sheet.check_values(columns[feature.name], feature.read)
    size = len(next(iter(sheet.columns.values())).codes)
    reached = apply(tree, Rows(columns, size))
    unanswered = (Unanswered(row + 1, reason) for row, reason in reached.reasons.items())
    predictions = Predictions(tuple(reached.answers()), tuple(unanswered), sheet)
    if out:
        save_rows(out, predictions.rows())
    return predictions


def _labelled(source: Any, tree: Tree) -> Any:
    """Rows in memory with no names for their columns have the order of the tree's features."""
    if isinstance(source, str | os.PathLike) or hasattr(source, "read"):
        return source
    source = list(source) if isinstance(source, Iterator) else source
    frame, names = frame_of(source), list(tree.feature_named)
    if len(frame.columns) == len(names) and is_positional(frame, names):
        return dict(zip(names, frame.columns, strict=True))
    return source


def _needed_names(tree: Tree) -> set[str]:
    branches = (branch for index in node_ids(tree) for branch in tree.stored[index].branches)
    asked = {name for conditions, _ in branches for name, _ in conditions}
    return asked.union(feature.name for feature in tree.required)
