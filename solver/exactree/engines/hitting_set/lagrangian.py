"""A lower bound near that of the linear relaxation, by the volume algorithm.

Put any toll of at least 0 on each edge. A solution costs at least all the tolls, less what each
element's edges take in above its price.
"""

from collections.abc import Iterator
from math import ceil

import numpy as np

from exactree.engines.hitting_set.incidence import Incidence

STEPS_PER_BOUND = 20
LEAST_PACE = 2e-3
#: The share of each step's direction in the next move.
BLEND = 0.1


def bounds(incidence: Incidence, upper: int) -> Iterator[int]:
    """Ever better bounds, until they stall. `upper` is the cost of some solution."""
    edges, elements, prices = incidence.edges, incidence.elements, incidence.prices
    # With tolls that are multiples of this unit, no sum below is rounded.
    unit = 2.0 ** ((len(edges) * int(prices.max())).bit_length() - 51)
    best_tolls = np.full(incidence.edge_count, float(prices.max()))
    np.minimum.at(best_tolls, edges, (prices / np.bincount(elements))[elements])
    best, direction, pace, stride = 0.0, np.zeros(len(best_tolls)), 0.5, 0.0
    while pace > LEAST_PACE:
        before = best
        for _ in range(STEPS_PER_BOUND):
            tolls = np.clip(best_tolls + stride * direction, 0, prices.max())
            tolls = np.floor(tolls / unit) * unit
            excess = np.maximum(np.bincount(elements, tolls[edges]) - prices, 0)
            if (bound := tolls.sum() - excess.sum()) > best:
                best, best_tolls = bound, tolls
            direction += BLEND * (1 - np.bincount(edges, (excess > 0)[elements]) - direction)
            movable = direction[(direction > 0) | (best_tolls > 0)]
            stride = pace * (upper - best) / max(float(np.square(movable).sum()), 1e-9)
        pace *= 1 if best - before > (upper - best) / 200 else 0.6
        yield ceil(best)
