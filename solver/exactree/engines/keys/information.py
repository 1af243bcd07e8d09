"""A bound on the average price of a whole key, from what each feature says of each candidate.

Draw each feature by itself from the mean Q of the candidates' cells, and let exp(-t) be the chance
to end in a leaf that a candidate reaches. Its own inputs always end there, so by Wald's identity
the features on their paths diverge from Q by t on average. That holds however often a number is
asked. The leaves have a chance of 1 in all, so t cannot be small for every candidate.
"""

import numpy as np
from numpy.typing import NDArray

from exactree.engines.keys.layout import KeyLayout

# Far more than the relative error of any sum below.
SLACK = 1e-7
# Each multiplier gives a bound. The best is near the price of one unit of information.
MULTIPLIERS = np.geomspace(1 / 64, 4, 25)
# The last of a candidate's best features stands for all the others, which cost no less.
MOST_FEATURES = 32


def least_average_price(layout: KeyLayout) -> float:
    """Of a tree with a question, in the layout's unit. Setups and prerequisites only add to it."""
    arrays, candidates = layout.arrays, len(layout.key)
    codes, shares = arrays["codes"], arrays["shares"]
    mean = np.bincount(codes, shares)[codes] / candidates
    terms = shares * np.log(np.divide(shares, mean, out=np.ones(len(codes)), where=shares > 0))
    divergences = np.add.reduceat(terms, arrays["starts"][:-1]).reshape(candidates, -1) + SLACK

    # By candidate, the features from the cheapest information up, and what those before add up to.
    prices = arrays["prices"][: divergences.shape[1]]
    order = np.argsort(prices / divergences)[:, :MOST_FEATURES]
    offered = np.take_along_axis(divergences, order, 1)
    costs = prices[order] * arrays["priors"][:, None] / arrays["priors"].sum()
    rates, gathered, paid = costs / offered, offered.cumsum(1) - offered, costs.cumsum(1) - costs
    offered[:, -1] = divergences.sum(1)

    # A leaf's chance is shared by at most a candidate's company, those that are not its rivals.
    company = candidates - np.unpackbits(arrays["rivals"].view(np.uint8), 1).sum(1, int)[:, None]

    def lagrangian(multiplier: float, known: NDArray[np.float64] | float = 0.0) -> float:
        """The least price plus `multiplier` times the leaves' excess over a chance of 1."""
        toll = multiplier * np.exp(-known) / company
        with np.errstate(divide="ignore"):
            t = np.log(toll / rates).clip(gathered, gathered + offered)
        totals = paid + rates * (t - gathered) + toll * np.exp(-t)
        return float(totals.min(1).sum() * (1 - SLACK) - multiplier)

    at_entropy = (gathered <= np.log(candidates / company)).sum(1, keepdims=True) - 1
    if not (rate := np.take_along_axis(rates, at_entropy, 1).sum()):
        return 0.0
    best = max(rate * MULTIPLIERS, key=lagrangian)
    # All candidates share the first question, so it cannot be the best for each.
    firsts = zip(prices.tolist(), divergences.T[:, :, None], strict=True)
    after = min(price * (1 - SLACK) + lagrangian(best, known) for price, known in firsts)
    return max(0.0, lagrangian(best), float(after))
