"""Trees with rows to try on them. Every export that can be run must answer as `predict` does."""

from dataclasses import replace
from datetime import date, datetime
from functools import cache
from itertools import product
from math import inf, nextafter
from random import Random

from exactree.api.tree import Tree
from exactree_models.dates import Day
from exactree_models.domains import Date, Integer
from exactree_models.features import Compare, Cut, Feature, OneOf
from exactree_models.ordinals import ordinal
from exactree_models.tree import Ask, Edge, Fallback, Leaf, Required, TreeBuilder
from tests.io.trees.samples import AWKWARD, MIXED, THRESHOLDS, parity, staircase, stump

TEXTS = [
    *AWKWARD,
    *("</script><!--", "__proto__", "constructor", "it's -- 100% $5 ~^_", "**a** `b` [c](d) _e_"),
    *("two\nlines", "a\u2028b", "Жук 🐞", "${x} $style %NODES", "1. x|y"),
]
BIG = 2**60 + 1
DAY = Day(date(2024, 2, 29).toordinal())

# A feature with cells in many spellings: those that it names, others, and some that it refuses.
READINGS = {
    "numerals": (
        Feature("x", ("0", "2", "2.5", "20", "01", "1e-06", str(BIG))),
        [0, 2, 2.0, "2.00", " 2", 2.5, "2.50", 20, 200, "01", 1, 1e-6, BIG, BIG - 1, "a", None],
    ),
    "labels": (Feature("x", ("1.1", "1.10", "?")), ["1.1", "1.10", "1.2", "", None, "NA"]),
    "truths": (Feature("x", ("FALSE", "true")), [True, False, "TRUE", "false", "yes", None]),
    "yes and no": (Feature("x", ("no", "yes", "(other)")), [True, False, "yes", "Yes", None]),
    "moments": (
        Feature("x", ("2024-03-01", "?")),
        [date(2024, 3, 1), datetime(2024, 3, 1), datetime(2024, 3, 1, 9), "2024-03-01T00:00:00"],
    ),
    "unprinted": (Feature("x", ("nowhere", "2"), unprinted=" "), ["no where", "nowhere", "no"]),
    "numbers": (
        Feature("x", ("?",), (Cut(9.5),)),
        [9, 10, 9.5, -1e-7, 1e22, "10", " 9 ", "1e1", "", "?", "NA", None, "tall", "1,5", "-"],
    ),
    "big": (Feature("x", (), (Cut(BIG),)), [BIG - 1, BIG, BIG + 1, str(BIG), 0.5, 1e300, None]),
    "big float": (Feature("x", (), (Cut(-(2.0**53), False),)), [-(2**53) - 1, -(2**53), 0]),
    "integers": (Integer("x", ("?",), (Cut(17.0),)), [17, 17.0, 17.5, 18, "18", None]),
    "ranges": (
        Feature("x", ("?",), (Cut(3.0),), ranges=((0.0, 5.0), (30.0, inf))),
        [-1, 0, 5, 6, 30, None],
    ),
    "ordinal": (
        ordinal("x", ["low", "it's", "3", "high"], has_missing=True),
        ["low", "it's", 3, 3.0, "high", "HIGH", "NA", None],
    ),
    "dates": (
        Date("x", ("?",), (Cut(DAY),), ranges=((DAY + -400, inf),)),
        [
            *(date(2024, 2, 29), date(2024, 3, 1), date(2020, 1, 1), datetime(2024, 3, 1)),
            *(datetime(2024, 3, 1, 9), "2024-02-29", "soon", 5, None),
        ],
    ),
}


def one_question(feature, with_otherwise=False):
    builder = TreeBuilder([feature])
    edges = [(test, builder.leaf(at)) for at, test in enumerate(feature.tests(0))]
    if with_otherwise:
        return Tree.of(builder.tree(builder.ask(feature.name, edges[:1], builder.leaf(-1))))
    return Tree.of(builder.tree(builder.ask(feature.name, edges)))


def random_tree(seed):
    """Even seeds are deterministic. Shared subtrees, dead ends and `otherwise` occur in all."""
    rng, is_wild = Random(seed), seed % 2
    cuts = sorted(Cut(threshold, rng.random() < 0.5) for threshold in rng.sample(THRESHOLDS, 2))
    features = [
        Feature("kind", ("c", "b", "a", *rng.choice([(), ("?",), ("(other)",)]))),
        Feature("size", rng.choice([(), ("?",)]), tuple(cuts)),
        ordinal("risk", ["low", "medium", "high"], has_missing=rng.random() < 0.5),
    ]
    builder = TreeBuilder(features)
    made = [builder.leaf(answer) for answer in ("yes", "no", (1, "b"))]
    for _ in range(rng.randint(2, 4 if is_wild else 8)):
        feature = rng.choice(features)
        tests = list(feature.tests(rng.randrange(2))[rng.random() < 0.2 :])
        if is_wild:
            tests += rng.sample(feature.tests(rng.randrange(2)), 1)
        edges = [(test, rng.choice(made[-3:])) for test in tests]
        made.append(builder.ask(feature.name, edges, rng.choice([None, None, *made[-2:]])))
    return Tree.of(builder.tree(*made[-1 - is_wild :]))


def rows_for(tree):
    """All combinations of the values, an unseen one, a missing one, and numbers at each cut."""
    options = []
    for feature in tree.features:
        if feature.reads_numerals:
            known = [nextafter(t, to) for t, _ in feature.cuts for to in (-inf, t, inf)]
        else:
            known = feature.levels or [*sorted({*feature.values} - {"?", "(other)"}), "unseen"]
        options.append([*known, None])
    return [dict(zip(tree.feature_named, row, strict=True)) for row in product(*options)]


def with_model(*members, classes=()):
    """A tree that leaves a missing x or y to a model, whose trees ask whether x is missing."""
    features = (Feature("x", (), (Cut(1.0),)), Feature("y", (), (Cut(0.0),)))
    edges = (Edge(Compare("<=", 1.0), 0), Edge(Compare(">", 1.0), 1))
    trees = [
        Tree(features, (Leaf(low), Leaf(high), Ask("x", edges, at % 2)), (2,))
        for at, (low, high) in enumerate(members)
    ]
    required = tuple(Required.of(f, Fallback(tuple(trees), classes)) for f in features)
    return Tree(required, (Leaf("low"), Leaf("high"), Ask("x", edges)), (2,))


FOREST = with_model(
    (((0.75, 0.25),), ((0.0, 1.0),)),
    (((1.0, 0.0),), ((0.5, 0.5),)),
    classes=(("a", "b"),),
)


def with_answers(*answers):
    builder = TreeBuilder([feature := Feature("x", tuple("abcdef"[: len(answers)]))])
    edges = [(OneOf((v,)), builder.leaf(a)) for v, a in zip(feature.values, answers, strict=True)]
    return Tree.of(builder.tree(builder.ask("x", edges)))


@cache
def cases():
    """Each by its name: a tree, and rows for it."""
    trees = {f"random {seed}": random_tree(seed) for seed in range(12)}
    trees |= {f"text {at}": stump(text, text, text) for at, text in enumerate(TEXTS)}
    trees |= {
        "hypothesis": MIXED,
        "leaf": replace(parity(0), features=parity(1).features),
        "model": with_model(("a", "b")),
        "number answers": with_answers(1, -2.5, 0.1 + 0.2),
        "big answers": with_answers(BIG, None),
        "truth answers": with_answers(True, False),
        "mixed answers": with_answers(1, "one", True, (), (1, (2, 3)), None),
    }
    found = {name: (tree, rows_for(tree)) for name, tree in trees.items()}
    for name, (feature, cells) in READINGS.items():
        rows = [{"x": cell} for cell in cells]
        found[name] = one_question(feature), rows
        found[f"{name}, otherwise"] = one_question(feature, with_otherwise=True), rows
    found["deep"] = staircase(45), [{"x": x} for x in (-0.5, 5.5, 6.5, 39.5, 43.5, 99.0, None)]
    return found
