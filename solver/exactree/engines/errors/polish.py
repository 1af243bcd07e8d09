"""Improves a tree that is too deep to prove, by solving its subtrees exactly to a lesser depth."""

from dataclasses import dataclass

from exactree.engines.errors import drafts
from exactree.engines.errors.drafts import Draft
from exactree.engines.errors.jobs import Prices
from exactree.engines.errors.team import Team
from exactree.runtime.deadline import Deadline


@dataclass
class Polisher:
    team: Team
    deadline: Deadline
    #: The depth to which a subtree is solved.
    reach: int
    prices: Prices
    #: By how many nodes or leaves the tree may still grow, or None for any.
    spare: int | None = None
    counts_nodes: bool = False

    def below(self, draft: Draft, depth: int) -> Draft:
        """A tree of at most this depth, with the same first question and no higher cost."""
        if not draft.children:
            return draft
        children = [(branch, self._whole(child, depth - 1)) for branch, child in draft.children]
        return drafts.fork(draft.rows, draft.feature, draft.cut, children)

    def _whole(self, draft: Draft, depth: int) -> Draft:
        if self.deadline.expired or depth == 0:
            return draft
        reach, cost = min(self.reach, depth), draft.cost(self.prices)
        below = [cost] if self.spare is None else [0] * (self._size(draft) + self.spare) + [cost]
        found = self.team.solve(draft.rows, reach, below, self.prices, self.counts_nodes)
        best = min([draft, *found], key=lambda each: each.cost(self.prices))
        if self.spare is not None:
            self.spare -= self._size(best) - self._size(draft)
        return best if reach == depth else self.below(best, depth)

    def _size(self, draft: Draft) -> int:
        return draft.nodes if self.counts_nodes else draft.leaves
