"""Trials of the functions that make trees."""

from functools import cache
from itertools import product
from math import inf, prod

import exactree
from exactree_models.costs import Cost, Queries, Splits
from tests.differential import drawing, errors
from tests.differential.trial import SEARCHES, SECONDS, SHAPES, SOLVERS, assert_answers, projected
from tests.engines.subtables.test_hypothesis_engine import brute_force as hypotheses_by_depth
from tests.oracle import COSTS, Plain, as_table, ndt_front
from tests.strategies import random_table


def deterministic(draw, engines, trial, pairs=0.4):
    problem, engine = draw(trial.rng), trial.rng.choice(engines)
    plain = Plain.of(problem)
    goal = trial.goal(plain.front, SHAPES if engine in SOLVERS else COSTS, SHAPES[:2], pairs)
    trial.solve(problem, goal, engine, plain)


def binary_splits(trial):
    table, engine = drawing.small_table(trial.rng), trial.rng.choice([*SEARCHES, "sat"])
    plain = Plain.of(table, binary=True)
    goal = trial.goal(plain.front, SHAPES if engine in SOLVERS else COSTS, SHAPES)
    trial.solve(table, goal, engine, plain, splits="binary")


def ordered(trial):
    rng = trial.rng
    table, splits = rng.choice([drawing.small_table, errors.numeric])(rng), rng.choice(list(Splits))
    orders = trial.facts["ordinal"] = drawing.orders(rng, table)
    plain = Plain.of(table, splits is Splits.BINARY, orders)
    goal = trial.goal(plain.front, COSTS, SHAPES)
    table = drawing.like(table, ordinal=orders)
    trial.solve(table, goal, rng.choice(SEARCHES), plain, splits=splits.value)


def many_stages(trial):
    problem, engine = drawing.any_small(trial.rng), trial.rng.choice([*SEARCHES, *SOLVERS])
    costs = SHAPES if engine in SOLVERS else COSTS
    order, plain = trial.rng.sample(costs, trial.rng.randint(3, len(costs))), Plain.of(problem)
    trial.facts["minimize"] = ",".join(order)
    trial.solve(problem, (order, {}, plain.optimum(",".join(order))), engine, plain)


def price_and_size(trial):
    """With unequal prices, sibling questions leave their branches unequal budgets."""
    table = drawing.medium_table(trial.rng)
    plain, size = Plain.of(table), trial.rng.choice(["nodes", "nodes", "leaves", "average-depth"])
    goal = trial.goal(plain.front, ["cost", size], ["nodes"] * (size == "nodes"), pairs=0.8)
    trial.solve(table, goal, "auto", plain)


def in_disguise(trial):
    table = drawing.small_table(trial.rng)
    goal = trial.goal(Plain.of(table).front, (*SHAPES, "cost"), SHAPES[:2])
    trial.solve(drawing.disguised(trial.rng, table), goal, "auto")


def over_samples(trial):
    system = drawing.sampled_system(trial.rng)
    plain, costs = Plain.of(system), ["average-depth", "average-cost", trial.rng.choice(COSTS)]
    goal = trial.goal(plain.front, list(dict.fromkeys(costs)), SHAPES[:2])
    trial.solve(system, goal, trial.rng.choice(SEARCHES), plain)


def in_other_words(trial):
    rng = trial.rng
    system = drawing.sampled_system(rng) if rng.random() < 0.4 else drawing.tiny_system(rng)
    system = system.with_task(rng.choice(["first", "first", "decisions", "all-rules", "count"]))
    plain, engine = Plain.of(system), rng.choice([*SEARCHES, "auto", "sat"])
    if rng.random() < 0.2:
        tree, goal = "ndt", trial.goal(projected([{"depth": plain.ndt_depth()}]), ["depth"], [])
    else:
        costs = SHAPES if engine == "sat" else COSTS
        tree, goal = "ddt", trial.goal(plain.front, costs, SHAPES[:2])
    trial.solve(drawing.reworded(rng, system), goal, engine, tree=tree)


def ndt_depth(draw, engines, trial):
    problem = draw(trial.rng)
    plain = Plain.of(problem)
    goal = trial.goal(projected([{"depth": plain.ndt_depth()}]), ["depth"], ["depth"])
    trial.solve(problem, goal, trial.rng.choice(engines), plain, tree="ndt")


def ndt_size(trial):
    if trial.rng.random() < 0.7:
        problem = table = random_table(trial.rng, 7, 4, 3)
    else:
        problem = drawing.small_system(trial.rng, most_inputs=8, numbers=False)
        table = as_table(problem)
    goal = trial.goal(projected(ndt_front(table)), SHAPES, SHAPES[:2])
    engine = trial.rng.choice(["auto", "sat", "sat", "cpsat", "greedy"])
    trial.solve(problem, goal, engine, Plain.of(problem), tree="ndt")


def hypotheses(trial):
    rng = trial.rng
    if rng.random() < 0.8:
        size = rng.choice([(12, 4, 3)] * 4 + [(24, 5, 2), (30, 3, 4)])
        problem = table = random_table(rng, *size, numbers=False)
    else:
        problem = drawing.small_system(rng, most_inputs=18, numbers=False)
        table = as_table(problem)
    queries, summed = rng.choice(list(Queries)).value, rng.choice([Cost.NODES, Cost.LEAVES])
    by_depth = enumerate(hypotheses_by_depth(table, queries, summed))
    points = [{"depth": depth, summed: least} for depth, least in by_depth if least < inf]
    costs = ["depth", summed.value]
    goal = trial.goal(projected(points), costs, [name for name in costs if name != "leaves"])
    trial.solve(problem, goal, rng.choice(SEARCHES), Plain.of(problem), queries=queries)


def side_by_side(trial):
    system, parts = drawing.side_by_side(trial.rng)
    name, tree = trial.rng.choice(
        [*product(["depth", "cost", "leaves"], ["ddt"]), ("depth", "ndt")]
    )

    @cache
    def optimum(part):
        plain = Plain.of(part)
        return plain.ndt_depth() if tree == "ndt" else plain.front([name])[0][0]

    expected = (prod if name == "leaves" else sum)(map(optimum, parts))
    trial.facts["minimize"] = name
    trial.solve(system, ([name], {}, (expected,)), "auto", tree=tree, time_limit=0.3)


def pareto(draw, trial):
    problem = trial.problem = draw(trial.rng)
    axes, plain = trial.rng.sample(COSTS, 2), Plain.of(problem)
    trial.facts |= {"axes": ",".join(axes), "memory": trial.rng.choice([1, 2048, 2048])}
    front = exactree.pareto(problem, axes, memory=trial.facts["memory"], time_limit=SECONDS)
    found, expected = [point.values for point in front.points], plain.front(axes)
    trial.is_proved = front.status == "optimal"
    if trial.is_proved:
        assert found == expected, f"found {found}, expected {expected}"
    else:
        assert front.stopped != "finished"
        assert all(any(a <= x and b <= y for a, b in expected) for x, y in found)
    for point in front.points:
        assert_answers(point.tree, plain)


def one_input(trial):
    """`bounds`, `certificate` and `ask`."""
    rng = trial.rng
    problem = drawing.small_table(rng) if rng.random() < 0.5 else drawing.small_system(rng, 36)
    trial.problem, plain = problem, Plain.of(problem)
    row = rng.randrange(len(plain.rows))
    command = trial.facts["command"] = rng.choice(["bounds", "certificate", "certificate", "ask"])
    if command == "bounds":
        result = exactree.bounds(problem)
        assert (result.ndt_depth, (result.ddt_depth,)) == (
            plain.ndt_depth(),
            *plain.front(["depth"]),
        )
        assert not result.broken
        return
    if command == "certificate":
        engine = trial.facts["engine"] = rng.choice(["auto", "search", "sat"])
        result = exactree.certificate(problem, plain.rows[row], engine=engine)
        assert (result.status, result.value) == ("optimal", plain.certificate_size(row))
    else:
        result = exactree.ask(problem, plain.rows[row], strategy=rng.choice(["greedy", "optimal"]))
    assert result.answer in plain.answers[row]
