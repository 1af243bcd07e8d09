import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactree
from exactree.checker.trees import checker_for
from exactree.checker.unknowns import check_omissions
from exactree.engines.certificates.cover import RowCertificates
from exactree.engines.certificates.engine import CPSAT, SAT, SEARCH
from exactree.runtime.bitsets import pack, sizes
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models.certificates import Omissions
from exactree_models.costs import Goal, TreeKind
from exactree_models.listing import list_table
from tests.oracle import certificate_sizes
from tests.strategies import tables

TASKS = ["all-rules", "first", "any", "count", "decisions", "majority", "conflicts"]
THREE_PAIRS = "a=1 & b=1 -> 1\nc=1 & d=1 -> 1\ne=1 & f=1 -> 1"
conditions = st.sampled_from(
    ["a=0", "a=1", "b=0", "b=1", "c=1", "d=0", "e in {x, y}", "e=z", "t>1", "t<=3", "t>=5"]
)


@st.composite
def systems(draw):
    rules = draw(st.lists(st.sets(conditions, min_size=1, max_size=3), min_size=1, max_size=5))
    lines = [f"{' & '.join(sorted(rule))} -> {draw(st.integers(0, 2))}" for rule in rules]
    return exactree.parse_rules("\n".join(lines)).with_task(draw(st.sampled_from(TASKS)))


@pytest.mark.parametrize("engine", ["search", "sat", "cpsat"])
@given(tables(max_rows=24, max_features=5))
def test_least_depth_is_the_largest_smallest_certificate(engine, table):
    result = exactree.solve(table, tree="ndt", engine=engine)
    assert (result.status, result.value) == ("optimal", max(certificate_sizes(table)))


@given(tables(max_rows=24, max_features=5))
def test_greedy_lies_above_the_optimum(table):
    result = exactree.solve(table, tree="ndt", engine="greedy")
    assert result.lower_bound <= max(certificate_sizes(table)) <= result.value


@pytest.mark.parametrize("engine", [SEARCH, SAT, CPSAT])
@settings(max_examples=20)
@given(systems())
def test_blocking_agrees_with_the_expansion(engine, system):
    run = Run(Goal(kind=TreeKind.NDT), checker_for(system), Deadline())
    engine.run(system, run)
    assert run.lower == run.upper == exactree.solve(system, tree="ndt").value
    example = system.example([0] * len(system.features))
    assert run.best.strategy.walk(example.get) == system.answer(system.codes(example))


def test_too_few_omissions_fail_the_check():
    system = exactree.parse_rules("a=0 & b=0 -> 1\na=1 & c=0 -> 2")
    b, c = frozenset([1]), frozenset([2])
    assert check_omissions(Omissions(system, (b, c))).costs == {"depth": 2}
    assert check_omissions(Omissions(system, (b,))).counterexample["a"] == "0"


@pytest.mark.parametrize(
    ("name", "depth"), [("house-votes", 5), ("soybean-small", 1), ("tic-tac-toe", 4)]
)
def test_reference_depths(reference_data, name, depth):
    result = exactree.solve(reference_data / "tables" / f"{name}.csv", tree="ndt")
    assert (result.status, result.value) == ("optimal", depth)


@pytest.mark.parametrize("engine", ["search", "sat"])
@pytest.mark.parametrize("size", [63, 64, 65, 129])
def test_sets_across_the_edge_of_a_word(engine, size):
    rows = np.tril(np.ones((size + 1, size), int), -1) ^ np.arange(size) % 2
    assert (
        exactree.solve(exactree.Table(rows, range(size + 1)), tree="ndt", engine=engine).value == 2
    )
    alone = exactree.Table(np.eye(size + 1, size, dtype=int), [1] * size + [0])
    result = exactree.solve(alone, tree="ndt", engine=engine)
    assert (result.status, result.value) == ("optimal", size)


def test_sizes_count_the_sign_bit():
    assert sizes(pack(np.arange(64)[None] >= 60)).tolist() == [4]


def test_a_path_keeps_only_its_tightest_thresholds():
    table = exactree.Table([[at + 0.5] for at in range(60)], [at % 7 for at in range(60)])
    run = Run(Goal(kind=TreeKind.NDT), checker_for(table), Deadline())
    cover = RowCertificates(list_table(table), run)
    assert cover.sizes.max() == 2 < run.upper
