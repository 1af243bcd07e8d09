"""All reducts of a table, each checked as it comes."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, islice, pairwise
from typing import Any

import numpy as np

from exactree.api.reduct_inputs import as_reduction
from exactree.api.reduct_results import Names
from exactree.checker.reducts import ReductChecker
from exactree.engines.reducts import enumeration as walking
from exactree.engines.reducts.entries import simplified_entries
from exactree.engines.reducts.run import ReductRun
from exactree.runtime.bitsets import unpack
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import Settings
from exactree_models.errors import LimitError
from exactree_models.limits import DEFAULT_MEMORY_MB


def iter_reducts(
    source: Any,
    *,
    preserve: str = "discernibility",
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    memory: int = DEFAULT_MEMORY_MB,
) -> Iterator[Names]:
    """Every reduct of a table, found only as it is asked for, and not stored."""
    deadline = Deadline()
    reduction = as_reduction(source, preserve, include, exclude)
    race = ReductRun(reduction, deadline, Settings(memory=memory))

    def all_batches() -> Iterator[list[Names]]:
        race.start()
        if not race.obstacle:
            yield from checked_batches(race)

    batches = all_batches()
    taken: list[list[Names]] = []
    while True:
        deadline.run(lambda: taken.extend(islice(batches, 1)))
        if deadline.reason is Stop.INTERRUPTED:
            raise KeyboardInterrupt
        if deadline.reason is Stop.MEMORY_LIMIT:
            raise LimitError(f"listing these reducts takes more than {memory:,} MB")
        if not taken:
            return
        yield from taken.pop()


def checked_batches(race: ReductRun) -> Iterator[list[Names]]:
    reduction = race.reduction
    entries, pairs = simplified_entries(race.evidence, race.settings)
    checker = ReductChecker(reduction.table, reduction.preserve)
    differences, included = checker.differences(pairs), checker.as_sets([reduction.included])
    names = np.array(reduction.table.names, object)
    # Small steps keep the check of a long table responsive.
    step = max(1, 2**20 // (len(reduction.table) + pairs.shape[1]))
    for batch in walking.batches(entries, race.deadline, race.settings):
        for start in range(0, len(batch), step):
            race.deadline.check()
            sets = batch[start : start + step] | included
            checker.require_sufficient(sets)
            checker.require_minimal(sets, reduction.included, differences)
            flags = unpack(sets, len(names))
            flat = tuple(names[flags.nonzero()[1]].tolist())
            ends = accumulate(flags.sum(axis=1).tolist(), initial=0)
            yield [flat[first:last] for first, last in pairwise(ends)]
