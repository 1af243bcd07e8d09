"""A key as the arrays of its search, and the exact meaning of their states."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, reduce
from itertools import accumulate
from math import log
from operator import or_, xor
from typing import Any, TypeAlias

import numpy as np

from exactree.engines.keys.states import UNLIMITED
from exactree.runtime.bitsets import as_word_rows, as_words, words_for
from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers
from exactree_models import limits
from exactree_models.amounts import in_common_unit
from exactree_models.bitmasks import lowest, mask_of, members, run_ends
from exactree_models.costs import Cost, Goal
from exactree_models.domains import Integer
from exactree_models.features import Compare, OneOf, Test
from exactree_models.keys import Key
from exactree_models.scales import threshold_between
from exactree_models.values import FLOAT_WHOLE_LIMIT, Answer, Exact

#: A state's words.
KeyState: TypeAlias = bytes

# The twins that differ most give the best bounds, and each costs a little in every state.
MOST_TWINS = 64
BYTES_PER_ENTRY = 60


class KeyLayout:
    def __init__(self, key: Key, goal: Goal, budget: Budget) -> None:
        self.key, features = key, key.features
        self.first = list(accumulate((feature.size for feature in features), initial=0))
        #: No path needs more questions.
        self.longest = sum(feature.size if feature.is_number else 1 for feature in features)
        setups = list(key.preparations.members)
        self._is_priced = any(cost.is_priced for cost in goal.costs)
        prices = [price * self._is_priced for price in key.prices]
        self.prices, self.price_unit = in_common_unit(prices)
        advice = "round the prices to fewer digits"
        limits.require_at_most(sum(self.prices), limits.MAX_TOTAL_WEIGHT, "units of price", advice)
        self.words, self.mark_words = words_for(len(key)), words_for(len(prices))
        self.budgets = self.words + self.mark_words
        numbers = [at for at, feature in enumerate(features) if feature.is_number]
        #: By number, the place of its lowest code in a state.
        self.spans = {at: self.budgets + 2 + 2 * index for index, at in enumerate(numbers)}
        entries = sum(cell.bit_count() for column in key.cells for cell in column)
        budget.hold(entries * BYTES_PER_ENTRY + self.first[-1] * self.words * 24)
        self._sets = [
            mask_of([at, *(len(features) + setups.index(setup) for setup in feature.setups)])
            for at, feature in enumerate(features)
        ]
        self._budget = budget

    @cached_property
    def arrays(self) -> dict[str, Any]:
        """The part of a `KeySpace` that no search changes."""
        key, features, positions = self.key, self.key.features, self.key.positions
        changes, varied = [0] * (self.first[-1] + 1), [0] * len(features)
        ends_of = cache(run_ends)
        for at, column in enumerate(key.cells):
            self._budget.spend(0)
            for row, cell in enumerate(column):
                varied[at] |= (cell.bit_count() > 1) << row
                for end in ends_of(cell):
                    changes[self.first[at] + end] ^= 1 << row
        allows = list(accumulate(changes[:-1], xor))
        needs = [mask_of(map(positions.__getitem__, f.prerequisites)) for f in features]
        awaited = reduce(or_, needs, 0)
        having = dict.fromkeys(key.ranks, 0)
        for row, rank in enumerate(key.ranks):
            having[rank] |= 1 << row
        kin = [having[rank] for rank in key.ranks]
        sizes = [feature.size for feature in features]
        return {
            "words": self.words,
            "budgets": self.budgets,
            "first": _integers(self.first),
            "span": _integers([self.spans.get(at, 0) for at in range(len(features))]),
            "feature": np.repeat(np.arange(len(features)), _integers(sizes)),
            "allows": as_word_rows(allows, self.words),
            "varied": as_word_rows(varied, self.words),
            "kin": as_word_rows(kin, self.words),
            "rivals": as_word_rows([*self._rivals(kin)], self.words),
            "sets": as_word_rows(self._sets, self.mark_words),
            "needs": as_word_rows(needs, self.mark_words),
            "awaited": as_words(awaited, self.mark_words),
            "kept": as_words(awaited | mask_of(self.spans) * self._is_priced, self.mark_words),
            "prices": _integers(self.prices),
            "twins": self._twins(kin),
            "priors": key.weights.astype(np.float64),
            "logarithms": np.log(np.arange(len(key) + 1).clip(1)),
            **self._entries(ends_of),
            **self._offers(),
        }

    def _rivals(self, kin: Sequence[int]) -> Iterator[int]:
        """Two candidates share a leaf only if each meets a candidate with the other's decision."""
        key, near = self.key, dict.fromkeys(self.key.ranks, 0)
        for rank, overlap in zip(key.ranks, key.overlaps, strict=True):
            near[rank] |= overlap
        for rank, overlap in zip(key.ranks, key.overlaps, strict=True):
            self._budget.spend(0)
            met = sum({kin[other] for other in members(overlap)})
            yield (1 << len(key)) - 1 ^ met & near[rank]

    def _twins(self, kin: Sequence[int]) -> Any:
        """Only candidates with no kin count, and with no gaps in which a threshold could fall."""
        key = self.key
        plain = mask_of(
            row
            for row in range(len(key))
            if kin[row] == 1 << row and all(_is_one_run(key.cells[at][row]) for at in self.spans)
        )
        pairs = []
        for row in members(plain):
            self._budget.spend(0)
            for other in members(key.overlaps[row] & plain & (1 << row) - 1)[:MOST_TWINS]:
                differing = (at for at, own in enumerate(key.cells) if own[row] != own[other])
                pairs.append(row | other << 64 | mask_of(differing) << 128)
        pairs.sort(key=lambda pair: -(pair >> 128).bit_count())
        return as_word_rows(pairs[:MOST_TWINS], 2 + self.mark_words)

    def _entries(self, ends_of: Callable[[int], list[int]]) -> dict[str, Any]:
        key, ends, counts, totals = self.key, list[int](), list[int](), list[int]()
        for cells in zip(*key.cells, strict=True):
            self._budget.spend(0)
            for cell, first, own in zip(cells, self.first, key.totals, strict=False):
                ends += [first + end for end in ends_of(cell)]
                counts.append(cell.bit_count())
                totals.append(own[cell])
        lows, highs = _integers(ends[::2]), _integers(ends[1::2])
        codes = np.repeat(highs - (highs - lows).cumsum(), highs - lows)
        codes += np.arange(len(codes))
        # A share may be rounded only once, so what a float cannot hold stays a Python integer.
        sizes = [size for ruler in key.rulers for size in ruler.sizes]
        kind = np.float64 if sum(sizes) < FLOAT_WHOLE_LIMIT else object
        odds, starts = np.array(sizes, kind)[codes], _integers([0, *counts]).cumsum()
        has_length = np.logical_or.reduceat(odds > 0, starts[:-1])
        odds[np.repeat(~has_length, counts)] = 1
        odds /= np.repeat(np.array(totals, kind), counts)
        is_category = np.tile([not feature.is_number for feature in key.features], len(key))
        return {
            "starts": starts,
            "codes": codes.astype(np.int32),
            "shares": np.asarray(odds, np.float64),
            "surprises": np.repeat(is_category * -np.log(counts) / counts, counts),
        }

    def _offers(self) -> dict[str, Any]:
        offers = np.empty((2, len(self.key.features), 2))
        for at, feature in enumerate(self.key.features):
            codes = max(2, reduce(or_, self.key.cells[at]).bit_count())
            asks, replies = (codes - 1, 2) if feature.is_number else (1, codes)
            offers[:, at] = (asks * log(replies), asks), (log(codes), self.prices[at])
        return {"offers": offers, "by_rate": np.argsort(offers[..., 1] / offers[..., 0])}

    def root(self, caps: Mapping[Cost, Exact]) -> KeyState:
        """The first state, with the budgets that these caps give."""
        everyone = as_words((1 << len(self.key)) - 1, self.budgets).tolist()
        depth = caps.get(Cost.DEPTH, UNLIMITED)
        price = caps[Cost.COST] // self.price_unit if Cost.COST in caps else UNLIMITED
        ends = [end for at in self.spans for end in (self.first[at], self.first[at + 1] - 1)]
        budgets = min(int(depth), UNLIMITED), min(price, UNLIMITED)
        return _integers([*everyone, *budgets, *ends]).tobytes()

    def candidates(self, state: KeyState) -> list[int]:
        return members(int.from_bytes(state[: 8 * self.words], "little"))

    def answer(self, state: KeyState) -> Answer:
        return self.key.answer_of(self.candidates(state))

    def _marks(self, state: KeyState) -> int:
        return int.from_bytes(state[8 * self.words : 8 * self.budgets], "little")

    def _span(self, state: KeyState, feature: int) -> list[int]:
        """The lowest and the highest code that a number may have, among its own codes."""
        ends: list[int] = np.frombuffer(state, np.int64, 2, 8 * self.spans[feature]).tolist()
        return [end - self.first[feature] for end in ends]

    def feature_of(self, question: int) -> int:
        return int(self.arrays["feature"][question])

    def price(self, state: KeyState, question: int) -> int:
        unpaid = self._sets[self.feature_of(question)] & ~self._marks(state)
        return sum([self.prices[mark] for mark in members(unpaid)])

    def chance(self, state: KeyState) -> int:
        """In units of a prior of 1 over the key's `denominator`."""
        asked = members(self._marks(state) & (1 << len(self.key.features)) - 1)
        spans = {at: self._span(state, at) for at in asked if at in self.spans}
        chance = 0
        for row in self.candidates(state):
            part, whole = int(self.key.weights[row]), 1
            for at in asked:
                cell = self.key.cells[at][row]
                whole *= self.key.totals[at][cell]
                if at in spans:
                    low, high = spans[at]
                    part *= self.key.rulers[at].odds(cell, (2 << high) - (1 << low))
            chance += self.key.denominator // whole * part
        return chance

    def tests(self, state: KeyState, question: int, branches: Sequence[int]) -> list[Test]:
        """The tests of the branches that `KeySpace.branches` names."""
        at = self.feature_of(question)
        feature, first = self.key.features[at], self.first[at]
        if feature.cuts is None:
            return [OneOf((feature.values[branch - first],)) for branch in branches]
        cut = question - first
        allowed = reduce(or_, [self.key.cells[at][row] for row in self.candidates(state)])
        if len(branches) == 1:
            # It is asked only as a prerequisite, and passes all that is left.
            cut = min(cut, allowed.bit_length() - 1)
            is_top = cut == len(feature.cuts)
            return [Compare("<=", feature.level(-1)) if is_top else feature.tests(cut)[0]]
        below, above = feature.cuts[cut], feature.cuts[cut + lowest(allowed >> cut + 1)]
        if feature.levels or isinstance(feature, Integer) or below.threshold == above.threshold:
            return list(feature.tests(cut))
        # No candidate allows the gap, and a measurement that is a little off does best this way.
        middle = threshold_between(below.threshold, above.threshold)
        if middle == below.threshold:
            return list(feature.tests(cut))
        return [Compare("<=", middle), Compare(">", middle)]


def _integers(numbers: Sequence[int]) -> Integers:
    return np.array(numbers, np.int64)


def _is_one_run(cell: int) -> bool:
    return not cell & cell + (cell & -cell)
