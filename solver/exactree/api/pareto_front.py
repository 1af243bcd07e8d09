"""What `pareto` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from exactree.api.results import Status
from exactree.api.tree import Tree
from exactree.fronts.staircase import Staircase
from exactree.io.files import Location
from exactree.io.summary import problem_text
from exactree.runtime.deadline import Stop
from exactree_models.costs import Cost
from exactree_models.errors import InputError
from exactree_models.values import Exact
from exactree_models.verdict import Verdict

LEAST_DECIMALS = 4
MOST_DECIMALS = 15


@dataclass(frozen=True)
class Point:
    """A checked tree, and its costs on the two axes."""

    values: tuple[Exact, Exact]
    #: None for a rule system's tree that is too large to store.
    tree: Tree | None = field(repr=False)
    verdict: Verdict = field(repr=False)

    @property
    def costs(self) -> Mapping[Cost, Exact]:
        return self.verdict.costs

    @property
    def total_path_length(self) -> Exact | None:
        return self.verdict.total_path_length


@dataclass(frozen=True)
class ParetoFront:
    """With the status `optimal` the points are the whole front. Otherwise it was cut short: each
    point is still a valid tree, but points may be missing and other trees may beat them.
    """

    status: Status
    axes: tuple[Cost, Cost]
    #: By rising first axis.
    points: tuple[Point, ...]
    stopped: Stop
    seconds: float
    loading_seconds: float
    problem: Mapping[str, object] = field(repr=False)

    @property
    def F(self) -> Staircase:
        """F(n) is the least on the second axis among the trees with at most n on the first."""
        return Staircase(tuple(point.values for point in self.points))

    @property
    def G(self) -> Staircase:
        """G(m) is the least on the first axis among the trees with at most m on the second."""
        return self.F.inverse()

    def point(self, number: int) -> Point:
        """The point with this number in the printed table, which counts from 1."""
        if not 1 <= number <= len(self.points):
            raise InputError(f"there is no point {number}; the front has {len(self.points)}")
        return self.points[number - 1]

    @property
    def headline(self) -> str:
        count = f"{len(self.points)} point{'' if len(self.points) == 1 else 's'}"
        if self.status is Status.OPTIMAL:
            return f"the exact front, {count}"
        return f"cut short ({self.stopped}), {count}, not proved to be the front"

    def plot(self, path: Location) -> None:
        """Draws the front as SVG, PNG or PDF, by the path's suffix."""
        from exactree.fronts.plots import plot_front

        plot_front(self, path)

    def to_json(self) -> dict[str, object]:
        return {
            "status": self.status.value,
            "axes": [axis.value for axis in self.axes],
            "points": [point.verdict.costs_to_json() for point in self.points],
            "stopped": self.stopped.value,
            "seconds": self.seconds,
            "loading_seconds": self.loading_seconds,
            "problem": dict(self.problem),
        }

    def __str__(self) -> str:
        columns: dict[str, list[Exact]] = {"point": list(range(1, len(self.points) + 1))}
        for index, axis in enumerate(self.axes):
            columns[axis] = [point.values[index] for point in self.points]
        if Cost.AVERAGE_DEPTH in self.axes:
            columns["total path length"] = [point.total_path_length or 0 for point in self.points]
        cells = [[name, *_column(values)] for name, values in columns.items()]
        widths = [max(map(len, column)) for column in cells]
        table = ["  ".join(map(str.rjust, row, widths)) for row in zip(*cells, strict=True)]
        return "\n".join(
            [problem_text(self.problem), "", *table, "", f"{self.status}: {self.headline}"]
        )


def _column(values: list[Exact]) -> list[str]:
    """Whole numbers as they are, and others with as many decimals as tell them apart."""
    if all(value.denominator == 1 for value in values):
        return list(map(str, values))
    for decimals in range(LEAST_DECIMALS, MOST_DECIMALS):
        shown = [f"{float(value):.{decimals}f}" for value in values]
        if len(set(shown)) == len(set(values)):
            return shown
    return list(map(str, values))
