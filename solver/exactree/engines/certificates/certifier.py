"""Small certificates of one input: replies that between them rule out every rival."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from exactree.engines.certificates.rivals import Codes, ListedRivals, Rivals
from exactree.engines.certificates.tariff import BY_REPLIES, Tariff
from exactree.engines.hitting_set.hypergraph import smallest_first
from exactree.engines.hitting_set.methods import Hitting, by_greed, irredundant
from exactree.runtime.bitsets import pack, unpack
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Words
from exactree_models.certificates import Certificate, Reply, tightest_replies
from exactree_models.elements import Elements
from exactree_models.encodings.formula import Formula
from exactree_models.features import Feature
from exactree_models.values import Answer

CELLS_PER_BLOCK = 2**22


class CodedCertificate(NamedTuple):
    """A certificate in the features' codes."""

    replies: list[Reply]
    answer: Answer

    def certificate(self, features: Sequence[Feature]) -> Certificate:
        in_order = sorted(self.replies, key=lambda reply: (reply.feature, -reply.low))
        return Certificate(tuple([reply.condition(features) for reply in in_order]), self.answer)


class SizeBounds(NamedTuple):
    #: No certificate is smaller.
    lower: int
    best: CodedCertificate


class Certifier:
    """For one input, and any one of `answers`. Sizes and budgets are in the tariff's units."""

    def __init__(
        self, rivals: Rivals, codes: Codes, answers: Sequence[Answer], tariff: Tariff = BY_REPLIES
    ) -> None:
        self.replies, self._tariff = tightest_replies(rivals.features, codes), tariff
        self._rivals, self._codes, self._answers = rivals, codes, answers
        #: For the first answer: per rival, the replies that rule it out. Keeping every answer's
        #: would be quadratic.
        self._sets: Words | None = None

    @classmethod
    def of_row(cls, rivals: ListedRivals, row: int, tariff: Tariff = BY_REPLIES) -> Self:
        listing = rivals.listing
        answers = listing.choices[listing.labels[row]]
        return cls(rivals, listing.codes[row].tolist(), answers, tariff)

    def _size(self, replies: Sequence[Reply]) -> int:
        return self._tariff.size([reply.feature for reply in replies])

    def greedy(self, deadline: Deadline) -> CodedCertificate:
        found = self.within(self._size(self.replies), by_greed(deadline))
        assert found is not None, "all of an input's replies make its answer certain"
        return found

    def narrow(self, enough: int, hitting: Hitting, deadline: Deadline) -> Iterator[SizeBounds]:
        """Ends with a certificate no larger than `enough`, or else with a smallest one."""
        if found := self.within(enough, hitting):
            yield SizeBounds(0, found)
            return
        # Each `within` that fails is a proof: no answer has a certificate within its budget.
        lower, best = enough + 1, self.greedy(deadline)
        yield SizeBounds(lower, best)
        while lower < (size := self._size(best.replies)):
            # Prices have too many units to bisect, and a search with prices finds the cheapest.
            budget = size - 1 if self._tariff.prices else (lower + size - 1) // 2
            if found := self.within(budget, hitting):
                best = found
            else:
                lower = budget + 1
            yield SizeBounds(lower, best)

    def within(self, budget: int, hitting: Hitting) -> CodedCertificate | None:
        """One within the budget, or None if there is none."""
        for answer in self._answers:
            if (replies := self._within(budget, hitting, answer)[0]) is not None:
                return CodedCertificate(self._widened(replies, answer), answer)
        return None

    def write(self, formula: Formula, budget: int, hitting: Hitting) -> range:
        """A variable for each reply, and clauses that the true ones rule out the rivals.

        These are all the rivals of a listing, or of a rule system those that settle `budget`.
        """
        variables = formula.several(len(self.replies))
        chosen = formula.several(len(self._answers))
        formula.add(chosen)
        for answer, variable in zip(self._answers, chosen, strict=True):
            sets = np.unique(self._within(budget, hitting, answer)[1], axis=0)
            for flags in unpack(sets, len(variables)):
                formula.add([-variable, *(np.flatnonzero(flags) + variables.start).tolist()])
        return variables

    def _within(
        self, budget: int, hitting: Hitting, answer: Answer
    ) -> tuple[list[Reply] | None, Words]:
        """The replies or None, and the sets that it took to know."""
        is_first = answer is self._answers[0]
        sets = self._sets if is_first else None
        if sets is None:
            sets = self._ruling_out(self._rivals.known(self._codes, answer))
        while True:
            sets = sets[smallest_first(sets.T)]
            if is_first:
                self._sets = sets
            if (chosen := self._hit(sets, budget, hitting) if len(sets) else []) is None:
                return None, sets  # Even these rivals take more.
            replies = [self.replies[at] for at in irredundant(sets, chosen)]
            if (rival := self._rivals.surviving(replies, self._codes, answer)) is None:
                return replies, sets
            sets = np.vstack([sets, self._ruling_out(np.array([rival], np.uint32))])

    def _hit(self, sets: Words, budget: int, hitting: Hitting) -> list[int] | None:
        """The places of some replies within the budget that meet all the sets."""
        count, prices = len(self.replies), self._tariff.prices
        if not (prices and count):
            return hitting(sets, Elements([1] * count), budget)
        # A feature is paid once, so it is chosen with all its replies.
        owners = [reply.feature for reply in self.replies]
        features, starts = np.unique(owners, return_index=True)
        by_feature = pack(np.logical_or.reduceat(unpack(sets, count), starts, axis=1))
        chosen = hitting(by_feature, Elements([prices[at] for at in features.tolist()]), budget)
        if chosen is None:
            return None
        return np.flatnonzero(np.isin(owners, features[chosen])).tolist()

    def _ruling_out(self, rivals: NDArray[np.unsignedinteger]) -> Words:
        features, low, high = np.array(self.replies, rivals.dtype).reshape(-1, 3).T
        blocks = np.array_split(rivals, 1 + rivals.size // CELLS_PER_BLOCK)
        # A code below `low` wraps round to a large one.
        return np.vstack([pack(block.take(features, 1) - low > high - low) for block in blocks])

    def _widened(self, replies: list[Reply], answer: Answer) -> list[Reply]:
        """Moves each threshold as far from the input as the rivals allow."""
        for at, reply in enumerate(replies):
            intervals = self._rivals.features[reply.feature].intervals
            if reply.low < intervals and intervals > 2:
                others = replies[:at] + replies[at + 1 :]
                replies[at] = self._rivals.widest(reply, others, self._codes, answer)
        return replies
