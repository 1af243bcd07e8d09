"""`is_reduct`: is this set a reduct? The checker alone answers."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from exactree.api.results import BaseResult
from exactree.checker.many_valued import ManyValuedChecker
from exactree.checker.reducts import ReductChecker
from exactree.engines.reducts.objects import Objects
from exactree.io.arguments import ProblemLike
from exactree.reducts.arguments import as_reduction, attribute_set
from exactree.reducts.reports import Clash, Names, listed, report
from exactree.runtime.deadline import Deadline
from exactree_models.bitmasks import members
from exactree_models.reducts import Preserve
from exactree_models.table import Conflicts, Table
from exactree_models.values import printable


@dataclass(frozen=True, kw_only=True)
class ReductVerdict(BaseResult):
    """What `is_reduct` returns. It is true for a reduct.

    Attributes
    ----------
    valid
        Whether the attributes are a reduct, or None if time ran out.
    attributes
        The names that were asked about, in the table's order.
    counterexample
        Two rows that they fail to tell apart, if there are any.
    spare
        Otherwise one of the attributes that is not needed, if there is one.
    problem, preserve
        The table, and the kind of reduct.
    """

    json_keys = ("valid", "attributes", "counterexample", "spare", "preserve", "problem")

    valid: bool | None
    attributes: Names
    counterexample: Clash | None
    spare: str | None
    problem: Table = field(repr=False)
    preserve: Preserve

    def __bool__(self) -> bool:
        return bool(self.valid)

    def __str__(self) -> str:
        if self.valid is None:
            line = f"unknown after {self.seconds:.3f} s{self._why_stopped}"
        elif self.valid:
            line = f"a reduct: {listed(self.attributes)}"
        elif self.spare is not None:
            line = f"not a reduct: {printable(self.spare)} is spare"
        else:
            line = f"not a reduct: {self.counterexample}"
        return report(self.problem, [line])


def is_reduct(
    source: ProblemLike,
    attributes: Iterable[str],
    *,
    preserve: str = "discernibility",
    time_limit: float | None = None,
) -> ReductVerdict:
    """Says whether some attributes are a reduct of a table, and if not, why.

    Parameters
    ----------
    source
        A table, or a file or data that `read` makes one of.
    attributes
        The names of some condition columns.
    preserve
        The kind of reduct, as for `reduct`.
    time_limit
        Seconds after which it gives up.

    Returns
    -------
    ReductVerdict
        True for a reduct. Otherwise it has the rows or the attribute at fault.

    Examples
    --------
    >>> import exactree
    >>> clinic = "instances/reducts/clinic.csv"
    >>> bool(exactree.is_reduct(clinic, ["fever", "rash", "headache"]))
    True
    >>> exactree.is_reduct(clinic, ["rash", "swab"]).counterexample.rows
    (3, 9)
    """
    reduction = as_reduction(source, preserve)
    table, deadline = reduction.table, Deadline(time_limit)
    chosen = attribute_set(table, attributes)

    def find_fault() -> tuple[Clash | None, str | None]:
        if table.conflicts is Conflicts.ERROR:
            Objects(reduction, deadline)  # It refuses a conflict.
        checker = (ManyValuedChecker if reduction.has_free_choices else ReductChecker)(reduction)
        if rows := checker.clash(chosen):
            return Clash.of(table, *rows), None
        for attribute in members(chosen):
            deadline.check()
            if not checker.clash(chosen ^ 1 << attribute):
                return None, table.names[attribute]
        return None, None

    fault = deadline.run(find_fault)
    counterexample, spare = fault or (None, None)
    return ReductVerdict(
        valid=None if fault is None else fault == (None, None),
        attributes=reduction.names(chosen),
        counterexample=counterexample,
        spare=spare,
        problem=table,
        preserve=reduction.preserve,
        timing=deadline.timing(finished=fault is not None),
    )
