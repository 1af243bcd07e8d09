"""What `reduct` returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from exactree.api.results import BaseResult, Status, certification
from exactree.io.files import Location
from exactree.io.tables.delimited import save_rows, table_rows
from exactree.reducts.files import require_table_path
from exactree.reducts.reports import Clash, Names, listed, report
from exactree_models.errors import InputError
from exactree_models.reducts import Preserve
from exactree_models.table import Table
from exactree_models.values import Exact, exact_text


@dataclass(frozen=True, kw_only=True)
class ReductResult(BaseResult):
    """What `reduct` returns.

    Attributes
    ----------
    status
        `optimal`, `feasible` (a reduct, not proved best), `infeasible` (too much is excluded) or
        `unknown`. With `all` or `count`, `optimal` also says that the list or count is complete.
    value, lower_bound
        The best reduct's size, or with prices its cost, and what no reduct can beat.
    reduct
        The best reduct, as names in the table's order.
    core
        The attributes that are in every reduct of the table, whatever is included or excluded.
    engine
        The engine that was asked for, or for `auto` the one that ran last.
    included, excluded
        The attributes that were forced in and out.
    counterexample
        If infeasible: two rows that only excluded attributes tell apart.
    reducts
        With `all` and no `on_reduct`: the reducts found.
    count, count_lower_bound
        With `all` or `count`: the number of reducts if it is proved, and a lower bound on it.
    files
        For each of `out`, `export` and `proof` that was asked for: its path, or None if unwritten.
    problem, preserve
        The table, and the kind of reduct.
    certified, uncertified
        With `certify`: whether the checker has accepted the lower bound, and if not, why.
    """

    json_keys = (
        *("status", "value", "lower_bound", "reduct", "core", "engine"),
        *("included", "excluded", "counterexample", "preserve", "problem"),
        *("certified", "uncertified"),
    )

    status: Status
    value: Exact | None
    lower_bound: Exact | None
    reduct: Names | None
    core: Names | None
    engine: str
    included: Names
    excluded: Names
    counterexample: Clash | None
    reducts: tuple[Names, ...] | None = field(repr=False)
    count: int | None
    count_lower_bound: int | None
    files: Mapping[str, str | None]
    problem: Table = field(repr=False)
    preserve: Preserve
    certified: bool = False
    uncertified: str | None = None

    @property
    def table(self) -> Table:
        """The reduced table: every row, with only the reduct's columns and the decision."""
        if self.reduct is None:
            raise InputError(f"there is no reduced table, since the status is {self.status}")
        kept = set(self.reduct)
        columns = [column for column in self.problem.columns if column.name in kept]
        orders = {f.name: f.levels for f in self.problem.features if f.levels and f.name in kept}
        return Table(
            columns, self.problem.decision, ordinal=orders, conflicts=self.problem.conflicts
        )

    def save(self, path: Location) -> None:
        """Writes the reduced table as CSV or TSV."""
        require_table_path(path, self.problem)
        save_rows(path, table_rows(self.table))

    def _more_json(self) -> dict[str, object]:
        fields: dict[str, object] = {}
        if self.count_lower_bound is not None:
            fields |= {"count": self.count, "count_lower_bound": self.count_lower_bound}
        if self.reducts is not None:
            fields["reducts"] = self.reducts
        return {**fields, **self.files}

    def __str__(self) -> str:
        return report(self.problem, self._lines())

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
        yield from certification(self.certified, self.uncertified)
        yield f"engine: {self.engine}, {self.seconds:.3f} s{self._why_stopped}"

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
