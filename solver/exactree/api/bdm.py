"""The simplified binary discernibility matrix."""

from enum import StrEnum
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree.api.reduct_inputs import as_reduction
from exactree.api.reduct_results import MatrixResult, require_table_path
from exactree.checker.reducts import ReductChecker
from exactree.engines.reducts.entries import minimal_places, simplified_entries
from exactree.engines.reducts.evidence import Evidence
from exactree.engines.reducts.objects import Objects
from exactree.io.files import Location
from exactree.reducts import automata
from exactree.reducts.automata import Lines
from exactree.runtime.bitsets import pack, unpack
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.kernels import Integers
from exactree.runtime.run import Settings
from exactree_models.errors import WrongAnswerError, choose
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.reducts import Preserve, Reduction

Flags: TypeAlias = NDArray[np.bool_]
# The rows that stand with all their columns, the pairs behind them, and which columns stand.
Simplified: TypeAlias = tuple[Flags, Integers, Flags]


class Algorithm(StrEnum):
    AUTO = "auto"
    BDMR = "bdmr"
    IBDMR = "ibdmr"
    DFA = "dfa"


def bdm(
    source: Any,
    *,
    algorithm: str = "auto",
    preserve: str = "discernibility",
    out: Location | None = None,
    time_limit: float | None = None,
    memory: int = DEFAULT_MEMORY_MB,
) -> MatrixResult:
    """The table's matrix without the rows that hold another and the columns that another holds.

    `auto` also merges equal rows, which the paper's `bdmr`, `ibdmr` and `dfa` keep.
    """
    reduction, settings = as_reduction(source, preserve), Settings(memory=memory)
    method, table = choose(Algorithm, algorithm, "algorithm"), reduction.table
    if out is not None:
        require_table_path(out, table)
    deadline = Deadline(time_limit)
    finished: list[dict[str, Any]] = []

    def work() -> None:
        if method is Algorithm.AUTO:
            cells, pairs, stands = _by_streaming(reduction, deadline, settings)
        else:
            cells, pairs, stands = _by_the_paper(reduction, method, deadline, settings)
        differences = ReductChecker(table, reduction.preserve).differences(pairs)
        if not np.array_equal(differences.T, pack(cells)):
            raise WrongAnswerError("a row of the matrix is not what its pair of rows gives")
        is_used = np.asarray(cells.any(axis=0))
        finished.append(
            {
                "matrix": cells.compress(stands, axis=1),
                "attributes": tuple(compress(table.names, stands)),
                "empty_columns": tuple(compress(table.names, ~is_used)),
                "dominated_columns": tuple(compress(table.names, is_used & ~stands)),
                "pairs": np.sort(pairs.T) + 1,
            }
        )

    deadline.run(work)
    result = MatrixResult(
        problem=table,
        preserve=reduction.preserve,
        algorithm=method.value,
        stopped=Stop.FINISHED if finished else deadline.reason,
        seconds=deadline.seconds,
        loading_seconds=deadline.loading_seconds,
        **(finished[0] if finished else {}),
    )
    if out is not None and result.matrix is not None:
        result.save(out)
    return result


def _by_streaming(reduction: Reduction, deadline: Deadline, settings: Settings) -> Simplified:
    evidence = Evidence(reduction, deadline)
    evidence.core(evidence.greedy(0))  # On the way it meets small entries, which absorb the most.
    entries, pairs = simplified_entries(evidence, settings)
    cells = unpack(entries.T, evidence.objects.width)
    # A column that no other holds is one whose complement holds no other's.
    complements = pack(~cells.T)
    minimal = {line.tobytes() for line in complements[minimal_places(complements.T, deadline)]}
    stands = np.array([line.tobytes() in minimal for line in complements], np.bool_)
    return cells, pairs, stands & cells.any(axis=0)


def _by_the_paper(
    reduction: Reduction, method: Algorithm, deadline: Deadline, settings: Settings
) -> Simplified:
    table = reduction.table
    objects = Objects(table, reduction.preserve, deadline)
    values = np.empty((len(table), objects.width), np.uint32)
    for attribute, column in enumerate(table.columns):
        values[:, attribute] = column.codes
    labels = objects.decisions if reduction.preserve is Preserve.DISCERNIBILITY else objects.labels
    by_automaton, is_sorted = method is Algorithm.DFA, method is Algorithm.IBDMR
    cells, pairs = np.empty((64, objects.width), np.uint8), np.empty((64, 2), np.int64)
    lines = Lines(cells, pairs, np.zeros(1, np.int64))
    state = np.zeros(4, np.int64)
    while not automata.simplify_rows(
        values, labels, lines, state, by_automaton, is_sorted, deadline.flag
    ):
        if 3 * (lines.cells.nbytes + lines.pairs.nbytes) > settings.memory_bytes:
            deadline.stop(Stop.MEMORY_LIMIT)
        deadline.check()
        lines = lines._replace(
            cells=np.vstack([lines.cells] * 2), pairs=np.vstack([lines.pairs] * 2)
        )
    cells, pairs = lines.cells[: state[automata.STANDING]], lines.pairs[: state[automata.STANDING]]
    stands = np.asarray(cells.any(axis=0))
    automata.simplify_columns(np.ascontiguousarray(cells.T), stands, by_automaton, deadline.flag)
    deadline.check()
    return cells.view(np.bool_), pairs.T.astype(np.int64), stands
