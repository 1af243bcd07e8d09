"""The two bounds of a search for a cheapest hitting set."""

from exactree.engines.hitting_set.hypergraph import Hypergraph
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Settings
from exactree_models.bitmasks import mask_of
from exactree_models.elements import Elements


class HittingRun:
    """A method offers solutions and proves bounds as it goes, so it can be stopped at any time.

    With a `cap`, only solutions that cost no more are kept. A run that finishes without one has
    proved that there is none.
    """

    hypergraph: Hypergraph

    def __init__(
        self,
        elements: Elements,
        deadline: Deadline,
        settings: Settings = Settings(),
        cap: int | None = None,
    ) -> None:
        self.elements, self.deadline, self.settings = elements, deadline, settings
        #: The cheapest solution so far. It has no spare element but included ones.
        self.best: int | None = None
        self.upper = 1 + (sum(elements.prices) if cap is None else cap)
        #: Elements that some cheapest solution holds all of.
        self.base = elements.included
        self.lower = elements.cost(self.base)
        #: The method that ran last.
        self.engine = EngineName.GREEDY

    @property
    def finished(self) -> bool:
        return self.lower >= self.upper

    def start(self, hypergraph: Hypergraph) -> int:
        """Takes the edges, and offers and returns a greedy solution. All else comes after this."""
        self.hypergraph, prices = hypergraph, self.elements.prices
        if 0 in prices:  # Adding a free element to a cheapest solution gives another.
            free = mask_of(element for element, price in enumerate(prices) if not price)
            self.assume(free & self.elements.allowed)
        return self.offer(hypergraph.complete(self.elements.included))

    def assume(self, elements: int) -> None:
        """Records that some cheapest solution holds these elements as well as the base."""
        self.base |= elements
        self.prove(self.elements.cost(self.base))  # No price is negative.

    def offer(self, solution: int) -> int:
        """Trims a solution, keeps it if it is the cheapest so far, and returns it."""
        solution = self.hypergraph.trim(solution)
        if (cost := self.elements.cost(solution)) < self.upper:
            self.best, self.upper = solution, cost
        return solution

    def prove(self, lower: int) -> None:
        """Records that no solution costs less than `lower`."""
        self.lower = max(self.lower, lower)
