"""Whether a forest gives one answer on the whole of a box, for many boxes at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from exactree.checker.regions import check_deadline
from exactree_models.forests import Forest, mean_in_order
from exactree_models.rules import Box, RuleSystem
from exactree_models.values import Answer, answer_key

# How many (box, leaf) pairs are looked at in one go.
BATCH_CELLS = 2**18


def outvoted(
    system: RuleSystem, forest: Forest, boxes: Sequence[Box], answers: Sequence[Answer]
) -> tuple[int, tuple[int, ...]] | None:
    """A box's index, and the codes of an input in it that does not get the box's answer.

    A *case* is a box with the leaves that it may still reach. It is closed if its answer wins even
    when each tree picks its worst leaf. Otherwise the tree with most at stake splits the case.
    """
    codes = _Codes(system)
    leaves = codes.of(system.masks)
    regions = codes.of(boxes)
    class_of = {answer_key(answer): index for index, answer in enumerate(forest.classes)}
    claims = np.array([class_of.get(answer_key(answer), -1) for answer in answers], np.int64)
    if len(claims) and claims.min() < 0:
        return int(claims.argmin()), codes.example(regions[claims.argmin()])
    vote = _Vote(forest)
    batch = max(1, BATCH_CELLS // max(vote.slots.size, regions.shape[1]))
    waiting = [(np.arange(len(boxes)), regions)]
    while waiting:
        check_deadline()
        owners, regions = waiting.pop()
        if len(owners) > batch:
            waiting.append((owners[batch:], regions[batch:]))
            owners, regions = owners[:batch], regions[:batch]
        reached = codes.meet(regions)[vote.slots] & vote.is_leaf[..., None]
        is_open, stakes = vote.doubts(reached, claims[owners])
        is_last = stakes.max(axis=0) < 0
        if (last := np.flatnonzero(is_open & is_last)).size:
            wrong = last[vote.winners(reached[..., last]) != claims[owners[last]]]
            if wrong.size:
                return int(owners[wrong[0]]), codes.example(regions[wrong[0]])
        if (cases := np.flatnonzero(is_open & ~is_last)).size:
            trees = stakes[:, cases].argmax(axis=0)
            at, slots = np.nonzero(reached[:, trees, cases].T)
            waiting.append(
                (owners[cases[at]], regions[cases[at]] & leaves[vote.slots[slots, trees[at]]])
            )
    return None


class _Codes:
    """Boxes as rows of flags, one for each code of each feature."""

    def __init__(self, system: RuleSystem) -> None:
        self.sizes = [feature.size for feature in system.features]
        self.starts = np.cumsum([0, *self.sizes]).tolist()
        self.rule_masks: dict[tuple[int, int], int] = {}
        uses = [
            (self.rule_masks.setdefault(use, len(self.rule_masks)), rule)
            for rule, box in enumerate(system.masks)
            for use in box.items()
        ]
        #: rules × conditions, and conditions × codes.
        self.needs = np.zeros((len(system.masks), len(self.rule_masks)), np.float32)
        self.needs[[rule for _, rule in uses], [condition for condition, _ in uses]] = 1
        self.allows = self._flags(
            [mask << self.starts[feature] for feature, mask in self.rule_masks]
        ).astype(np.float32)

    def _flags(self, numbers: list[int]) -> NDArray[np.bool_]:
        width = self.starts[-1] // 8 + 1
        octets = np.frombuffer(b"".join([n.to_bytes(width, "little") for n in numbers]), np.uint8)
        bits = np.unpackbits(octets.reshape(-1, width), axis=1, bitorder="little")
        return bits[:, : self.starts[-1]].view(np.bool_)

    def of(self, boxes: Sequence[Box]) -> NDArray[np.bool_]:
        full = [(1 << size) - 1 for size in self.sizes]
        barred = [
            sum([(full[feature] ^ mask) << self.starts[feature] for feature, mask in box.items()])
            for box in boxes
        ]
        return ~self._flags(barred)

    def meet(self, regions: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """rules × regions. A product of counts is exact: they are far below 2^24."""
        is_unmet = self.allows @ regions.T.astype(np.float32) == 0
        meets: NDArray[np.bool_] = self.needs @ is_unmet.astype(np.float32) == 0
        return meets

    def example(self, region: NDArray[np.bool_]) -> tuple[int, ...]:
        return tuple(int(region[start:].argmax()) for start in self.starts[:-1])


class _Vote:
    """The leaves as slots × trees, padded so that all trees have as many."""

    def __init__(self, forest: Forest) -> None:
        counts = np.bincount(forest.trees)
        places = np.arange(counts.max())[:, None]
        self.is_leaf = places < counts
        self.slots = np.where(self.is_leaf, counts.cumsum() - counts + places, 0)
        self.votes = forest.votes[self.slots]
        self.tolerance = forest.tolerance

    def doubts(
        self, reached: NDArray[np.bool_], claims: NDArray[np.int64]
    ) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Which cases are open, and trees × cases: the stake, or -1 where one leaf is left."""
        is_open = np.zeros(len(claims), np.bool_)
        stakes = np.where(reached.sum(axis=0, dtype=np.int32) > 1, 0.0, -1.0)
        classes = self.votes.shape[-1]
        for step in range(1, classes):
            rivals = (claims + step) % classes
            margins = (self.votes - np.roll(self.votes, -step, axis=-1))[..., claims]
            worst = np.where(reached, margins, np.inf).min(axis=0)
            lead = worst.sum(axis=0)
            may_lose = (lead < self.tolerance) | ((lead == self.tolerance) & (rivals < claims))
            stakes += (np.where(reached, margins, -np.inf).max(axis=0) - worst) * may_lose
            is_open |= may_lose
        return is_open, stakes

    def winners(self, reached: NDArray[np.bool_]) -> NDArray[np.intp]:
        """The class of each case in which every tree has one leaf left."""
        trees = np.arange(reached.shape[1])[:, None]
        means = mean_in_order(self.votes[reached.argmax(axis=0), trees])
        return np.asarray(means.argmax(axis=1))
