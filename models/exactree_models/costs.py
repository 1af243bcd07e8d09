"""What can be minimized, and under which constraints."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from exactree_models.errors import choose
from exactree_models.values import Exact


class Cost(StrEnum):
    DEPTH = "depth"
    NODES = "nodes"
    LEAVES = "leaves"
    AVERAGE_DEPTH = "average-depth"
    COST = "cost"
    AVERAGE_COST = "average-cost"

    @property
    def is_average(self) -> bool:
        return self in (Cost.AVERAGE_DEPTH, Cost.AVERAGE_COST)

    @property
    def is_worst_case(self) -> bool:
        """Whether it is the largest over the paths. The other costs add up over the branches."""
        return self in (Cost.DEPTH, Cost.COST)

    @property
    def is_priced(self) -> bool:
        return self in (Cost.COST, Cost.AVERAGE_COST)


# The costs that need no weights and no prices.
SHAPE_COSTS = (Cost.DEPTH, Cost.NODES, Cost.LEAVES)


def costs_named(names: str | Iterable[str]) -> list[Cost]:
    """The costs in "a,b" or in a sequence, in any letter case and with _ for -."""
    entries = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return [choose(Cost, name, "cost") for entry in entries for name in str(entry).split(",")]


class TreeKind(StrEnum):
    DDT = "ddt"
    NDT = "ndt"


class Queries(StrEnum):
    ATTRIBUTES = "attributes"
    HYPOTHESES = "hypotheses"
    BOTH = "both"
    PROPER = "proper"
    BOTH_PROPER = "both-proper"


@dataclass(frozen=True)
class Goal:
    """The least `cost` among the trees of a kind that stay within `caps`.

    The pair `a,b` is two goals in turn. The second has a's optimum among its caps, and names a as
    `settled`: no tree within the other caps is below that cap.
    """

    cost: Cost = Cost.DEPTH
    caps: Mapping[Cost, Exact] = field(default_factory=dict)
    kind: TreeKind = TreeKind.DDT
    queries: Queries = Queries.ATTRIBUTES
    settled: Cost | None = None

    @property
    def costs(self) -> frozenset[Cost]:
        """Every cost that matters to this goal."""
        return frozenset({self.cost, *self.caps})

    def admits(self, costs: Mapping[Cost, Exact]) -> bool:
        return all(costs[cost] <= cap for cost, cap in self.caps.items())
