"""What `reduct`, `is_reduct` and `bdm` return."""

import gzip
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.api.results import Status
from exactree.io.files import Location, require_writable, write_atomically
from exactree.io.summary import problem_text
from exactree.io.tables.delimited import csv_text, save_rows, table_rows
from exactree.runtime.deadline import Stop
from exactree_models.errors import InputError
from exactree_models.reducts import Preserve
from exactree_models.table import Table
from exactree_models.values import Exact, answer_text, exact_text, exact_to_json, printable

Names = tuple[str, ...]
LARGEST_SHOWN_MATRIX = 20


def source_of(table: Table) -> str | None:
    """The file that a table was read from."""
    return str(file) if (file := table.reading.get("file")) else None


def require_table_path(path: Location, source: Table) -> None:
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    if suffix not in ("", ".csv", ".tsv", ".txt"):
        raise InputError(f"a table is saved as .csv or .tsv, not as {suffix}", str(path))
    require_writable(path, source_of(source))


def listed(names: Sequence[str]) -> str:
    return printable(", ".join(names)) or "(none)"


class Clash(NamedTuple):
    """Two rows that must be told apart, counted from 1 without the header."""

    rows: tuple[int, int]
    decisions: tuple[str, str]
    #: The attributes that do tell them apart.
    attributes: Names

    @classmethod
    def of(cls, table: Table, first: int, second: int) -> "Clash":
        _, values, codes = table.decision
        return cls(
            (first + 1, second + 1),
            (answer_text(values[codes[first]]), answer_text(values[codes[second]])),
            tuple(c.name for c in table.columns if c.codes[first] != c.codes[second]),
        )

    def __str__(self) -> str:
        if self.decisions[0] == self.decisions[1]:
            why = "one equals a row with another decision"
        else:
            why = f"decisions {printable(' and '.join(self.decisions))}"
        rows = f"rows {self.rows[0]} and {self.rows[1]} ({why})"
        return f"{rows} differ only in {listed(self.attributes)}"


@dataclass(frozen=True, kw_only=True)
class _Outcome(ABC):
    problem: Table = field(repr=False)
    preserve: Preserve
    stopped: Stop
    seconds: float
    loading_seconds: float

    def _shared_json(self) -> dict[str, object]:
        return {
            "preserve": self.preserve.value,
            "stopped": self.stopped.value,
            "seconds": self.seconds,
            "loading_seconds": self.loading_seconds,
            "problem": self.problem.describe(),
        }

    def __str__(self) -> str:
        return "\n".join([problem_text(self.problem.describe()), "", *self._lines()])

    @abstractmethod
    def _lines(self) -> Iterator[str]: ...

    def _ending(self) -> str:
        why = "" if self.stopped is Stop.FINISHED else f", stopped: {self.stopped}"
        return f"{self.seconds:.3f} s{why}"


@dataclass(frozen=True, kw_only=True)
class ReductResult(_Outcome):
    status: Status
    engine: str
    #: The best reduct's size, or with prices its cost, and what no reduct can beat.
    value: Exact | None
    lower_bound: Exact | None
    reduct: Names | None
    core: Names | None
    included: Names = ()
    excluded: Names = ()
    #: Why nothing suffices without the excluded attributes.
    counterexample: Clash | None = None
    #: With `all`: the reducts found. With `all` or `count`: their number once it is proved,
    #: and how many there are at least.
    reducts: tuple[Names, ...] | None = field(default=None, repr=False)
    count: int | None = None
    count_lower_bound: int | None = None
    #: For each of `out`, `export` and `proof` that was asked for: its path, or None if unwritten.
    files: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def table(self) -> Table:
        """The reduced table: every row, with only the reduct's columns and the decision."""
        if self.reduct is None:
            raise InputError(f"there is no reduced table, since the status is {self.status}")
        kept = set(self.reduct)
        columns = [column for column in self.problem.columns if column.name in kept]
        return Table(columns, self.problem.decision, conflicts=self.problem.conflicts)

    def save(self, path: Location) -> None:
        """Writes the reduced table as CSV or TSV."""
        require_table_path(path, self.problem)
        save_rows(path, table_rows(self.table))

    def to_json(self) -> dict[str, object]:
        fields: dict[str, object] = {
            "status": self.status.value,
            **exact_to_json("value", self.value),
            **exact_to_json("lower_bound", self.lower_bound),
            "reduct": None if self.reduct is None else list(self.reduct),
            "core": None if self.core is None else list(self.core),
            "engine": self.engine,
            "included": list(self.included),
            "excluded": list(self.excluded),
            "counterexample": self.counterexample and self.counterexample._asdict(),
        }
        if self.count_lower_bound is not None:
            fields |= {"count": self.count, "count_lower_bound": self.count_lower_bound}
        if self.reducts is not None:
            fields["reducts"] = list(map(list, self.reducts))
        return {**fields, **self.files, **self._shared_json()}

    def _lines(self) -> Iterator[str]:
        yield f"{self.status}: {self._summary()}"
        if self.reduct is not None:
            yield f"reduct: {listed(self.reduct)}"
        if self.core is not None:
            yield f"core: {listed(self.core)}"
        if self.count is not None:
            yield f"reducts: {self.count:,}"
        elif self.count_lower_bound is not None:
            yield f"reducts: at least {self.count_lower_bound:,}"
        for option, path in self.files.items():
            yield f"{option}: {path or 'not written'}"
        yield f"engine: {self.engine}, {self._ending()}"

    def _summary(self) -> str:
        if self.counterexample:
            return str(self.counterexample)
        if self.reduct is None:
            return "the run was stopped before it had a reduct"
        size = f"{len(self.reduct)} of {len(self.problem.columns)} attributes"
        if self.problem.prices:
            size += f" at cost {exact_text(self.value)}"
        if self.value == self.lower_bound:
            return size
        return f"{size}, lower bound {exact_text(self.lower_bound)}"


@dataclass(frozen=True, kw_only=True)
class ReductVerdict(_Outcome):
    attributes: Names
    #: Whether they are a reduct, or None if time ran out.
    valid: bool | None
    #: If not: rows that they fail to tell apart, or else one of them that is not needed.
    counterexample: Clash | None = None
    spare: str | None = None

    def __bool__(self) -> bool:
        return bool(self.valid)

    def to_json(self) -> dict[str, object]:
        return {
            "valid": self.valid,
            "attributes": list(self.attributes),
            "counterexample": self.counterexample and self.counterexample._asdict(),
            "spare": self.spare,
            **self._shared_json(),
        }

    def _lines(self) -> Iterator[str]:
        if self.valid is None:
            yield f"unknown after {self._ending()}"
        elif self.valid:
            yield f"a reduct: {listed(self.attributes)}"
        elif self.spare is not None:
            yield f"not a reduct: {printable(self.spare)} is spare"
        else:
            yield f"not a reduct: {self.counterexample}"


@dataclass(frozen=True, kw_only=True)
class MatrixResult(_Outcome):
    algorithm: str
    #: The simplified matrix, or None if the run was stopped. Its columns are `attributes`.
    matrix: NDArray[np.bool_] | None = field(default=None, repr=False, compare=False)
    attributes: Names = ()
    #: The deleted columns: those of zeros, and those that another strictly holds.
    empty_columns: Names = ()
    dominated_columns: Names = ()
    #: `[row, 2]`: two rows of the table, counted from 1, that give each row of the matrix.
    pairs: NDArray[np.int64] | None = field(default=None, repr=False, compare=False)

    @property
    def rows(self) -> int | None:
        return None if self.matrix is None else len(self.matrix)

    @property
    def columns(self) -> int | None:
        return None if self.matrix is None else len(self.attributes)

    def save(self, path: Location) -> None:
        """Writes the matrix as CSV or TSV, under the names of its attributes."""
        if self.matrix is None:
            raise InputError(f"there is no matrix, since the run was stopped: {self.stopped}")
        require_table_path(path, self.problem)
        name = str(path).lower()
        separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        # Millions of rows of digits need no quoting, and would take minutes cell by cell.
        lines = np.full((len(self.matrix), 2 * len(self.attributes)), ord(separator), np.uint8)
        lines[:, ::2], lines[:, -1:] = self.matrix + np.uint8(ord("0")), ord("\n")
        data = csv_text([self.attributes], separator).encode() + lines.data
        write_atomically(path, gzip.compress(data, 1, mtime=0) if name.endswith(".gz") else data)

    def to_json(self) -> dict[str, object]:
        removed = {*self.empty_columns, *self.dominated_columns}
        return {
            "rows": self.rows,
            "columns": self.columns,
            "algorithm": self.algorithm,
            "attributes": list(self.attributes),
            "removed_columns": [name for name in self.problem.names if name in removed],
            "dominated_columns": list(self.dominated_columns),
            **self._shared_json(),
        }

    def _lines(self) -> Iterator[str]:
        if self.matrix is None:
            yield "the run was stopped before it had the matrix"
        else:
            yield f"matrix: {self.rows:,} × {self.columns:,}"
            for row in self.matrix if len(self.matrix) <= LARGEST_SHOWN_MATRIX else ():
                yield f"  {{{listed(list(compress(self.attributes, row)))}}}"
        if self.empty_columns:
            yield f"removed, all zeros: {listed(self.empty_columns)}"
        if self.dominated_columns:
            yield f"removed, dominated: {listed(self.dominated_columns)}"
        yield f"algorithm: {self.algorithm}, {self._ending()}"
