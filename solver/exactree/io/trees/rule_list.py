"""A tree as a rule list: one rule for each path to a leaf."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeAlias

from exactree.io.rules.rule_writer import rules_text
from exactree.io.trees.json_fields import answer_from_json
from exactree_models import limits
from exactree_models.descent import vote
from exactree_models.errors import InputError
from exactree_models.fallbacks import widened
from exactree_models.features import Feature
from exactree_models.ranges import Domain
from exactree_models.rules import Rule, RuleSystem
from exactree_models.tree import Ask, Leaf, Node, Tree
from exactree_models.values import Answer, answer_key, answer_to_json

MAX_EXPORTED_CONDITIONS = 2_000_000
# A forest needs a rule for each combination of its trees' leaves, and a step for each tree in it.
MAX_FOREST_VOTES = 500_000
_ADVICE = "save this tree as .json, .txt or .py"

# What is left of each feature that a path has asked.
Path: TypeAlias = dict[str, Domain]


def rule_list(tree: Tree) -> str:
    """A .rules text whose task `first` gives the tree's answers."""
    limits.require_at_most(tree.leaves, limits.MAX_RULES, "rules", _ADVICE)
    for node in tree.stored:
        if isinstance(node, Leaf):
            _require_literal(node.answer)
    wide = {feature.name: widened(feature) for feature in tree.features}
    # A fitted model answers new rows, too, even where it is a single leaf.
    is_model = tree.has_otherwise or any(isinstance(n, Leaf) and n.counts for n in tree.stored)
    features = wide if is_model else tree.feature_named
    start: Path = {}
    later: list[tuple[Path, Answer]] = []
    if tree.fallback:
        members, classes = tree.fallback
        most = MAX_FOREST_VOTES // len(members)
        found = list(islice(_paths(members, wide, {}), most + 1))
        # Past the limit the file declares no missing values, so that it refuses such a row.
        if len(found) <= most:
            later = [(path, vote(votes, classes)) for path, votes in found]
            features, start = wide, {f.name: Domain.of(f) for f in tree.required}
    paths = [*((path, answer) for path, (answer,) in _paths([tree], features, start)), *later]
    rules = [
        Rule([term for name, left in path.items() for term in left.terms(features[name])], answer)
        for path, answer in paths
    ]
    # "None" is what `first` answers where no rule applies. But a file needs at least one rule.
    rules = [rule for rule in rules if rule.decision is not None] or rules
    uncut = [replace(f, cuts=()) if f.is_number else f for f in features.values()]
    return rules_text(RuleSystem(rules, uncut, task="first"))


def _require_literal(answer: Answer) -> None:
    """Refuses an answer that would read back as another, such as a date as its text."""
    if answer_key(answer_from_json(answer_to_json(answer), "a leaf")) != answer_key(answer):
        cause = f"a .rules file cannot hold the answer {answer!r:.60}"
        raise InputError(f"{cause}, only text, finite numbers, truth values and lists of those")


def _paths(
    trees: Sequence[Tree], features: Mapping[str, Feature], start: Path
) -> Iterator[tuple[Path, tuple[Answer, ...]]]:
    """Each way through all the trees in turn that an input can take, with their answers."""
    whole = {name: Domain.of(feature) for name, feature in features.items()}
    written = 0
    waiting: list[tuple[int, Path, tuple[Answer, ...]]]
    waiting = [(root, start, ()) for root in reversed(trees[0].roots)]
    while waiting:
        index, path, answers = waiting.pop()
        if not isinstance(node := trees[len(answers)].stored[index], Leaf):
            waiting += [(*step, answers) for step in _steps(node, path, whole)][::-1]
        elif len(answers := (*answers, node.answer)) < len(trees):
            waiting += [(root, path, answers) for root in reversed(trees[len(answers)].roots)]
        else:
            written += len(path) if len(trees) == 1 else 0
            limits.require_at_most(written, MAX_EXPORTED_CONDITIONS, "conditions in all", _ADVICE)
            yield path, answers


def _steps(node: Node, path: Path, whole: Path) -> Iterator[tuple[int, Path]]:
    """The children that an input on this path can reach, each with its longer path."""
    if isinstance(node, Ask):
        parts, rest = path.get(node.feature, whole[node.feature]).split_by(node)
        for child, part in zip([*node.children, node.otherwise], [*parts, rest], strict=True):
            if child is not None and not part.is_empty:
                yield child, {**path, node.feature: part}
        return
    for conditions, child in node.branches:
        parts = [path.get(name, whole[name]).passing(test) for name, test in conditions]
        if not any(part.is_empty for part in parts):
            yield (
                child,
                path | {name: part for (name, _), part in zip(conditions, parts, strict=True)},
            )
