"""The engine for averages over sample rows, where cuts between the samples' values count."""

from collections.abc import Callable

from exactree.engines.greedy import tables as greedy
from exactree.engines.witness import engine as search
from exactree.runtime.budget import within_memory
from exactree.runtime.deadline import Stop
from exactree.runtime.run import Run, Settings
from exactree_models import limits
from exactree_models.costs import Goal
from exactree_models.expansion import can_expand, expand
from exactree_models.rules import RuleSystem
from exactree_models.samples import SampleGrid
from exactree_models.tree import Strategy, Tree
from exactree_models.values import Exact
from exactree_models.verdict import Verdict


def supports(system: RuleSystem, goal: Goal) -> bool:
    return (
        goal.is_ordinary
        and any(cost.is_average for cost in goal.costs)
        and can_expand(system)
        and SampleGrid(system).is_finer
    )


def run(system: RuleSystem, run: Run) -> None:
    """The rules' own thresholds give a good tree soon. Only the samples' give a bound."""
    deadline, grid = run.deadline, SampleGrid(system)
    most_rows, reason = room_for(grid, run.settings)
    if system.input_count > most_rows:
        deadline.stop(reason)
        return
    cells = expand(system, deadline.check)
    trees_only = Run(run.goal, run.offer, deadline, run.settings)
    greedy.start(cells, trees_only)
    listing = grid.listing(cells, most_rows, deadline.check)
    if listing is None:
        if not trees_only.finished:
            search.run(cells, trees_only)
        deadline.stop(reason)
        return
    if not trees_only.finished:
        with within_memory(deadline):
            next(search.work(cells, trees_only), None)  # Only its first round.
    relay = _Relay(run, lambda tree: grid.completed(tree, deadline.check))
    if not run.finished:
        greedy.start(listing, relay)
    if not run.finished:
        search.run(listing, relay)


def room_for(grid: SampleGrid, settings: Settings) -> tuple[int, Stop]:
    """The most rows that the grid's listing may have, and the limit that says so."""
    fitting = settings.memory_bytes // (12 * len(grid.features) + 100)
    is_codable = all(feature.size <= limits.MAX_VALUES for feature in grid.features)
    if is_codable and fitting < limits.MAX_EXPANSION:
        return fitting, Stop.MEMORY_LIMIT
    return limits.MAX_EXPANSION, Stop.SIZE_LIMIT


class _Relay(Run):
    """Passes on what an engine finds, with each tree completed."""

    def __init__(self, outer: Run, complete: Callable[[Tree], Tree]) -> None:
        def check(tree: Strategy) -> Verdict:
            assert isinstance(tree, Tree)
            return outer.offer(complete(tree))

        super().__init__(outer.goal, check, outer.deadline, outer.settings)
        self._outer, self.best, self.lower = outer, outer.best, outer.lower

    def prove(self, lower: Exact) -> None:
        super().prove(lower)
        self._outer.prove(lower)

    def refute(self) -> None:
        super().refute()
        self._outer.refute()
