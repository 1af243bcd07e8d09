"""`certificate`: the shortest rule that gives one input its answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from exactree.api.results import BaseResult, Status
from exactree.api.routing import listing_of
from exactree.checker.certificates import holds_beside, holds_on_boxes
from exactree.engines.certificates.certifier import Certifier
from exactree.engines.certificates.engine import hitting_for
from exactree.engines.certificates.rivals import EncodedRivals, ListedRivals
from exactree.engines.certificates.tariff import Tariff
from exactree.engines.greedy.tables import greedy_tree
from exactree.engines.sat.backends import Backend
from exactree.io.arguments import PriceList, ProblemLike
from exactree.io.inputs import as_value
from exactree.io.problems import as_problem
from exactree.io.rules.rule_writer import rule_text
from exactree.io.summary import problem_text
from exactree.io.trees.documents import test_to_json
from exactree.runtime.budget import within_memory
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Settings
from exactree_models.certificates import Certificate
from exactree_models.costs import Cost
from exactree_models.encodings.answers import can_encode
from exactree_models.errors import InputError, WrongAnswerError, choose, unknown
from exactree_models.features import Condition
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.problems import Problem
from exactree_models.rules import Rule, RuleSystem
from exactree_models.tasks import TaskLike
from exactree_models.values import Answer, Exact, exact_text, printable


@dataclass(frozen=True, kw_only=True)
class CertificateResult(BaseResult):
    """What `certificate` returns.

    Attributes
    ----------
    status
        `optimal` if no certificate is shorter, `feasible` if one may be, or `unknown`.
    certificate
        The shortest certificate found, or None if the run stopped before the first.
    conditions, answer
        Its two parts.
    rule
        The same as a `Rule`.
    value
        How many conditions it has, or with prices its cost.
    lower_bound
        No certificate has a lower value.
    minimize
        What the value is: `depth` or `cost`.
    problem
        The problem as it was read.
    """

    json_keys = ("status", "value", "lower_bound", "minimize", "answer", "problem")

    certificate: Certificate | None
    value: Exact | None
    lower_bound: Exact
    minimize: Cost
    problem: Problem = field(repr=False)

    @property
    def status(self) -> Status:
        return Status.of(self.value, self.lower_bound)

    @property
    def conditions(self) -> tuple[Condition, ...] | None:
        return None if self.certificate is None else self.certificate.conditions

    @property
    def answer(self) -> Answer:
        return None if self.certificate is None else self.certificate.answer

    @property
    def rule(self) -> Rule | None:
        return None if self.certificate is None else Rule(*self.certificate)

    def _more_json(self) -> dict[str, object]:
        if self.certificate is None:
            return {"conditions": None, "rule": None}
        return {
            "conditions": [
                {"feature": name, **test_to_json(test)}
                for name, test in self.certificate.conditions
            ],
            "rule": rule_text(Rule(*self.certificate)),
        }

    def __str__(self) -> str:
        lines = [problem_text(self.problem.describe()), ""]
        lines += [] if self.rule is None else [printable(rule_text(self.rule)), ""]
        what = "cost" if self.minimize is Cost.COST else "length"
        size = "no certificate yet" if self.value is None else f"{what} {exact_text(self.value)}"
        if self.status is not Status.OPTIMAL:
            size += f" (at least {exact_text(self.lower_bound)})"
        return "\n".join([*lines, f"{self.status}: {size}{self._why_stopped}"])


def certificate(
    problem: ProblemLike,
    input: Mapping[str, object] | Sequence[object],
    *,
    minimize: str | None = None,
    task: TaskLike | None = None,
    costs: PriceList | None = None,
    engine: str = "auto",
    time_limit: float | None = None,
    memory: int = DEFAULT_MEMORY_MB,
) -> CertificateResult:
    """The fewest of an input's replies that make its answer certain.

    Parameters
    ----------
    problem
        A table or a rule system, or a file or data that holds one.
    input
        A value for every feature, by name or in order. For a table it is one of the rows.
    minimize
        "depth" counts the conditions. "cost" adds up their features' prices, each paid once, and is
        the default if `costs` is given.
    task
        What to find out about a rule system's rules. By default it is the system's own task.
    costs
        The price of each feature, by name. The others cost 1.
    engine
        "auto" and "search" use branch and bound, and "sat" and "cpsat" their solvers. "greedy"
        stops at the first certificate with no needless condition.
    time_limit
        Seconds after which to return the shortest certificate so far.
    memory
        The most that the engine may allocate, in MB.

    Returns
    -------
    CertificateResult
        The certificate, which an independent check has passed, and what is proved of its length.

    Examples
    --------
    >>> import exactree
    >>> system = exactree.parse_rules("a = 1 & b = 1 -> yes\\nelse -> no")
    >>> result = exactree.certificate(system, {"a": 1, "b": 0})
    >>> result.value, result.answer, str(result.status)
    (1, 'no', 'optimal')
    """
    problem, deadline = as_problem(problem, task, costs), Deadline(time_limit)
    codes, wanted = _codes(problem, input), choose(EngineName, engine, "engine")
    settings = Settings(memory=memory)
    has_prices = costs is not None and len(costs) > 0
    cost = choose(Cost, minimize or (Cost.COST if has_prices else Cost.DEPTH), "cost called")
    if not cost.is_worst_case:
        raise InputError(f"a certificate has a depth or a cost, and no {cost}")
    tariff = Tariff.of(problem.features, cost)
    #: Each lower bound with the shortest certificate so far. The work may be stopped after any.
    steps: list[tuple[int, Certificate | None]] = [(0, None)]

    def work() -> None:
        backend = Backend.of(wanted, deadline, settings)
        with within_memory(deadline):
            certifier, holds = _certifier(problem, codes, tariff, backend)
            for lower, best in certifier.narrow(0, hitting_for(wanted, backend), deadline):
                found = best.certificate(problem.features)
                if found != steps[-1][1] and not holds(found):
                    raise WrongAnswerError("an engine's certificate does not hold")
                steps.append((lower, found))
                if wanted is EngineName.GREEDY:
                    return

    deadline.run(work)
    lower, best = steps[-1]
    positions = {feature.name: at for at, feature in enumerate(problem.features)}
    size = best and tariff.size([positions[name] for name, _ in best.conditions])
    return CertificateResult(
        certificate=best,
        value=None if size is None else tariff.amount(size),
        lower_bound=tariff.amount(lower),
        minimize=cost,
        problem=problem,
        timing=deadline.timing(finished=size == lower),
    )


def _codes(problem: Problem, given: Any) -> list[int]:
    features = {feature.name: feature for feature in problem.features}
    if not hasattr(given, "keys"):
        if isinstance(given, str) or not hasattr(given, "__len__") or len(given) != len(features):
            raise InputError(f"the input is a mapping, or a row of {len(features)} values")
        given = dict(zip(features, given, strict=True))
    strays = [name for name in given.keys() if name not in features]  # noqa: SIM118
    if strays and isinstance(problem, RuleSystem):  # A table's row may bring its other columns.
        raise unknown("feature", strays[0], features)
    for name in features:
        if name not in given:
            raise InputError(f"the input has no value for {name}")
    return [feature.code(as_value(feature, given[name])) for name, feature in features.items()]


def _certifier(
    problem: Problem, codes: list[int], tariff: Tariff, backend: Backend
) -> tuple[Certifier, Callable[[Certificate], bool]]:
    """The input's certifier, and the independent check of what it finds."""
    if isinstance(problem, RuleSystem) and can_encode(problem):
        rivals = EncodedRivals(problem, backend)
        certifier = Certifier(rivals, codes, problem.answers(codes), tariff)
        return certifier, partial(holds_on_boxes, problem)
    listing = listing_of(problem, backend.deadline)
    if not len(rows := np.flatnonzero((listing.codes == codes).all(axis=1))):
        raise InputError("the input is no row of the table, so it has no answer")
    certifier = Certifier.of_row(ListedRivals(listing), int(rows[0]), tariff)
    tree = greedy_tree(listing, "entropy", backend.deadline)
    return certifier, partial(holds_beside, problem, tree=tree)
