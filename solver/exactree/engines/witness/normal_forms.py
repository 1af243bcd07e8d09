"""Writes a subtable so that the names and order of its rows, questions and values hardly matter.

Literals are coloured by the rows that have them, and rows by their literals, until the colours
split no further. Colours are hashes, but they only choose an order. A normal form is the subtable
itself in that order, so two subtables with equal forms are equal up to renaming.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.kernels import Integers, helper, kernel

Cells: TypeAlias = NDArray[np.int32]
Colours: TypeAlias = NDArray[np.uint64]
# Ties that are left after so many rounds stay in the order that they came in.
MOST_ROUNDS = 64


@dataclass(frozen=True, eq=False, slots=True)
class Subtable:
    """Two are equal if all their arrays are."""

    #: For each row, its reply to each question and then its label.
    cells: Cells
    weights: Integers
    #: For each question, at least 0.
    prices: Integers

    def subset(self, rows: NDArray[np.intp | np.bool_]) -> "Subtable":
        return Subtable(self.cells[rows], self.weights[rows], self.prices)

    def __hash__(self) -> int:
        return hash(self._bytes())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subtable) and self._bytes() == other._bytes()

    def _bytes(self) -> tuple[bytes, bytes, bytes]:
        return self.cells.tobytes(), self.weights.tobytes(), self.prices.tobytes()


def normal_form(table: Subtable) -> tuple[Subtable, Integers]:
    """The form, and for each of its questions the index of that question in the table.

    Some question must split the rows.
    """
    table, kept = _without_idle_questions(table)
    row_colours, question_colours, _ = _colours(table.cells, table.weights, table.prices, True)
    rows, questions = row_colours.argsort(), question_colours.argsort()
    cells = table.cells.take(rows, axis=0).take(np.append(questions, -1), axis=1)
    return Subtable(_numbered(cells), table.weights[rows], table.prices[questions]), kept[questions]


def literals_per_colour(table: Subtable) -> float:
    """It is 1 where the colours tell all literals apart. Then no renaming keeps the table."""
    table, _ = _without_idle_questions(table)
    return _colours(table.cells, table.weights, table.prices, False)[2]


def _without_idle_questions(table: Subtable) -> tuple[Subtable, Integers]:
    """A question is idle if it splits nothing, or splits as another does at the same price."""
    cells = _numbered(table.cells)
    splitting = np.flatnonzero(cells[:, :-1].any(axis=0)).tolist()
    distinct = {(cells[:, at].tobytes(), table.prices[at]): at for at in splitting}
    kept = np.array(list(distinct.values()))
    cells = cells.take(np.append(kept, -1), axis=1)
    return Subtable(cells, table.weights, table.prices[kept]), kept


@kernel(allocates=True)
def _numbered(cells: Cells) -> Cells:
    """Numbers each column's values from 0, in the order that they first occur."""
    most = 0
    for value in cells.flat:
        most = max(most, int(value))
    numbered, numbers = np.empty_like(cells), np.empty(most + 1, np.int32)
    for column in range(cells.shape[1]):
        for value in cells[:, column]:
            numbers[value] = -1
        count = 0
        for row, value in enumerate(cells[:, column]):
            if numbers[value] < 0:
                numbers[value], count = count, count + 1
            numbered[row, column] = numbers[value]
    return numbered


@kernel(allocates=True)
def _colours(
    cells: Cells, weights: Integers, prices: Integers, breaks_ties: bool
) -> tuple[Colours, Colours, float]:
    """For numbered cells: the colours of rows and of questions, and the literals per colour.

    To break a tie, one of the literals gets a colour of its own. Where a symmetry takes each of
    them to each other, it does not matter which.
    """
    starts = np.zeros(len(prices) + 2, np.int64)
    for column in range(len(prices) + 1):
        for value in cells[:, column]:
            starts[column + 1] = max(starts[column + 1], starts[column] + value + 1)
    rows, columns = np.empty(len(cells), np.uint64), np.zeros(len(prices) + 1, np.uint64)
    for row, weight in enumerate(weights):
        rows[row] = weight
    for column, price in enumerate(prices):
        columns[column] = price + 1  # Only the label has 0.
    values = np.zeros(starts[-1], np.uint64)
    literals = values[: starts[-2]]
    ties = before = len(literals)
    for _ in range(MOST_ROUNDS):
        _recolour(cells, starts, rows, columns, values)
        ties, tied = _ties(literals)
        # The rows are a round behind, so one more round follows the last tie.
        if before == 0 or (ties == before and not breaks_ties):
            break
        if ties == before:
            literals[tied], ties = _mixed(literals[tied]), ties - 1
        before = ties
    return rows, columns[:-1], len(literals) / (len(literals) - ties)


@helper()
def _recolour(
    cells: Cells, starts: Integers, rows: Colours, columns: Colours, values: Colours
) -> None:
    """Each colour takes in a sum of its neighbours' colours, which is the same in any order."""
    for row in range(len(rows)):
        colour = rows[row]
        for column in range(len(columns)):
            colour += values[np.uint64(starts[column] + cells[row, column])]
        rows[row] = _mixed(colour)
    for row in range(len(rows)):
        for column in range(len(columns)):
            values[np.uint64(starts[column] + cells[row, column])] += rows[row]
    for column in range(len(columns)):
        for value in range(starts[column], starts[column + 1]):
            columns[column] += _mixed(values[value])
        for value in range(starts[column], starts[column + 1]):
            values[value] = _mixed(values[value] + columns[column])


@helper()
def _ties(colours: Colours) -> tuple[int, int]:
    """How many colours repeat an earlier one, and a place of the least such colour."""
    count, least = 0, 0
    for place in range(len(colours)):
        for earlier in range(place):
            if colours[earlier] == colours[place]:
                if count == 0 or colours[place] < colours[least]:
                    least = place
                count += 1
                break
    return count, least


@helper()
def _mixed(colour: np.uint64) -> np.uint64:
    colour = (colour ^ (colour >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    return (colour ^ (colour >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
