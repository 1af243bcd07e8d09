"""Decision tables that feed one another, as one rule system over the inputs that none computes.

Each table's output is worked out as a function of those inputs. A rule of the last table then
applies to a union of disjoint boxes, its *parts*, and each part becomes a rule of the system.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice, starmap
from typing import NamedTuple

from exactree_models import limits
from exactree_models.bitmasks import lowest
from exactree_models.conditions import Rule, Term, meets
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.hit_policies import Agreeing, CollectCount, CollectSum, Unique, both_apply
from exactree_models.rule_index import Box
from exactree_models.rules import RuleSystem
from exactree_models.tasks import Task
from exactree_models.terms import term_allowing
from exactree_models.value_diagrams import Diagram, Diagrams
from exactree_models.values import Answer, symbol

ALONE = "--alone reads a table by itself"


class Output(NamedTuple):
    """Where a computed value comes from: a table, and the place in its tuple if it has several."""

    table: str
    place: int | None


class Stage(NamedTuple):
    """A table. Its conditions are on the model's inputs, or on the names in `computed`."""

    name: str
    rules: Sequence[Rule]
    task: Task
    default: Answer
    #: Each is another table's output, or a constant.
    computed: Mapping[str, Output | Answer]


@dataclass(frozen=True)
class Composition:
    """What a composed rule system knows of the table that it stands for."""

    #: The table's own rules.
    rules: Sequence[Rule]
    #: For each of the system's rules, the index of the one that it is a part of.
    origins: tuple[int, ...]
    features: tuple[Feature, ...]
    computed: Mapping[str, Diagram]
    #: The first overlap that a feeding table forbids. Such a table gives null there.
    fault: InputError | None

    def computed_at(self, row: Mapping[str, object]) -> dict[str, Answer]:
        """What the other tables hand this one for an input."""
        codes = [feature.code(row[feature.name]) for feature in self.features]
        return {name: value.at(codes.__getitem__) for name, value in self.computed.items()}


class DecisionModel(NamedTuple):
    """Every table of a DMN model, by the decision that uses it."""

    tables: Mapping[str, RuleSystem]
    #: For each of them, all the decisions that use the same table.
    sharing: Mapping[str, list[str]]
    reading: Mapping[str, object]


def composed(stages: Sequence[Stage], inputs: Sequence[Feature]) -> tuple[list[Rule], Composition]:
    """The parts of the last table's rules. Each table comes after those that feed it."""
    *feeding, last = stages
    composer = _Composer(stages, inputs)
    for stage in feeding:
        composer.evaluate(stage)
    computed = composer.computed(last)
    boxes = (
        (origin, box)
        for origin, condition in enumerate(composer.conditions(last))
        for box in condition.boxes()
    )
    parts = list(islice(boxes, limits.MAX_PARTS + 1))
    what = f"parts of the rules of {last.name}"
    limits.require_at_most(len(parts), limits.MAX_PARTS, what, ALONE)
    term = cache(lambda feature, mask: term_allowing(composer.features[feature], mask))
    rules = [
        Rule(starmap(term, box.items()), last.rules[at].decision, line=last.rules[at].line)
        for at, box in parts
    ]
    origins = tuple(origin for origin, _ in parts)
    return rules, Composition(last.rules, origins, composer.features, computed, composer.fault)


class _Composer:
    def __init__(self, stages: Sequence[Stage], inputs: Sequence[Feature]) -> None:
        limits.require_at_most(len(inputs), limits.MAX_COMPOSED_INPUTS, "inputs of a model", ALONE)
        direct = [
            Rule([t for t in rule.terms if t.feature not in stage.computed], None, line=rule.line)
            for stage in stages
            for rule in stage.rules
        ]
        # One system of all the tables' conditions gives each number the cuts that any needs.
        system = RuleSystem(direct, inputs)
        self.features, masks = system.features, iter(system.masks)
        self._boxes = {stage.name: list(islice(masks, len(stage.rules))) for stage in stages}
        self._diagrams = Diagrams([feature.size for feature in self.features], ALONE)
        self._answers: dict[str, Diagram] = {}
        self.fault: InputError | None = None

    def computed(self, stage: Stage) -> dict[str, Diagram]:
        return {
            name: self._diagrams.mapped(self._answers[given.table], partial(_pick, given.place))
            if isinstance(given, Output)
            else self._diagrams.constant(given)
            for name, given in stage.computed.items()
        }

    def conditions(self, stage: Stage) -> list[Diagram]:
        """For each rule, whether it applies."""
        diagrams, computed = self._diagrams, self.computed(stage)
        failing: dict[Term, Diagram] = {}
        conditions = []
        for rule, box in zip(stage.rules, self._boxes[stage.name], strict=True):
            terms = [term for term in rule.terms if term.feature in computed]
            for term in terms:
                if term not in failing:
                    failing[term] = diagrams.mapped(computed[term.feature], partial(_fails, term))
            conditions.append(self._within(box, [failing[term] for term in terms]))
        return conditions

    def _within(self, box: Box, failures: Sequence[Diagram]) -> Diagram:
        """True for the inputs of a box that none of the failures takes."""
        if not failures:
            return self._diagrams.box(box, inside=True)
        outside = self._diagrams.box(box, inside=False)
        return self._diagrams.summary([outside, *failures], True, lambda _, __: False, skips=True)

    def evaluate(self, stage: Stage) -> None:
        decisions = [rule.decision for rule in stage.rules]
        task, default = stage.task, stage.default
        if isinstance(task, CollectCount):  # A sum forgets which rules apply, so it stays small.
            decisions, task = [1] * len(decisions), CollectSum()
            default = 0 if default is None else default
        table = RuleSystem([Rule((), each) for each in decisions], default=default, task=task)

        def is_forbidden(hits: object) -> bool:
            return isinstance(task, Unique | Agreeing) and isinstance(hits, tuple) and len(hits) > 1

        def add(hits: Hashable, rule: int) -> Hashable:
            return hits if is_forbidden(hits) else task.add(table, hits, rule)

        summaries = self._diagrams.summary(
            self.conditions(stage), task.start, add, skips=task.skips_rules
        )
        self._answers[stage.name] = self._diagrams.mapped(
            summaries, lambda hits: None if is_forbidden(hits) else task.answers(table, hits)[0]
        )
        self.fault = self.fault or self._overlap(stage, summaries, is_forbidden)

    def _overlap(
        self, stage: Stage, hits: Diagram, is_forbidden: Callable[[object], bool]
    ) -> InputError | None:
        if (box := next(self._diagrams.mapped(hits, is_forbidden).boxes(), None)) is None:
            return None
        first, second, *_ = hits.at(lambda feature: lowest(box.get(feature, 1)))
        rules = f"{first + 1} and {second + 1} of {stage.name}"
        cause = f"{both_apply(rules, self.features, box)}, which its hit policy forbids"
        return InputError(cause, line=stage.rules[second].line)


def _pick(place: int | None, answer: Answer) -> Answer:
    return answer[place] if place is not None and isinstance(answer, tuple) else answer


def _fails(term: Term, value: Answer) -> bool:
    """Text is compared letter by letter. A number is the same in any spelling."""
    is_text = isinstance(value, str)
    passed = (
        symbol(value) == option if is_text and isinstance(option, str) else meets(value, option)
        for option in term.options
    )
    return any(passed) == term.negated
