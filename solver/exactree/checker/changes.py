"""Checks what `diff` reports: that each region has changed, and that nothing else has."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial, reduce
from itertools import product
from math import prod
from operator import and_, or_
from typing import TYPE_CHECKING, cast

import numpy as np

from exactree.checker.answerers import Input, answerer, answers_to_rows
from exactree.checker.regions import check_deadline
from exactree.checker.rows import Indices, ListedInputs
from exactree.checker.systems import check_system
from exactree.checker.tables import TableChecker
from exactree.runtime.deadline import Deadline, current
from exactree_models.alignment import JointInputs, aligned, joint_feature
from exactree_models.bitmasks import members
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.features import Feature, Value
from exactree_models.outcomes import ChangedRegion, Outcome, Source, Spelling
from exactree_models.rule_index import Box
from exactree_models.rules import RuleSystem
from exactree_models.table import Table
from exactree_models.tree import Tree

if TYPE_CHECKING:
    from exactree.checker.miter import Miter

# Up to so many inputs, and two more for each rule, listing them is the quicker check.
MOST_LISTED_INPUTS = 256
MOST_LISTED_VALUES = 128


class ChangeChecker:
    def __init__(self, sources: Sequence[Source], spellings: Sequence[Spelling]) -> None:
        self._sources, self._spellings = sources, spellings
        sides = [TableChecker(s).settled if isinstance(s, Table) else s for s in sources]
        self._tables = {at: side for at, side in enumerate(sides) if isinstance(side, ListedInputs)}
        self._answerers = list(map(answerer, sides))

    def _outcome(self, side: int, given: Input) -> Outcome:
        check_deadline()
        return self._spellings[side].outcome(self._answerers[side](given))

    def _differs(self, given: Input) -> bool:
        return self._outcome(0, given).differs_from(self._outcome(1, given))

    def check(self, space: JointInputs, regions: Sequence[ChangedRegion]) -> None:
        """The regions are disjoint, and have their answers at their first and last inputs."""
        meeting = _meeting([region.box for region in regions])
        for number, (box, old, new) in enumerate(regions):
            if meeting(box) != 1 << number or not old.differs_from(new):
                raise WrongAnswerError(f"the region at {space.example(box)} is no new change")
            last = {at: 1 << codes.bit_length() - 1 for at, codes in box.items()}
            for given in (space.example(box), *([] if last == box else [space.example(last)])):
                if [self._outcome(side, given).keys for side in (0, 1)] != [old.keys, new.keys]:
                    raise WrongAnswerError(f"the answers at {given} are not those of its region")

    def check_complete(self, space: JointInputs, regions: Sequence[ChangedRegion]) -> None:
        """No input outside the regions has changed. With no regions, the sides are the same."""
        boxes = [region.box for region in regions]
        meeting = _meeting(boxes)

        def holding(given: Input) -> int:
            return 0 if (box := _box_of(space, given)) is None else meeting(box)

        def boxes_of(row: Input) -> list[Box]:
            return [boxes[number] for number in members(holding(row))]

        if len(self._tables) == 2:
            changed = self._changed_pairs()
        elif self._tables:
            changed = self._changed_rows(space, boxes_of)
        else:
            changed = self._changed_inputs(space, boxes)
        for given in changed:
            if not holding(given):
                raise WrongAnswerError(f"the change at {given} is in no region")

    def _changed_inputs(self, space: JointInputs, boxes: Sequence[Box]) -> Iterator[Input]:
        """At least one of those outside the boxes, if there are any."""
        if not boxes and _is_tree_of_rules(self._sources, space):
            return
        rules = sum(len(s.rules) for s in self._sources if isinstance(s, RuleSystem))
        sizes = list(map(int.bit_count, space.whole.values()))
        # Each value is put to every condition on its feature, so no feature may have many.
        has_few_values = max(sizes, default=0) <= MOST_LISTED_VALUES
        if has_few_values and prod(sizes) <= MOST_LISTED_INPUTS + 2 * rules:
            axes = map(_examples, space.features, space.whole.values())
            inputs = (dict(zip(space.positions, row, strict=True)) for row in product(*axes))
            yield from filter(self._differs, inputs)
            return
        miter = self._miter(space)
        if point := miter.change({}, boxes, lambda point: self._differs(space.example(point))):
            yield space.example(point)

    def _changed_rows(
        self, space: JointInputs, boxes_of: Callable[[Input], list[Box]]
    ) -> Iterator[Input]:
        """As `_changed_inputs`, for each row of the one table and the features that it lacks."""
        ((side, table),) = self._tables.items()
        outcomes = list(map(self._spellings[side].outcome, table.choices))
        lacking = {at: f.name for at, f in enumerate(space.features) if at >= space.columns}
        first = space.example({at: space.whole[at] for at in lacking})
        joint = aligned(self._sources)[0] if lacking else space
        miter = self._miter(joint) if lacking else None

        def differs(row: Input, label: int, rest: Box | None = None) -> bool:
            given = {**(joint.example(rest) if rest else first), **row}
            return outcomes[label].differs_from(self._outcome(1 - side, given))

        rows = np.arange(len(table.labels))
        if isinstance(other := self._sources[1 - side], Tree) and not lacking:
            rows = _contradicted(table, outcomes, other, self._spellings[1 - side])
        for row, label in zip(_rows(table, rows), table.labels[rows].tolist(), strict=True):
            if is_changed := differs(row, label):
                yield row | first
            # If the other side refuses the row, all of its inputs have changed or none has.
            if miter and ((box := _box_of(joint, row)) is not None or is_changed):
                outside = [
                    {joint.positions[name]: listed[at] for at, name in lacking.items()}
                    for listed in boxes_of(row)
                ]
                if point := miter.change(box or {}, outside, partial(differs, row, label), label):
                    yield joint.example(point) | row

    def _changed_pairs(self) -> Iterator[Input]:
        """Of a row from each table, where they agree in the columns that both have."""
        old, new = self._tables.values()
        shared = [
            joint_feature([Feature(name, tuple(t.columns[name].values)) for t in (old, new)])
            for name in old.columns
            if name in new.columns
        ]
        these, those = (
            list(map(spelling.outcome, table.choices))
            for table, spelling in zip((old, new), self._spellings, strict=True)
        )
        rows_with = defaultdict(list)
        for row, key in enumerate(_keys(old, shared)):
            rows_with[key].append(row)
        old_labels, new_labels = old.labels.tolist(), new.labels.tolist()
        for row, key in enumerate(_keys(new, shared)):
            for other in rows_with.get(key, ()):
                if these[old_labels[other]].differs_from(those[new_labels[row]]):
                    yield cast("Input", new.row(row) | old.row(other))

    def _miter(self, space: JointInputs) -> "Miter":
        with (current.get() or Deadline()).loading():
            from exactree.checker.miter import Miter

        return Miter(self._sources, self._spellings, space)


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


def _is_tree_of_rules(sources: Sequence[Source], space: JointInputs) -> bool:
    """Whether the check of trees, which is quicker on votes and sums, shows them the same."""
    match sources:
        case [RuleSystem() as system, Tree() as tree] | [Tree() as tree, RuleSystem() as system]:
            own, joint = ({f.name: f.size for f in each.features} for each in (system, space))
            return own == joint and not space.limits and bool(check_system(system, tree).valid)
    return False


def _examples(feature: Feature, codes: int) -> list[Value]:
    return list(map(feature.example, members(codes)))


def _contradicted(
    table: ListedInputs, outcomes: Sequence[Outcome], tree: Tree, spelling: Spelling
) -> Indices:
    """The rows that a tree answers otherwise. Those of one leaf and label are judged together."""
    answers, places = answers_to_rows(tree, table)
    pairs, pair_of_row = np.unique(places * len(outcomes) + table.labels, return_inverse=True)
    differs = [
        outcomes[label].differs_from(spelling.outcome([answers[place]]))
        for place, label in zip(*np.divmod(pairs, len(outcomes)), strict=True)
    ]
    return np.flatnonzero(np.array(differs)[pair_of_row])


def _rows(table: ListedInputs, rows: Indices) -> Iterator[dict[str, Value]]:
    listed = table.columns.values()
    columns = (np.array([*values], object)[codes[rows]] for _, values, codes in listed)
    return (dict(zip(table.columns, row, strict=True)) for row in zip(*columns, strict=True))


def _keys(table: ListedInputs, features: Sequence[Feature]) -> list[bytes]:
    """Each row's codes under these features."""
    keys = np.empty((len(table.labels), len(features)), np.uint32)
    for at, feature in enumerate(features):
        check_deadline()
        _, values, codes = table.columns[feature.name]
        keys[:, at] = np.array(list(map(feature.code, values)))[codes]
    return list(keys.view(f"V{keys[0].nbytes}").ravel().tolist())


def _box_of(space: JointInputs, row: Input) -> Box | None:
    """The inputs that have a row's values, or None if the space has none."""
    try:
        box = {at: 1 << f.code(row[f.name]) for at, f in enumerate(space.features) if f.name in row}
    except InputError:
        return None
    return box if all(codes & space.whole[at] for at, codes in box.items()) else None
