"""Random rule systems, and what is true of them, worked out from the definitions."""

from collections import Counter
from functools import cache
from itertools import combinations, product
from random import Random

from hypothesis import strategies as st

from exactree_models.features import Compare
from exactree_models.rules import Not, Rule, RuleSystem
from exactree_models.tasks import TASKS

FAMILY_TASKS = ("all-rules", "conflicts", "subsets")


def random_system(rng, features=5, rules=7, values=3, numbers=0.0, tasks=tuple(TASKS), longest=3):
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


def inputs(system):
    return list(product(*(range(feature.size) for feature in system.features)))


def right_answer(system, codes):
    applies = [
        number
        for number, box in enumerate(system.masks, 1)
        if all(mask >> codes[feature] & 1 for feature, mask in box.items())
    ]
    decision = dict(enumerate(system.decisions, 1))
    votes = Counter(decision[number] for number in applies)
    subsets = (tuple(rule + 1 for rule in subset) for subset in system.subsets)
    return {
        "all-rules": lambda: tuple(applies),
        "first": lambda: decision[applies[0]] if applies else system.default,
        "any": lambda: bool(applies),
        "count": lambda: len(applies),
        "decisions": lambda: tuple(sorted(votes)),
        "majority": lambda: max(sorted(votes), key=votes.get, default=system.default or 0),
        "conflicts": lambda: tuple(
            (a, b) for a, b in combinations(applies, 2) if decision[a] != decision[b]
        ),
        "subsets": lambda: tuple(w for w in subsets if set(w) <= set(applies)),
    }[system.task.name]()


def answers(system):
    return {codes: right_answer(system, codes) for codes in inputs(system)}


def least(system, cost):
    """The least depth, nodes, leaves or cost of a deterministic tree."""
    answer = answers(system)

    @cache
    def best(rows, paid):
        if len({answer[row] for row in rows}) == 1:
            return int(cost in ("nodes", "leaves"))
        options = []
        for index, feature in enumerate(system.features):
            for cut in range(len(feature.cuts)) if feature.is_number else [None]:
                parts = {}
                for row in rows:
                    code = row[index]
                    reply = code if cut is None else (code > cut, code >= feature.intervals)
                    parts.setdefault(reply, []).append(row)
                if len(parts) > 1:
                    now = paid | {index} if cost == "cost" else paid
                    below = [best(tuple(part), now) for part in parts.values()]
                    price = 0 if index in paid else feature.price
                    own = {"depth": 1, "nodes": 1, "leaves": 0, "cost": price}[cost]
                    options.append(own + (max if cost in ("depth", "cost") else sum)(below))
        return min(options)

    return best(tuple(answer), frozenset())


def largest_certificate(system):
    """h^a, for whole-feature questions."""
    answer, count = answers(system), len(system.features)
    uncertified = set(answer)
    for size in range(count + 1):
        for kept in combinations(range(count), size):
            seen = {}
            for codes, given in answer.items():
                seen.setdefault(tuple(codes[f] for f in kept), set()).add(given)
            uncertified = {x for x in uncertified if len(seen[tuple(x[f] for f in kept)]) > 1}
        if not uncertified:
            break
    return size


def walked(system, strategy, codes):
    """A strategy's answer for an input, and the features that it read."""
    given, asked = system.example(codes), []
    return strategy.walk(lambda name: asked.append(name) or given[name]), asked
