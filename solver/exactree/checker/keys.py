"""Checks a tree against a key, box by box. No input is listed, and no shared subtree unfolded."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, reduce
from itertools import accumulate
from math import lcm, prod
from operator import mul, or_

from exactree.checker.answers import NO_PATH, is_among, mistake, refusal
from exactree.checker.atoms import Atoms
from exactree.checker.preparations import further_setups, too_early
from exactree.checker.regions import check_deadline
from exactree_models.bitmasks import lowest, mask_of, sum_over
from exactree_models.costs import Cost
from exactree_models.keys import Key, Ruler
from exactree_models.rules import Box, RuleSystem
from exactree_models.tree import Ask, Leaf, Tree
from exactree_models.values import Answer, Exact, symbol
from exactree_models.verdict import Verdict

CHECK = "symbolic"


class NotDeterministic(Exception):
    """Some input can take two paths, or the tree has a hypothesis. This check cannot judge it."""


class _Fault(Exception):
    """Has a reason, and the atoms of an input that shows it."""


@dataclass(slots=True)
class _KeyPaths:
    """Paths to a stored node that agree on all that matters below it. `box` is one of them."""

    box: Box
    #: For each candidate that allows some input of the box, its chance to take these paths.
    chances: dict[int, int]
    count: int = 1
    depth: int = 0
    price: int = 0

    def absorb(self, other: "_KeyPaths") -> None:
        self.chances = {row: chance + other.chances[row] for row, chance in self.chances.items()}
        self.count += other.count
        self.depth, self.price = max(self.depth, other.depth), max(self.price, other.price)


def check_key(key: Key, tree: Tree) -> Verdict:
    descent = _KeyDescent(key, tree)
    try:
        return descent.verdict()
    except _Fault as fault:
        reason, atoms = fault.args
        pairs = zip(descent.atoms.features, atoms, strict=True)
        return Verdict(False, CHECK, {f.name: symbol(f.example(at)) for f, at in pairs}, reason)


class _KeyDescent:
    """Sends boxes of atoms down a tree, parents first."""

    def __init__(self, key: Key, tree: Tree) -> None:
        self.key, self.tree, self.atoms = key, tree, Atoms(RuleSystem([], key.features), tree)
        self._cells = [self._in_atoms(at) for at in range(len(key.features))]
        rulers = list(map(Ruler, self.atoms.features)) if self.atoms.is_refined else key.rulers
        self._odds = cache(lambda feature, cell, mask: rulers[feature].odds(cell, mask))
        self._preparations = key.preparations
        self._price_scale = lcm(*(price.denominator for price in key.prices))
        # For each stored node, the features whose having been asked matters from there on.
        self._relevant: list[int] = []
        for node in tree.stored:
            own = self._bearing_on(node.feature) if isinstance(node, Ask) else 0
            self._relevant.append(reduce(or_, [self._relevant[at] for at in node.children], own))

    def _in_atoms(self, feature: int) -> Sequence[int]:
        if self.atoms.features[feature] == self.key.features[feature]:
            return self.key.cells[feature]
        column, codes = self.key.cells[feature], self.atoms.codes(feature)
        atoms_of = [0] * self.key.features[feature].size
        for atom, code in enumerate(codes):
            atoms_of[code] |= 1 << atom
        before = list(accumulate(atoms_of, initial=0))
        finer = {cell: sum_over(cell, before) for cell in set(column)}
        return [finer[cell] for cell in column]

    def _bearing_on(self, name: str) -> int:
        feature = self.key.features[self.key.positions[name]]
        sharing = [other for setup in feature.setups for other in self._preparations.members[setup]]
        return mask_of(
            [self.key.positions[each] for each in (name, *feature.prerequisites, *sharing)]
        )

    def verdict(self) -> Verdict:
        key, tree, rows = self.key, self.tree, range(len(self.key))
        if len(tree.roots) > 1:
            raise NotDeterministic
        cells = list(enumerate(self._cells))
        # Each candidate has its chances in units of its own, in which all of them are whole.
        scales = [prod([self._odds(at, own[row], -1) for at, own in cells]) for row in rows]
        waiting = {tree.roots[0]: [_KeyPaths({}, dict(enumerate(scales)))]}
        lengths, spent = [0] * len(key), [0] * len(key)
        nodes = leaves = depth = dearest = 0
        for at in range(tree.roots[0], -1, -1):
            node = tree.stored[at]
            for paths in self._merged(at, waiting.pop(at, [])):
                check_deadline()
                nodes += paths.count
                if isinstance(node, Leaf):
                    self._judge(node.answer, paths)
                    leaves += paths.count
                    depth, dearest = max(depth, paths.depth), max(dearest, paths.price)
                    continue
                if not isinstance(node, Ask):
                    raise NotDeterministic
                price = self._price(node.feature, paths)
                for row, chance in paths.chances.items():
                    lengths[row] += chance
                    spent[row] += chance * price
                for child, box, chances in self._branches(node, paths):
                    longer = _KeyPaths(
                        box, chances, paths.count, paths.depth + 1, paths.price + price
                    )
                    waiting.setdefault(child, []).append(longer)
        priors = key.weights.tolist()
        length, paid = (
            sum(map(mul, priors, map(Fraction, own, scales))) for own in (lengths, spent)
        )
        costs: dict[Cost, Exact] = {
            Cost.DEPTH: depth,
            Cost.NODES: nodes,
            Cost.LEAVES: leaves,
            Cost.COST: Fraction(dearest, self._price_scale),
            Cost.AVERAGE_DEPTH: Fraction(length, sum(priors)),
            Cost.AVERAGE_COST: Fraction(paid, sum(priors) * self._price_scale),
        }
        return Verdict(True, CHECK, costs=costs, total_path_length=length * key.weight_unit)

    def _merged(self, at: int, arrivals: list[_KeyPaths]) -> Collection[_KeyPaths]:
        if len(arrivals) < 2:
            return arrivals
        merged: dict[Hashable, _KeyPaths] = {}
        for paths in arrivals:
            # Where the candidates all allow the same, what the box allows decides no answer.
            known = frozenset(
                (feature, mask)
                for feature, mask in paths.box.items()
                if self._relevant[at] >> feature & 1
                or len({self._cells[feature][row] & mask for row in paths.chances}) > 1
            )
            if (first := merged.setdefault((known, *paths.chances), paths)) is not paths:
                first.absorb(paths)
        return merged.values()

    def _price(self, name: str, paths: _KeyPaths) -> int:
        """What a question adds to the price of the paths. It must be in order."""
        features, preparations = self.key.features, self._preparations
        if (feature := self.key.positions[name]) in paths.box:
            return 0
        price = features[feature].price
        if preparations:
            asked = [features[at].name for at in paths.box]
            if fault := too_early(preparations, name, asked):
                raise _Fault(fault, self._input(paths.box, min(paths.chances)))
            price += further_setups(preparations, name, asked)
        return price.numerator * (self._price_scale // price.denominator)

    def _branches(self, node: Ask, paths: _KeyPaths) -> Iterator[tuple[int, Box, dict[int, int]]]:
        feature = self.key.positions[node.feature]
        cells, before = self._cells[feature], paths.box.get(feature, -1)
        possible = left = before & reduce(or_, [cells[row] for row in paths.chances])
        if refused := possible & self.atoms.refused(feature):
            raise _Fault(refusal(node.feature), self._input_with(paths, feature, refused))
        for mask, child in zip(self.atoms.parts(node, possible), node.children, strict=True):
            if mask & ~left:
                raise NotDeterministic
            left &= ~mask
            chances = {
                row: chance
                and chance * self._odds(feature, cell, mask) // self._odds(feature, cell, before)
                for row, chance in paths.chances.items()
                if (cell := cells[row]) & mask
            }
            if chances:
                yield child, {**paths.box, feature: mask}, chances
        if left:
            raise _Fault(NO_PATH, self._input_with(paths, feature, left))

    def _input_with(self, paths: _KeyPaths, feature: int, atoms: int) -> list[int]:
        row = next(row for row in paths.chances if self._cells[feature][row] & atoms)
        return self._input({**paths.box, feature: atoms}, row)

    def _input(self, box: Box, row: int) -> list[int]:
        """One that a candidate allows in a box."""
        return [lowest(own[row] & box.get(at, -1)) for at, own in enumerate(self._cells)]

    def _judge(self, answer: Answer, paths: _KeyPaths) -> None:
        rows = list(paths.chances)
        if len(rows) == 1 and is_among(answer, [self.key.decisions[rows[0]]]):
            return
        for atoms in self._witnesses(paths.box, rows):
            pairs = list(zip(self._cells, atoms, strict=True))
            allowing = (row for row in rows if all(own[row] >> atom & 1 for own, atom in pairs))
            if not is_among(answer, [right := self.key.answer_of(allowing)]):
                raise _Fault(mistake(answer, [right]), atoms)

    def _witnesses(self, box: Box, rows: list[int]) -> Iterator[list[int]]:
        """For each decision, an input of the box that has it, and one that lacks it if any does."""
        by_rank: dict[int, list[int]] = {}
        for row in rows:
            by_rank.setdefault(self.key.ranks[row], []).append(row)
        for covering in by_rank.values():
            yield self._input(box, covering[0])
            for row in rows:
                if row not in covering and (outside := self._outside(box, row, covering)):
                    yield outside

    def _outside(self, box: Box, row: int, covering: list[int]) -> list[int] | None:
        """An input of a box that one candidate allows, and none of some others."""
        whole = [own[row] & box.get(at, -1) for at, own in enumerate(self._cells)]
        waiting = [(whole, covering)]
        while waiting:
            check_deadline()
            part, others = waiting.pop()
            pairs = list(zip(self._cells, part, strict=True))
            others = [other for other in others if all(own[other] & mask for own, mask in pairs)]
            if not others:
                return list(map(lowest, part))
            sticking_out = (
                [(at, own[other]) for at, (own, mask) in enumerate(pairs) if mask & ~own[other]]
                for other in others
            )
            for at, cell in min(sticking_out, key=len)[:1]:
                for side in (cell, ~cell):
                    waiting.append(([*part[:at], part[at] & side, *part[at + 1 :]], others))
        return None
