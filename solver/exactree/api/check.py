"""`check`: the gaps, overlaps, dead rules and irrelevant features of a rule system."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from exactree.api.audits import Audit, DeadRule, Gap, ModelAudit, Overlap
from exactree.engines.audit.auditor import Auditor, stated
from exactree.io.arguments import ProblemLike
from exactree.io.problems import as_problem, read_tables
from exactree.io.rules.rule_writer import term_text
from exactree.runtime.deadline import Deadline, Stop
from exactree_models.compositions import DecisionModel
from exactree_models.errors import InputError
from exactree_models.keys import Key
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.tasks import TaskLike


def check(
    problem: ProblemLike | DecisionModel,
    *,
    task: TaskLike | None = None,
    time_limit: float | None = None,
) -> Audit:
    """Finds the gaps, overlaps, dead rules and irrelevant features of a rule system.

    Parameters
    ----------
    problem
        A rule system, or its file. In the file of a DMN model, all tables are checked, and the
        result's `tables` has the findings of each.
    task
        What is made of the rules that apply. It settles which overlaps are conflicts, and which
        rules shadow others. By default it is the system's own task.
    time_limit
        Seconds after which to return what has been found.

    Returns
    -------
    Audit
        The findings, with an input that shows each gap and overlap. `passed` sums them up.

    Examples
    --------
    >>> import exactree
    >>> audit = exactree.check(exactree.parse_rules("kg < 5 -> light\\nkg > 5 -> heavy"))
    >>> audit.passed
    False
    >>> print(audit.gaps[0])
    kg = 5, such as kg = 5
    """
    if not isinstance(problem, Problem | Key | DecisionModel):
        problem = read_tables(problem, {})
    if isinstance(problem, DecisionModel):
        return _audit_model(problem, task, time_limit)
    system = as_problem(problem, task)
    if not isinstance(system, RuleSystem):
        raise InputError("check needs rules, and this is a table; --as rules makes each row a rule")
    return _audit(system, Deadline(time_limit))


def _audit(system: RuleSystem, deadline: Deadline) -> Audit:
    auditor = Auditor(system, deadline)
    deadline.run(auditor.run)
    # This is read first: work that is left running can only add to the findings.
    undecided = tuple(auditor.undecided)
    computed = system.composition.computed_at if system.composition else lambda _: {}
    return Audit(
        problem=system.describe(),
        gaps=tuple(
            Gap(example, tuple(map(term_text, terms)), computed(example))
            for example, terms in auditor.gaps
        ),
        more_gaps=auditor.more_gaps,
        overlaps=tuple(
            Overlap(
                tuple(map(system.own_name, pair)),
                tuple(system.decisions[rule] for rule in pair),
                example,
                conflict,
                computed(example),
            )
            for pair, example, conflict in auditor.overlaps
        ),
        overlap_count=auditor.overlap_count,
        conflict_count=auditor.conflict_count,
        dead_rules=tuple(_dead_rules(system, auditor)),
        irrelevant_features=tuple(system.features[at].name for at in sorted(auditor.irrelevant)),
        disallowed_outputs=system.disallowed_outputs,
        undecided=undecided,
        timing=deadline.timing(),
    )


def _dead_rules(system: RuleSystem, auditor: Auditor) -> Iterator[DeadRule]:
    """A rule that comes in parts is dead if all of them are, or if it has none."""
    contradictions, shadowed = dict(auditor.contradictions), dict(auditor.shadowed)
    composition = system.composition
    rules = (composition or system).rules
    origins = composition.origins if composition else range(len(rules))
    dead = contradictions.keys() | shadowed.keys()
    for at in range(len(rules)) if composition else sorted(dead):
        if dead.issuperset(parts := range(bisect_left(origins, at), bisect_right(origins, at))):
            rivals = sorted({rival for part in parts for rival in shadowed.get(part, ())})
            unmet = stated(rules[at].terms) if composition else contradictions.get(at, ())
            yield DeadRule(
                at + 1 if composition else system.names[at],
                rules[at].line,
                () if rivals else tuple(map(term_text, unmet)),
                tuple(dict.fromkeys(map(system.own_name, rivals))),
            )


def _audit_model(model: DecisionModel, task: TaskLike | None, time_limit: float | None) -> Audit:
    """Each table in turn gets an equal share of the time that is left."""
    clock, audits = Deadline(time_limit), {}
    for done, (name, system) in enumerate(model.tables.items()):
        share = Deadline(clock.remaining / (len(model.tables) - done))
        audits[name] = _audit(system if task is None else system.with_task(task), share)
        if share.reason is Stop.INTERRUPTED:
            clock.stop(share.reason)
    dead = {name: {each.rule for each in audit.dead_rules} for name, audit in audits.items()}
    for name, audit in audits.items():
        # A table that several decisions invoke needs every rule that one of them reaches.
        unused = set.intersection(*(dead[other] for other in model.sharing[name]))
        kept = tuple(each for each in audit.dead_rules if each.rule in unused)
        audits[name] = replace(audit, dead_rules=kept)

    def joined(key: str) -> tuple[Any, ...]:
        return tuple(found for audit in audits.values() for found in getattr(audit, key))

    stops = (audit.stopped for audit in audits.values() if audit.undecided)
    return ModelAudit(
        tables=audits,
        problem={"kind": "model", **model.reading},
        gaps=joined("gaps"),
        more_gaps=any(audit.more_gaps for audit in audits.values()),
        overlaps=joined("overlaps"),
        overlap_count=sum(audit.overlap_count for audit in audits.values()),
        conflict_count=sum(audit.conflict_count for audit in audits.values()),
        dead_rules=joined("dead_rules"),
        irrelevant_features=_irrelevant_to_all(model, audits),
        disallowed_outputs=joined("disallowed_outputs"),
        undecided=tuple(dict.fromkeys(joined("undecided"))),
        timing=(timing := clock.timing())._replace(stopped=next(stops, timing.stopped)),
    )


def _irrelevant_to_all(model: DecisionModel, audits: Mapping[str, Audit]) -> tuple[str, ...]:
    is_irrelevant: dict[str, bool] = {}
    for name, system in model.tables.items():
        for feature in system.positions:
            is_idle = feature in audits[name].irrelevant_features
            is_irrelevant[feature] = is_irrelevant.get(feature, True) and is_idle
    return tuple(filter(is_irrelevant.__getitem__, is_irrelevant))
