"""Small random rule systems and forests, and their optima by brute force."""

from functools import cache
from itertools import product

from exactree_models.conditions import Rule
from exactree_models.features import Compare, Cut, Feature
from exactree_models.rules import RuleSystem

TASKS = ("all-rules", "first", "any", "count", "decisions", "majority", "conflicts")


def random_features(rng, most=4):
    def feature(name):
        if rng.random() < 0.3:
            return Feature(name, tuple("abcd"[: rng.randint(1, 4)]))
        cuts = tuple(Cut(float(at), rng.random() < 0.7) for at in range(rng.randint(1, 3)))
        return Feature(name, ("?",) * (rng.random() < 0.3), cuts)

    return [feature(f"f{index}") for index in range(rng.randint(1, most))]


def _random_tests(rng, feature):
    return feature.tests(rng.randrange(len(feature.cuts)) if feature.is_number else None)


def random_system(rng, most_features=4):
    features = random_features(rng, most_features)

    def rule():
        conditions = []
        for feature in rng.choices(features, k=rng.randint(0, 3)):
            tests = _random_tests(rng, feature)
            conditions.append(
                (feature.name, rng.sample(tests, rng.randint(1, max(1, len(tests) - 1))))
            )
        return Rule(conditions, rng.randrange(3))

    def by_codes(given):
        return (
            sum(
                at * f.code(value)
                for at, (f, value) in enumerate(zip(features, given, strict=True), 1)
            )
            % 3
        )

    task = rng.choice([*TASKS, by_codes])
    return RuleSystem([rule() for _ in range(rng.randint(0, 7))], features, task=task)


def random_forest(rng, features=None, trees=None, depth=2, classes=3):
    features = features or random_features(rng)

    def leaves(path):
        if len(path) == depth or rng.random() < 0.1:
            return [Rule(path, rng.randrange(classes))]
        feature = rng.choice(features)
        return [
            rule
            for test in _random_tests(rng, feature)
            for rule in leaves([*path, (feature.name, test)])
        ]

    rules = [rule for _ in range(trees or rng.randint(1, 6)) for rule in leaves([])]
    return RuleSystem(rules, features, task="majority")


def numbers(count, cuts):
    return [Feature(f"x{at}", (), tuple(Cut(float(c)) for c in range(cuts))) for at in range(count)]


def above(threshold):
    return Compare(">", float(threshold))


def front(features, answer, free=...):
    """The least (depth, leaves, nodes) over all trees. Inputs that answer `free` need no leaf."""
    answers = {codes: answer(codes) for codes in product(*(range(f.size) for f in features))}

    def splits(box):
        for at, (feature, codes) in enumerate(zip(features, box, strict=True)):
            for cut in range(len(feature.cuts)) if feature.is_number else [None]:
                masks = map(feature.mask, feature.tests(cut))
                parts = [tuple(code for code in codes if mask >> code & 1) for mask in masks]
                if len(parts := [part for part in parts if part]) > 1:
                    yield [(*box[:at], part, *box[at + 1 :]) for part in parts]

    def least(vectors):
        vectors = set(vectors)
        return [
            v for v in vectors if not any(w != v and all(map(int.__le__, w, v)) for w in vectors)
        ]

    @cache
    def vectors(box):
        found = {answers[codes] for codes in product(*box)}
        if len(found) == 1:
            return [(0, 0, 0) if found == {free} else (0, 1, 1)]
        options = []
        for parts in splits(box):
            sums = [(1, 0, 1)]
            for part in parts:
                pairs = product(sums, vectors(part))
                sums = least((max(a[0], b[0] + 1), a[1] + b[1], a[2] + b[2]) for a, b in pairs)
            options += sums
        return least(options)

    whole = tuple(tuple(range(feature.size)) for feature in features)
    return [dict(zip(("depth", "leaves", "nodes"), v, strict=True)) for v in vectors(whole)]
