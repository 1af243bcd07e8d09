"""Whether two trees give the same answer on every input."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from exactree.checker.answers import is_among
from exactree.runtime import deadline
from exactree_models.bitmasks import lowest, members
from exactree_models.costs import Cost
from exactree_models.domains import Date, last_below, number_of, require_comparable
from exactree_models.features import Compare, Condition, Cut, Feature, Test, Value
from exactree_models.tree import Ask, Branch, Leaf, Tree
from exactree_models.values import Answer, answer_text
from exactree_models.verdict import Verdict

# Past this many entries, the memory of the cases that are already proved starts afresh.
MOST_REMEMBERED = 4_000_000

# The nodes at which a tree stands. A deterministic tree stands at one, or at none in a gap.
Nodes: TypeAlias = frozenset[int]


class _Span(NamedTuple):
    """Some values of a feature: its intervals from `start` up to `stop`, and a mask of names."""

    start: int
    stop: int
    names: int

    def meet(self, other: "_Span") -> "_Span":
        start, stop = max(self.start, other.start), min(self.stop, other.stop)
        names = self.names & other.names
        return _Span(start, stop, names) if start < stop else _Span(0, 0, names)


_NOTHING = _Span(0, 0, 0)
# What an edge asks of each feature that it reads, and where it leads.
_Edge: TypeAlias = tuple[tuple[tuple[int, _Span], ...], int]


def compare_trees(first: Tree, second: Tree, within: Iterable[Condition] = ()) -> Verdict:
    """Proves that each input reaches the same answers in both trees, or finds one that does not.

    A feature takes every value that either tree knows. An input that one tree has no branch for
    must have none in the other. `within` bounds the numbers. The costs are the second tree's.
    """
    comparison = _Comparison(first, second, tuple(within))
    if difference := comparison.difference():
        these, those = (" or ".join(map(answer_text, side)) or "nothing" for side in difference)
        reason = f"the first tree answers {these}, and the second {those}"
        return Verdict(False, "equivalence", comparison.example(), reason)
    costs = {Cost.DEPTH: second.depth, Cost.NODES: second.nodes, Cost.LEAVES: second.leaves}
    return Verdict(True, "equivalence", costs=costs, deterministic=comparison.is_deterministic)


class _Axis:
    """One feature as both trees see it. It is categorical if either tree says so."""

    def __init__(self, name: str, trees: Iterable[Tree], cuts: Iterable[Cut]) -> None:
        known = [tree.feature_named[name] for tree in trees if name in tree.feature_named]
        named = [feature for feature in known if not feature.reads_numerals] or known
        values = tuple(dict.fromkeys(value for f in named for value in (*f.levels, *f.values)))
        distinct = {last_below(cut): cut for cut in sorted(cuts)}
        self.edges = list(distinct)
        is_number = all(feature.reads_numerals for feature in known)
        require_comparable(known[0], known[-1])
        self.feature = Feature(name, values, tuple(distinct.values()) if is_number else None)
        if is_number and isinstance(known[0], Date):
            self.feature = Date(name, values, distinct.values())
        self.whole = _Span(0, self.feature.intervals, (1 << len(values)) - 1)
        self._readings: dict[int, dict[Value, int]] = {}

    def span(self, test: Test, reader: Feature) -> _Span:
        """The values that pass a test of the tree that has this `reader`."""
        if isinstance(test, Compare) and self.feature.is_number:
            cut = bisect_left(self.edges, last_below(test.cut)) + 1
            return _Span(0, cut, 0) if test.is_below else _Span(cut, self.whole.stop, 0)
        if id(reader) not in self._readings:
            readings = self._readings[id(reader)] = {}
            for bit, value in enumerate(self.feature.values):
                is_unreadable = reader.is_number and number_of(reader, value) is None
                seen = value if is_unreadable else reader.read(value)
                readings[seen] = readings.get(seen, 0) | 1 << bit
        readings = self._readings[id(reader)]
        passing = filter(test.holds, readings) if isinstance(test, Compare) else set(test.values)
        return _Span(0, 0, sum(readings.get(seen, 0) for seen in passing))

    def example(self, span: _Span) -> Value:
        name = self.feature.intervals + lowest(span.names)
        return self.feature.example(span.start if span.stop else name)


class _Comparison:
    """Walks both trees at once, and cuts the inputs up wherever one of them needs to know more."""

    def __init__(self, first: Tree, second: Tree, within: tuple[Condition, ...]) -> None:
        self.deadline = deadline.current.get() or deadline.Deadline()
        trees = (first, second)
        branches = [[node.branches for node in tree.stored] for tree in trees]
        cuts: dict[str, set[Cut]] = {name: set() for tree in trees for name in tree.feature_named}
        used = (test for tree in branches for node in tree for tests, _ in node for test in tests)
        for name, test in (*used, *within):
            if isinstance(test, Compare):
                cuts[name].add(test.cut)
        self.axes = [_Axis(name, trees, cuts[name]) for name in cuts]
        self.positions = {name: at for at, name in enumerate(cuts)}
        self.box = [axis.whole for axis in self.axes]
        for name, test in within:
            at = self.positions[name]
            allowed = self.axes[at].span(test, first.feature_named[name])
            self.box[at] = self.box[at].meet(allowed._replace(names=-1))
        # Both trees go into one graph, in which equal subtrees are one node.
        self.numbers: dict[Leaf | tuple[_Edge, ...], int] = {}
        self.nodes: list[Leaf | tuple[_Edge, ...]] = []
        #: For each node, the mask of the features that are asked at it or below it.
        self.asked: list[int] = []
        #: The questions that more than one path leads to.
        self.shared: set[int] = set()
        #: For a question with many values: its feature, and the child for each edge's values.
        self.shortcuts: dict[int, tuple[int, dict[_Span, int]]] = {}
        self.is_deterministic = True
        self.roots = [self._enter(tree, edges) for tree, edges in zip(trees, branches, strict=True)]

    def _enter(self, tree: Tree, branches: list[list[Branch]]) -> Nodes:
        """Adds a tree to the graph, and returns its roots there."""
        numbers: list[int] = []
        uses: Counter[int] = Counter()
        seen = set()
        self.is_deterministic = len(tree.roots) == 1
        for node, own in zip(tree.stored, branches, strict=True):
            self.deadline.check()
            edges = tuple([(self._needs(tree, tests), numbers[to]) for tests, to in own])
            form = node if isinstance(node, Leaf) else edges
            numbers.append(self.numbers.setdefault(form, len(self.nodes)))
            if numbers[-1] == len(self.nodes):
                asked = 0
                for needs, to in edges:
                    asked |= self.asked[to] | sum([1 << at for at, _ in needs])
                self.nodes.append(form)
                self.asked.append(asked)
            if numbers[-1] not in seen:
                seen.add(numbers[-1])
                uses.update([to for _, to in edges])
            if isinstance(node, Ask):
                is_clear = _are_disjoint([needs[0][1] for needs, _ in edges])
                self.is_deterministic &= is_clear
                if is_clear and len(edges) > 3:
                    children = {needs[0][1]: to for needs, to in edges}
                    self.shortcuts[numbers[-1]] = self.positions[node.feature], children
        for number in sorted(seen, reverse=True):
            if not isinstance(form := self.nodes[number], Leaf) and uses[number] > 1:
                self.shared.add(number)
                uses.update([to for _, to in form])
        return frozenset(numbers[root] for root in tree.roots)

    def _needs(self, tree: Tree, conditions: Iterable[Condition]) -> tuple[tuple[int, _Span], ...]:
        return tuple(
            [
                (at := self.positions[name], self.axes[at].span(test, tree.feature_named[name]))
                for name, test in conditions
            ]
        )

    def difference(self) -> tuple[list[Answer], list[Answer]] | None:
        """The two trees' answers on a box where they differ. `self.box` is then that box."""
        proved: set[tuple[object, ...]] = set()
        remembered = 0
        cases: list[Iterator[tuple[Nodes, Nodes, int]]] = [
            iter([(self.roots[0], self.roots[1], 0)])
        ]
        while cases:
            self.deadline.check()
            if (case := next(cases[-1], None)) is None:
                cases.pop()
                continue
            these, those, narrowed = case
            (these, doubt), (those, other_doubt) = self._advance(these), self._advance(those)
            if these == those:
                continue
            if not (doubt := doubt or other_doubt):
                answers = self._answers(these), self._answers(those)
                if not (_are_among(*answers) and _are_among(*answers[::-1])):
                    return answers
                continue
            # A case never comes up again inside itself, so it may count as proved from its start.
            if not self.shared.isdisjoint(these | those):
                key = self._key(these, those, narrowed)
                if key in proved:
                    continue
                if (remembered := remembered + len(key)) > MOST_REMEMBERED:
                    proved, remembered = set(), 0
                proved.add(key)
            cases.append(self._cases(these, those, narrowed, *doubt))
        return None

    def _cases(
        self, these: Nodes, those: Nodes, narrowed: int, at: int, spans: list[_Span]
    ) -> Iterator[tuple[Nodes, Nodes, int]]:
        """Narrows the box to each piece that the spans cut a feature into, and then restores it."""
        whole = self.box[at]
        for self.box[at] in _pieces(whole, spans):
            yield these, those, narrowed | 1 << at
        self.box[at] = whole

    def _advance(self, nodes: Nodes) -> tuple[Nodes, tuple[int, list[_Span]] | None]:
        """Follows the edges that the box decides. Also gives a feature that is in the way."""
        waiting, seen, standing, doubt = list(nodes), set(nodes), [], None
        while waiting:
            node = self.nodes[number := waiting.pop()]
            if isinstance(node, Leaf):
                standing.append(number)
                continue
            at, children = self.shortcuts.get(number, (0, {}))
            if self.box[at] in children:
                node = (((), children[self.box[at]]),)
            taken, unsure = [], None
            for needs, to in node:
                met = [(at, self.box[at].meet(span)) for at, span in needs]
                if all(part != _NOTHING for _, part in met):
                    taken.append(to)
                    unsure = next((at for at, part in met if part != self.box[at]), unsure)
            if unsure is None:
                waiting += set(taken) - seen
                seen.update(taken)
            else:
                standing.append(number)
                doubt = unsure, [span for needs, _ in node for at, span in needs if at == unsure]
        return frozenset(standing), doubt

    def _key(self, these: Nodes, those: Nodes, narrowed: int) -> tuple[object, ...]:
        """All that decides a case: the nodes, and the box on the features still asked below."""
        relevant = 0
        for number in these | those:
            relevant |= self.asked[number] & narrowed
        return (these, those, relevant, *[self.box[at] for at in members(relevant)])

    def _answers(self, nodes: Nodes) -> list[Answer]:
        return [node.answer for at in sorted(nodes) if isinstance(node := self.nodes[at], Leaf)]

    def example(self) -> dict[str, Value]:
        return {
            a.feature.name: a.example(span) for a, span in zip(self.axes, self.box, strict=True)
        }


def _pieces(whole: _Span, spans: list[_Span]) -> list[_Span]:
    """`whole` cut up so that each piece lies inside or outside each of the spans."""
    ends = {end for span in spans for end in span[:2] if whole.start < end < whole.stop}
    pieces = [_Span(*pair, 0) for pair in pairwise(sorted({whole.start, whole.stop, *ends}))]
    masks = [span.names & whole.names for span in spans]
    if _are_disjoint([_Span(0, 0, mask) for mask in masks]):
        masks.append(whole.names - sum(masks))
    else:
        masks = [1 << bit for bit in members(whole.names)]
    return pieces + [_Span(0, 0, mask) for mask in masks if mask]


def _are_disjoint(spans: list[_Span]) -> bool:
    masks = [span.names for span in spans]
    numbers = sorted(span for span in spans if span.stop)
    # A carry in the sum loses a bit.
    is_apart = sum(masks).bit_count() == sum(map(int.bit_count, masks))
    return is_apart and all(low.stop <= high.start for low, high in pairwise(numbers))


def _are_among(answers: list[Answer], others: list[Answer]) -> bool:
    return all(is_among(answer, others) for answer in answers)
