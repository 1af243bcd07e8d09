"""A tree as a Python function that needs nothing but the standard library."""

from collections.abc import Iterator, Mapping

from exactree.render.layout import separate_parts
from exactree_models.features import Compare, Condition, Feature
from exactree_models.tree import Leaf, Tree
from exactree_models.values import OTHER, answer_to_json, symbol

MOST_UNFOLDED_NODES = 2_000
# Python allows 100 levels of indentation.
MOST_LEVELS = 40

_HEAD = '''\
"""A decision tree exported by exactree."""

from math import isinf, nan

FEATURES = {features!r}
# The values that False and True stand for, where those are not "false" and "true".
TRUTHS = {truths!r}


def predict(row):
    """The answer for a row: a mapping by name, or a sequence in the order of FEATURES."""
    if not hasattr(row, "keys"):
        row = dict(zip(FEATURES, row, strict=True))'''

_REQUIRE = """\
    for name in {names!r}:
        if _text(row, name) == "?":
            raise ValueError(f"{{name}} is missing, and the tree has no branch for that")"""

_NO_BRANCH = '    raise ValueError("the tree has no branch for this row")'

_WALK_PARTS = """\
    # A part yields the answers and the further parts that the row reaches in it.
    waiting, seen = [_part_0], set()
    while waiting:
        reached = waiting.pop()
        if not callable(reached):
            return reached
        if reached not in seen:
            seen.add(reached)
            waiting += reversed(list(reached(row)))"""

_READERS = '''

def _text(row, name):
    """1, 1.0 and " 1" are all "1". None, NaN and "" are "?", the missing value."""
    value = row[name]
    if hasattr(value, "item"):
        value = value.item()
    if isinstance(value, bool):
        return TRUTHS.get(name, ("false", "true"))[value]
    if value is None or value != value:
        return "?"
    if isinstance(value, float):
        return repr(value).removesuffix(".0") if value else "0"
    return str(value).strip() or "?"


def _number(row, name):
    """A missing number is NaN, which is on neither side of any threshold."""
    text = _text(row, name)
    number = nan if text == "?" else float(text)
    if isinf(number):
        raise ValueError(f"{text} is not a finite number")
    return number
'''


def python_source(tree: Tree) -> str:
    """Nested `if`s. A huge or very deep tree is cut into parts, which a loop walks."""
    parts = separate_parts(tree, MOST_UNFOLDED_NODES, MOST_LEVELS)
    read = {f.name: (symbol(f.read(False)), symbol(f.read(True))) for f in tree.features}
    truths = {name: pair for name, pair in read.items() if pair != ("false", "true")}
    lines = [_HEAD.format(features=tuple(tree.feature_named), truths=truths)]
    if required := tuple(feature.name for feature in tree.features if feature.fallback):
        lines.append(_REQUIRE.format(names=required))
    if parts:
        lines += [_WALK_PARTS, _NO_BRANCH, "\n\ndef _part_0(row):"]
    for root in tree.roots:
        lines += _statements(tree, parts, root)
    for index, number in parts.items():
        lines += [f"\n\ndef _part_{number}(row):", *_statements(tree, parts, index, is_part=True)]
    return "\n".join([*lines, *([] if parts else [_NO_BRANCH]), _READERS])


def _statements(
    tree: Tree, parts: Mapping[int, int], top: int, *, is_part: bool = False
) -> Iterator[str]:
    """Plain `if`s with no `else`, so that an NDT falls through to its next path."""
    give = "yield" if parts else "return"
    waiting = [("", 1, top)]
    while waiting:
        test, level, index = waiting.pop()
        if test:
            yield f"{'    ' * (level - 1)}if {test}:"
        if isinstance(node := tree.stored[index], Leaf):
            yield f"{'    ' * level}{give} {_literal(answer_to_json(node.answer))}"
        elif index in parts and not (is_part and index == top):
            yield f"{'    ' * level}yield _part_{parts[index]}"
        else:
            for conditions, child in reversed(node.branches):
                tests = (_test(c, tree.feature_named[c.feature]) for c in conditions)
                waiting.append((" and ".join(tests) or "True", level + 1, child))


def _test(condition: Condition, feature: Feature) -> str:
    name, test = condition
    if isinstance(test, Compare):
        return f"_number(row, {name!r}) {test.op} {float(test.threshold)!r}"
    if OTHER in test.values:
        excluded = tuple(value for value in feature.values if value not in test.values)
        return f"_text(row, {name!r}) not in {excluded!r}"
    if len(test.values) == 1:
        return f"_text(row, {name!r}) == {test.values[0]!r}"
    return f"_text(row, {name!r}) in {test.values!r}"


def _literal(answer: object) -> str:
    if isinstance(answer, list):
        return f"({', '.join(map(_literal, answer))}{',' * (len(answer) == 1)})"
    return repr(answer)
