"""What the records say about each optimum, and where they contradict each other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from exactree.api.results import Status
from exactree.experiments.batch.jobs import (
    BOUNDS,
    HEURISTICS,
    JobFailure,
    Record,
    measure_with_options,
    problem_key,
)
from exactree.runtime.run import EngineName
from exactree_models.costs import Cost
from exactree_models.values import Exact

_HEURISTIC_COSTS = (Cost.DEPTH, Cost.NODES, Cost.LEAVES, Cost.AVERAGE_DEPTH)


class Claim(NamedTuple):
    """What one engine or heuristic says about an optimum."""

    measure: str
    by: str
    lower: Exact | None
    #: The cost of a checked answer.
    upper: Exact | None
    is_greedy: bool = False
    #: Whether it proves that nothing meets the job's options.
    is_infeasible: bool = False


@dataclass
class Optimum:
    """All claims about one measure of one problem."""

    #: One of the problem's records, for its name, group and kind.
    about: Record
    measure: str
    claims: list[Claim] = field(default_factory=list)

    @property
    def highest_lower(self) -> tuple[Exact, str] | None:
        return max(((c.lower, c.by) for c in self.claims if c.lower is not None), default=None)

    @property
    def lowest_upper(self) -> tuple[Exact, str] | None:
        return min(((c.upper, c.by) for c in self.claims if c.upper is not None), default=None)

    @property
    def proved(self) -> Exact | None:
        lower, upper = self.highest_lower, self.lowest_upper
        return lower[0] if lower and upper and lower[0] == upper[0] else None

    @property
    def disagreement(self) -> str | None:
        lower, upper = self.highest_lower, self.lowest_upper
        if upper is None:
            return None
        if denier := next((claim.by for claim in self.claims if claim.is_infeasible), None):
            proof = f"{denier} proves that there is no answer"
        elif lower and lower[0] > upper[0]:
            proof = f"{lower[1]} proves at least {lower[0]}"
        else:
            return None
        sides = f"{proof}, but {upper[1]} found {upper[0]}"
        return f"{self.about['instance']}: engines disagree on {self.measure}: {sides}"


class Findings:
    """The claims of a batch by optimum, and the faults that they show."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        #: By problem, then by measure.
        self.optima: defaultdict[tuple[object, ...], dict[str, Optimum]] = defaultdict(dict)
        #: Signs of a fault in exactree: disagreements, failed checks and broken guarantees.
        self.faults: list[str] = []
        for record in records:
            self.add(record)

    def add(self, record: Record) -> list[str]:
        """Takes in a record, and returns the new faults that it shows."""
        known = len(self.faults)
        name, optima = record["instance"], self.optima[problem_key(record)]
        if record["stopped"] == JobFailure.WRONG_ANSWER:
            self.faults.append(f"{name}: {record['error']}")
        for check in record.get("checks", ()):
            if check["holds"] is False:
                self.faults.append(f"{name}: the guarantee {check['name']} is broken")
        for claim in _claims(record):
            optimum = optima.setdefault(claim.measure, Optimum(record, claim.measure))
            before = optimum.disagreement
            optimum.claims.append(claim)
            if not before and (disagreement := optimum.disagreement):
                self.faults.append(disagreement)
        return self.faults[known:]


def _claims(record: Record) -> Iterator[Claim]:
    measure = record["measure"]
    if measure == BOUNDS:
        for key, named in (("ddt_depth", "depth"), ("ndt_depth", "ndt:depth")):
            yield Claim(named, BOUNDS, *record.get("intervals", {}).get(key, (None, None)))
        greedy = "algorithm U" if record.get("kind") == "rules" else "pairs"
        if gamma := record.get("heuristic"):
            greedy += f" with {gamma}"
        yield Claim("depth", greedy, None, _exact(record, "greedy_depth"), is_greedy=True)
    elif measure == HEURISTICS:
        for name, costs in record.get(HEURISTICS, {}).items():
            for cost in _HEURISTIC_COSTS:
                upper = _exact(costs, cost.replace("-", "_"))
                yield Claim(cost.value, name, None, upper, is_greedy=True)
    else:
        first, engine = measure.split(",")[0], record["engine"]
        lower, upper = _exact(record, "lower_bound"), _exact(record, "value")
        named = measure_with_options(record, first)
        by = record.get("heuristic") or engine
        is_greedy = engine == EngineName.GREEDY
        is_infeasible = record["status"] == Status.INFEASIBLE
        yield Claim(named, by, lower, upper, is_greedy, is_infeasible)
        if first != measure and record["status"] == Status.OPTIMAL:
            second = _exact(record, "second_value")
            yield Claim(measure_with_options(record), engine, second, second)


def _exact(fields: Record, key: str) -> Exact | None:
    value = fields.get(f"{key}_fraction", fields.get(key))
    return None if value is None else Fraction(value)
