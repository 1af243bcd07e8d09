"""What `bounds` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from exactree.io.summary import problem_text
from exactree.runtime.deadline import Stop
from exactree_models.guarantees import Check, Interval, Number
from exactree_models.problems import Problem

# Each measure's JSON key, with its symbol and meaning.
MEASURES = {
    "ndt_depth": ("h^a", "least depth of a nondeterministic tree"),
    "m": ("M", "largest smallest certificate, over all tuples of values"),
    "ddt_depth": ("h^d", "least depth of a deterministic tree"),
    "greedy_depth": ("greedy", "depth of the greedy tree"),
    "gamma": ("gamma", "the greedy measure before any question"),
    "family_size": ("|W|", "special subsets of rules"),
    "features": ("n", "features"),
    "rows": ("N", "distinct rows"),
    "pairs": ("P", "pairs of rows with different decisions"),
    "h1": ("h^(1)", "least depth with attributes"),
    "h2": ("h^(2)", "least depth with hypotheses"),
    "h3": ("h^(3)", "least depth with both"),
    "halving_depth": ("halving", "depth of the halving algorithm's tree"),
    "independence_dimension": ("I", "independence dimension"),
    "complete_depth": ("d", "depth of the deepest complete tree"),
    "reduced": ("r", "least r for which it is r-reduced"),
}
VERDICTS = {True: "holds", False: "BROKEN", None: "undecided"}


@dataclass(frozen=True)
class BoundsResult:
    #: What is proved of each measure that has a meaning for the problem.
    intervals: Mapping[str, Interval]
    checks: tuple[Check, ...]
    greedy_measure: str
    #: Why the greedy depth has no guarantee, or None if it has one.
    no_greedy_bound: str | None
    stopped: Stop
    seconds: float
    loading_seconds: float
    problem: Problem = field(repr=False)

    @property
    def ndt_depth(self) -> int | None:
        return self.intervals["ndt_depth"].value

    @property
    def ddt_depth(self) -> int | None:
        return self.intervals["ddt_depth"].value

    @property
    def greedy_depth(self) -> int | None:
        return self.intervals["greedy_depth"].value

    @property
    def broken(self) -> list[Check]:
        return [check for check in self.checks if check.holds is False]

    def to_json(self) -> dict[str, object]:
        return {
            **{name: interval.value for name, interval in self.intervals.items()},
            "intervals": {name: list(interval) for name, interval in self.intervals.items()},
            "checks": [check.to_json() for check in self.checks],
            "greedy_measure": self.greedy_measure,
            "no_greedy_bound": self.no_greedy_bound,
            "stopped": self.stopped.value,
            "seconds": self.seconds,
            "loading_seconds": self.loading_seconds,
            "problem": self.problem.describe(),
        }

    def __str__(self) -> str:
        measures = [
            (symbol, _range(self.intervals[name]), meaning)
            + ((f"({self.greedy_measure})",) if name == "greedy_depth" else ())
            for name, (symbol, meaning) in MEASURES.items()
            if name in self.intervals
        ]
        checks = [
            (
                c.name,
                _range(c.left_bounds),
                _range(c.right_bounds),
                _number(c.slack),
                VERDICTS[c.holds],
            )
            for c in self.checks
        ]
        lines = [
            problem_text(self.problem.describe()),
            "",
            *_table([(symbol, value, " ".join(rest)) for symbol, value, *rest in measures]),
            "",
            *_table([("guarantee", "left", "right", "slack", ""), *checks]),
        ]
        if self.no_greedy_bound:
            lines.append(f"the greedy depth has no guarantee: {self.no_greedy_bound}")
        stopped = "" if self.stopped is Stop.FINISHED else f", stopped: {self.stopped}"
        return "\n".join([*lines, "", f"{self.seconds:.3f} s{stopped}"])


def _number(number: Number | None) -> str:
    return "?" if number is None else f"{number:.2f}" if isinstance(number, float) else str(number)


def _range(bounds: tuple[Number, Number | None]) -> str:
    lower, upper = bounds
    return _number(lower) if lower == upper else f"{_number(lower)}..{_number(upper)}"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Text in the outer columns, and numbers between them."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([first.ljust(widths[0]), *map(str.rjust, numbers, widths[1:]), last]).rstrip()
        for first, *numbers, last in rows
    ]
