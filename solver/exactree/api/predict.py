"""`predict`: a tree's answer for each row of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Unpack

from exactree.api.tree import as_tree
from exactree.io.arguments import TreeLike
from exactree.io.files import Location, file_of, require_writable
from exactree.io.options import FileLayout, find_name
from exactree.io.sources import read_sheet
from exactree.io.tables.delimited import csv_text, save_rows
from exactree.io.tables.sheet import Sheet, cells_of
from exactree.io.text import located
from exactree_models.descent import apply
from exactree_models.features import Feature
from exactree_models.frames import Data, frame_of
from exactree_models.rows import Rows, is_positional, with_short_names
from exactree_models.tree import Tree
from exactree_models.values import Answer, answer_text, answer_to_json


class Unanswered(NamedTuple):
    #: The row's position, from 1.
    row: int
    reason: str


@dataclass(frozen=True)
class Predictions:
    """What `predict` returns. `print` shows the table as CSV, with the answers in a last column.

    Attributes
    ----------
    answers : tuple
        One for each row, in order. A row in `unanswered` has None.
    unanswered : tuple of (row, reason)
        The rows that have no answer, by their positions from 1.
    """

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
    tree: TreeLike,
    source: Location | Data,
    *,
    out: Location | None = None,
    **layout: Unpack[FileLayout],
) -> Predictions:
    """A tree's answer for each row of a table, or the reason why a row has none.

    Parameters
    ----------
    tree
        A tree, or its saved file.
    source
        A table's file, a DataFrame, an array or rows. Columns are found by name, and others may
        stand among them. Rows with no names follow the order of the tree's features.
    out
        A CSV or TSV file for the table with a column of answers.
    **layout
        `header`, `sheet`, `decimal` and `encoding`, as `read` takes them.

    Returns
    -------
    Predictions
        The `answers`, and the rows left `unanswered`.

    Examples
    --------
    >>> import exactree
    >>> tree = exactree.solve({"size": [0.5, 2.5], "fits": ["yes", "no"]}).tree
    >>> found = exactree.predict(tree, {"size": [0.1, "big", 7]})
    >>> found.answers
    ('yes', None, 'no')
    >>> found.unanswered
    (Unanswered(row=2, reason="size is a number, and 'big' is not"),)
    """
    if out:
        require_writable(out, file_of(tree))
        require_writable(out, file_of(source))
    tree = as_tree(tree)
    features = _needed_features(tree)
    numeric = [feature.name for feature in features if feature.reads_numerals]
    sheet = read_sheet(_labelled(source, tree), layout, numeric, keep_empty=True)
    as_given = sheet.columns | sheet.objects
    known = with_short_names(as_given)
    with located(file_of(source)):
        columns = {
            f.name: known.get(f.name) or as_given[find_name(f.name, as_given)] for f in features
        }
    reached = apply(tree, Rows(columns, len(sheet)))
    unanswered = (Unanswered(row + 1, reason) for row, reason in reached.reasons.items())
    predictions = Predictions(tuple(reached.answers()), tuple(unanswered), sheet)
    if out:
        save_rows(out, predictions.rows())
    return predictions


def _labelled(source: Location | Data, tree: Tree) -> Location | Data:
    """Rows in memory with no names for their columns have the order of the tree's features."""
    if file_of(source) is not None or hasattr(source, "read"):
        return source
    source = list(source) if isinstance(source, Iterator) else source
    frame, names = frame_of(source), list(tree.feature_named)
    if len(frame.columns) == len(names) and is_positional(frame, names):
        return dict(zip(names, frame.columns, strict=True))
    return source


def _needed_features(tree: Tree) -> list[Feature]:
    branches = (branch for index in tree.ids for branch in tree.branches[index])
    names = {name for conditions, _ in branches for name, _ in conditions}
    names.update(feature.name for feature in tree.required)
    return [feature for feature in tree.features if feature.name in names]
