"""Trials of counting, streaming and sampling, against a list of all trees."""

from fractions import Fraction
from itertools import islice
from unittest.mock import patch

import exactree
from exactree.api import counting
from exactree_models.tree import Ask, Edge, Leaf, Tree
from tests.differential import drawing, intervals
from tests.differential.trial import SHAPES
from tests.oracle import COSTS, Plain
from tests.strategies import random_system, random_table

MOST_TREES = 1500
MOST_STREAMED = 150
LEAF_RULES = ("min_leaf", "leaf_price", "uncertainty", "alpha")


def of_table(trial):
    _compare(trial, lambda: random_table(trial.rng, 10, 4, 3, priced=True), COSTS)


def of_numbers(trial):
    _compare(trial, lambda: intervals.table(trial.rng, 8), COSTS)


def smallest(trial):
    costs = ["depth", *[trial.rng.choice(["nodes", "leaves"])] * 2]
    _compare(trial, lambda: random_table(trial.rng, 12, 4, 3), costs)


def fewest_errors(trial, draw=lambda rng: random_table(rng, 10, 3, 3, priced=True)):
    """Binary splits and a cap on depth suit the tuned search."""
    rng = trial.rng
    rules = {"min_leaf": rng.choice([1, 1, 2]), "max_depth": rng.randint(1, 3), "splits": "binary"}
    first = rng.choice(["errors", "penalized-errors"])
    if first == "penalized-errors":
        rules["leaf_price"] = rng.choice([0.5, 1, 2])
    _compare(trial, lambda: draw(rng), SHAPES, first, **rules)


def of_rules(trial):
    rng = trial.rng

    def with_numbers():
        """It has no samples, between which the oracle would cut too."""
        while (system := random_system(rng, features=2, rules=3, numbers=0.6)).input_count > 18:
            pass
        return system

    if rng.random() < 0.6:
        _compare(trial, lambda: drawing.small_system(rng, 18, numbers=False), COSTS)
    else:
        _compare(trial, with_numbers, (*SHAPES, "cost"))


def with_errors(trial):
    rng = trial.rng
    rules = {"min_leaf": rng.choice([1, 1, 2])}
    first = rng.choice(["errors", "errors", "penalized-errors", "nodes", "depth"])
    if first == "penalized-errors":
        rules["leaf_price"] = rng.choice([0.5, 1, 2])
    elif rng.random() < 0.3:
        rules |= {"uncertainty": rng.choice(["me", "rt"]), "alpha": rng.choice([0.2, 0.5])}
    if "errors" not in first and rng.random() < 0.6:
        rules["max_errors"] = rng.randrange(3)
    _compare(trial, lambda: random_table(rng, 8, 3, 3, priced=True), COSTS, first, **rules)


def questions_of(tree, plain):
    """A tree in the form of `Plain.trees`."""
    names = list(plain.rows[0])
    found, waiting = set(), [(tree.roots[0], range(len(plain.rows)))]
    for index, rows in waiting:
        if isinstance(node := tree.stored[index], Ask):
            stump, parts = _stump(tree, node), [[] for _ in node.edges]
            for row in rows:
                parts[stump.walk(plain.rows[row].get)].append(row)
            sets = frozenset(sum(1 << row for row in part) for part in parts)
            found.add((names.index(node.feature), sets))
            waiting += zip(node.children, parts, strict=True)
    return frozenset(found)


def _stump(tree, question):
    """The question alone, which answers with the number of the branch."""
    edges = tuple(Edge(test, at) for at, (test, _) in enumerate(question.edges))
    children = question.children
    otherwise = children.index(question.otherwise) if question.otherwise in children else None
    stored = (*map(Leaf, range(len(edges))), Ask(question.feature, edges, otherwise))
    return Tree(tree.features, stored, (len(edges),))


def _compare(trial, draw, costs, first=None, **rules):
    rng, every = trial.rng, None
    order = list(dict.fromkeys([first or rng.choice(costs), *rng.sample(costs, 2)]))
    order, is_binary = order[: rng.choice([1, 1, 2, 3])], rng.random() < 0.3 or "splits" in rules
    counts_errors = "errors" in order[0] or "max_errors" in rules
    leaf_rules = {name: value for name, value in rules.items() if name in LEAF_RULES}
    while every is None:
        trial.problem = problem = draw()
        plain = Plain.of(problem, is_binary).with_leaves(**leaf_rules)
        every = plain.trees(counts_errors, MOST_TREES)

    some = rng.choice(list(every.values())) if every else dict.fromkeys(SHAPES, 2)
    caps = {name: max(0, some[name] - rng.randrange(2)) for name in SHAPES if rng.random() < 0.2}
    options = rules | {f"max_{name}": cap for name, cap in caps.items()}
    caps = {
        name: options[f"max_{name}"] for name in (*SHAPES, "errors") if f"max_{name}" in options
    }
    margin = rng.choice([0, 0, Fraction(1, 2), 1, 3]) if len(order) == 1 else 0
    options |= {"splits": "binary" if is_binary else "multiway", "margin": margin or None}
    trial.facts |= {"minimize": ",".join(order), **options}

    values = {
        tree: tuple(own[name] for name in order)
        for tree, own in every.items()
        if all(own[name] <= cap for name, cap in caps.items())
    }
    best = min(values.values(), default=(0,))
    wanted = {tree for tree, own in values.items() if own <= (best[0] + margin, *best[1:])}
    # With no subtables allowed, a count goes by a search wherever one serves.
    trial.facts["subtables"] = most = rng.choice([0, counting.SUBTABLES_BEFORE_SEARCH])
    with patch.object(counting, "SUBTABLES_BEFORE_SEARCH", most):
        result = exactree.solve(problem, order, all=True, **options)
    assert result.count == result.count_lower_bound == len(wanted), f"{result}\n{len(wanted)}"
    if not wanted:
        assert result.status == "infeasible"
        return

    asked = [{problem.features[feature].name for feature, _ in tree} for tree in wanted]
    assert set(result.always_asked) == set.intersection(*asked)
    assert set(result.never_asked) == set(plain.rows[0]) - set.union(*asked)
    each_alone = tuple(map(min, zip(*values.values(), strict=True)))
    assert result.totally_optimal == (best == each_alone if len(order) > 1 else None)

    streamed = [questions_of(tree, plain) for tree in islice(result.trees, MOST_STREAMED)]
    assert len(set(streamed)) == len(streamed) == min(len(wanted), MOST_STREAMED)
    assert wanted.issuperset(streamed)
    if order[0] not in ("depth", "cost"):
        assert list(map(values.get, streamed)) == sorted(map(values.get, wanted))[:MOST_STREAMED]
