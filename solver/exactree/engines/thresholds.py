"""For which listings the search over intervals replaces the subtables, or gets a try first."""

from exactree_models.costs import Cost, Goal
from exactree_models.listing import Listing
from exactree_models.verdict import Verdict

# Two questions among so many leave more subtables than fit in memory, unless the rows are few.
MANY_THRESHOLDS, FEW_ROWS = 2048, 32
# From so many on, either method may be far quicker than the other.
SOME_THRESHOLDS = 64
# Where the best tree is shallow, few trees come near it, and most intervals are ruled out.
SHALLOW = 4
# A try that meets several subtables for each threshold is ruling out too little.
SUBTABLES_PER_THRESHOLD, MOST_SUBTABLES_OF_TRY = 4, 2**11


def has_many_thresholds(listing: Listing) -> bool:
    return _thresholds(listing) >= MANY_THRESHOLDS and len(listing) > FEW_ROWS


def has_some_thresholds(listing: Listing) -> bool:
    return SOME_THRESHOLDS <= _thresholds(listing) < MANY_THRESHOLDS and len(listing) > FEW_ROWS


def subtables_of_try(listing: Listing, goal: Goal, best: Verdict | None) -> int:
    """How many the search over intervals may meet before the subtables are listed. 0 for no try."""
    if goal.leaf_rules.least_rows > 1:  # Each threshold would be tried by itself.
        return 0
    if not (best and best.costs[Cost.DEPTH] <= SHALLOW and has_some_thresholds(listing)):
        return 0
    return min(SUBTABLES_PER_THRESHOLD * _thresholds(listing), MOST_SUBTABLES_OF_TRY)


def _thresholds(listing: Listing) -> int:
    return sum(len(feature.cuts or ()) for feature in listing.features)
