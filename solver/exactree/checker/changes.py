"""Checks what `diff` reports, by putting single inputs to the two sources as they were given."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial, reduce
from operator import and_, or_
from typing import TypeAlias

import numpy as np

from exactree.checker.regions import check_deadline
from exactree.checker.tables import TableChecker
from exactree_models.alignment import Space
from exactree_models.bitmasks import members
from exactree_models.conditions import Option, Term, meets
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.features import Feature, Value
from exactree_models.outcomes import Outcome, Region, Source, Spelling
from exactree_models.rule_index import Box
from exactree_models.rules import RuleSystem
from exactree_models.table import Table
from exactree_models.tasks import Task
from exactree_models.tree import Tree
from exactree_models.values import MISSING, OTHER, Answer, Level, symbol

Input: TypeAlias = Mapping[str, Value]
_Answerer: TypeAlias = Callable[[Input], Sequence[Answer]]
_TRUTHS = {"0": "false", "no": "false", "1": "true", "yes": "true"}


class ChangeChecker:
    def __init__(self, sources: Sequence[Source], spellings: Sequence[Spelling]) -> None:
        self._sides = list(zip(map(_answerer, sources), spellings, strict=True))

    def _outcomes(self, given: Input) -> list[Outcome]:
        check_deadline()
        return [spelling.outcome(answers(given)) for answers, spelling in self._sides]

    def check(self, space: Space, regions: Sequence[Region], probes: Iterable[Input]) -> None:
        """The regions are disjoint, and have their answers at their first and last inputs.

        Each of the `probes` is in a region just if it has changed.
        """
        meeting = _meeting([region.box for region in regions])
        for number, (box, old, new) in enumerate(regions):
            if meeting(box) != 1 << number or not old.differs_from(new):
                raise WrongAnswerError(f"the region at {space.example(box)} is no new change")
            last = {at: 1 << codes.bit_length() - 1 for at, codes in box.items()}
            for given in (space.example(box), *([] if last == box else [space.example(last)])):
                if [outcome.keys for outcome in self._outcomes(given)] != [old.keys, new.keys]:
                    raise WrongAnswerError(f"the answers at {given} are not those of its region")
        for probe in probes:
            box = {at: 1 << f.code(probe[f.name]) for at, f in enumerate(space.features)}
            if Outcome.differs_from(*self._outcomes(probe)) != bool(meeting(box)):
                raise WrongAnswerError(f"the change at {probe} was misjudged")


def _meeting(boxes: Sequence[Box]) -> Callable[[Box], int]:
    """Gives the mask of the boxes that share an input with another box."""
    with_codes: dict[tuple[int, int], int] = defaultdict(int)
    for number, box in enumerate(boxes):
        for condition in box.items():
            with_codes[condition] |= 1 << number
    with_code: dict[tuple[int, int], int] = defaultdict(int)
    for (feature, codes), numbers in with_codes.items():
        for code in members(codes):
            with_code[feature, code] |= numbers

    @cache
    def allowing(feature: int, codes: int) -> int:
        check_deadline()
        return reduce(or_, [with_code[feature, code] for code in members(codes)])

    return lambda box: reduce(and_, map(allowing, box, box.values()), (1 << len(boxes)) - 1)


def _answerer(source: Source) -> _Answerer:
    if isinstance(source, Table):
        return _table_answerer(source)
    answers = _rules_answerer(source) if isinstance(source, RuleSystem) else partial(_walk, source)
    readers = {f.name: cache(partial(_reading, f)) for f in source.features}

    def admitted(given: Input) -> Sequence[Answer]:
        try:
            own = {name: read(symbol(given[name])) for name, read in readers.items()}
        except InputError:
            return [None]
        return answers(own)

    return admitted


def _reading(feature: Feature, text: str) -> Value:
    """A side refuses a number that it does not allow, but not a name that it does not know."""
    if feature.reads_numerals:
        return feature.admit(text)
    if feature.levels:
        return text if feature.rank(text) is None else feature.read(text)
    is_truth = all(value.lower() in ("false", "true", MISSING, OTHER) for value in feature.values)
    return feature.read(_TRUTHS.get(text.lower(), text) if is_truth else text)


def _walk(tree: Tree, given: Input) -> Sequence[Answer]:
    try:
        return [tree.walk(given.__getitem__)]
    except InputError:
        return [None]


def _rules_answerer(system: RuleSystem) -> _Answerer:
    task = system.task
    assert isinstance(task, Task)
    rules_with: dict[str, dict[Term, int]] = {name: {} for name in system.positions}
    for number, rule in enumerate(system.rules):
        for term in rule.terms:
            rules_with[term.feature][term] = rules_with[term.feature].get(term, 0) | 1 << number

    @cache
    def failing(name: str, value: Value) -> int:
        feature, rules = system.features[system.positions[name]], 0
        for term, own in rules_with[name].items():
            if any(_meets(feature, value, option) for option in term.options) == term.negated:
                rules |= own
        return rules

    def answers(given: Input) -> Sequence[Answer]:
        applicable = (1 << len(system.rules)) - 1
        for name, value in given.items():
            applicable &= ~failing(name, value)
        return task.answers(system, task.summary(system, members(applicable)))

    return answers


def _meets(feature: Feature, value: Value, option: Option) -> bool:
    if isinstance(option, str):
        return feature.read(option) == value
    if feature.is_number and isinstance(value, str):
        return False
    return meets(value, option) if isinstance(value, str | Level) else _holds(value, option)


def _holds(number: Value, option: Option) -> bool:
    return all(test.holds(number) for test in Term("", (option,)).comparisons)


def _table_answerer(table: Table) -> _Answerer:
    inputs = TableChecker(table).settled
    features = [Feature(column.name, tuple(column.values)) for column in table.columns]
    # Sorted, so that a row is found by halving in one column after another.
    order = np.lexsort([column.codes for column in reversed(table.columns)])
    columns = [column.codes[order].data for column in table.columns]

    @cache
    def code_of(at: int, text: str) -> int:
        return features[at].code(_reading(features[at], text))

    def answers(given: Input) -> Sequence[Answer]:
        start, stop = 0, len(order)
        for at, codes in enumerate(columns):
            code = code_of(at, symbol(given[features[at].name]))
            start = bisect_left(codes, code, start, stop)
            stop = bisect_right(codes, code, start, stop)
        if start == stop:
            raise WrongAnswerError(f"the table does not list {given}")
        choices: Sequence[Answer] = inputs.choices[inputs.labels[order[start]]]
        return choices

    return answers
