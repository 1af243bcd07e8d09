"""A rule system's features, split so finely that a tree's tests keep every part whole."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace

from exactree_models.bitmasks import members
from exactree_models.domains import distinct_cuts, number_of, require_comparable
from exactree_models.errors import InputError, unknown
from exactree_models.features import Compare, Cut, Feature, OneOf, Test, Value
from exactree_models.rules import Box, RuleSystem
from exactree_models.tree import Ask, Tree
from exactree_models.values import OTHER, symbol


class Atoms:
    """An *atom* is a code of a refined feature. A tree made for the system refines nothing."""

    def __init__(self, system: RuleSystem, tree: Tree) -> None:
        self.system, self.tree = system, tree
        asked: dict[str, set[Test]] = {}
        for node in tree.stored:
            if isinstance(node, Ask):
                asked.setdefault(node.feature, set()).update([test for test, _ in node.edges])
        for name in asked:
            if name not in system.positions:
                raise unknown("feature for the tree's question on", name, system.positions)
            own = system.features[system.positions[name]]
            require_comparable(own, tree.feature_named[name])
            if own.reads_numerals and tree.feature_named[name].levels:
                raise InputError(
                    f"{name} is a number, and the tree reads it as an ordered category"
                )
        self.features = tuple(_refined(f, asked.get(f.name, ())) for f in system.features)
        self.is_refined = self.features != system.features
        self._examples: dict[int, list[Value]] = {}
        self._codes: dict[int, list[int]] = {}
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

    def passing(self, feature: int, test: Test) -> int:
        """The mask of the atoms that pass a test of the tree."""
        if (feature, test) not in self._masks:
            self._masks[feature, test] = self._passing(feature, test)
        return self._masks[feature, test]

    def _passing(self, feature: int, test: Test) -> int:
        refined, examples = self.features[feature], self.examples(feature)
        own = self.tree.feature_named[refined.name]
        if isinstance(test, OneOf):
            seen = [symbol(value) if own.is_number else own.read(value) for value in examples]
            return sum(1 << atom for atom, value in enumerate(seen) if value in test.values)
        if not refined.reads_numerals:
            numbers = enumerate(number_of(own, symbol(value)) for value in examples)
            return sum(1 << atom for atom, x in numbers if x is not None and test.holds(x))
        rising, high = test.op[0] == ">", refined.intervals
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


def _refined(feature: Feature, tests: Iterable[Test]) -> Feature:
    named = {value for test in tests if isinstance(test, OneOf) for value in test.values}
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
