"""The functions F and G of a front, and the transformation of either into the other."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from operator import itemgetter

from exactree_models.values import Exact


@dataclass(frozen=True)
class Staircase:
    """A nonincreasing function: the least of one cost among the trees within a cap on another.

    >>> G = Staircase.tabulated([19, 19, 19, 18, 18, 17], start=135)
    >>> F = G.inverse()
    >>> [F(n) for n in range(16, 21)]
    [None, 140, 138, 135, 135]
    """

    #: The (cap, least cost) pairs at which it steps down, by rising cap.
    corners: tuple[tuple[Exact, Exact], ...]

    @classmethod
    def under(cls, pairs: Iterable[tuple[Exact, Exact]]) -> "Staircase":
        """The function whose corners are the pairs that no other pair dominates."""
        corners: list[tuple[Exact, Exact]] = []
        for pair in sorted(pairs):
            if not corners or pair[1] < corners[-1][1]:
                corners.append(pair)
        return cls(tuple(corners))

    @classmethod
    def tabulated(cls, values: Iterable[Exact], start: int) -> "Staircase":
        """The function with these values at start, start + 1, …"""
        return cls.under(enumerate(values, start))

    def __call__(self, cap: Exact | float) -> Exact | None:
        """None where no tree is within the cap."""
        steps = bisect_right(self.corners, cap, key=itemgetter(0))
        return self.corners[steps - 1][1] if steps else None

    def inverse(self) -> "Staircase":
        """Proposition 3: F(n) = min{m : G(m) ≤ n}, and the other way round."""
        return Staircase(tuple((least, cap) for cap, least in reversed(self.corners)))
