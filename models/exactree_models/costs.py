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
    #: The weight of the rows whose decision is not their leaf's answer.
    ERRORS = "errors"
    #: The errors, plus `LeafRules.price` for each leaf.
    PENALIZED_ERRORS = "penalized-errors"

    @property
    def is_average(self) -> bool:
        return self in (Cost.AVERAGE_DEPTH, Cost.AVERAGE_COST)

    @property
    def is_worst_case(self) -> bool:
        """Whether it is the largest over the paths. The other costs add up over the branches."""
        return self in (Cost.DEPTH, Cost.COST)

    @property
    def counts_errors(self) -> bool:
        return self in (Cost.ERRORS, Cost.PENALIZED_ERRORS)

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


class Splits(StrEnum):
    MULTIWAY = "multiway"
    #: Every question has two branches.
    BINARY = "binary"


class Uncertainty(StrEnum):
    #: The rows outside the commonest decision.
    ME = "me"
    #: The pairs of rows with different decisions.
    RT = "rt"


@dataclass(frozen=True)
class LeafRules:
    """What a leaf costs, and which nodes may be leaves."""

    price: Exact = 0
    least_rows: int = 1
    #: A node may be a leaf once this is at most `alpha` times the table's.
    uncertainty: Uncertainty | None = None
    alpha: Exact = 0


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
    leaf_rules: LeafRules = LeafRules()
    #: Whether a leaf answers for rows of other decisions too. It holds for every stage of `a,b`.
    allows_errors: bool = False
    splits: Splits = Splits.MULTIWAY

    @property
    def costs(self) -> frozenset[Cost]:
        """Every cost that matters to this goal."""
        return frozenset({self.cost, *self.caps})

    @property
    def is_ordinary(self) -> bool:
        """Whether the tree is deterministic and asks only attributes."""
        return self.kind is TreeKind.DDT and self.queries is Queries.ATTRIBUTES

    @property
    def is_plain(self) -> bool:
        """Whether a node may be a leaf exactly when its inputs have an answer in common."""
        return not self.allows_errors and self.leaf_rules.least_rows <= 1

    @property
    def asks_own_features(self) -> bool:
        """Whether the engines' questions are those of the problem itself."""
        return self.queries is Queries.ATTRIBUTES and self.splits is Splits.MULTIWAY

    def admits(self, costs: Mapping[Cost, Exact]) -> bool:
        return all(costs[cost] <= cap for cost, cap in self.caps.items())
