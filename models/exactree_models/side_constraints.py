"""A user's own constraints on a tree, over variables that state facts about it."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from exactree_models.costs import Goal

#: The branches that lead from the root to a node. Those that rows take are numbered from 0.
Position: TypeAlias = tuple[int, ...]


class Fact(NamedTuple):
    """The node at `position` asks the feature. With no position, some node does."""

    feature: str
    position: Position | None = None


class AtMost(NamedTuple):
    """The weights of the true variables add up to at most `bound`. Any of them may be negative."""

    weights: dict[int, int]
    bound: int


@dataclass
class SideConstraints:
    """Variables count from 1. One that states no fact may take either value."""

    variables: int = 0
    facts: dict[Fact, int] = field(default_factory=dict)
    sums: list[AtMost] = field(default_factory=list)


@dataclass(frozen=True)
class ConstrainedGoal(Goal):
    """A goal with one more demand, which whoever pursues it must enforce."""

    #: In words, to follow "no tree has".
    demand: str = ""
