"""Implicit hitting sets on a solver: minimize over the known edges, and add the missed ones."""

from contextlib import suppress

from exactree.engines.hitting_set.run import HittingRun
from exactree.engines.sat.backends import Backend
from exactree.runtime.bitsets import as_masks
from exactree.runtime.budget import OutOfEffort
from exactree_models.encodings.formula import Model
from exactree_models.encodings.hitting_set import HittingSet

# The formula starts from this many of the smallest known edges.
FIRST_EDGES = 2_000


def minimize(run: HittingRun, backend: Backend, effort: float | None = None) -> int:
    """Works until the run is finished or the effort is spent, and returns its own lower bound."""
    hypergraph, encoding = run.hypergraph, HittingSet(run.elements, backend.formula())
    driver, bounds = backend.covering(encoding.formula), {0}

    def prove(bound: int) -> None:
        bounds.add(bound)
        run.prove(bound)  # Every solution satisfies the formula, so none beats its optimum.

    def offer(model: Model) -> None:
        """Completing a model appends the edges that it misses, for the next round."""
        run.offer(hypergraph.complete(encoding.decode(model)))

    hypergraph.sort(hypergraph.count)
    fresh = slice(FIRST_EDGES)
    with suppress(OutOfEffort):
        while not run.finished and (effort is None or driver.spent < effort):
            encoding.require(as_masks(hypergraph.edges[:, fresh].T))
            fresh = slice(hypergraph.count, None)
            if run.best is not None:
                driver.hint(encoding.literals(run.best))
            driver.minimize(offer, prove, effort and effort - driver.spent)
    return max(bounds)
