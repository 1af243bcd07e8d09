"""Checks rules against their source: input by input if there are few, otherwise box by box.

Every rule must give a right answer to each input that meets it. An input that meets none must
have the rules' default among its right answers, which without an `else` is None.
"""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from exactree.checker.answers import is_among
from exactree.checker.atoms import Atoms
from exactree.checker.regions import Region, Regions, check_deadline
from exactree.checker.rows import Indices, ListedInputs
from exactree.checker.systems import inputs_at, is_list
from exactree.checker.tables import TableChecker
from exactree_models.bitmasks import mask_of, member_array, members
from exactree_models.problems import Problem
from exactree_models.rules import Box, RuleSystem
from exactree_models.table import Table
from exactree_models.tasks import Task

# Up to so many inputs, and pairs of an input and a rule, listing them is the quicker check.
MOST_INPUTS, MOST_PAIRS = 2**12, 2**26
# A split serves the rule with the fewest open conditions among up to this many.
RULES_COMPARED = 32


class CoverChecker:
    """The methods return what is wrong, or None."""

    def __init__(self, source: Problem) -> None:
        self._source = source

    def fault(self, rules: RuleSystem) -> str | None:
        source = self._source
        if isinstance(source, RuleSystem):
            if [f.size for f in rules.features] != [f.size for f in source.features]:
                return "the rules tell apart other values than their source does"
            count = source.input_count
            is_small = count <= MOST_INPUTS and count * len(source.rules) <= MOST_PAIRS
            if isinstance(source.task, Task) and not is_small and not is_list(source):
                return _fault_on_boxes(source, rules)
        is_met = np.zeros(len(self._inputs.labels), np.bool_)
        for rule, rows in enumerate(self._meeting(rules)):
            if (row := self._dissenter(rows, rules.decisions[rule])) is not None:
                return f"rule {rule + 1} is wrong for {self._inputs.row(row)}"
            is_met[rows] = True
        if (row := self._dissenter(np.flatnonzero(~is_met), rules.default)) is not None:
            return f"no rule applies to {self._inputs.row(row)}"
        return None

    def fault_of_each(
        self, rules: RuleSystem, rows: Indices, own: Indices, coverages: Indices
    ) -> str | None:
        """`own` has the rule of each of the `rows`, and `coverages` how many meet each rule."""
        order = np.argsort(own, kind="stable")
        owners = np.split(rows[order], np.cumsum(np.bincount(own))[:-1])
        for rule, meeting in enumerate(self._meeting(rules)):
            if len(meeting) != coverages[rule]:
                return f"{len(meeting)} rows meet rule {rule + 1}, and not {coverages[rule]}"
            if not np.isin(owners[rule], meeting).all():
                return f"rule {rule + 1} does not apply to its own row"
        return self.fault(rules)

    @cached_property
    def _inputs(self) -> ListedInputs:
        """The table's rows, or all inputs with the first feature changing slowest."""
        if isinstance(source := self._source, Table):
            return TableChecker(source).settled
        atoms = Atoms(source)
        rest = np.arange(source.input_count)
        columns = np.empty((len(source.features), len(rest)), np.uint16)
        for column, feature in zip(columns[::-1], source.features[::-1], strict=True):
            rest, column[:] = np.divmod(rest, feature.size)
        return inputs_at(atoms, columns, None)

    def _meeting(self, rules: RuleSystem) -> Iterator[Indices]:
        """For each rule, the inputs that meet it. The rules read the values as they are written."""

        @cache
        def codes(at: int) -> Indices:
            _, values, of_row = self._inputs.columns[rules.features[at].name]
            return np.array(list(map(rules.features[at].code, values)), np.intp).take(of_row)

        @cache
        def allowed(at: int, mask: int) -> NDArray[np.bool_]:
            flags = np.zeros(rules.features[at].size, np.bool_)
            flags[member_array(mask)] = True
            return flags

        every = np.arange(len(self._inputs.labels))
        for box in rules.masks:
            check_deadline()
            rows = every
            for at, mask in box.items():
                rows = rows[allowed(at, mask)[codes(at)[rows]]]
            yield rows

    def _dissenter(self, rows: Indices, answer: object) -> int | None:
        labels = self._inputs.labels[rows]
        for label in set(labels.tolist()):
            if not is_among(answer, self._inputs.choices[label]):
                return int(rows[labels == label][0])
        return None


class _Boxes(Regions):
    def __init__(self, system: RuleSystem) -> None:
        super().__init__(system)
        self._meeting: dict[tuple[int, int], int] = {}

    def inside(self, box: Box) -> Region:
        """The rules that miss the box go first, all at once, so that each step has few left."""
        check_deadline()
        undecided = self.whole.undecided
        for feature, mask in box.items():
            if (feature, mask) not in self._meeting:
                masks = self.system.masks
                missing = (r for r in self._rules_with[feature] if not masks[r][feature] & mask)
                self._meeting[feature, mask] = ~mask_of(missing)
            undecided &= self._meeting[feature, mask]
        region = self.whole._replace(undecided=undecided)
        for feature, mask in box.items():
            region = self.narrowed(region, feature, mask)
        return region

    def unmet(self, box: Box) -> Iterator[Box]:
        """Under the task `any`, the parts of a box to which no rule applies."""
        waiting = [self.inside(box)]
        while waiting:
            check_deadline()
            if (region := waiting.pop()).summary:
                continue
            if not region.undecided:
                yield region.box
                continue
            rules = members(region.undecided)
            sample = rules[:: 1 + len(rules) // RULES_COMPARED]
            feature, allowed = min((self.open_conditions(region, r) for r in sample), key=len)[0]
            mask = region.box.get(feature, self.full[feature])
            waiting += [self.narrowed(region, feature, mask & side) for side in (allowed, ~allowed)]


def _fault_on_boxes(source: RuleSystem, rules: RuleSystem) -> str | None:
    given, made = _Boxes(source), _Boxes(rules.with_task("any"))
    for rule, box in enumerate(rules.masks):
        if (wrong := given.dissent(given.inside(box), rules.decisions[rule])) is not None:
            return f"rule {rule + 1} is wrong for {source.example(given.corner(wrong))}"
    # An input lies in one of the source's rules, or else has the answer that goes with none.
    is_rest_right = is_among(rules.default, given.task.answers(source, given.task.start))
    for start in [box for box in source.masks if all(box.values())] if is_rest_right else [{}]:
        for gap in made.unmet(start):
            if (wrong := given.dissent(given.inside(gap), rules.default)) is not None:
                return f"no rule applies to {source.example(given.corner(wrong))}"
    return None
