"""Trees for the tests of the exports."""

from itertools import product
from math import inf, nextafter
from pathlib import Path
from xml.etree import ElementTree

from hypothesis import strategies as st

from exactree import load_tree
from exactree.api.tree import Tree
from exactree_models.errors import InputError
from exactree_models.features import Cut, Feature, OneOf
from exactree_models.tree import TreeBuilder

MIXED = load_tree(Path(__file__).with_name("version-1.json"))
AWKWARD = [
    '<b>"x"</b>',
    "=1+1",
    "a\\Nb\\",
    "&lt;&amp;",
    "'''\"\"\"",
    "{x} -> #y",
    "größe 日本",
    "__import__('os')",
]
THRESHOLDS = [-1e300, 2e-06, 3e-06, 0.1, 0.10000000149011612, 0.1 + 0.2, 17.5, 2.0**53]
BIT = ("0", "1")


@st.composite
def trees(draw, answers=("yes", "no", "<i>", "=2+2", None)):
    """Shared subtrees, repeated questions, missing branches and several roots all occur."""
    names = draw(st.permutations([*AWKWARD, "f1"]))
    cuts = draw(
        st.sets(st.builds(Cut, st.sampled_from(THRESHOLDS), st.booleans()), min_size=1, max_size=3)
    )
    features = [
        Feature(names[0], BIT),
        Feature(names[1], (names[3], "?", "(other)")),
        Feature(names[2], draw(st.sampled_from([(), ("?",)])), tuple(sorted(cuts))),
    ]
    builder = TreeBuilder(features)
    made = [builder.leaf(answer) for answer in draw(st.permutations(answers))[:3]]
    for _ in range(draw(st.integers(0, 7))):
        feature = draw(st.sampled_from(features))
        tests = feature.tests(draw(st.integers(0, len(cuts) - 1)))
        kept = tests[draw(st.sampled_from([0, 0, 0, 1])) :]
        made.append(
            builder.ask(feature.name, [(t, draw(st.sampled_from(made[-4:]))) for t in kept])
        )
    return Tree.of(builder.tree(*made[-draw(st.integers(1, 2)) :]))


def inputs(tree):
    """Every combination of values, with numbers on and right beside each threshold."""
    options = []
    for feature in tree.features:
        named = ["never named" if value == "(other)" else value for value in feature.values]
        near = [nextafter(t, to) for t, _ in feature.cuts or () for to in (-inf, t, inf)]
        options.append(named + near)
    return [dict(zip(tree.feature_named, row, strict=True)) for row in product(*options)]


def outcome(predict, row):
    try:
        return predict(row)
    except (InputError, ValueError):
        return "no branch"


def answer_of(tree, row):
    return outcome(lambda row: tree.predict([row])[0], row)


def staircase(depth):
    """Answers the number x, rounded up, by asking about each threshold in turn."""
    feature = Feature("x", (), tuple(Cut(float(step)) for step in range(depth)))
    builder = TreeBuilder([feature])
    rest = builder.leaf(depth)
    for step in reversed(range(depth)):
        rest = builder.ask("x", zip(feature.tests(step), [builder.leaf(step), rest], strict=True))
    return Tree.of(builder.tree(rest))


def parity(bits):
    """2 × bits stored questions that unfold to 2^bits leaves."""
    builder = TreeBuilder(Feature(f"b{bit}", BIT) for bit in range(bits))
    even, odd = builder.leaf(0), builder.leaf(1)
    for bit in reversed(range(bits)):
        even, odd = (
            builder.ask(f"b{bit}", [(OneOf(("0",)), same), (OneOf(("1",)), flipped)])
            for same, flipped in [(even, odd), (odd, even)]
        )
    return Tree.of(builder.tree(even))


def stump(name, value, answer):
    feature = Feature(name, (value, "plain"))
    builder = TreeBuilder([feature])
    leaves = [builder.leaf(answer), builder.leaf("ordinary")]
    return Tree.of(builder.tree(builder.ask(name, zip(feature.tests(), leaves, strict=True))))


def svg_texts(drawing):
    return [text.text.strip() for text in ElementTree.fromstring(drawing).findall(".//{*}text")]
