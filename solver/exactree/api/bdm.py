"""`bdm`: the simplified binary discernibility matrix."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.api.results import BaseResult
from exactree.checker.reducts import ReductChecker
from exactree.engines.reducts.evidence import Evidence
from exactree.engines.reducts.matrix import undominated_columns
from exactree.engines.reducts.objects import Objects
from exactree.engines.reducts.scans import Entries
from exactree.io.arguments import ProblemLike
from exactree.io.files import Location, saving
from exactree.reducts import automata
from exactree.reducts.arguments import as_reduction
from exactree.reducts.files import require_table_path, save_matrix
from exactree.reducts.reports import Names, listed, report
from exactree.runtime.bitsets import pack, unpack
from exactree.runtime.budget import Budget, within_memory
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Settings
from exactree_models.errors import InputError, WrongAnswerError, choose
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.reducts import Preserve, Reduction
from exactree_models.table import Table

LARGEST_SHOWN_MATRIX = 20
ROWS_PER_BLOCK = 2**14


class MatrixAlgorithm(StrEnum):
    AUTO = "auto"
    BDMR = "bdmr"
    IBDMR = "ibdmr"
    DFA = "dfa"


@dataclass(frozen=True, kw_only=True)
class MatrixResult(BaseResult):
    """What `bdm` returns.

    Attributes
    ----------
    matrix
        The simplified matrix as an array of flags, or None if the run was stopped.
    attributes
        The names of its columns.
    pairs
        For each of its rows, two rows of the table that give it, counted from 1.
    empty_columns, dominated_columns
        The deleted columns: those of zeros, and those that another strictly holds.
    algorithm
        The one that was asked for.
    problem, preserve
        The table, and the kind of reduct.
    """

    json_keys = (
        *("rows", "columns", "algorithm", "attributes", "removed_columns", "dominated_columns"),
        *("preserve", "problem"),
    )

    matrix: NDArray[np.bool_] | None = field(default=None, repr=False, compare=False)
    attributes: Names = ()
    pairs: NDArray[np.int64] | None = field(default=None, repr=False, compare=False)
    empty_columns: Names = ()
    dominated_columns: Names = ()
    algorithm: str
    problem: Table = field(repr=False)
    preserve: Preserve

    @property
    def rows(self) -> int | None:
        return None if self.matrix is None else len(self.matrix)

    @property
    def columns(self) -> int | None:
        return None if self.matrix is None else len(self.attributes)

    @property
    def removed_columns(self) -> Names:
        """All the deleted columns, in the table's order."""
        removed = {*self.empty_columns, *self.dominated_columns}
        return tuple(name for name in self.problem.names if name in removed)

    def save(self, path: Location) -> None:
        """Writes the matrix as CSV or TSV, under the names of its attributes."""
        if self.matrix is None:
            raise InputError(f"there is no matrix, since the run was stopped: {self.stopped}")
        require_table_path(path, self.problem)
        save_matrix(path, self.attributes, self.matrix)

    def __str__(self) -> str:
        return report(self.problem, self._lines())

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
        yield f"algorithm: {self.algorithm}, {self.seconds:.3f} s{self._why_stopped}"


def bdm(
    source: ProblemLike,
    *,
    algorithm: str = "auto",
    preserve: str = "discernibility",
    out: Location | None = None,
    time_limit: float | None = None,
    memory: int = DEFAULT_MEMORY_MB,
) -> MatrixResult:
    """Builds and simplifies a table's binary discernibility matrix.

    The matrix has a row for each two rows of the table that must be told apart, with a 1 for each
    attribute on which they differ. Simplifying deletes the rows and columns of zeros, each row
    that strictly holds another, and each column that another strictly holds. A deleted column may
    still be in reducts, so find those with `reduct`.

    Parameters
    ----------
    source
        A table, or a file or data that `read` makes one of.
    algorithm
        `auto` is the fast one, and merges equal rows. `bdmr`, `ibdmr` and `dfa` are those of
        `exactree.reducts.automata`, and keep them.
    preserve
        Which rows must be told apart, as for `reduct`.
    out
        A file for the matrix: .csv or .tsv, or .gz of them.
    time_limit
        Seconds after which it gives up.
    memory
        The cap on its memory, in MB. Past it, it gives up.

    Returns
    -------
    MatrixResult
        The matrix, the pairs of rows behind it, and the deleted columns.

    Raises
    ------
    OSError
        If `out` cannot be saved after the work. The error's `result` has the answer.

    Examples
    --------
    >>> import exactree
    >>> result = exactree.bdm("instances/reducts/example-1.csv")
    >>> result.rows, result.attributes, result.empty_columns
    (2, ('a2', 'a3', 'a4'), ('a1',))
    """
    reduction, settings = as_reduction(source, preserve), Settings(memory=memory)
    reduction.require_pairs("the discernibility matrix")
    method, table = choose(MatrixAlgorithm, algorithm, "algorithm"), reduction.table
    if out is not None:
        require_table_path(out, table)
    deadline = Deadline(time_limit)

    def work() -> _CheckedMatrix | None:
        with within_memory(deadline):
            return _checked_matrix(
                reduction, method, Budget(deadline, memory=settings.memory_bytes)
            )
        return None

    matrix = deadline.run(work)
    result = MatrixResult(
        **(matrix._asdict() if matrix else {}),
        algorithm=method.value,
        problem=table,
        preserve=reduction.preserve,
        timing=deadline.timing(finished=matrix is not None),
    )
    if out is not None and matrix:
        with saving(result):
            result.save(out)
    return result


class _CheckedMatrix(NamedTuple):
    matrix: NDArray[np.bool_]
    attributes: Names
    pairs: NDArray[np.int64]
    empty_columns: Names
    dominated_columns: Names


def _checked_matrix(
    reduction: Reduction, method: MatrixAlgorithm, budget: Budget
) -> _CheckedMatrix:
    names = reduction.table.names
    if method is MatrixAlgorithm.AUTO:
        (entries, pairs), stands = _by_streaming(reduction, budget)
    else:
        (entries, pairs), stands = _by_the_paper(reduction, method, budget)
    if not np.array_equal(ReductChecker(reduction).differences(pairs), entries):
        raise WrongAnswerError("a row of the matrix is not what its pair of rows gives")
    is_used = unpack(np.bitwise_or.reduce(entries, axis=1), len(names))
    stands &= is_used
    # The answer has a byte for each cell, where the entries have a bit.
    budget.hold(entries.nbytes + 2 * pairs.nbytes + entries.shape[1] * int(stands.sum()))
    matrix = np.empty((entries.shape[1], stands.sum()), np.bool_)
    for start in range(0, len(matrix), ROWS_PER_BLOCK):
        block = slice(start, start + ROWS_PER_BLOCK)
        unpack(entries.T[block], len(names)).compress(stands, axis=1, out=matrix[block])
    rows = np.sort(pairs.T)
    rows += 1
    return _CheckedMatrix(
        matrix,
        tuple(compress(names, stands)),
        rows,
        empty_columns=tuple(compress(names, ~is_used)),
        dominated_columns=tuple(compress(names, is_used & ~stands)),
    )


def _by_streaming(reduction: Reduction, budget: Budget) -> tuple[Entries, NDArray[np.bool_]]:
    """The rows that stand, with all their columns, and the columns that no other holds."""
    evidence = Evidence(reduction, budget)
    evidence.core(evidence.complete(0))  # On the way it meets small entries, which absorb the most.
    rows = evidence.matrix()
    return rows, undominated_columns(rows.words, evidence.objects.width, budget.deadline)


def _by_the_paper(
    reduction: Reduction, method: MatrixAlgorithm, budget: Budget
) -> tuple[Entries, NDArray[np.bool_]]:
    objects = Objects(reduction, budget.deadline)
    labels = objects.decisions if reduction.preserve is Preserve.DISCERNIBILITY else objects.labels
    cells, pairs, stands = automata.simplify_matrix(
        reduction.codes,
        labels,
        budget,
        by_automaton=method is MatrixAlgorithm.DFA,
        is_sorted=method is MatrixAlgorithm.IBDMR,
    )
    return Entries(pack(cells).T, pairs.T), stands
