"""`bounds`: a problem's depths, each found on its own, and the guarantees that tie them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from exactree.api.results import BaseResult
from exactree.api.survey import Survey
from exactree.engines.greedy.measures import Measure
from exactree.io.arguments import ProblemLike
from exactree.io.problems import as_problem
from exactree.io.summary import problem_text
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import Settings
from exactree_models.guarantees import Check, Interval
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.problems import Problem
from exactree_models.tasks import TaskLike
from exactree_models.values import Number

# Each measure's JSON key, with its symbol and meaning.
MEANINGS = {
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


@dataclass(frozen=True, kw_only=True)
class BoundsResult(BaseResult):
    """What `bounds` returns.

    Attributes
    ----------
    ndt_depth, ddt_depth, greedy_depth
        h^a, h^d and the greedy tree's depth. Each is None if it was not settled.
    intervals
        For each measure that has a meaning for the problem, its proved `lower` and `upper` bound.
    checks
        Each guarantee that applies, with its `name`, `left` and `right` side and `slack`. `holds`
        is None where the intervals leave it open.
    broken
        The checks that do not hold.
    greedy_measure
        What the greedy algorithm chose its questions by.
    no_greedy_bound
        Why the greedy depth has no guarantee, or None if it has one.
    problem
        The problem as it was read.
    """

    json_keys = ("greedy_measure", "no_greedy_bound", "problem")

    intervals: Mapping[str, Interval]
    checks: tuple[Check, ...]
    greedy_measure: str
    no_greedy_bound: str | None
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

    def _more_json(self) -> dict[str, object]:
        return {
            **{name: interval.value for name, interval in self.intervals.items()},
            "intervals": {name: list(interval) for name, interval in self.intervals.items()},
            "checks": [check.to_json() for check in self.checks],
        }

    def __str__(self) -> str:
        notes = {"greedy_depth": f" ({self.greedy_measure})"}
        measures = [
            (symbol, _range(self.intervals[name]), meaning + notes.get(name, ""))
            for name, (symbol, meaning) in MEANINGS.items()
            if name in self.intervals
        ]
        checks = [("guarantee", "left", "right", "slack", ""), *map(_check_row, self.checks)]
        lines = [problem_text(self.problem.describe()), "", _table(measures), "", _table(checks)]
        if self.no_greedy_bound:
            lines.append(f"the greedy depth has no guarantee: {self.no_greedy_bound}")
        return "\n".join([*lines, "", f"{self.seconds:.3f} s{self._why_stopped}"])


def _check_row(check: Check) -> tuple[str, ...]:
    sides = _range(check.left_bounds), _range(check.right_bounds)
    return check.name, *sides, _number(check.slack), VERDICTS[check.holds]


def _number(number: Number | None) -> str:
    if number is None:
        return "?"
    return f"{number:.2f}" if isinstance(number, float) else str(number)


def _range(bounds: tuple[Number, Number | None]) -> str:
    lower, upper = bounds
    return _number(lower) if lower == upper else f"{_number(lower)}..{_number(upper)}"


def _table(rows: Sequence[Sequence[str]]) -> str:
    """Text in the outer columns, and numbers between them."""
    from tabulate import tabulate

    alignments = ["left", *["right"] * (len(rows[0]) - 2), "left"]
    return tabulate(rows, tablefmt="plain", colalign=alignments, disable_numparse=True)


def bounds(
    problem: ProblemLike,
    *,
    task: TaskLike | None = None,
    extended: bool = False,
    measure: Measure | str | None = None,
    time_limit: float | None = None,
    workers: int = 1,
    seed: int = 0,
    memory: int = DEFAULT_MEMORY_MB,
) -> BoundsResult:
    """h^a, h^d, the greedy depth, and each guarantee that applies, with both of its sides.

    What the time limit leaves unproved is an interval, and a guarantee that the intervals do not
    settle is undecided.

    Parameters
    ----------
    problem
        A table or a rule system, or a file or data that holds one.
    task
        What to find out about a rule system's rules. By default it is the system's own task.
    extended
        Adds "any other value" to each feature of a rule system that is read whole.
    measure
        For a rule system, the measure of algorithm U, as `algorithm_u` takes it.
    time_limit
        Seconds in all. The measures share them equally.
    workers
        How many threads an engine may use.
    seed
        The seed of the engines' random choices.
    memory
        The most that an engine may allocate, in MB.

    Returns
    -------
    BoundsResult
        The measures and the guarantees.

    Examples
    --------
    >>> import exactree
    >>> result = exactree.bounds(exactree.generate("and-or", levels=2, width=2))
    >>> result.ndt_depth, result.ddt_depth, result.broken
    (2, 4, [])
    """
    problem, deadline = as_problem(problem, task, extended=extended), Deadline(time_limit)
    survey = Survey(problem, measure, deadline, Settings(workers, seed, memory))
    deadline.run(survey.work)
    facts = survey.facts_so_far()
    timing = deadline.timing(finished=True)
    if any(interval.value is None for interval in facts.measures.values()):
        reasons = (why for why in (deadline.reason, survey.reason) if why is not Stop.FINISHED)
        timing = timing._replace(stopped=next(reasons, Stop.SIZE_LIMIT))
    return BoundsResult(
        intervals=facts.measures,
        checks=tuple(facts.checks()),
        greedy_measure=facts.greedy_measure,
        no_greedy_bound=facts.no_greedy_bound,
        problem=problem,
        timing=timing,
    )
