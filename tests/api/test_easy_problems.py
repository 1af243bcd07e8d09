"""Easy problems get good answers, however they are written."""

import pkgutil
from itertools import combinations, product
from math import ceil, log2
from random import Random

import pytest

import exactree
from exactree.checker.trees import checker_for
from exactree.engines.certificates import greedy as nondeterministic
from exactree.engines.witness import engine as search
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models.costs import Goal, TreeKind
from exactree_models.listing import list_table


def read(tmp_path, name, lines):
    (path := tmp_path / name).write_text("\n".join(lines) + "\n")
    return exactree.read(path)


def ranges(tmp_path, rules, numbers):
    rng = Random(0)

    def condition(number):
        return f"{(low := rng.randrange(8000))} <= x{number} < {low + rng.randrange(1000, 3000)}"

    lines = [" & ".join(map(condition, rng.sample(range(numbers), 3))) for _ in range(rules)]
    return read(tmp_path, "ranges.rules", [f"{line} -> {rng.randrange(3)}" for line in lines])


@pytest.mark.parametrize(("steps", "modulus"), [(100, 2), (254, 5), (255, 3), (600, 11)])
def test_steps_of_one_number_are_bisected(tmp_path, steps, modulus):
    lines = [f"{at} <= x < {at + 1} -> {at % modulus}" for at in range(steps)]
    system = read(tmp_path, "steps.rules", [*lines, "else -> outside"])
    result = exactree.solve(system)
    assert (result.status, result.value) == ("optimal", ceil(log2(steps + 2)))


@pytest.mark.parametrize("cost", ["depth", "leaves", "average-depth"])
def test_a_column_of_steps_needs_no_search(monkeypatch, cost):
    monkeypatch.delattr(search, "run")
    table = exactree.Table([[at] for at in range(300)], [at % 7 for at in range(300)])
    assert exactree.solve(table, cost).status == "optimal"


def test_a_nondeterministic_run_starts_by_bisecting():
    table = exactree.Table([[at] for at in range(300)], [at % 7 for at in range(300)])
    run = Run(Goal(kind=TreeKind.NDT), checker_for(table), Deadline())
    nondeterministic.start(list_table(table), run)
    assert run.upper == 9


def is_connected(edges, vertices=5):
    present = [
        pair for pair, bit in zip(combinations(range(vertices), 2), edges, strict=True) if bit
    ]
    reached = {0}
    for _ in range(vertices):
        reached |= {end for pair in present if reached & set(pair) for end in pair}
    return int(len(reached) == vertices)


@pytest.mark.parametrize("form", ["function", "truth table", "table"])
def test_connectivity_needs_no_search_in_any_form(tmp_path, monkeypatch, form):
    monkeypatch.delattr(search, "run")
    inputs = list(product((0, 1), repeat=10))
    if form == "function":
        problem = exactree.RuleSystem([], dict.fromkeys("abcdefghij", (0, 1)), task=is_connected)
    elif form == "truth table":
        problem = read(tmp_path, "graphs.tt", [str(is_connected(edges)) for edges in inputs])
    else:
        Random(0).shuffle(inputs)
        problem = exactree.Table(inputs, [("no", "yes")[is_connected(edges)] for edges in inputs])
    result = exactree.solve(problem)
    assert (result.status, result.value) == ("optimal", 10)


def test_the_subcubes_settle_a_full_table_that_the_search_gives_up(monkeypatch):
    monkeypatch.setattr(search, "_solve", lambda *arguments: iter(()))
    inputs = list(product((0, 1), repeat=11))
    result = exactree.solve(
        exactree.Table(inputs, [x[4 * x[8] + 2 * x[9] + x[10]] for x in inputs])
    )
    assert (result.status, result.value) == ("optimal", 4)


def test_a_truth_table_is_checked_input_by_input(tmp_path):
    values = [str(at.bit_count() % 2 & at >> 13) for at in range(2**15)]
    result = exactree.solve(read(tmp_path, "odd.tt", values))
    assert (result.value, result.to_json()["check"]) == (15, "enumeration")
    values[5] = "1"
    verdict = exactree.verify(read(tmp_path, "other.tt", values), result.tree)
    assert "".join(verdict.counterexample.values()) == f"{5:015b}"


@pytest.mark.parametrize("engine", ["auto", "greedy"])
@pytest.mark.parametrize("domain", [(0, 1), "number"])
def test_the_answers_true_and_one_need_a_question(domain, engine):
    rules = [exactree.Rule({"x": 1}, True)]
    system = exactree.RuleSystem(rules, {"x": domain}, default=1)
    assert exactree.solve(system, engine=engine).value == (1 if domain == (0, 1) else 2)


def test_a_fixed_limit_is_not_blamed_on_memory():
    rng = Random(0)
    names = [f"f{at}" for at in range(16)]
    rules = [
        exactree.Rule({n: rng.randrange(3) for n in rng.sample(names, 3)}, 1) for _ in range(8)
    ]
    system = exactree.RuleSystem(rules, dict.fromkeys(names, range(3)), task="any")
    prices = {name: rng.randint(1, 9) for name in names}
    result = exactree.solve(system, "cost", memory=1_000_000, costs=prices)
    assert (result.status, result.stopped) == ("feasible", "size-limit")


def test_no_module_hides_a_public_function():
    modules = {module.name for module in pkgutil.iter_modules(exactree.__path__)}
    assert not modules & set(exactree.__all__)


@pytest.mark.parametrize("features", [2, 15, 30])
@pytest.mark.parametrize("minimize", ["depth", "nodes", "cost", "depth,nodes"])
def test_a_constant_answer_gets_its_leaf_at_any_size(features, minimize):
    names = [f"f{number}" for number in range(features)]
    system = exactree.RuleSystem([exactree.Rule({"f0": 1}, "a")], names, k=2, default="a")
    result = exactree.solve(system, minimize)
    assert (result.status, result.tree.nodes) == ("optimal", 1)


def test_a_first_strategy_that_is_optimal_is_stored_as_a_tree():
    rules = [exactree.Rule({"f1": 1, "f2": 1}, "a"), exactree.Rule({"f2": 0}, "b")]
    system = exactree.RuleSystem(rules, [f"f{number}" for number in range(30)], k=2)
    result = exactree.solve(system, "nodes", task="any")
    assert (result.status, result.tree.nodes) == ("optimal", 5)
