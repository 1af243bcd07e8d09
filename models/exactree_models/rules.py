"""A rule system: a problem whose inputs are all combinations of the features' values."""

import copy
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from fractions import Fraction
from functools import cached_property
from math import inf, prod
from typing import TYPE_CHECKING, Self, TypeAlias

from exactree_models import limits
from exactree_models.columns import whole_weights
from exactree_models.conditions import Between, Conditions, Not, Rule, Term, as_rule
from exactree_models.dates import Day
from exactree_models.domains import (
    Declared,
    allowed_codes,
    blamed_on,
    domains_to_json,
    infer_features,
)
from exactree_models.errors import InputError, unknown
from exactree_models.features import Feature, Value, prices_to_json
from exactree_models.preparations import PricedFeatures
from exactree_models.rule_index import Box, RuleIndex
from exactree_models.stand_ins import Undecided, stand_ins
from exactree_models.tasks import (
    NAMING_RULES,
    AllRules,
    FamilyTask,
    Function,
    Input,
    Rules,
    Subsets,
    Task,
    TaskLike,
    task_of,
)
from exactree_models.values import (
    OTHER,
    Answer,
    answer_key,
    answer_to_json,
    natural_order,
    symbol,
    written,
)

if TYPE_CHECKING:
    from exactree_models.compositions import Composition

__all__ = ["Between", "Box", "Not", "Rule", "RuleSystem", "Term"]

# The masks, the index and the names of the members of a family.
_Members: TypeAlias = tuple[tuple[Box, ...], RuleIndex, tuple[Answer, ...]]

WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class RuleSystem(PricedFeatures):
    """Rules, the domains of their features, and a task.

    Its inputs are all the combinations of the features' values.

    Parameters
    ----------
    rules
        Each is a `Rule`, or a pair (conditions, decision).
    features
        The declared domains: for each name a list of values, "number", "integer" or "date". Any
        other feature gets the values that the rules name.
    k
        Gives each undeclared feature the values 0 to k - 1.
    default
        The decision where no rule applies, as after `else` in a file.
    task
        What an input's answer is: "all-rules", "some-rule", "all-decisions", "first", "any",
        "count", "decisions", "majority", "conflicts", "subsets", a `Task`, or a function of the
        whole input. Unless it is given, it is "first" where there is a `default`, and otherwise
        "all-rules". A function that may tell apart two numbers or values that the rules do not is
        refused.
    subsets
        The family W of the task "subsets": sets of rules, each by its name or its position from 1.
    disallowed_outputs
        A sentence for each decision that the table's own declarations forbid. `check` lists them.
    default_fills_gaps
        Whether `check` counts the `default` as a rule. DMN does not.
    reading
        What a reader has to say about the file. It is shown, and changes no answer.

    Notes
    -----
    `with_task`, `with_subsets`, `priced`, `weighted`, `restricted` and `extended` return changed
    copies. `applicable` gives the rules that apply to the `codes` of an input, and `describe` says
    how a file was read.

    Examples
    --------
    >>> import exactree
    >>> system = exactree.RuleSystem([({"a1": 0}, 0), ({"a2": 1}, 1)])
    >>> system.answer(system.codes({"a1": 0, "a2": 1}))
    (1, 2)
    """

    #: Set where the rules are parts of those of a DMN table that other tables feed.
    composition: "Composition | None" = None

    def __init__(
        self,
        rules: Iterable[Rule | tuple[Conditions, Answer]],
        features: Declared = (),
        *,
        k: int | None = None,
        default: Answer = None,
        task: TaskLike | None = None,
        subsets: Iterable[Iterable[int | str]] = (),
        disallowed_outputs: Iterable[str] = (),
        default_fills_gaps: bool = True,
        reading: Mapping[str, object] | None = None,
    ) -> None:
        expected = "a rule is a Rule or a pair (conditions, decision)"
        self.rules = tuple([as_rule(rule, expected) for rule in rules])
        limits.require_at_most(len(self.rules), limits.MAX_RULES, "rules")
        self.features = infer_features(self.rules, features, k)
        self.positions = {feature.name: index for index, feature in enumerate(self.features)}
        #: For each rule, its inputs. No mask is full, and a rule that contradicts itself has a 0.
        self.masks = self._masks()
        #: Which rules restrict each feature. Copies with another task or other prices share it.
        self.index = RuleIndex(self.masks, [feature.size for feature in self.features])
        self.decisions = tuple(rule.decision for rule in self.rules)
        #: What answers call each rule.
        self.names = self._names()
        self.default = default
        self.subsets = self._family(subsets)
        self.disallowed_outputs = tuple(disallowed_outputs)
        self.default_fills_gaps = default_fills_gaps
        #: What `by_members` has worked out. Copies share it.
        self._members: dict[tuple[Task, tuple[Rules, ...]], _Members] = {}
        self.reading = dict(reading or {})
        #: Whole weights by values, or None. A weight as given is its entry times `weight_unit`.
        self.samples: Mapping[tuple[Value, ...], int] | None = None
        self.weight_unit = Fraction(1)
        self.task = self._task(task or ("all-rules" if default is None else "first"))

    def __repr__(self) -> str:
        sizes = f"{len(self.rules)} rules over {len(self.features)} features"
        return f"<RuleSystem of {sizes}, task {self.task.name}>"

    def _masks(self) -> tuple[Box, ...]:
        compiled: dict[Term, tuple[int, int, bool]] = {}
        boxes = []
        for position, rule in enumerate(self.rules, 1):
            box: Box = {}
            for term in rule.terms:
                if term not in compiled:
                    index = self.positions[term.feature]
                    with blamed_on(rule, position):
                        mask = allowed_codes(self.features[index], term)
                    compiled[term] = index, mask, mask.bit_count() < self.features[index].size
                index, mask, restricts = compiled[term]
                if restricts:
                    box[index] = box.get(index, mask) & mask
            boxes.append(box)
        return tuple(boxes)

    def _names(self) -> tuple[Answer, ...]:
        names = tuple(rule.name or position for position, rule in enumerate(self.rules, 1))
        seen = set()
        for name, rule in zip(map(str, names), self.rules, strict=True):
            if name in seen:
                raise InputError(f"two rules are called {name}", line=rule.line)
            seen.add(name)
        return names

    @cached_property
    def _rule_indices(self) -> dict[str, int]:
        by_position = {str(index + 1): index for index in range(len(self.rules))}
        return by_position | {str(name): index for index, name in enumerate(self.names)}

    def subset(self, members: Iterable[int | str]) -> Rules:
        """The indices of rules given by their names or their positions from 1."""
        if isinstance(members, str) or not isinstance(members, Iterable):
            raise InputError(f"a subset is a collection of rules, not {members!r}")
        names = [str(member) for member in members]
        if not names:
            raise InputError("a subset needs at least one rule")
        for name in names:
            if name not in self._rule_indices:
                raise unknown("rule", name, map(str, self.names))
        return tuple(sorted({self._rule_indices[name] for name in names}))

    def _family(self, subsets: Iterable[Iterable[int | str]]) -> tuple[Rules, ...]:
        return tuple(sorted(set(map(self.subset, subsets))))

    def _task(self, given: TaskLike) -> Task | Function:
        task = task_of(given)
        if self.composition and isinstance(task, (FamilyTask, *NAMING_RULES)):
            cause = f"the task {task.name} names rules, and other tables feed this one"
            raise InputError(f"{cause}; give --alone, or the task decisions")
        if isinstance(task, Subsets) and not self.subsets:
            advice = "add lines such as `subset 1, 3` to the file, or pass subsets=[{1, 3}]"
            raise InputError(f"the task subsets needs a family of sets of rules: {advice}")
        return task

    def with_task(self, task: TaskLike) -> Self:
        """The same rules with another task."""
        system = copy.copy(self)
        system.task = self._task(task)
        return system

    def with_subsets(self, subsets: Iterable[Iterable[int | str]]) -> Self:
        """The same rules with another family W, and with the task `subsets`."""
        system = copy.copy(self)
        system.subsets = self._family(subsets)
        return system.with_task(Subsets.name)

    def by_members(self) -> Self:
        """For `conflicts` and `subsets`: the same answers as `all-rules` over the members of W.

        Only `masks`, `index` and `names` change. Any other system is returned as it is.
        """
        if not isinstance(self.task, FamilyTask) or isinstance(self.task, AllRules):
            return self
        key = self.task, self.subsets
        if key not in self._members:
            self._members[key] = self._members_of(self.task)
        system = self.with_task(AllRules.name)
        system.masks, system.index, system.names = self._members[key]
        return system

    def _members_of(self, task: FamilyTask) -> _Members:
        boxes = {
            member: box for member in task.family(self) if (box := self.box(member)) is not None
        }
        members = sorted(boxes)
        masks = tuple(map(boxes.__getitem__, members))
        index = RuleIndex(masks, [feature.size for feature in self.features])
        return masks, index, tuple(map(self.named, members))

    def restricted(self, equations: Mapping[str, object]) -> "RuleSystem":
        """The same rules on only the inputs that have these values, such as {"f1": 0}."""
        from exactree_models.variants import restricted_system

        system = restricted_system(self, equations)
        system.composition = self.composition
        return system

    def extended(self) -> "RuleSystem":
        """The same rules, where each feature that is read whole may have any other value too."""
        from exactree_models.variants import extended

        if self.composition:
            raise InputError("other tables feed this one, so --extended needs --alone")
        return extended(self)

    def weighted(
        self, rows: Iterable[Mapping[str, object]], weights: Iterable[object] | None = None
    ) -> Self:
        """The same system with averages taken over sample rows, each with a weight or with 1."""
        sampled = [self._sample(row) for row in rows]
        if not sampled:
            raise InputError("there are no sample rows")
        system = copy.copy(self)
        whole, system.weight_unit = whole_weights(weights, len(sampled))
        totals: Counter[tuple[Value, ...]] = Counter()
        for values, weight in zip(sampled, whole.tolist(), strict=True):
            totals[values] += weight
        system.samples = dict(totals)
        return system

    def _sample(self, row: Mapping[str, object]) -> tuple[Value, ...]:
        """A row's values in full: a tree may tell apart more of them than the rules do."""
        self.codes(row)  # Refuses a row that is no input.
        values = ((feature.read(row[feature.name]), feature.name) for feature in self.features)
        return tuple([symbol(row[name]) if value == OTHER else value for value, name in values])

    @cached_property
    def input_count(self) -> int:
        """How many combinations of values and intervals there are."""
        return prod(feature.size for feature in self.features)

    @property
    def has_numbers(self) -> bool:
        """Whether some feature is asked by thresholds, and not read whole."""
        return any(feature.is_number for feature in self.features)

    @property
    def allows_gaps(self) -> bool:
        """Whether it is no fault that no rule applies to some input."""
        has_else = self.default is not None and self.default_fills_gaps
        return has_else or (isinstance(self.task, Task) and self.task.allows_gaps)

    @property
    def is_uniform(self) -> bool:
        """Whether an average counts each input once: no samples, numbers or "any other value"."""
        unnatural = (f.reads_numerals or OTHER in f.values for f in self.features)
        return self.samples is None and not any(unnatural)

    @cached_property
    def distinct_decisions(self) -> tuple[Answer, ...]:
        distinct: dict[Hashable, Answer] = {}
        for decision in self.decisions:
            distinct.setdefault(answer_key(decision), decision)
        return tuple(sorted(distinct.values(), key=natural_order))

    @cached_property
    def ranks(self) -> tuple[int, ...]:
        """For each rule, its decision's index in `distinct_decisions`."""
        rank = {answer_key(answer): at for at, answer in enumerate(self.distinct_decisions)}
        return tuple(rank[answer_key(decision)] for decision in self.decisions)

    def named(self, rules: Iterable[int]) -> tuple[Answer, ...]:
        return tuple([self.names[rule] for rule in rules])

    def own_name(self, rule: int) -> Answer:
        """What the file calls a rule, or the rule that it is a part of."""
        return self.composition.origins[rule] + 1 if self.composition else self.names[rule]

    def box(self, rules: Iterable[int]) -> Box | None:
        """The inputs to which all these rules apply, or None if there are none."""
        box: Box = {}
        for rule in rules:
            for feature, mask in self.masks[rule].items():
                box[feature] = box.get(feature, mask) & mask
        return box if all(box.values()) else None

    def codes(self, row: Mapping[str, object]) -> tuple[int, ...]:
        """The codes of an input that gives every feature a value."""
        for name in self.positions:
            if name not in row:
                raise InputError(f"a row has no value for {name}")
        for feature in self.features:
            if feature.ranges:
                feature.admit(row[feature.name])
        return tuple(feature.code(row[feature.name]) for feature in self.features)

    def example(self, codes: Sequence[int]) -> dict[str, Value]:
        """An input that has these codes."""
        return {f.name: f.example(code) for f, code in zip(self.features, codes, strict=True)}

    def applicable(self, codes: Sequence[int]) -> Rules:
        """The indices, from 0, of the rules that apply to the input with these codes."""
        plain = [int(code) for code in codes]  # A NumPy integer cannot shift a long mask.
        return tuple(
            rule
            for rule, box in enumerate(self.masks)
            if all(mask >> plain[feature] & 1 for feature, mask in box.items())
        )

    def answers(self, codes: Sequence[int]) -> tuple[Answer, ...]:
        """The answers that will do for the input with these codes."""
        if isinstance(self.task, Task):
            return self.task.answers(self, self.task.summary(self, self.applicable(codes)))
        values: list[object] = [own[code] for own, code in zip(self.arguments, codes, strict=True)]
        answer = self.task.answer(self._input(values))
        broad = {at: own[codes[at]] for at, own in self._stand_ins.items() if codes[at] in own}
        if broad:
            given = self._input([broad.get(at, value) for at, value in enumerate(values)])
            _require_same_answer(self.task, given, answer)
        return (answer,)

    def _input(self, values: Sequence[object]) -> Input:
        given = Input(values)
        given.positions = self.positions
        return given

    @cached_property
    def _stand_ins(self) -> dict[int, dict[int, object]]:
        """By feature and code, wherever one code stands for many values."""
        found = enumerate(map(stand_ins, self.features, self.arguments))
        return {at: by_code for at, by_code in found if by_code}

    def answer(self, codes: Sequence[int]) -> Answer:
        """The answer for the input with these codes, or the preferred one of several."""
        return self.answers(codes)[0]

    @cached_property
    def arguments(self) -> tuple[tuple[Value | date, ...], ...]:
        """What a user's function sees for each feature and code. Digits come as integers."""
        return tuple(
            tuple(_argument(feature.example(code)) for code in range(feature.size))
            for feature in self.features
        )

    def describe(self) -> dict[str, object]:
        """How the problem was read, for JSON."""
        return {
            "kind": "rules",
            "rules": len((self.composition or self).rules),
            "task": self.task.name,
            "else": answer_to_json(self.default),
            "domains": domains_to_json(self.features),
            **prices_to_json(self.features),
            **self.preparations.to_json(),
            **self.reading,
            **({"ranges": ranges} if (ranges := allowed_ranges(self.features)) else {}),
            **({"disallowed_outputs": faults} if (faults := list(self.disallowed_outputs)) else {}),
        }


def _require_same_answer(task: Function, given: Input, answer: Answer) -> None:
    """`given` holds stand-ins, and `answer` is that of one input which they stand for."""
    # The function has just worked on that input, so any error here is about a stand-in.
    with suppress(Undecided, Exception):
        # Hashing refuses an answer that holds a stand-in.
        if answer_key(task.answer(given)) in {answer_key(answer)}:
            return
    shown = ", ".join(f"{name} = {value!r}" for name, value in given.items())
    raise InputError(
        f"the task may tell apart inputs with {shown}, and no threshold or value of the rules does;"
        " put its thresholds in rules, declare its values, and on numbers use only comparisons"
        " and + - * /"
    )


def allowed_ranges(features: Iterable[Feature]) -> dict[str, list[list[Value | None]]]:
    """For JSON, the ranges of the features that have any. None is no bound."""
    return {
        f.name: [[None if abs(end) == inf else written(end) for end in ends] for ends in f.ranges]
        for f in features
        if f.ranges
    }


def _argument(value: Value) -> Value | date:
    if isinstance(value, Day):
        return date.fromordinal(int(value))
    value = written(value)
    return int(value) if isinstance(value, str) and WHOLE_NUMBER.fullmatch(value) else value
