"""Trials of trees with errors, and of the rules for their leaves."""

from collections import Counter, defaultdict
from fractions import Fraction
from math import inf
from unittest.mock import patch

import exactree
from exactree import Table
from exactree.api.routes import WITH_ERRORS, OnListing
from exactree_models.tree import Ask
from tests.differential import drawing
from tests.differential.trial import SECONDS, SHAPES, SOLVERS
from tests.oracle import COSTS, Plain, undominated
from tests.strategies import random_table

PENALIZED = "penalized-errors"


# Tables


def small(rng):
    size = rng.choice([(8, 4, 3), (14, 4, 3), (16, 5, 2), (20, 3, 5)])
    return random_table(rng, *size, priced=rng.random() < 0.6)


def tiny(rng):
    return random_table(rng, 10, 3, 3, priced=rng.random() < 0.5)


def numeric(rng):
    return _noisy(rng, rng.randint(2, 14), rng.choices(["number"] * 4 + ["gaps", "word"], k=3))


def bits(rng):
    return _noisy(rng, rng.randint(2, 40), ["bit"] * rng.randint(1, 5))


def word_sized(rng):
    """As many rows as fill a word or a vector, give or take."""
    count = rng.choice([16, 32, 32, 64, 64, 128]) + rng.choice([-1, 0, 1])
    kinds = rng.choice([["bit"] * 4, ["number", "bit"], ["gaps", "word"], ["word"] * 3])
    return _noisy(rng, count, kinds, distinct=6)


def _noisy(rng, count, kinds, distinct=None):
    """Classes that follow from two columns, but for some of the rows."""

    def column(kind):
        numbers = [at + 0.5 for at in range(rng.choice([2, 4, distinct or count]))]
        pools = {"bit": rng.choice(["01", "0001"]), "word": "abc?"[: rng.randint(2, 4)]}
        pools |= {"number": numbers, "gaps": [*numbers, *[None] * (1 + len(numbers) // 4)]}
        return rng.choices(pools[kind], k=count)

    rows = list(zip(*map(column, kinds), strict=True))
    classes, noise = "pqrstuvwx"[: rng.choice([2, 2, 2, 3, 4, 9])], rng.choice([1, 0.3, 0.1])
    planted = {(row[0], row[-1]): rng.choice(classes) for row in rows}
    decisions = [
        rng.choice(classes) if rng.random() < noise else planted[row[0], row[-1]] for row in rows
    ]
    amounts = rng.choice([[1], [1], [1], [1, 2, 3], [0, 1, 0.5, 7], [1, 40_000, 3_000_000_000]])
    return Table(rows, decisions, weights=[1, *rng.choices(amounts, k=count - 1)])


# Trials


def least(draw, engines, trial, tuned=0.3):
    """With the chance `tuned`, the goal is one that the tuned engine takes."""
    rng = trial.rng
    table, engine = draw(rng), rng.choice(engines)
    trial.problem = table
    # For a pair of averages, `solve` rounds such weights and says so.
    is_basic = rng.random() < tuned or engine in SOLVERS or table.weights.sum() > 10**6
    table, options, plain = _options(rng, table, is_basic=is_basic)
    costs = ["errors", *(SHAPES if is_basic else COSTS)]
    order = rng.choice([["errors"], ["errors"], rng.sample(costs, 1), rng.sample(costs, 2)])
    if "errors" in order and rng.random() < 0.3:
        options["leaf_price"] = rng.choice([0, Fraction(1, 3), 0.5, 1, 2, 100])
    capped = rng.sample(["depth", "depth", "nodes", "leaves", "errors"], rng.choice([0, 1, 1, 2]))
    if {"errors", "uncertainty", "min_leaf"}.isdisjoint([*order, *capped, *options]):
        capped.append("errors")
    priced = [PENALIZED if name == "errors" and "leaf_price" in options else name for name in order]
    plain = _with_leaves(plain, options)
    caps = _caps(rng, plain, priced, capped)
    trial.facts |= {"minimize": ",".join(order), "caps": caps}
    goal = order, caps, plain.optimum(",".join(priced), caps)
    if "errors" not in (*order, *caps) and "uncertainty" not in options:
        # Greedy refuses a least size of perfect leaves where equal rows conflict.
        trial.solve(table, goal, "auto" if engine == "greedy" else engine, plain, **options)
    elif (result := trial.solve(table, goal, engine, **options)).tree:
        _assert_finished(result, plain)


def on_a_core(trial):
    """Small tables take the way of a large one, whose search leaves most rows out."""

    def draw(rng):
        return _noisy(rng, rng.randint(4, 24), ["number", "number", "bit"], distinct=5)

    always = {"FEWEST_ROWS_FOR_CORE": 0, "MOST_ERRORS_FOR_CORE": inf}
    with (
        patch("exactree.engines.errors.binary.search.suits", return_value=False),
        patch.multiple("exactree.engines.errors.columns.search", **always),
    ):
        least(draw, ["search"], trial, tuned=1)


def pareto(trial):
    rng = trial.rng
    table = trial.problem = rng.choice([small, numeric, bits])(rng)
    table, options, plain = _options(rng, table, is_basic=rng.random() < 0.6)
    axes = rng.sample(["errors", rng.choice([*SHAPES, "leaves", *COSTS])], 2)
    if "uncertainty" in options and rng.random() < 0.7:
        axes = rng.sample(COSTS, 2)
    plain = _with_leaves(plain, options)
    caps = _caps(rng, plain, axes, rng.choice([[], ["depth"], ["depth"], ["leaves"]]))
    names = list(dict.fromkeys([*axes, *caps]))
    within = {
        vector[:2]
        for vector in plain.front(names)
        if all(vector[names.index(name)] <= cap for name, cap in caps.items())
    }
    options |= {f"max_{name}": cap for name, cap in caps.items()}
    trial.facts |= {"axes": ",".join(axes), **options}
    front = exactree.pareto(table, axes, time_limit=SECONDS, **options)
    found = [point.values for point in front.points]
    assert front.stopped == "finished"
    assert found == undominated(within), f"found {found}, expected {undominated(within)}"


def against_each_other(trial):
    """Past brute force. A 0/1 column as a number goes to the search on sorted columns."""
    rng = trial.rng
    kinds = rng.choice([["bit"] * rng.randint(6, 11), ["number", "number", "gaps", "word", "bit"]])
    table = trial.problem = _noisy(rng, rng.choice([63, 65, 130, 257, 600]), kinds, distinct=12)
    options = {"max_depth": rng.choice([2, 3, 3, 4] if len(kinds) > 5 else [2, 2, 3])}
    options |= rng.choice(
        [{}, {}, {"max_leaves": rng.randint(3, 8)}, {"max_nodes": rng.randint(4, 13)}]
    )
    options |= rng.choice([{}, {}, {"leaf_price": rng.choice([0.5, 2])}])
    options |= rng.choice([{}, {}, {"min_leaf": rng.choice([2, 5, 20])}])
    minimize = rng.choice(["errors", "errors", "errors,nodes", "errors,leaves"])
    options |= {"workers": rng.choice([1, 2]), "time_limit": SECONDS}
    trial.facts |= {"minimize": minimize, **options}
    results = [exactree.solve(table, minimize, **options)]
    if len(kinds) > 5:
        rows = [table.row(row).values() for row in range(len(table))]
        spread = [[int(cell) + 0.5 for cell in row] for row in rows]
        results.append(exactree.solve(drawing.like(table, spread), minimize, **options))
    on_listing = [route for route in WITH_ERRORS if isinstance(route.engine, OnListing)]
    with patch("exactree.api.routing.routes_for", return_value=on_listing):
        results.append(exactree.solve(table, minimize, **options))
    trial.is_proved = all(result.status == "optimal" for result in results)
    lowers = [tuple(each.lower_bound for each in result.bounds) for result in results]
    uppers = [tuple(each.value for each in result.bounds) for result in results if result.tree]
    assert max(lowers) <= min(uppers), f"{lowers} to {uppers}"


def _options(rng, table, *, is_basic):
    """The table, perhaps with ordered columns, keywords of `solve`, and what the oracle sees."""
    options, orders = {}, drawing.orders(rng, table) if rng.random() < 0.2 else {}
    given = drawing.like(table, ordinal=orders) if orders else table
    if rng.random() < 0.3:
        options["min_leaf"] = rng.choice([2, 2, 3, 5])
    if not is_basic and rng.random() < 0.4:
        options["uncertainty"] = rng.choice(["me", "rt"])
        options["alpha"] = rng.choice([0, 0.1, 0.25, 0.5, 1])
    if rng.random() < 0.15:
        factors = [rng.choice([1, 2, 5, Fraction(1, 2)]) for _ in table.decision.values]
        options["class_weights"] = dict(zip(table.decision.values, factors, strict=True))
        pairs = zip(table.weights.tolist(), table.decision.codes.tolist(), strict=True)
        table = drawing.like(
            table, weights=[w * table.weight_unit * factors[at] for w, at in pairs]
        )
    if rng.random() < 0.2:
        options["splits"] = "binary"
    return given, options, Plain.of(table, "splits" in options, orders)


def _with_leaves(plain, options):
    names = ("leaf_price", "min_leaf", "uncertainty", "alpha")
    return plain.with_leaves(**{name: options[name] for name in names if name in options})


def _caps(rng, plain, order, capped):
    """Caps near the costs of some good tree."""
    names = list(dict.fromkeys([*order, *capped]))
    point = dict(zip(names, rng.choice(plain.front(names) or [[3] * len(names)]), strict=True))
    return {name: max(0, point[name] + rng.choice([-1, 0, 0, 0, 1, 2])) for name in capped}


def _assert_finished(result, plain):
    """Recounts the leaves and the errors, and tries the tree without each of its questions."""
    tree, classes, rules = result.tree, result.problem.decision.values, plain.leaf_rules
    visits = list(_visits(tree, tree.roots[0], range(len(plain.rows)), plain))

    def votes(rows):
        weights = Counter()
        for row in rows:
            weights[classes[plain.decisions[row]]] += plain.weights[row] * plain.weight_unit
        return weights

    def fewest_errors(index, rows):
        """With the best answer in each leaf. Infinite if a row finds no branch."""
        ends = [end for end in _visits(tree, index, rows, plain) if not isinstance(end[0], Ask)]
        if sum(len(rows) for _, _, rows in ends) < len(rows):
            return inf
        return sum(votes(rows).total() - max(votes(rows).values()) for _, _, rows in ends)

    errors = 0
    for node, index, rows in visits:
        if not isinstance(node, Ask):
            assert len(rows) >= rules.least_rows, "a leaf is too small"
            assert dict(node.counts) == Counter(classes[plain.decisions[row]] for row in rows)
            errors += votes(rows).total() - votes(rows)[node.answer]
        elif not rules.uncertainty:
            without = [votes(rows).total() - max(votes(rows).values())]
            if not any(bounds.cost.is_average for bounds in result.bounds):
                without += [fewest_errors(child, rows) for child in node.children]
            assert fewest_errors(index, rows) < min(without), "a question saves no error"
    assert errors == result.cost("errors")


def _visits(tree, index, rows, plain):
    """Each node that some of the rows reach, with its index and these rows."""
    yield (node := tree.stored[index]), index, rows
    if not isinstance(node, Ask):
        return
    parts = defaultdict(list)
    for row in rows:
        value = tree.feature_named[node.feature].read(plain.rows[row][node.feature])
        taken = [edge for edge in node.edges if edge.test.holds(value)]
        if taken := taken or [edge for edge in node.edges if edge.to == node.otherwise]:
            parts[taken[0]].append(row)
    for edge, part in parts.items():
        yield from _visits(tree, edge.to, part, plain)
