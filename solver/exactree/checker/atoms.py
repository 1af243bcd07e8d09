"""A rule system's features, split so finely that a tree's tests keep every part whole."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

from exactree_models.bitmasks import mask_of, members
from exactree_models.domains import distinct_cuts, number_of, require_comparable
from exactree_models.errors import InputError, unknown
from exactree_models.features import Compare, Cut, Feature, OneOf, Test, Value
from exactree_models.rules import Box, RuleSystem
from exactree_models.tree import Ask, Leaf, Tree
from exactree_models.values import OTHER, symbol


class Atoms:
    """An *atom* is a code of a refined feature. A tree made for the system refines nothing."""

    def __init__(self, system: RuleSystem, tree: Tree | None = None) -> None:
        self.system, self.tree = system, tree or Tree(system.features, (Leaf(None),), (0,))
        asked: dict[str, set[Test]] = {}
        for node in self.tree.stored:
            if isinstance(node, Ask):
                asked.setdefault(node.feature, set()).update([test for test, _ in node.edges])
        features = list(system.features)
        for name, tests in asked.items():
            if name not in system.positions:
                raise unknown("feature for the tree's question on", name, system.positions)
            at = system.positions[name]
            features[at] = _refined(features[at], self.tree.feature_named[name], tests)
        self.features = tuple(features)
        self.is_refined = self.features != system.features
        self._examples: dict[int, list[Value]] = {}
        self._codes: dict[int, list[int]] = {}
        self._readings: dict[int, list[Value | None]] = {}
        self._refused: dict[int, int] = {}
        self._masks: dict[tuple[int, Test], int] = {}

    def examples(self, feature: int) -> list[Value]:
        if feature not in self._examples:
            refined = self.features[feature]
            self._examples[feature] = list(map(refined.example, range(refined.size)))
        return self._examples[feature]

    def codes(self, feature: int) -> list[int]:
        """For each atom, the system's code."""
        if feature not in self._codes:
            own = self.system.features[feature]
            self._codes[feature] = list(map(own.code, self.examples(feature)))
        return self._codes[feature]

    def parts(self, node: Ask, possible: int) -> list[int]:
        """Of the `possible` atoms of a question's feature, those that take each edge."""
        feature = self.system.positions[node.feature]
        masks = [possible & self.passing(feature, test) for test, _ in node.edges]
        if node.otherwise is not None and node.otherwise in node.children:
            masks[node.children.index(node.otherwise)] |= possible & ~reduce(or_, masks)
        return masks

    def refused(self, feature: int) -> int:
        """The mask of the atoms that a question cannot take, as text is no number."""
        if feature not in self._refused:
            refined = self.features[feature]
            reader = self.tree.feature_named[refined.name]
            may_refuse = reader.is_number and not refined.reads_numerals
            seen = enumerate(self._read(feature) if may_refuse else ())
            self._refused[feature] = mask_of(atom for atom, value in seen if value is None)
        return self._refused[feature]

    def _read(self, feature: int) -> list[Value | None]:
        """What the tree sees in each atom, or None where it refuses it."""
        if feature not in self._readings:
            reader = self.tree.feature_named[self.features[feature].name]
            self._readings[feature] = [_reading(reader, each) for each in self.examples(feature)]
        return self._readings[feature]

    def passing(self, feature: int, test: Test) -> int:
        """The mask of the atoms that pass a test of the tree."""
        if (feature, test) not in self._masks:
            self._masks[feature, test] = self._passing(feature, test)
        return self._masks[feature, test]

    def _passing(self, feature: int, test: Test) -> int:
        refined, examples = self.features[feature], self.examples(feature)
        if isinstance(test, OneOf) or not refined.reads_numerals:
            seen = enumerate(self._read(feature))
            return mask_of(atom for atom, value in seen if value is not None and test.holds(value))
        rising, high = not test.is_below, refined.intervals
        edge = bisect_left(examples, True, hi=high, key=lambda x: test.holds(x) == rising)
        return (1 << high) - (1 << edge) if rising else (1 << edge) - 1

    def coarse(self, feature: int, mask: int) -> int:
        """The system's codes that a mask of atoms meets."""
        if self.features[feature] is self.system.features[feature]:
            return mask
        codes = self.codes(feature)
        return sum({1 << codes[atom] for atom in members(mask)})

    def coarse_box(self, box: Box) -> Box:
        return {f: self.coarse(f, mask) for f, mask in box.items()} if self.is_refined else box

    def shown(self, box: Box, codes: Sequence[int] | None = None) -> dict[str, object]:
        """An input in a box of atoms, with the system's `codes` if they are given."""
        shown: dict[str, object] = {}
        for index, feature in enumerate(self.features):
            atoms = members(box.get(index, (1 << feature.size) - 1))
            if codes is not None:
                coarse = self.codes(index)
                atoms = [atom for atom in atoms if coarse[atom] == codes[index]]
            shown[feature.name] = symbol(self.examples(index)[atoms[0]])
        return shown


def _reading(reader: Feature, value: Value) -> Value | None:
    try:
        return reader.read(symbol(value))
    except InputError:
        return None


def _refined(feature: Feature, reader: Feature, tests: Iterable[Test]) -> Feature:
    """`reader` is the tree's feature of that name."""
    require_comparable(feature, reader)
    if feature.reads_numerals and reader.levels:
        raise InputError(
            f"{feature.name} is a number, and the tree reads it as an ordered category"
        )
    named = {value for test in tests if isinstance(test, OneOf) for value in test.values}
    if OTHER in reader.values:  # Then a value that it lists and no edge has goes a way of its own.
        named.update(reader.values)
    if not feature.reads_numerals:
        new = sorted(named.difference(feature.values)) if OTHER in feature.values else []
        return replace(feature, values=(*feature.values, *new)) if new else feature
    cuts = {test.cut for test in tests if isinstance(test, Compare)}
    for number in (number_of(feature, value) for value in named):
        if number is not None:
            cuts |= {Cut(number, False), Cut(number, True)}
    if cuts.issubset(feature.cuts or ()):
        return feature
    return replace(feature, cuts=distinct_cuts(cuts.union(feature.cuts or ())))
