"""Hypothesis strategies for small problems."""

from fractions import Fraction
from itertools import product
from random import Random

from hypothesis import strategies as st

from exactree_models.features import Compare
from exactree_models.rules import Not, Rule, RuleSystem
from exactree_models.table import Table
from exactree_models.tasks import TASKS


def random_table(rng, max_rows=14, max_features=4, max_values=3, numbers=True, priced=False):
    """A table with any of: conflicts, free choices, thresholds, missing values, weights, prices."""
    count = rng.randint(rng.choice([1, max_rows // 2 + 1]), max_rows)
    names = [f"f{index}" for index in range(rng.randint(1, max_features))]
    numeric = [name for name in names if numbers and rng.random() < 0.2]
    widest = rng.randint(2, max_values)
    domains = [
        ["1", "2.5", "4", "7", "?"][: rng.randint(2, 5)]
        if name in numeric
        else "abcdefgh"[: rng.randint(2, widest)]
        for name in names
    ]
    decisions = "pqrstuvw"[: rng.choice([2, 2, 3, 8])]
    weights = [1] + [rng.choice([0, 1, 2, 5, 0.5]) for _ in range(count - 1)]
    table = Table(
        [[rng.choice(domain) for domain in domains] for _ in range(count)],
        [rng.choice(decisions) for _ in range(count)],
        names,
        numeric=numeric,
        conflicts=rng.choice(["set", "majority", "any"]),
        weights=weights if priced and rng.random() < 0.5 else None,
    )
    prices = [0, 1, 1, 2, 3, 7, Fraction(5, 2), Fraction(2_000_001, 1_000_000)]
    return table.priced({name: rng.choice(prices) for name in names}) if priced else table


def tables(**options):
    """`random_table` with these options, from a seed."""
    return st.integers(0, 2**32).map(lambda seed: random_table(Random(seed), **options))


FREE_TASKS = ("some-rule", "all-decisions")
FORCED_TASKS = tuple(name for name in TASKS if name not in FREE_TASKS)
FAMILY_TASKS = ("all-rules", "conflicts", "subsets")


def random_system(rng, features=5, rules=7, values=3, numbers=0.0, tasks=FORCED_TASKS, longest=3):
    widest = rng.randint(2, values)
    domains = {
        f"f{index}": "number" if rng.random() < numbers else range(rng.randint(2, widest))
        for index in range(1, rng.randint(max(1, features - 2), features) + 1)
    }

    def allowed(domain):
        if domain == "number":
            tests = [Compare(rng.choice(["<", "<=", ">", ">="]), rng.randint(1, 3)), None, 2]
            chosen = rng.sample(tests, rng.randint(1, 2)) if rng.random() < 0.3 else tests[0]
            return Not(chosen) if rng.random() < 0.2 else chosen
        return rng.sample(domain, rng.choice([1, 1, 1, len(domain) - 1]))

    def rule():
        names = rng.sample(list(domains), min(len(domains), rng.randint(1 + longest // 3, longest)))
        return Rule({name: allowed(domains[name]) for name in names}, rng.randint(1, 3))

    count = rng.randint(1 + rules // 2, rules)
    return RuleSystem(
        [rule() for _ in range(count)],
        domains,
        default=rng.choice([None, 2, 7]),
        task=rng.choice(tasks),
        subsets=[rng.choices(range(1, count + 1), k=rng.randint(1, 2)) for _ in range(count)],
    )


def tiled_system(rng, features, length, extra=0):
    """Rules of one length that tile the inputs, but not as a tree's paths do, and some others.

    Random systems nearly always have h^a = h^d, and these often do not.
    """
    tiles = [dict(enumerate(bits)) for bits in product((0, 1), repeat=length)]
    for _ in range(60 * len(tiles)):
        tile, old, new = rng.choice(tiles), rng.randrange(features), rng.randrange(features)
        if old in tile and new not in tile and (twin := {**tile, old: 1 - tile[old]}) in tiles:
            for value, half in enumerate((tile, tiles[tiles.index(twin)])):
                del half[old]
                half[new] = value
    for _ in range(extra):
        tiles.append({f: rng.randrange(2) for f in rng.sample(range(features + 1), length - 1)})
    return RuleSystem([({f"f{f}": value for f, value in tile.items()}, 0) for tile in tiles])


def systems(**options):
    return st.integers(0, 2**32).map(lambda seed: random_system(Random(seed), **options))


def table_of(entries, width, names=None):
    """A table whose matrix has exactly these rows."""
    rows = [[int(column in entry) for column in range(width)] for entry in [(), *entries]]
    return Table(rows, [0] + [1] * len(entries), names)


def spread(table, width, random):
    """The same table with its columns scattered among constant ones, in the same order."""
    places = dict(
        zip(sorted(random.sample(range(width), len(table.names))), table.names, strict=True)
    )
    names = [places.get(place, f"constant{place}") for place in range(width)]
    rows = [[table.row(row).get(name, "-") for name in names] for row in range(len(table))]
    return Table(rows, table.decision, names)


@st.composite
def symbol_tables(draw):
    """Small tables, often with repeated rows, conflicts and missing values."""
    random = draw(st.randoms(use_true_random=True))
    width, values = random.randint(1, 6), random.choice(["01", "01?", "0001", "abcde"])
    rows = [random.choices(values, k=width) for _ in range(random.randint(1, 12))]
    rows += random.choices(rows, k=random.choice([0, 0, 2, 6]))
    return Table(rows, random.choices("xyz"[: random.randint(2, 3)], k=len(rows)))
