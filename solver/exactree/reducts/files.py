"""The files that `reduct` and `bdm` save: tables, the hitting-set model, and an optimum's proof."""

import gzip
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from exactree.engines.reducts.matrix import minimal_places
from exactree.engines.reducts.run import BaseReductRun, ReductRun
from exactree.engines.sat.drivers import watched_formula
from exactree.io import formulas
from exactree.io.files import (
    SAVE_FAULTS,
    Location,
    require_folder,
    require_writable,
    write_atomically,
)
from exactree.io.tables.delimited import csv_text
from exactree.runtime.bitsets import as_masks
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.kernels import Integers
from exactree_models.encodings.formula import Formula
from exactree_models.encodings.hitting_set import HittingSet
from exactree_models.errors import InputError
from exactree_models.table import Table

ANSWER_FILE = "answer.json"


def require_table_path(path: Location, source: Table) -> None:
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    if suffix not in ("", ".csv", ".tsv", ".txt"):
        raise InputError(f"a table is saved as .csv or .tsv, not as {suffix}", str(path))
    require_writable(path, formulas.source_file(source))


def save_matrix(path: Location, names: Sequence[str], matrix: NDArray[np.bool_]) -> None:
    name = str(path).lower()
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    # Millions of rows of digits need no quoting, and would take minutes cell by cell.
    lines = np.full((len(matrix), 2 * len(names)), ord(separator), np.uint8)
    lines[:, ::2], lines[:, -1:] = matrix + np.uint8(ord("0")), ord("\n")
    data = csv_text([names], separator).encode() + lines.data
    write_atomically(path, gzip.compress(data, 1, mtime=0) if name.endswith(".gz") else data)


class ReductFiles:
    """The files of one call of `reduct`, by option. Bad paths are refused before any long work."""

    def __init__(self, run: BaseReductRun, **paths: Location | None) -> None:
        self.run, self.source = run, formulas.source_file(run.reduction.table)
        self.paths = {option: path for option, path in paths.items() if path is not None}
        self.has_formulas = "export" in self.paths or "proof" in self.paths
        #: The first fault in saving. It is kept for the end, so that it costs no answer.
        self.failure: Exception | None = None
        self._written: set[str] = set()
        #: The format of the model. CNF has no objective, so it must carry the best cost as a cap.
        self._format: str | None = None
        if "out" in self.paths:
            require_table_path(self.paths["out"], run.reduction.table)
        if "export" in self.paths:
            self._format = formulas.model_suffix(self.paths["export"])
            require_writable(self.paths["export"], self.source)
        if "proof" in self.paths:
            self._clear_proof(self.paths["proof"])

    @property
    def _pair_run(self) -> ReductRun:
        assert isinstance(self.run, ReductRun), "only reducts of pairs have formulas"
        return self.run

    def outcomes(self) -> dict[str, str | None]:
        """Each option's path, or None if nothing was written there."""
        return {
            key: str(path) if key in self._written else None for key, path in self.paths.items()
        }

    def write(self, option: str, writer: Callable[[Location], object]) -> None:
        try:
            writer(self.paths[option])
        except SAVE_FAULTS as error:
            self.failure = self.failure or error
        else:
            self._written.add(option)

    def write_before_search(self) -> None:
        """A model with an objective is written first, so that it exists even if time runs out."""
        if self._format not in (None, ".cnf"):
            self._write_model(cap=None)

    def write_after_search(self) -> None:
        if self._format == ".cnf":
            self._write_model(cap=self.run.upper)
        if "proof" in self.paths:
            self._write_proof()

    def write_answer(self, answer: Mapping[str, object]) -> None:
        """The answer goes beside its proof, or beside the formula that there was no time for."""
        path, text = Path(self.paths["proof"], ANSWER_FILE), json.dumps(answer, indent=1) + "\n"
        try:
            write_atomically(path, text, source=self.source)
        except SAVE_FAULTS as error:
            self.failure = self.failure or error

    def _clear_proof(self, folder: Location) -> None:
        """An earlier run's files must not pass for this one's."""
        require_folder(folder)
        names = ANSWER_FILE, formulas.FORMULA_FILE, formulas.REFUTATION_FILE
        for name in names:
            require_writable(Path(folder, name), self.source)
        for name in names:
            Path(folder, name).unlink(missing_ok=True)

    def _write_model(self, cap: int | None) -> None:
        """The whole model, with a clause for each minimal entry."""
        run = self._pair_run
        pairs = np.array([run.obstacle]).T if run.obstacle else run.evidence.matrix().pairs
        formula, comments = self._encoded(pairs, cap)
        self.write(
            "export",
            lambda path: formulas.write_formula(formula, path, comments, source=self.source),
        )

    def _write_proof(self) -> None:
        """Refutes a cheaper set from just the pairs that the finished engine has met."""
        run, evidence, deadline = self.run, self._pair_run.evidence, self.run.deadline
        with deadline.loading():
            from exactree.engines.sat.pysat_driver import Sat
        if evidence.has_forgotten:  # The pairs that are left may not be enough.
            raise OutOfRoom
        if run.obstacle:
            pairs = np.array([run.obstacle]).T
        else:
            pairs = evidence.pairs[:, minimal_places(evidence.edges, deadline)]
        formula, comments = self._encoded(pairs, run.upper - 1)
        refute = Sat(formula, deadline, with_proof=True).refutation
        self.write(
            "proof",
            lambda folder: formulas.write_refutation(
                formula, folder, deadline, comments, source=self.source, refute=refute
            ),
        )

    def _encoded(self, pairs: Integers, cap: int | None) -> tuple[Formula, list[str]]:
        """The clauses come from the table's own rows, which the comments name."""
        run, reduction = self._pair_run, self.run.reduction
        encoding = HittingSet(run.elements, watched_formula(run.deadline, run.settings))
        first_clause = len(encoding.formula.clauses) + 1
        encoding.require(as_masks(run.checker.differences(pairs).T))
        comments = [
            f"variable {at} keeps {name}" for at, name in enumerate(reduction.table.names, 1)
        ]
        comments.append(f"one unit of weight costs {reduction.unit}")
        for clause, (one, other) in enumerate((np.sort(pairs.T) + 1).tolist(), first_clause):
            comments.append(f"clause {clause} tells row {one} from row {other}")
        if cap is not None:
            encoding.cap(cap)
            comments.append(f"the other clauses allow a weight of at most {cap}")
        return encoding.formula, comments
