"""Certificates: replies to questions that make an answer certain. Each is a rule."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exactree_models.features import Compare, Condition, Cut, Feature, OneOf, Test
from exactree_models.rules import Box, RuleSystem
from exactree_models.tree import Tree, TreeBuilder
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


def tree_of(
    features: Sequence[Feature], certificates: Iterable[Certificate], check: Callable[[], object]
) -> Tree:
    """The nondeterministic tree with these paths. The commonest question is shared first."""
    groups: list[list[Certificate]] = [list(certificates)]
    # For each group, its nodes: a feature and the group behind each test.
    asks: list[list[tuple[str, dict[Test, int]]]] = []
    for group in groups:
        asks.append([])
        left = group if all(conditions for conditions, _ in group) else []
        while left:
            check()
            counts = Counter(_question(c) for conditions, _ in left for c in conditions)
            question, behind, others = max(counts, key=counts.__getitem__), dict[Test, int](), []
            for conditions, answer in left:
                asked = next((c for c in conditions if _question(c) == question), None)
                if asked is None:
                    others.append(Certificate(conditions, answer))
                    continue
                if behind.setdefault(asked.test, len(groups)) == len(groups):
                    groups.append([])
                rest = tuple([condition for condition in conditions if condition != asked])
                groups[behind[asked.test]].append(Certificate(rest, answer))
            asks[-1].append((question[0], behind))
            left = others
    builder, built = TreeBuilder(features), dict[int, list[int]]()
    for at in reversed(range(len(groups))):
        built[at] = [
            builder.ask(
                name, [(t, node) for t in sorted(behind, key=str) for node in built[behind[t]]]
            )
            for name, behind in asks[at]
        ] or [builder.leaf(next(answer for conditions, answer in groups[at] if not conditions))]
    return builder.tree(*built[0])


def _question(condition: Condition) -> tuple[str, Cut | None]:
    name, test = condition
    return name, test.cut if isinstance(test, Compare) else None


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
