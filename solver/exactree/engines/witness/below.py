"""The kernel for additive costs, started at the end of a path in place of the root."""

from exactree.engines.witness.additive import least
from exactree.engines.witness.nodes import descend, must_stop
from exactree.engines.witness.nogoods import find_inside
from exactree.engines.witness.state import ABORTED, SearchState
from exactree.runtime.kernels import kernel
from exactree.runtime.pointers import Matrix, pointer_to


@kernel()
def attempt_below(search: SearchState, path: Matrix, target: int, budget: int) -> int:
    """As `least`, or ABORTED, for the rows that a path of (question, literal) leads to."""
    at = pointer_to(search)
    for level in range(len(path)):
        if must_stop(at, level):
            return ABORTED
        descend(at, level, path[level, 0], path[level, 1])
        find_inside(at, level + 1, target)
    return least(at, len(path), target, budget)
