"""What the writers of spreadsheets, DMN and PLA share: a rule system as a decision table."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from exactree_models.bitmasks import lowest, mask_of
from exactree_models.conditions import Rule, Term
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.hit_policies import Priority, precedence
from exactree_models.outcomes import single
from exactree_models.rules import RuleSystem
from exactree_models.terms import term_allowing, terms_of
from exactree_models.values import Answer

#: The hit policy of each task that gives one rule's decision.
POLICIES = {
    "first": "FIRST",
    "unique": "UNIQUE",
    "agreeing": "ANY",
    "all-rules": "ANY",
    "decisions": "ANY",
}


def as_table(system: RuleSystem) -> RuleSystem:
    """The same decisions under one of the `POLICIES`, from rules that can all apply."""
    kept = [rule for rule in precedence(system) if all(system.masks[rule].values())]
    task, default = system.task, system.default
    if task.name not in POLICIES and not isinstance(task, Priority):
        raise InputError(f"rules with the task {task.name} cannot be written in this format")
    if task.name in ("all-rules", "decisions"):
        _require_agreement(system)
        default = None
    rules = [
        Rule(terms_of(system.features, system.masks[rule]), system.decisions[rule]) for rule in kept
    ]
    if not rules and default is not None:
        rules = [Rule([], default)]
    return RuleSystem(
        rules,
        system.features,
        default=default,
        task="first" if isinstance(task, Priority) else task,
        reading=system.reading,
    )


def _require_agreement(system: RuleSystem) -> None:
    """Refuses two rules with different decisions that apply to one input."""
    alike = cache(lambda rank: mask_of(at for at, own in enumerate(system.ranks) if own == rank))
    for rule, box in enumerate(system.masks):
        if all(box.values()) and (rivals := system.index.meeting(box) & ~alike(system.ranks[rule])):
            first, second = system.named([rule, lowest(rivals)])
            cause = f"rules {first} and {second} overlap with different decisions"
            why = "no hit policy gives a set of decisions"
            raise InputError(f"{cause}, and {why}; write a .rules file")


def outputs_of(system: RuleSystem) -> dict[str, list[Answer]]:
    """Each output by its name, with its value for each rule, and last for the default."""
    decisions = [*map(single, system.decisions), single(system.default)]
    name = str(system.reading.get("decision") or "decision")
    names = system.reading.get("outputs") or name.split(", ")
    given = [decision for decision in decisions if decision is not None]
    if not isinstance(names, list) or not all(
        isinstance(decision, tuple) and len(decision) == len(set(names)) for decision in given
    ):
        return {name: decisions}
    return {
        output: [decision[at] if isinstance(decision, tuple) else None for decision in decisions]
        for at, output in enumerate(names)
    }


def entries_of(system: RuleSystem, spell: Callable[[Feature, Term | None], str]) -> list[list[str]]:
    """Each rule's cells, as `spell` writes a condition or the lack of one."""
    # FEEL would compare `low` and `high` by the alphabet, so levels are listed.
    features = [
        replace(f, values=(*f.levels, *f.values), cuts=None, levels=()) if f.levels else f
        for f in system.features
    ]

    @cache
    def entry(index: int, mask: int | None) -> str:
        term = None if mask is None else term_allowing(features[index], mask)
        return spell(features[index], term)

    return [[entry(at, box.get(at)) for at in range(len(features))] for box in system.masks]
