"""Sets of attributes and pairs of rows, as the results name and print them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from exactree.io.summary import problem_text
from exactree.runtime.bitsets import unpack
from exactree.runtime.kernels import Words
from exactree_models.table import Table
from exactree_models.values import answer_text, printable

Names: TypeAlias = tuple[str, ...]


def named_batches(table: Table, batches: Iterable[Words]) -> Iterator[list[Names]]:
    """The names in each set of each array `[set, word]`."""
    names = np.array(table.names, object)
    for sets in batches:
        flags = unpack(sets, len(names))
        flat = tuple(names[flags.nonzero()[1]].tolist())
        ends = accumulate(flags.sum(axis=1).tolist(), initial=0)
        yield [flat[first:last] for first, last in pairwise(ends)]


def report(table: Table, lines: Iterable[str]) -> str:
    return "\n".join([problem_text(table.describe()), "", *lines])


def listed(names: Sequence[str]) -> str:
    return printable(", ".join(names)) or "(none)"


class Clash(NamedTuple):
    """Two rows that must be told apart, counted from 1 without the header.

    With many-valued decisions it may take more rows to have no decision in common.

    Attributes
    ----------
    rows, decisions
        Their numbers, and their decisions.
    attributes
        The attributes that do tell them apart.
    """

    rows: tuple[int, ...]
    decisions: tuple[str, ...]
    attributes: Names

    @classmethod
    def of(cls, table: Table, *rows: int) -> "Clash":
        _, values, codes = table.decision
        return cls(
            tuple(row + 1 for row in rows),
            tuple(answer_text(values[codes[row]]) for row in rows),
            tuple(c.name for c in table.columns if len({c.codes[row] for row in rows}) > 1),
        )

    def __str__(self) -> str:
        if len(set(self.decisions)) == 1:
            why = "one equals a row with another decision"
        else:
            why = f"decisions {printable(' and '.join(self.decisions))}"
        rows = f"rows {' and '.join(map(str, self.rows))} ({why})"
        return f"{rows} differ only in {listed(self.attributes)}"
