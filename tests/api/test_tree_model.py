from random import Random

import pytest

import exactree
from exactree.checker.side_constraints import broken_constraint
from exactree_models.side_constraints import AtMost, Fact, SideConstraints
from tests.oracle import Plain
from tests.strategies import random_table

NODES = [None, None, (), (0,), (1,), (1, 0)]


def asked_at(table, questions, node):
    """The feature at a node of an oracle's tree. Branches are in the order of their codes."""
    by_rows = {sum(parts): (feature, parts) for feature, parts in questions}
    rows = 2 ** len(table) - 1
    for branch in node:
        feature, parts = by_rows.get(rows, (0, ()))
        codes = table.feature_codes(feature)
        ordered = sorted(parts, key=lambda part: codes[part.bit_length() - 1])
        rows = ordered[branch] if branch < len(ordered) else 0
    return by_rows.get(rows, [None])[0]


@pytest.mark.parametrize("engine", ["sat", "cpsat"])
@pytest.mark.parametrize("minimize", ["depth", "nodes", "leaves,depth"])
def test_random_constraints_against_brute_force(engine, minimize):
    statuses = set()
    for seed in range(60 if engine == "sat" else 15):
        rng = Random(seed)
        table, most = random_table(rng, max_rows=7), rng.choice([None, 7])
        model = exactree.model(table, minimize, engine=engine, max_nodes=most)
        terms, facts = {}, []
        for _ in range(3):
            feature, node = rng.randrange(len(table.names)), rng.choice(NODES)
            name, sign = table.names[feature], rng.choice([1, 1, -1])
            literal = sign * (model.uses(name) if node is None else model.asks(name, node))
            weight = rng.choice([-1, 1, 2])
            terms[literal] = terms.get(literal, 0) + weight
            facts.append((feature, node, sign, weight))
        model.add_linear(terms, at_least=1, at_most=3)

        def total(questions):
            def holds(wanted, node):
                if node is None:
                    return any(f == wanted for f, _ in questions)
                return asked_at(table, questions, node) == wanted  # noqa: B023

            return sum(w for f, node, sign, w in facts if holds(f, node) == (sign > 0))  # noqa: B023

        values = [
            tuple(costs[name] for name in minimize.split(","))
            for questions, costs in Plain.of(table).trees().items()
            if 1 <= total(questions) <= 3 and costs["nodes"] <= (most or 99)
        ]
        result = model.solve()
        statuses.add(result.status)
        assert result.status == ("optimal" if values else "infeasible"), seed
        assert not values or tuple(b.value for b in result.bounds) == min(values), seed
    assert len(statuses) == 2


@pytest.mark.parametrize("engine", ["sat", "cpsat"])
def test_errors_without_a_feature(engine):
    for seed in range(15):
        table = random_table(Random(seed), max_rows=9)
        model = exactree.model(table, "errors,nodes", engine=engine, max_depth=2)
        model.add_clause([-model.uses("f0")])
        plain = Plain.of(table)
        plain = plain._replace(questions=[q for q in plain.questions if q[0]])
        expected = plain.optimum("errors,nodes", {"depth": 2})
        assert tuple(b.value for b in model.solve().bounds) == expected, seed


def test_a_twin_column_is_kept_and_variables_are_free():
    model = exactree.model(exactree.Table(["00", "11"], "ab", names=["x", "twin"]))
    free = model.variable()
    model.add_clause([free])
    model.add_clause([-free, model.uses("twin")])
    assert "twin" in str(model.solve().tree)
    model.add_clause([])
    assert "no tree has what the added constraints ask for" in str(model.solve())


def test_the_checker_reads_facts_off_the_tree():
    tree = exactree.solve(exactree.Table(["0", "1"], "ab", names=["x"])).strategy
    side = SideConstraints(1, {Fact("x"): 1}, [AtMost({1: 1}, 0)])
    assert broken_constraint(tree, side, chosen=set()).valid is False


@pytest.mark.parametrize(
    "misuse",
    [
        lambda model: model.uses("y"),
        lambda model: model.asks("x", 1),
        lambda model: model.add_clause([7]),
        lambda model: model.add_clause(["x"]),
        lambda model: model.add_linear({model.uses("x"): 0.5}, at_most=1),
        lambda model: model.add_linear([model.uses("x")]),
    ],
)
def test_misuse_is_refused(misuse):
    with pytest.raises(exactree.InputError):
        misuse(exactree.model(exactree.Table(["0", "1"], "ab", names=["x"])))
