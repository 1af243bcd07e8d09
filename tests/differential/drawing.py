"""Random problems of the shapes that the other tests' generators leave out."""

from dataclasses import replace
from fractions import Fraction
from itertools import product

from exactree import Rule, RuleSystem, Table
from exactree_models.features import Compare
from exactree_models.rules import Not
from tests.oracle import AnyDecision, Plain, inputs
from tests.strategies import FREE_TASKS, random_system, random_table, tiled_system

PRICES = [0, 1, 1, 2, 3, 7, Fraction(5, 2), Fraction(2_000_001, 1_000_000)]


def word_edge(rng):
    """A size at which a bitset takes another word."""
    return rng.choice([64, 128]) + rng.choice([-1, 0, 0, 1, 1, 2])


def priced(rng, problem):
    return problem.priced({feature.name: rng.choice(PRICES) for feature in problem.features})


def small_table(rng):
    rows, features, values = rng.choice([(8, 4, 3), (14, 4, 3), (16, 6, 2), (22, 5, 2), (20, 3, 5)])
    return random_table(rng, rows, features, values, priced=rng.random() < 0.7)


def _decided(rng, rows, **options):
    """Decisions that are noise, or follow from two columns but for a few rows."""
    decisions = range(rng.choice([2, 2, 3, 8, len(rows)]))
    noise = rng.choice([1, 0.1, 0.02])
    first, second = rng.choices(range(len(rows[0])), k=2)
    planted = {(row[first], row[second]): rng.choice(decisions) for row in rows}
    table = Table(
        rows,
        [
            rng.choice(decisions) if rng.random() < noise else planted[row[first], row[second]]
            for row in rows
        ],
        conflicts=rng.choice(["set", "majority", "any"]),
        weights=rng.choice([None, [1, *rng.choices([0, 1, 2, 9], k=len(rows) - 1)]]),
        **options,
    )
    return priced(rng, table)


def tall_table(rng):
    """About 64 or 128 distinct rows, a few of them twice."""
    count = word_edge(rng)
    shapes = [(3, 3, 3, 3), (5, 5, 3), (2, 2, 3, 3, 2)] if count < 70 else [(6, 6, 4), (4, 4, 3, 3)]
    shape = rng.choice([*shapes, (count, 2)])
    rows = rng.sample(list(product(*map(range, shape))), count)
    rows += rng.choices(rows, k=rng.choice([0, 0, 3]))
    numeric = ["f3"] if len(shape) == 3 and rng.random() < 0.3 else []
    return _decided(rng, rows, numeric=numeric, categorical=["f1"])


def wide_table(rng):
    """About 64 or 128 columns, most of them nearly constant, so that few are any good."""
    width, count = word_edge(rng), rng.randint(5, 7)
    values = rng.choice(["0000001", "000012", "00123"])
    return _decided(rng, [rng.choices(values, k=width) for _ in range(count)])


def small_system(rng, most_inputs=72, numbers=True):
    while True:
        if rng.random() < 0.1:
            system = tiled_system(rng, rng.randint(3, 5), rng.randint(2, 3), rng.randint(0, 2))
        else:
            system = random_system(
                rng,
                features=rng.randint(2, 5),
                rules=rng.choice([2, 4, 7, 10]),
                values=rng.choice([2, 2, 3, 4]),
                numbers=rng.choice([0, 0, 0.4]) if numbers else 0,
            )
        if system.input_count <= most_inputs:
            return _with_extras(rng, system)


def _with_extras(rng, system):
    every, luck = inputs(system), rng.random()
    if luck < 0.08:
        system = system.with_task(AnyDecision())
    elif luck > 0.85:
        system = system.with_task(rng.choice(FREE_TASKS))
    elif luck < 0.14 and system.is_uniform:
        truth = {codes: rng.choice([0, 0, 1, 2]) for codes in every}
        system = system.with_task(lambda values: truth[tuple(values)])
    if not system.is_uniform or rng.random() < 0.2:
        rows = [system.example(codes) for codes in rng.choices(every, k=rng.randint(1, 12))]
        system = system.weighted(rows, [rng.choice([1, 1, 3, 0.5]) for _ in rows])
    return priced(rng, system)


def sampled_system(rng):
    """Samples at and between the thresholds, several of them in one interval."""
    while True:
        system = random_system(rng, features=4, rules=4, values=2, numbers=0.45)
        pools = [
            [*rng.sample([-1, 0, 1, 1.25, 1.5, 2, 2.5, 3, 8, 9], 3), *f.values]
            if f.is_number
            else f.values
            for f in system.features
        ]
        rows = [
            dict(zip(system.positions, map(rng.choice, pools), strict=True))
            for _ in range(rng.randint(2, 6))
        ]
        system = system.weighted(rows, [1, *rng.choices([0, 1, 1, 4], k=len(rows) - 1)])
        if system.input_count <= 36 and len(Plain.of(system).rows) <= 48:
            return priced(rng, system)


def reworded(rng, system):
    """The system with dead rules, an unread feature, other names and other spellings of answers.

    Its task must not depend on the order of the decisions.
    """
    names = {feature.name: f"g{rng.randrange(999)}_{feature.name}" for feature in system.features}
    spelled = dict(zip((0, 1, 2, 3, 7), rng.sample([True, 1, "1", "1 ", False, 0], 5), strict=True))
    rules = [
        Rule([t._replace(feature=names[t.feature]) for t in rule.terms], spelled[rule.decision])
        for rule in system.rules
    ]
    for feature in rng.choices(system.features, k=rng.randint(0, 3)):
        name, cut = names[feature.name], rng.choice([0.5, 1.4, 2, 5, 8.5])
        allowed = Compare("<", cut) if feature.is_number else rng.choice(feature.values)
        terms = [*Rule({name: allowed}, 0).terms, *Rule({name: Not(allowed)}, 0).terms]
        rules.insert(rng.randint(0, len(rules)), Rule(terms, "never"))
    domains = {names[feature.name]: feature for feature in system.features}
    domains |= {"unread": ["u", "v"]} if rng.random() < 0.3 else {}
    domains = dict(rng.sample(list(domains.items()), len(domains)))
    other = RuleSystem(rules, domains, default=spelled.get(system.default), task=system.task)
    if system.samples is None:
        return other
    rows = [dict(zip(names.values(), row, strict=True), unread="u") for row in system.samples]
    return other.weighted(rows, system.samples.values())


def long_system(rng):
    """About 64 or 128 rules over a few features."""
    domains = {
        f"f{index}": range(size) for index, size in enumerate(rng.choice([(4, 4, 3), (3,) * 4]))
    }
    names, count = list(domains), word_edge(rng)
    pool = [
        {name: rng.choice(domains[name]) for name in rng.sample(names, rng.randint(2, len(names)))}
        for _ in range(rng.choice([3, 8, count]))
    ]
    rules = [Rule(rng.choice(pool[:-1]), rng.randint(1, 3)) for _ in range(count - 1)]
    task = rng.choice(["all-rules", "first", "any", "count", "decisions", "majority"])
    return priced(rng, RuleSystem([*rules, Rule(pool[-1], 2)], domains, task=task))


def side_by_side(rng):
    """A system of about 64 or 128 features, and the small systems that it joins.

    They share no feature, so their depths and costs add up, and their leaves multiply.
    """
    width, values = word_edge(rng), rng.choice([2, 2, 3])
    kinds = [priced(rng, random_system(rng, 4, 3, values, tasks=["all-rules"])) for _ in range(3)]
    parts, rules, domains, prices = [], [], {}, {}
    while len(domains) < width:
        parts.append(part := rng.choice(kinds))
        own = f"p{len(parts)}"
        rules += [
            Rule([term._replace(feature=own + term.feature) for term in rule.terms], rule.decision)
            for rule in part.rules
        ]
        domains |= {own + feature.name: feature.values for feature in part.features}
        prices |= {own + feature.name: feature.price for feature in part.features}
    rng.shuffle(rules)
    domains = dict(rng.sample(list(domains.items()), len(domains)))
    return RuleSystem(rules, domains).priced(prices), parts


def disguised(rng, table):
    """The table with rows and columns repeated and shuffled, and its names and symbols changed."""
    rows = list(range(len(table)))
    # A majority may change if only some rows are repeated, and a tie if the decisions are renamed.
    is_vote = table.conflicts == "majority"
    rows += rows if is_vote else rng.choices(rows, k=rng.choice([0, 3, 70]))
    columns = list(range(len(table.names)))
    columns += rng.choices(columns, k=rng.choice([0, 2, word_edge(rng) - len(columns)]))
    rng.shuffle(rows)
    rng.shuffle(columns)
    cells, features = [], {}
    for place, index in enumerate(columns):
        feature, (_, values, codes) = table.features[index], table.columns[index]
        if feature.is_number:
            values = [value if value == "?" else str(3 * float(value) - 8) for value in values]
        else:
            values = [f"v{number}" for number in rng.sample(range(999), len(values))]
        cells.append([values[codes[row]] for row in rows])
        # A copy may cost more, as long as one column of its kind keeps the price.
        surcharge = rng.choice([0, 1, 5]) * (index in columns[place + 1 :])
        features[f"c{rng.randrange(999)}_{place}"] = replace(
            feature, price=feature.price + surcharge
        )
    decisions = table.decision.values
    decisions = decisions if is_vote else rng.sample(range(999), len(decisions))
    return Table(
        list(zip(*cells, strict=True)),
        [decisions[table.decision.codes[row]] for row in rows],
        list(features),
        numeric=[name for name, feature in features.items() if feature.is_number],
        conflicts=table.conflicts,
        weights=table.weights[rows],
    ).priced({name: feature.price for name, feature in features.items()})


def like(table, rows=None, weights=None, ordinal=None):
    """The table with other cells or weights, or with ordered columns."""
    weights = weights or [weight * table.weight_unit for weight in table.weights.tolist()]
    other = Table(
        rows or [list(table.row(row).values()) for row in range(len(table))],
        table.decision,
        table.names,
        numeric=[feature.name for feature in table.features if feature.is_number],
        conflicts=table.conflicts,
        weights=weights,
        ordinal=ordinal,
    )
    return other.priced({feature.name: feature.price for feature in table.features})


def orders(rng, table):
    """For most categories, an order of their values and of one that no row has."""
    words = {f.name: sorted({*f.values, "z"} - {"?"}) for f in table.features if not f.is_number}
    chosen = [name for name, values in words.items() if values[1:] and rng.random() < 0.7]
    return {name: rng.sample(words[name], len(words[name])) for name in chosen}


def tiny_table(rng):
    return random_table(rng, 12, 4, 3)


def tiny_system(rng):
    return small_system(rng, most_inputs=18)


def any_small(rng):
    return small_table(rng) if rng.random() < 0.6 else small_system(rng, 36)


def any_tiny(rng):
    return rng.choice([tiny_table, tiny_system])(rng)


def any_edge(rng):
    return rng.choice([tall_table, wide_table])(rng)


def medium_table(rng):
    """Too large for a greedy tree to be the best, or for a cache of a few entries."""
    return _noise(rng, rng.randint(20, 36), rng.randint(6, 7))


def large_table(rng):
    """Past brute force."""
    return _noise(rng, rng.choice([30, 45, 63, 65]), rng.randint(8, 11))


def _noise(rng, count, width):
    domains = [rng.choice(["01", "01", "01", "0001", "012"]) for _ in range(width)]
    rows = [[rng.choice(domain) for domain in domains] for _ in range(count)]
    return _decided(rng, rows, numeric=rng.choice([[], [], ["f1", "f2"]]))


def large_system(rng):
    """Past brute force, and on both sides of the size at which `auto` stops listing the inputs."""
    features, values, numbers = rng.choice([(9, 2, 0), (13, 2, 0), (7, 3, 0), (6, 2, 0.5)])
    return priced(rng, random_system(rng, features, rng.choice([5, 8, 12]), values, numbers))
