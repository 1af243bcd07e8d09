"""Trees as people write them: with dead branches, needless questions, sharing and gaps."""

from itertools import product

from exactree_models.errors import InputError
from exactree_models.features import Compare, Cut, Feature, OneOf
from exactree_models.tree import Ask, Tree, TreeBuilder
from tests.engines.diagram.samples import random_features

NOTHING = "no answer"


def random_tree(rng, features=None, gaps=0.0, overlaps=False):
    builder = TreeBuilder(features or random_features(rng, 3))
    made = [builder.leaf(answer) for answer in "abc"[: rng.randint(2, 3)]]
    for _ in range(rng.randint(0, 9)):
        feature = rng.choice(builder.features)
        tests = list(feature.tests(rng.randrange(len(feature.cuts)) if feature.is_number else None))
        tests += rng.choices(tests, k=overlaps and rng.randint(0, 1))
        tests = [test for test in tests if rng.random() >= gaps] or tests
        made.append(builder.ask(feature.name, [(t, rng.choice(made[-4:])) for t in tests]))
    return builder.tree(*made[-1 - (overlaps and rng.randint(0, 1)) :])


def inputs(features):
    for codes in product(*(range(feature.size) for feature in features)):
        yield {f.name: f.example(code) for f, code in zip(features, codes, strict=True)}


def reached(tree, row):
    """The answers that an input can get to."""
    nodes = list(tree.roots)
    for at in nodes:
        if isinstance(node := tree.stored[at], Ask):
            nodes += [to for test, to in node.edges if test.holds(row[node.feature])]
    return {tree.stored[at].answer for at in nodes if not tree.stored[at].children}


def answer(tree, row):
    try:
        return tree.predict([row])[0]
    except InputError:
        return NOTHING


def written(nested):
    """From an answer, (name, threshold, low, high) or (name, {value: subtree})."""
    builder, cuts, values = TreeBuilder(()), {}, {}

    def build(node):
        if not isinstance(node, tuple):
            return builder.leaf(node)
        if len(node) == 2:
            values.setdefault(node[0], {}).update(node[1])
            return builder.ask(node[0], [(OneOf((v,)), build(to)) for v, to in node[1].items()])
        name, threshold, low, high = node
        cuts.setdefault(name, set()).add(Cut(float(threshold)))
        tests = Compare("<=", float(threshold)), Compare(">", float(threshold))
        return builder.ask(name, zip(tests, map(build, (low, high)), strict=True))

    root = build(nested)
    features = [Feature(name, (), tuple(sorted(used))) for name, used in cuts.items()]
    features += [Feature(name, tuple(used)) for name, used in values.items()]
    return Tree(tuple(features), builder.tree().stored, (root,))


def parity(count, order=None):
    """A graph of two nodes for each feature, which unfolds to 2^count leaves."""
    builder = TreeBuilder(Feature(f"b{at}", ("0", "1")) for at in range(count))
    even, odd = builder.leaf("even"), builder.leaf("odd")
    for at in order or range(count):
        tests = builder.features[at].tests()
        even, odd = [
            builder.ask(f"b{at}", zip(tests, pair, strict=True))
            for pair in ((even, odd), (odd, even))
        ]
    return builder.tree(even)
