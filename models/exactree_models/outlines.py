"""The top of a tree that is too large to store: its questions, without its answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exactree_models.costs import Cost
from exactree_models.rules import RuleSystem
from exactree_models.values import Answer

#: The `scope` of an outline that deals with every feature.
EVERY_FEATURE = -1
END = -1
# An end where the answer is claimed to be certain, though some rules are undecided.
CERTAIN = -2


class OutlineStep(NamedTuple):
    feature: int
    cut: int | None
    #: For each of the feature's `tests(cut)`, the next step. A negative one is an end.
    children: Sequence[int]


@dataclass(frozen=True, eq=False)
class Outline:
    """Steps that may be shared, children before parents.

    A step on a feature that no undecided rule depends on asks nothing, and leads to its first
    child. From an end, the features that undecided rules depend on are asked until the answer is
    certain. A number is bisected there: k intervals take at most ⌈log2 k⌉ questions.
    """

    steps: Sequence[OutlineStep] = ()
    root: int = END
    #: The mask of the features that it deals with. No rule has features both inside and outside.
    scope: int = EVERY_FEATURE
    #: In a nondeterministic outline the steps are free. The end ~i stands for the path that reads
    #: all of the scope but for the mask `omitted[i]`.
    omitted: Sequence[int] = ()


@dataclass(frozen=True, eq=False, repr=False)
class OutlinedStrategy(ABC):
    """A strategy that the checker judges by its outlines. An engine says how to walk it.

    It has one outline for the whole system, or one for each of some parts that share no rule.
    """

    system: RuleSystem
    outlines: Sequence[Outline] = (Outline(),)
    #: The costs that the checker is to bound. An outline says nothing of averages.
    costs: Collection[Cost] = (Cost.DEPTH,)

    @property
    def is_in_parts(self) -> bool:
        return [outline.scope for outline in self.outlines] != [EVERY_FEATURE]

    @abstractmethod
    def walk(self, read: Callable[[str], object]) -> Answer: ...
