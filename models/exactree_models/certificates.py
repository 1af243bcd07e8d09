"""Certificates: replies to questions that make an answer certain. Each is a rule."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exactree_models.features import Condition, Feature, OneOf
from exactree_models.rules import Box, RuleSystem
from exactree_models.values import Answer


class Reply(NamedTuple):
    """One branch of one question: the feature's code is from `low` to `high`."""

    feature: int
    low: int
    high: int

    @property
    def mask(self) -> int:
        return (2 << self.high) - (1 << self.low)

    def condition(self, features: Sequence[Feature]) -> Condition:
        feature = features[self.feature]
        if self.low >= feature.intervals:
            return Condition(feature.name, OneOf((feature.values[self.low - feature.intervals],)))
        test = feature.tests(self.low - 1)[1] if self.low else feature.tests(self.high)[0]
        return Condition(feature.name, test)


def tightest_replies(features: Sequence[Feature], codes: Sequence[int]) -> list[Reply]:
    """An input's replies that imply all its others: one for a value, up to two for a number."""
    replies = []
    for index, (feature, code) in enumerate(zip(features, codes, strict=True)):
        if code >= feature.intervals:
            replies.append(Reply(index, code, code))
            continue
        if code:
            replies.append(Reply(index, code, feature.intervals - 1))
        if code < feature.intervals - 1:
            replies.append(Reply(index, 0, code))
    return replies


def box_of(replies: Iterable[Reply]) -> Box:
    box: dict[int, int] = {}
    for reply in replies:
        box[reply.feature] = box.get(reply.feature, -1) & reply.mask
    return box


class Certificate(NamedTuple):
    conditions: tuple[Condition, ...]
    answer: Answer


@dataclass(frozen=True, eq=False, repr=False)
class Omissions:
    """A nondeterministic tree too large to store, for a task that asks which rules apply.

    Each root stands for a set of features, and asks all the others. A path is kept if every rule is
    then decided.
    """

    system: RuleSystem
    sets: tuple[frozenset[int], ...]

    def walk(self, read: Callable[[str], object]) -> Answer:
        """Goes through the rules in turn, and reads only what decides each."""
        features, codes = self.system.features, dict[int, int]()
        for box in self.system.by_members().masks:
            for index in sorted(box, key=lambda index: index not in codes):
                if index not in codes:
                    codes[index] = features[index].code(read(features[index].name))
                if not box[index] >> codes[index] & 1:
                    break
        return self.system.answer([codes.get(index, 0) for index in range(len(features))])
