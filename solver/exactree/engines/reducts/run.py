"""What the engines for a cheapest reduct share: the evidence and the two bounds."""

from typing import NamedTuple

from exactree.engines.reducts.evidence import Evidence
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers
from exactree.runtime.run import Settings
from exactree_models.reducts import Reduction


class Found(NamedTuple):
    attributes: int
    #: `[2, pair]`: rows of the table which show that no attribute is spare.
    witnesses: Integers


class ReductRun:
    """An engine offers sets and proves bounds as it goes, so that it can be stopped at any time."""

    evidence: Evidence

    def __init__(self, reduction: Reduction, deadline: Deadline, settings: Settings) -> None:
        self.reduction, self.deadline, self.settings = reduction, deadline, settings
        #: The engine that ran last.
        self.engine = "greedy"
        self.best: Found | None = None
        self.upper = sum(reduction.prices) + 1
        self.lower = reduction.cost(reduction.included)
        self.core: Found | None = None
        #: Two rows that the allowed attributes cannot tell apart.
        self.obstacle: tuple[int, int] | None = None
        #: What some cheapest sufficient set holds: the included, the core and the free attributes.
        self.base = reduction.included

    @property
    def finished(self) -> bool:
        return self.obstacle is not None or self.lower >= self.upper

    def start(self) -> None:
        """Finds a greedy reduct and the core, or else the obstacle."""
        reduction = self.reduction
        self.evidence = Evidence(reduction, self.deadline)
        if reduction.excluded and self.evidence.refutes(reduction.allowed, clashes=1):
            first, second = sorted(self.evidence.pairs[:, 0].tolist())
            self.obstacle = first, second
            return
        core, witnesses = self.evidence.core(self.offer(self.evidence.greedy(reduction.included)))
        self.core = Found(core, witnesses)
        self.base |= core
        if 0 in reduction.prices:
            free = sum(1 << column for column, price in enumerate(reduction.prices) if not price)
            self.base |= free & reduction.allowed
        self.prove(reduction.cost(self.base))

    def offer(self, sufficient: int) -> int:
        """Trims a sufficient set to a reduct, and keeps that if it is the cheapest so far."""
        attributes, witnesses = self.evidence.trim(sufficient)
        if (cost := self.reduction.cost(attributes)) < self.upper:
            self.best, self.upper = Found(attributes, witnesses), cost
        return attributes

    def prove(self, lower: int) -> None:
        """Records that no reduct costs less than `lower` units."""
        self.lower = max(self.lower, lower)
