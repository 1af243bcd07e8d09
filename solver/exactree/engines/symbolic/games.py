"""One independent part of an `all-rules` problem, laid out for the kernels."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.symbolic.game_certificates import certificates_within_limit
from exactree.engines.symbolic.game_state import (
    CHILDREN,
    EFFORT_LEFT,
    ENDS,
    FAILS,
    FEATURE,
    FULL,
    LIMIT,
    STEPS,
    STOPPED,
    RuleGame,
)
from exactree.engines.symbolic.game_trees import tree_within_limit
from exactree.engines.symbolic.residuals import Residuals, RuleState
from exactree.runtime.bitsets import as_masks, as_word_rows, as_words, pack, unpack, words_for
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Words
from exactree_models.bitmasks import members
from exactree_models.outlines import END, Outline, OutlineStep

MOST_LEVELS = 1000
MOST_STORED_STEPS = 2**25
KEPT_WITNESSES = 256
TABLE_SIZE = 2**20
# A feature in one more live rule is this much less promising to save.
PROMISE_PER_RULE = 0.22
# The fields of a `RuleGame` that have a set for each level.
RULES_BY_LEVEL = "live", "spare_rules", "proof", "union"
FEATURES_BY_LEVEL = "asked", "unread", "tried", "covered", "in_all", "in_any", "reasons"


class Attempt(NamedTuple):
    """A root that stays within `value`, or with no root the proof that nothing is below `value`."""

    value: int
    root: int | None


class PartGame:
    def __init__(
        self,
        residuals: Residuals,
        state: RuleState,
        prices: Sequence[int],
        memory: int,
        deadline: Deadline,
    ) -> None:
        self.scope, self.features = state.features, members(state.features)
        rules = members(state.rules)
        place = {feature: at for at, feature in enumerate(self.features)}
        boxes = [residuals.system.masks[rule] for rule in rules]
        #: For each feature and code, the slot that stands for it, counted from the feature's first.
        self._slot_of: list[list[int]] = []
        by_code = [[0] * residuals.system.features[feature].size for feature in self.features]
        for rule, box in enumerate(boxes):
            deadline.check()
            for feature, allowed in box.items():
                for code in members(residuals.index.full[feature] - allowed):
                    by_code[place[feature]][code] |= 1 << rule
        slots = [self._slots(breaks) for breaks in by_code]
        rule_words, feature_words = words_for(len(rules)), words_for(len(self.features))
        widest, levels = max(map(len, slots)), min(len(self.features), MOST_LEVELS) + 3
        width = CHILDREN + widest + rule_words + feature_words
        own_prices = [prices[feature] for feature in self.features]
        self.total = sum(own_prices)
        self.game = RuleGame(
            features_of=as_word_rows(
                [sum(1 << place[f] for f in box) for box in boxes], feature_words
            ),
            rules_with=as_word_rows([reduce(or_, breaks) for breaks in by_code], rule_words),
            first_slot=np.cumulative_sum([len(own) for own in slots], include_initial=True),
            breaks=as_word_rows([breaks for own in slots for breaks in own], rule_words),
            prices=np.array(own_prices if set(own_prices) != {1} else [], np.int64),
            promise=PROMISE_PER_RULE ** np.minimum(np.arange(len(rules) + 1), 12),
            weights=np.zeros(len(rules)),
            **{name: np.zeros((levels, rule_words), np.int64) for name in RULES_BY_LEVEL},
            **{name: np.zeros((levels, feature_words), np.int64) for name in FEATURES_BY_LEVEL},
            gains=np.zeros((levels, sum(map(len, slots)))),
            children=np.zeros((levels, widest), np.int64),
            values=np.zeros(levels, np.int64),
            path=np.zeros(levels, np.int64),
            slots=np.zeros(levels, np.int64),
            needed=np.zeros(feature_words, np.int64),
            omitted=np.zeros(feature_words, np.int64),
            witnesses=np.zeros((KEPT_WITNESSES, 1 + rule_words + feature_words), np.int64),
            steps=np.empty(
                (min(MOST_STORED_STEPS, memory // (8 * width)) + 2 * levels, width), np.int64
            ),
            table=np.zeros(min(TABLE_SIZE, 4 ** len(self.features)), np.int32),
            counters=np.zeros(FULL + 1, np.int64),
            stop=deadline.flag,
        )
        self.game.live[0] = as_words((1 << len(rules)) - 1, rule_words)

    def _slots(self, breaks: list[int]) -> list[int]:
        """A value that breaks all that another one breaks is no harder, and follows that one."""
        least: list[int] = []
        for rules in sorted(dict.fromkeys(breaks), key=int.bit_count):
            if all(other & ~rules for other in least):
                least.append(rules)
        self._slot_of.append(
            [next(at for at, other in enumerate(least) if not other & ~rules) for rules in breaks]
        )
        return least

    @property
    def is_full(self) -> bool:
        return bool(self.game.counters[FULL])

    @property
    def has_room(self) -> bool:
        """Whether the steps leave room for one more path of the greatest length."""
        stored = self.game.counters[STEPS] + self.game.counters[ENDS]
        return bool(stored + len(self.game.values) < len(self.game.steps))

    def attempt(self, limit: int, effort: int, *, nondeterministic: bool) -> Attempt | None:
        """Whether the part can be done within a limit. None if effort, room or time ran out."""
        game = self.game
        game.counters[[LIMIT, EFFORT_LEFT]] = limit, effort
        root = certificates_within_limit(game) if nondeterministic else tree_within_limit(game)
        if root == STOPPED:
            return None
        if root == FAILS:
            return Attempt(int(game.values[0]), None)
        return Attempt(limit if nondeterministic else int(game.values[0]), root)

    def outline(self, root: int, *, nondeterministic: bool) -> Outline:
        """The steps below a root, in the system's own features and codes."""
        stored, first_slot = self.game.steps, self.game.first_slot
        widths, frontier = np.diff(first_slot), np.array([root])
        seen = np.zeros(max(root, 0) + 1, np.bool_)
        ends = [frontier[frontier < 0]]
        while len(frontier := frontier[frontier >= 0]):
            seen[frontier] = True
            rows = stored[frontier, : CHILDREN + widths.max()]
            used = np.arange(widths.max()) < widths[rows[:, FEATURE], None]
            children = rows[:, CHILDREN:][used]
            ends.append(children[children < 0])
            frontier = np.unique(children[children >= 0])
            frontier = frontier[~seen[frontier]]
        reached, kept_ends = np.flatnonzero(seen), np.unique(np.concatenate(ends))[::-1]

        def renumbered(old: NDArray[np.int64]) -> NDArray[np.int64]:
            return np.where(
                old < 0, ~np.searchsorted(-kept_ends, -old), np.searchsorted(reached, old)
            )

        own = stored[reached, FEATURE].tolist()
        children = renumbered(stored[reached, CHILDREN : CHILDREN + widths.max()])
        steps = [
            OutlineStep(
                self.features[feature], None, [row[slot] for slot in self._slot_of[feature]]
            )
            for feature, row in zip(own, children.tolist(), strict=True)
        ]
        omitted = self._masks(stored[kept_ends]) if nondeterministic else []
        return Outline(steps, len(steps) - 1 if root >= 0 else END, self.scope, omitted)

    def _masks(self, rows: Words) -> list[int]:
        """Sets of the part's features as masks of the system's."""
        flags = np.zeros((len(rows), self.scope.bit_length()), np.bool_)
        flags[:, self.features] = unpack(rows, len(self.features))
        return as_masks(pack(flags))
