"""The table and the question that a caller means."""

from collections.abc import Iterable

from exactree.io.arguments import PriceList, ProblemLike
from exactree.io.options import find_names
from exactree.io.problems import as_problem
from exactree_models.bitmasks import mask_of
from exactree_models.errors import InputError, choose
from exactree_models.reducts import Preserve, Reduction
from exactree_models.table import Conflicts, Table


def attribute_set(table: Table, names: Iterable[str]) -> int:
    if not (given := [names] if isinstance(names, str) else list(map(str, names))):
        return 0
    columns = {name: column for column, name in enumerate(table.names)}
    return mask_of(columns[name] for name in find_names(given, columns, "condition column"))


def as_reduction(
    source: ProblemLike,
    preserve: str,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    costs: PriceList | None = None,
) -> Reduction:
    table = as_problem(source, costs=costs)
    if not isinstance(table, Table):
        raise InputError("reducts and discernibility matrices need a table, and these are rules")
    kind = choose(Preserve, preserve, "kind of reduct called")
    if table.conflicts is Conflicts.ANY and kind is not Preserve.DISCERNIBILITY:
        raise InputError(f"--preserve {kind} and --conflicts any are two kinds of reduct; give one")
    return Reduction(table, kind, attribute_set(table, include), attribute_set(table, exclude))
