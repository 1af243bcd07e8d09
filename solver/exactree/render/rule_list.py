"""A tree as a rule list: one rule for each path to a leaf."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

from exactree.formats.rules import rules_text
from exactree_models import limits
from exactree_models.features import Compare, Condition, OneOf
from exactree_models.rules import Rule, RuleSystem
from exactree_models.tree import Leaf, Tree
from exactree_models.values import Answer

MAX_CONDITIONS = 2_000_000
_ADVICE = "save this tree as .json, .txt or .py"

# A path's conditions, by feature and by what they bound: ">", "<" or "=".
Path: TypeAlias = dict[tuple[str, str], Condition]


def rule_list(tree: Tree) -> str:
    """A .rules text whose task `first` gives the tree's answers."""
    limits.require_at_most(tree.leaves, limits.MAX_RULES, "rules", _ADVICE)
    paths = list(_paths(tree))
    rules = [Rule(conditions, answer) for conditions, answer in paths]
    # "None" is what `first` answers where no rule applies. But a file needs at least one rule.
    rules = [rule for rule in rules if rule.decision is not None] or rules
    features = [replace(f, cuts=()) if f.is_number else f for f in tree.features]
    return rules_text(RuleSystem(rules, features, task="first"))


def _paths(tree: Tree) -> Iterator[tuple[tuple[Condition, ...], Answer]]:
    written = 0
    waiting: list[tuple[int, Path]] = [(root, {}) for root in reversed(tree.roots)]
    while waiting:
        index, path = waiting.pop()
        if isinstance(node := tree.stored[index], Leaf):
            written += len(path)
            limits.require_at_most(written, MAX_CONDITIONS, "conditions in all", _ADVICE)
            yield tuple(path.values()), node.answer
        for conditions, child in reversed(node.branches):
            longer = dict(path)
            if all(_narrow(longer, condition) for condition in conditions):
                waiting.append((child, longer))


def _narrow(path: Path, condition: Condition) -> bool:
    """Adds a condition to a path, keeping the tighter of two. False if no value is left."""
    name, test = condition
    key = name, test.op[0] if isinstance(test, Compare) else "="
    known = path.setdefault(key, condition).test
    if isinstance(known, Compare) and isinstance(test, Compare):
        tighter = max if key[1] == ">" else min
        path[key] = Condition(name, tighter(known, test, key=lambda bound: bound.cut))
    elif isinstance(known, OneOf):
        values = tuple(filter(test.holds, known.values))
        path[key] = Condition(name, OneOf(values))
        return bool(values)
    return True
