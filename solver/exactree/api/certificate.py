"""`certificate`: the shortest rule that gives one input its answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from exactree.api.results import Status
from exactree.api.routing import Router
from exactree.checker.certificates import holds_beside, holds_on_boxes
from exactree.engines.certificates.certifier import Certifier
from exactree.engines.certificates.rivals import EncodedRivals, ListedRivals
from exactree.engines.greedy.tables import greedy_tree
from exactree.engines.hitting_set.methods import by_search, by_solver
from exactree.engines.sat.backends import Backend
from exactree.io.inputs import as_value
from exactree.io.problems import as_problem
from exactree.io.rules.rule_files import rule_text
from exactree.io.summary import problem_text
from exactree.runtime.budget import within_memory
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import EngineName, Settings
from exactree_models.certificates import Certificate
from exactree_models.encodings.answers import can_encode
from exactree_models.errors import InputError, WrongAnswerError, choose, unknown
from exactree_models.features import Compare, Condition
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.problems import Problem
from exactree_models.rules import Rule, RuleSystem
from exactree_models.values import Answer, answer_to_json, printable


@dataclass(frozen=True)
class CertificateResult:
    status: Status
    #: The shortest certificate found, or None if the run stopped before the first.
    certificate: Certificate | None
    lower_bound: int
    stopped: Stop
    seconds: float
    loading_seconds: float
    problem: Problem = field(repr=False)

    @property
    def conditions(self) -> tuple[Condition, ...] | None:
        return None if self.certificate is None else self.certificate.conditions

    @property
    def answer(self) -> Answer:
        return None if self.certificate is None else self.certificate.answer

    @property
    def value(self) -> int | None:
        return None if self.conditions is None else len(self.conditions)

    @property
    def rule(self) -> Rule | None:
        return None if self.certificate is None else Rule(*self.certificate)

    def to_json(self) -> dict[str, object]:
        conditions = self.conditions
        return {
            "status": self.status.value,
            "value": self.value,
            "lower_bound": self.lower_bound,
            "answer": answer_to_json(self.answer),
            "conditions": None if conditions is None else list(map(_condition_json, conditions)),
            "rule": None if self.rule is None else rule_text(self.rule),
            "stopped": self.stopped.value,
            "seconds": self.seconds,
            "loading_seconds": self.loading_seconds,
            "problem": self.problem.describe(),
        }

    def __str__(self) -> str:
        lines = [problem_text(self.problem.describe()), ""]
        lines += [] if self.rule is None else [printable(rule_text(self.rule)), ""]
        size = "no certificate yet" if self.value is None else f"length {self.value}"
        bound = "" if self.status is Status.OPTIMAL else f" (at least {self.lower_bound})"
        stopped = "" if self.stopped is Stop.FINISHED else f", stopped: {self.stopped}"
        return "\n".join([*lines, f"{self.status}: {size}{bound}{stopped}"])


def _condition_json(condition: Condition) -> dict[str, object]:
    name, test = condition
    if isinstance(test, Compare):
        return {"feature": name, "op": test.op, "threshold": test.threshold}
    return {"feature": name, "values": list(test.values)}


def certificate(
    problem: Any,
    input: Mapping[str, object] | Sequence[object],
    *,
    task: Any = None,
    engine: str = "auto",
    time_limit: float | None = None,
    memory: int = DEFAULT_MEMORY_MB,
) -> CertificateResult:
    """The fewest of an input's replies that make its answer certain.

    `input` gives every feature a value, by name or in order. For a table it is one of the rows.
    """
    problem, deadline = as_problem(problem, task), Deadline(time_limit)
    codes, wanted = _codes(problem, input), choose(EngineName, engine, "engine")
    settings = Settings(memory=memory)
    found: list[Certificate] = []
    bounds = [0]

    def work() -> None:
        with deadline.loading():
            solvers = import_module(
                f"exactree.engines.sat.{'cpsat' if wanted is EngineName.CPSAT else 'pysat'}_engine"
            )
        backend = Backend(solvers.SOLVERS, deadline, settings)
        hitting = (
            by_solver(backend)
            if wanted in (EngineName.SAT, EngineName.CPSAT)
            else by_search(deadline)
        )
        with within_memory(deadline):
            certifier, holds = _certifier(problem, codes, backend)
            for lower, best in certifier.narrow(0, hitting, deadline):
                candidate = best.certificate(problem.features)
                if candidate not in found and not holds(candidate):
                    raise WrongAnswerError("an engine's certificate does not hold")
                found.append(candidate)
                bounds.append(lower)
                if wanted is EngineName.GREEDY:
                    return

    deadline.run(work)
    best, lower = found[-1] if found else None, bounds[-1]
    proved = best is not None and len(best.conditions) == lower
    status = Status.OPTIMAL if proved else Status.UNKNOWN if best is None else Status.FEASIBLE
    stopped = Stop.FINISHED if proved else deadline.reason
    clock = deadline.seconds, deadline.loading_seconds
    return CertificateResult(status, best, lower, stopped, *clock, problem)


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
    problem: Problem, codes: list[int], backend: Backend
) -> tuple[Certifier, Callable[[Certificate], bool]]:
    """The input's certifier, and the independent check of what it finds."""
    if isinstance(problem, RuleSystem) and can_encode(problem):
        certifier = Certifier(EncodedRivals(problem, backend), codes, problem.answers(codes))
        return certifier, partial(holds_on_boxes, problem)
    listing = Router(problem, backend.deadline).listing
    if not len(rows := np.flatnonzero((listing.codes == codes).all(axis=1))):
        raise InputError("the input is no row of the table, so it has no answer")
    certifier = Certifier(ListedRivals(listing), codes, listing.choices[listing.labels[rows[0]]])
    tree = greedy_tree(listing, "entropy", backend.deadline)
    return certifier, partial(holds_beside, problem, tree=tree)
