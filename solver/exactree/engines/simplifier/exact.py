"""Hands a tree to the search on boxes, without unfolding it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from exactree.engines.diagram import engine
from exactree.engines.diagram.construction import NO_ANSWER, DiagramPlan, plan_states
from exactree.engines.diagram.layout import BoundaryLayout, FeatureLevel
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Stop
from exactree.runtime.run import Run
from exactree_models import limits
from exactree_models.bitmasks import members
from exactree_models.conditions import Rule, term_of
from exactree_models.domains import allowed_codes, infer_features
from exactree_models.tree import Ask, Leaf, Tree
from exactree_models.values import Answer

# What a node's entry for one code costs in Python's own objects, counted in steps.
STEPS_PER_ENTRY = 2


class _CodedQuestion(NamedTuple):
    feature: int
    #: The codes of each branch. Together they are all the feature's codes.
    masks: tuple[int, ...]
    children: tuple[int, ...]


class _RestrictedTrees:
    """A state is the tree that is left once the features so far are known: an index in `nodes`."""

    def __init__(self, tree: Tree, layout: BoundaryLayout, run: Run, most_steps: int) -> None:
        self.check, self.most_entries = run.deadline.check, most_steps // STEPS_PER_ENTRY
        positions = {feature.name: at for at, feature in enumerate(tree.features)}
        self.nodes: list[Leaf | _CodedQuestion] = [Leaf(NO_ANSWER)]
        for node in tree.stored:
            if isinstance(node, Ask):
                feature = layout.features[positions[node.feature]]
                masks = [
                    allowed_codes(feature, term_of(feature.name, test)) for test, _ in node.edges
                ]
                children = [child + 1 for child in node.children]
                if gap := (1 << feature.size) - 1 - sum(masks):
                    masks, children = [*masks, gap], [*children, 0]
                question = _CodedQuestion(positions[feature.name], tuple(masks), tuple(children))
                self.nodes.append(question)
            elif isinstance(node, Leaf):
                self.nodes.append(node)
        self.start = tree.roots[0] + 1

    def following(self, states: list[int], level: FeatureLevel) -> Iterator[list[int]]:
        is_used = [False] * len(self.nodes)
        for state in states:
            is_used[state] = True
        for at, node in reversed(list(enumerate(self.nodes))):
            for child in node.children if is_used[at] else ():
                is_used[child] = True
        if sum(is_used) * len(level.codes) > self.most_entries:
            raise OutOfRoom
        left: dict[Leaf | _CodedQuestion, int] = {}
        by_code: dict[int, list[int]] = {}
        for at, node in enumerate(self.nodes):
            self.check()
            if not is_used[at]:
                continue
            if isinstance(node, Leaf):
                by_code[at] = [left.setdefault(node, len(left))] * len(level.codes)
                continue
            rows = [by_code[child] for child in node.children]
            if node.feature == level.index:
                branch_of = {code: n for n, mask in enumerate(node.masks) for code in members(mask)}
                by_code[at] = [rows[branch_of[code]][p] for p, code in enumerate(level.codes)]
                continue
            columns = list(zip(*rows, strict=True))
            asked = {
                children: left.setdefault(
                    _CodedQuestion(node.feature, node.masks, children), len(left)
                )
                for children in dict.fromkeys(columns)
                if len(set(children)) > 1
            }
            by_code[at] = [asked.get(children, children[0]) for children in columns]
        self.nodes = list(left)
        return (by_code[state] for state in states)

    def answer(self, state: int) -> Answer:
        leaf = self.nodes[state]
        assert isinstance(leaf, Leaf)
        return leaf.answer


def minimize_tree(tree: Tree, run: Run) -> None:
    """The engine for a deterministic tree in a problem's place."""
    conditions = {tests for node in tree.stored for tests, _ in node.branches}
    uncut = [
        replace(feature, cuts=()) if feature.is_number else feature for feature in tree.features
    ]
    features = infer_features([Rule(tests, None) for tests in conditions], uncut, None)
    layout = BoundaryLayout(features, _features_by_use(tree))
    what, advice = "thresholds and values", "simplify the tree without --exact"
    limits.require_at_most(len(layout.boundaries), engine.MAX_BOUNDARIES, what, advice)

    def plan(most_steps: int) -> DiagramPlan:
        source = _RestrictedTrees(tree, layout, run, most_steps)
        return plan_states(source, layout, run.deadline, most_steps)

    try:
        engine.search(layout, plan, run)
    except (OutOfRoom, MemoryError):
        run.deadline.stop(Stop.MEMORY_LIMIT)


def _features_by_use(tree: Tree) -> list[int]:
    """The features that are asked, those nearest the root first."""
    shares = {tree.roots[0]: 1.0}
    use: dict[str, float] = {}
    for at in range(tree.roots[0], -1, -1):
        if at in shares and isinstance(node := tree.stored[at], Ask):
            use[node.feature] = use.get(node.feature, 0.0) + shares[at]
            for child in node.children:
                shares[child] = shares.get(child, 0.0) + shares[at] / len(node.edges)
    positions = {feature.name: at for at, feature in enumerate(tree.features)}
    return [positions[name] for name in sorted(use, key=use.__getitem__, reverse=True)]
