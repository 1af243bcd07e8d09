"""`iter_reducts`: all reducts of a table, each checked as it comes."""

from collections.abc import Iterable, Iterator

from exactree.api.reduct import reduct_run
from exactree.io.arguments import ProblemLike
from exactree.reducts.arguments import as_reduction
from exactree.reducts.reports import Names, named_batches
from exactree.runtime.budget import within_memory
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import Settings
from exactree_models.errors import LimitError
from exactree_models.limits import DEFAULT_MEMORY_MB


def iter_reducts(
    source: ProblemLike,
    *,
    preserve: str = "discernibility",
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    memory: int = DEFAULT_MEMORY_MB,
) -> Iterator[Names]:
    """Yields every reduct of a table. They are found as they are asked for, and not stored.

    Parameters
    ----------
    source
        A table, or a file or data that `read` makes one of.
    preserve
        The kind of reduct, as for `reduct`.
    include
        Attributes that every reduct must hold, even where they are spare.
    exclude
        Attributes that no reduct may hold.
    memory
        The cap on the search's memory, in MB. Past it, `LimitError` is raised.

    Returns
    -------
    Iterator[tuple[str, ...]]
        Each reduct once, as names in the table's order.

    Examples
    --------
    >>> import exactree
    >>> sorted(exactree.iter_reducts("instances/reducts/clinic.csv", exclude=["blood"]))
    [('fever', 'cough', 'rash', 'swab'), ('fever', 'rash', 'headache')]
    """
    deadline = Deadline()
    reduction = as_reduction(source, preserve, include, exclude)
    run = reduct_run(reduction, deadline, Settings(memory=memory))

    def all_batches() -> Iterator[list[Names]]:
        with within_memory(deadline):
            run.begin()
            yield from named_batches(reduction.table, run.batches())

    batches = all_batches()
    while True:
        batch = deadline.run(lambda: next(batches, None))
        if deadline.reason is Stop.INTERRUPTED:
            raise KeyboardInterrupt
        if deadline.reason is Stop.MEMORY_LIMIT:
            raise LimitError(f"listing these reducts takes more than {memory:,} MB")
        if batch is None:
            return
        yield from batch
