"""The `search` engine for the least depth of a table with numbers."""

from contextlib import suppress
from functools import partial

import numpy as np

from exactree.engines.boxes.search import DepthSearch, bytes_needed
from exactree.engines.free_choices import forced_rows, with_one_answer
from exactree.engines.greedy.bounds import prove_by_answers
from exactree.runtime.budget import Budget, OutOfRoom, rounds
from exactree.runtime.deadline import in_thread
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.listing import Listing

# Effort is counted in rows and not in seconds, so that one worker always finds the same tree.
FIRST_ROUND, QUICK_LOOK, LOOK_PER_ROW = 2**24, 2**19, 2**8
LONG_LOOK, ANY_EFFORT = 2**28, 2**62
FEW_CUTS, FEW_CUTS_PER_FEATURE = 200, 8
# The narrowed search gets this fraction of the effort and of the memory.
NARROW_SHARE = 8


def supports(listing: Listing, goal: Goal) -> bool:
    return goal.is_ordinary and goal.costs == {Cost.DEPTH}


def run(listing: Listing, run: Run) -> None:
    """Most searches end sooner than a greedy tree would, so that comes after the first round."""
    prove_by_answers(listing, run)
    team, has_few_cuts = _Team(listing, run, 1), _has_few_cuts(listing)
    effort = QUICK_LOOK + LOOK_PER_ROW * len(listing) if has_few_cuts else FIRST_ROUND
    with suppress(OutOfRoom):
        if listing.has_free_choices:
            _bound_free_choices(listing, run, effort if has_few_cuts else LONG_LOOK)
        else:
            team.raise_bound(0, effort)
    if run.finished:
        return
    with run.deadline.loading():
        from exactree.engines.greedy import tables
    tables.start(listing, run)
    if run.finished:
        return
    if has_few_cuts or listing.has_free_choices:
        del team
        with run.deadline.loading():
            from exactree.engines.witness import engine
        engine.run(listing, run)
        return
    affordable = run.settings.memory_bytes // (2 * bytes_needed(listing))
    if (workers := min(run.settings.workers, len(listing.features), affordable)) > 1:
        team = _Team(listing, run, workers)
    others = [in_thread(partial(team.work, worker)) for worker in range(1, workers)]
    team.work(0)
    for other in others:
        other.result()


def refuting_sample(listing: Listing, depth: int, budget: Budget) -> Listing:
    """Some rows that already have no tree of this depth, or all if none are found."""
    if depth < 1 or _has_few_cuts(listing) or not len(forced := forced_rows(listing)):
        return listing
    search = DepthSearch(forced, int(budget.memory), 0, budget.deadline.flag)
    outcome = search.attempt(depth, depth, ANY_EFFORT)
    budget.deadline.check()
    return forced.subset(search.sample) if outcome.depth > depth else listing


def _bound_free_choices(listing: Listing, run: Run, effort: int) -> None:
    """A witness is made of pairs of rows, which cannot show that several share no answer."""
    memory, seed, stop = run.settings.memory_bytes, run.settings.seed, run.deadline.flag
    most = int(run.goal.caps.get(Cost.DEPTH, len(listing)))
    if len(forced := forced_rows(listing)):
        outcome = DepthSearch(forced, memory, seed, stop).attempt(1, max(1, most), effort)
        run.prove(outcome.depth)
    if not run.finished:
        search = DepthSearch(with_one_answer(listing), memory, seed, stop)
        if tree := search.attempt(max(1, int(run.lower)), max(1, most), effort).tree:
            run.offer(tree)


def _has_few_cuts(listing: Listing) -> bool:
    """Then a long search is quicker with a bitset for each question."""
    cuts = sum(feature.intervals for feature in listing.features)
    return cuts < FEW_CUTS + FEW_CUTS_PER_FEATURE * len(listing.features)


class _Team:
    """Each worker has a full search below its share of the root's features, and a narrowed one."""

    def __init__(self, listing: Listing, run: Run, workers: int) -> None:
        self._run, self._is_over = run, np.zeros(1, np.int64)
        memory, seed = run.settings.memory_bytes // workers, run.settings.seed
        narrow, flags = memory // NARROW_SHARE, (run.deadline.flag, self._is_over)
        self._full = [
            DepthSearch(listing, memory - narrow, seed, *flags, share=worker, shares=workers)
            for worker in range(workers)
        ]
        self._narrowed = [
            DepthSearch(listing, narrow, seed + worker, *flags, width=1)
            for worker in range(workers)
        ]
        #: For each share, a depth that no tree with such a root is below.
        self._bounds = [0] * workers

    def work(self, worker: int) -> None:
        """Ends once no wanted tree has its root in the worker's share."""
        efforts = rounds(FIRST_ROUND)
        try:
            while self._bound(worker) <= self._most_depth() and not self._is_over[0]:
                self._run.deadline.check()
                effort = next(efforts)
                with suppress(OutOfRoom):
                    self._find_trees(self._narrowed[worker], effort / NARROW_SHARE)
                self.raise_bound(worker, effort)
        except BaseException:
            self._is_over[0] = 1
            raise
        self._is_over |= self._run.finished

    def raise_bound(self, worker: int, effort: float) -> None:
        run, bounds = self._run, self._bounds
        while (least := self._bound(worker)) <= self._most_depth():
            outcome = self._full[worker].attempt(max(1, least), self._most_depth(), effort)
            if outcome.tree:
                run.offer(outcome.tree)
            bounds[worker] = outcome.depth
            run.prove(min(bounds))  # Every tree has its root in some share.
            if outcome.is_out_of_effort:
                return

    def _find_trees(self, narrowed: DepthSearch, effort: float) -> None:
        while (depth := self._most_depth()) >= self._run.lower:
            _, tree, is_out_of_effort = narrowed.attempt(depth, depth, effort)
            if is_out_of_effort:
                return
            if not tree:
                narrowed.widen()
                return
            self._run.offer(tree)

    def _bound(self, worker: int) -> int:
        return max(self._bounds[worker], int(self._run.lower))

    def _most_depth(self) -> int:
        """The greatest depth of a tree that is still wanted."""
        upper, caps = self._run.upper, self._run.goal.caps
        return int(caps.get(Cost.DEPTH, len(self._full[0].listing)) if upper is None else upper - 1)
