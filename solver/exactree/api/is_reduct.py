"""Is this set a reduct? The checker alone answers."""

from collections.abc import Iterable
from typing import Any

from exactree.api.reduct_inputs import as_reduction, attribute_set
from exactree.api.reduct_results import Clash, ReductVerdict
from exactree.checker.reducts import ReductChecker
from exactree.engines.reducts.objects import Objects
from exactree.runtime.deadline import Deadline, Stop
from exactree_models.reducts import members
from exactree_models.table import Conflicts


def is_reduct(
    source: Any,
    attributes: Iterable[str],
    *,
    preserve: str = "discernibility",
    time_limit: float | None = None,
) -> ReductVerdict:
    """A verdict that is true for a reduct, and otherwise has the rows or the attribute at fault."""
    reduction = as_reduction(source, preserve)
    table, deadline = reduction.table, Deadline(time_limit)
    chosen = attribute_set(table, attributes)
    findings: list[dict[str, Any]] = []

    def judge() -> dict[str, Any]:
        if table.conflicts is Conflicts.ERROR:
            Objects(table, reduction.preserve, deadline)  # It refuses a conflict.
        checker = ReductChecker(table, reduction.preserve)
        if rows := checker.clash(chosen):
            return {"valid": False, "counterexample": Clash.of(table, *rows)}
        for attribute in members(chosen):
            deadline.check()
            if not checker.clash(chosen ^ 1 << attribute):
                return {"valid": False, "spare": table.names[attribute]}
        return {"valid": True}

    deadline.run(lambda: findings.append(judge()))
    return ReductVerdict(
        problem=table,
        preserve=reduction.preserve,
        attributes=reduction.names(chosen),
        stopped=Stop.FINISHED if findings else deadline.reason,
        seconds=deadline.seconds,
        loading_seconds=deadline.loading_seconds,
        **(findings[0] if findings else {"valid": None}),
    )
