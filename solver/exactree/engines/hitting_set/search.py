"""A resumable search for a cheap set that meets every entry of a list. It knows no table."""

from collections.abc import Sequence

import numpy as np

from exactree.engines.hitting_set import branch_and_bound as branching
from exactree.engines.hitting_set.branch_and_bound import BUDGET, EFFORT, IS_OPEN, LEVEL, Tree
from exactree.engines.reducts.objects import as_words
from exactree.runtime.bitsets import words_for
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Words

ENDLESS = 2**62


class Hitter:
    """Looks among the sets of `allowed` attributes, whose prices must be positive.

    No set within a budget that it is given may have more than `depth` attributes.
    """

    def __init__(self, prices: Sequence[int], allowed: int, depth: int, cheapest: int = 1) -> None:
        levels, words = depth + 2, words_for(len(prices))
        self._allowed, self._cheapest = as_words(allowed, words), cheapest
        lengths, read, chosen, spent = np.zeros((4, levels), np.int64)
        sets = np.zeros((3, levels, words), np.int64)
        self._tree = Tree(
            lists=np.empty((levels, words, 0), np.int64),
            lengths=lengths,
            read=read,
            allowed=sets[0],
            branches=sets[1],
            merits=np.empty((levels, len(prices))),
            used=sets[2],
            chosen=chosen,
            spent=spent,
            prices=np.array(prices, np.int64),
            residues=np.empty(len(prices), np.int64),
            keys=np.empty(0, np.int64),
            state=np.zeros(4, np.int64),
        )

    def load(self, entries: Words, capacity: int) -> None:
        """Replaces the entries, best given smallest first. What has been refuted stays so."""
        lists = np.empty((*self._tree.lists.shape[:2], capacity), np.int64)
        self._tree = self._tree._replace(lists=lists, keys=np.empty(2 * capacity, np.int64))
        self._tree.lengths[:] = self._tree.read[:] = 0
        self.add(entries)

    def add(self, entries: Words) -> bool:
        """Appends entries if there is room for them."""
        lists, start = self._tree.lists, int(self._tree.lengths[0])
        if (stop := start + entries.shape[1]) > lists.shape[2]:
            return False
        lists[0, :, start:stop], self._tree.lengths[0] = entries, stop
        return True

    def restart(self) -> None:
        self._tree.allowed[0], self._tree.used[0] = self._allowed, 0
        self._tree.state[LEVEL] = self._tree.state[IS_OPEN] = 0

    def advance(self, budget: int, effort: int, deadline: Deadline) -> tuple[int | None, int]:
        """The next set within the budget that meets all entries, and the effort that is left.

        No set with effort left means that there is none. Between restarts the budget must not grow.
        """
        tree = self._tree
        tree.state[BUDGET], tree.state[EFFORT] = budget, effort
        outcome = branching.advance(tree, self._cheapest, deadline.flag)
        if outcome == branching.PAUSED:
            deadline.check()
            return None, 0
        level, _, _, effort = tree.state.tolist()
        if outcome == branching.EXHAUSTED:
            return None, max(1, effort)
        return sum([1 << attribute for attribute in tree.chosen[1 : level + 1].tolist()]), effort
