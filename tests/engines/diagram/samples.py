"""Small random rule systems and forests, and their optima by brute force."""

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

    def code(feature, value):
        if not feature.is_number:
            return feature.values.index(value)
        if value == "?":
            return feature.intervals
        return sum(value > at if inclusive else value >= at for at, inclusive in feature.cuts)

    def by_codes(given):
        pairs = enumerate(zip(features, given, strict=True), 1)
        return sum(at * code(feature, value) for at, (feature, value) in pairs) % 3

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
