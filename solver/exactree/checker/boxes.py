"""The symbolic check of a tree against a rule system: boxes of inputs go down the tree."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import lcm

from exactree.checker.answers import NO_PATH, mistake, refusal
from exactree.checker.atoms import Atoms
from exactree.checker.preparations import further_setups, too_early
from exactree.checker.regions import Region, Regions, check_deadline
from exactree.runtime.deadline import Deadline, current
from exactree_models import limits
from exactree_models.costs import Cost
from exactree_models.forests import forest_of
from exactree_models.rules import Box
from exactree_models.tree import Ask, Leaf
from exactree_models.values import Answer, Exact
from exactree_models.verdict import Verdict

SYMBOLIC = "symbolic"


@dataclass(slots=True)
class _BoxPaths:
    """Paths to a stored node that agree on all that matters below it. `box` is one of them."""

    box: Box
    region: Region | None
    count: int = 1
    depth: int = 0
    price_paid: int = 0
    #: How many inputs take these paths, and the sums of their lengths and of their prices so far.
    inputs: int = 0
    length: int = 0
    spent: int = 0

    def absorb(self, other: "_BoxPaths") -> None:
        self.count, self.inputs = self.count + other.count, self.inputs + other.inputs
        self.length, self.spent = self.length + other.length, self.spent + other.spent
        self.depth = max(self.depth, other.depth)
        self.price_paid = max(self.price_paid, other.price_paid)


@dataclass
class _BoxDescent:
    """Sends boxes down a tree, parents first. A shared subtree is never unfolded needlessly."""

    atoms: Atoms
    #: None where the leaves' boxes are judged without them, and no paths are merged.
    regions: Regions | None
    nodes: int = 0
    overlaps: bool = False
    gap: Box | None = None
    #: Inputs that reach a question too early, or with a value that it refuses, and which it is.
    fault: tuple[Box, str] | None = None
    ends: list[tuple[Answer, _BoxPaths]] = field(default_factory=list)

    def __post_init__(self) -> None:
        system, tree = self.atoms.system, self.atoms.tree
        self.preparations = system.preparations
        self.scale = lcm(*(p.denominator for p in self.preparations.prices(system.features)))
        #: The features that matter to a later question by having been asked.
        prepared = {*self.preparations.awaited, *self.preparations.setups}
        self._remembered = sum(1 << system.positions[name] for name in prepared)
        self.prices = [int(feature.price * self.scale) for feature in system.features]
        self.inputs = system.input_count if system.is_uniform else 0
        self.overlaps = len(tree.roots) > 1
        self._asked_below: list[int] = []
        for node in tree.stored:
            asked = 1 << system.positions[node.feature] if isinstance(node, Ask) else 0
            for child in node.children:
                asked |= self._asked_below[child]
            self._asked_below.append(asked)

    def descend(self) -> None:
        tree, waiting = self.atoms.tree, dict[int, list[_BoxPaths]]()
        whole = self.regions.whole if self.regions else None
        for root in tree.roots:
            waiting.setdefault(root, []).append(_BoxPaths({}, whole, inputs=self.inputs))
        for at in range(max(tree.roots), -1, -1):
            node = tree.stored[at]
            for paths in self._merged(at, waiting.pop(at, [])):
                self.nodes += paths.count
                if isinstance(node, Leaf):
                    self.ends.append((node.answer, paths))
                elif isinstance(node, Ask):
                    check_deadline()
                    for child, longer in self._branches(node, paths):
                        waiting.setdefault(child, []).append(longer)

    def _merged(self, at: int, arrivals: list[_BoxPaths]) -> list[_BoxPaths]:
        if len(arrivals) < 2 or self.regions is None:
            return arrivals
        merged: dict[Hashable, _BoxPaths] = {}
        for paths in arrivals:
            assert paths.region
            matters = self._asked_below[at] | self.regions.features_in(paths.region)
            matters |= self._remembered
            known = frozenset([item for item in paths.box.items() if matters >> item[0] & 1])
            key = known, paths.region.summary, paths.region.undecided
            if (first := merged.setdefault(key, paths)) is not paths:
                first.absorb(paths)
        return list(merged.values())

    def _branches(self, node: Ask, paths: _BoxPaths) -> list[tuple[int, _BoxPaths]]:
        atoms, feature = self.atoms, self.atoms.system.positions[node.feature]
        possible = left = paths.box.get(feature, (1 << atoms.features[feature].size) - 1)
        price = 0 if feature in paths.box else self.prices[feature]
        if self.preparations:
            price += self._prepare(node.feature, paths.box)
        if refused := possible & atoms.refused(feature):
            self.fault = {**paths.box, feature: refused}, refusal(node.feature)
        branches = []
        for mask, child in zip(atoms.parts(node, possible), node.children, strict=True):
            if not mask:
                continue
            self.overlaps |= bool(mask & ~left)
            left &= ~mask
            region = paths.region
            if self.regions and region:
                region = self.regions.narrowed(region, feature, atoms.coarse(feature, mask))
            box = {**paths.box, feature: mask}
            longer = _BoxPaths(box, region, paths.count, paths.depth + 1, paths.price_paid + price)
            if paths.inputs:
                part, whole = mask.bit_count(), possible.bit_count()
                longer.inputs = paths.inputs * part // whole
                longer.length = paths.length * part // whole + longer.inputs
                longer.spent = paths.spent * part // whole + longer.inputs * price
            branches.append((child, longer))
        if left:
            self.gap = {**paths.box, feature: left}
        return branches

    def _prepare(self, name: str, box: Box) -> int:
        """Notes a question that comes too early, and returns the price of its unpaid setups."""
        asked = [self.atoms.features[feature].name for feature in box]
        if fault := too_early(self.preparations, name, asked):
            self.fault = box, fault
        return int(further_setups(self.preparations, name, asked) * self.scale)

    def verdict(self) -> Verdict:
        total = _BoxPaths({}, None, count=0)
        for _, paths in self.ends:
            total.absorb(paths)
        costs: dict[Cost, Exact] = {
            Cost.DEPTH: total.depth,
            Cost.NODES: self.nodes,
            Cost.LEAVES: total.count,
            Cost.COST: Fraction(total.price_paid, self.scale),
        }
        if self.overlaps or not self.inputs:
            return Verdict(True, SYMBOLIC, costs=costs, deterministic=not self.overlaps)
        costs[Cost.AVERAGE_DEPTH] = Fraction(total.length, self.inputs)
        costs[Cost.AVERAGE_COST] = Fraction(total.spent, self.inputs * self.scale)
        return Verdict(True, SYMBOLIC, costs=costs, total_path_length=total.length)


def check_boxes(atoms: Atoms) -> Verdict:
    """The symbolic check, which lists no inputs."""
    system, tree = atoms.system, atoms.tree
    forest = forest_of(system)
    is_exponential = tree.nodes > max(limits.MAX_STORED_NODES, 16 * len(tree.stored))
    regions = Regions(system) if forest is None or is_exponential else None
    descent = _BoxDescent(atoms, regions)
    descent.descend()
    if descent.fault:
        box, fault = descent.fault
        return Verdict(False, SYMBOLIC, atoms.shown(box), fault)
    gap = descent.gap
    if gap is not None and descent.overlaps:
        gap = _uncovered(atoms)
    if gap is not None:
        return Verdict(False, SYMBOLIC, atoms.shown(gap), NO_PATH)
    ends = descent.ends
    if forest is None:
        assert regions
        wrong = _first_dissent(regions, ends)
    else:
        from exactree.checker.forests import outvoted

        boxes = [atoms.coarse_box(paths.box) for _, paths in ends]
        wrong = outvoted(system, forest, boxes, [answer for answer, _ in ends])
    if wrong is None:
        return descent.verdict()
    (answer, paths), codes = ends[wrong[0]], wrong[1]
    reason = mistake(answer, system.answers(codes))
    return Verdict(False, SYMBOLIC, atoms.shown(paths.box, codes), reason)


def _first_dissent(
    regions: Regions, ends: Sequence[tuple[Answer, _BoxPaths]]
) -> tuple[int, tuple[int, ...]] | None:
    for index, (answer, paths) in enumerate(ends):
        assert paths.region
        if (box := regions.dissent(paths.region, answer)) is not None:
            return index, regions.corner(box)
    return None


def _uncovered(atoms: Atoms) -> Box | None:
    """An input that reaches no leaf of a nondeterministic tree, found by SAT."""
    with (current.get() or Deadline()).loading():
        from exactree.checker.unknowns import UnknownInput

    unknown, tree = UnknownInput(atoms.features), atoms.tree
    stuck = [unknown.variable() for _ in tree.stored]
    for root in tree.roots:
        unknown.require([stuck[root]])
    for variable, node in zip(stuck, tree.stored, strict=True):
        check_deadline()
        if isinstance(node, Ask):
            feature = atoms.system.positions[node.feature]
            for test, child in node.edges:
                passes = unknown.within(feature, atoms.passing(feature, test))
                unknown.require([-variable, -passes, stuck[child]])
        else:
            unknown.require([-variable])
    if (codes := unknown.codes()) is None:
        return None
    return {feature: 1 << atom for feature, atom in enumerate(codes)}
