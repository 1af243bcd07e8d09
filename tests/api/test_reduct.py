import csv
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import combinations, islice, product
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactree
from exactree import InputError, Table, is_reduct, iter_reducts, reduct
from exactree.engines.hitting_set import budget_search
from exactree.engines.reducts import brief_search, evidence, run
from tests.engines.reducts.samples import random_table, stop_at_check
from tests.oracle import KINDS, all_reducts
from tests.strategies import spread, symbol_tables, table_of

ENGINES = ("auto", "search", "sat", "cpsat")
PRICES = (0, 1, 1, 2, 3, "0.5", "2.000001", 100)
randoms = st.randoms(use_true_random=True)


@pytest.mark.parametrize("engine", ENGINES)
@given(symbol_tables(), st.sampled_from(KINDS), randoms)
def test_cheapest_reduct_and_core_match_the_definition(engine, table, kind, random):
    costs = {name: random.choice(PRICES) for name in table.names} if random.random() < 0.6 else {}
    reducts = all_reducts(table, kind)
    least = min(sum(Fraction(costs.get(name, 1)) for name in each) for each in reducts)
    if random.random() < 0.4:
        table = spread(table, random.choice([64, 65, 130]), random)
    result = reduct(table, engine=engine, preserve=kind, costs=costs)
    assert (result.status, result.value, result.lower_bound) == ("optimal", least, least)
    assert result.reduct in reducts
    assert set(result.core) == set.intersection(*map(set, reducts))


@settings(max_examples=150)
@given(symbol_tables(), st.sampled_from(KINDS), randoms)
def test_all_reducts_with_forced_attributes_match_the_definition(table, kind, random):
    fates = {name: random.choice("+-.....") for name in table.names}
    forced = {
        "include": [name for name in fates if fates[name] == "+"],
        "exclude": [name for name in fates if fates[name] == "-"],
    }
    reducts = all_reducts(table, kind, **forced)
    core = set.intersection(*map(set, all_reducts(table, kind)))
    if random.random() < 0.4:
        table = spread(table, random.choice([64, 65, 130]), random)
    listed = reduct(table, all=True, preserve=kind, **forced)
    assert sorted(listed.reducts) == sorted(iter_reducts(table, preserve=kind, **forced))
    assert sorted(listed.reducts) == sorted(reducts)
    assert listed.count == reduct(table, count=True, preserve=kind, **forced).count == len(reducts)
    if reducts:
        assert (listed.status, listed.value) == ("optimal", min(map(len, reducts)))
        assert set(listed.core) == core
    else:
        assert (listed.status, listed.reduct) == ("infeasible", None)
        assert set(listed.counterexample.attributes) <= set(forced["exclude"])


@pytest.mark.parametrize("seed", range(12))
def test_engines_agree_with_the_full_list_on_larger_tables(seed):
    random = Random(seed)
    rows, width, values = random.choice([(40, 16, 2), (700, 14, 4), (1500, 13, 3), (63, 15, 3)])
    table = random_table(rows, width, values, seed)
    costs = {name: random.randint(1, 9) for name in table.names}
    reducts = reduct(table, all=True).reducts
    assert len(set(reducts)) == len(reducts) == reduct(table, count=True).count
    wide = spread(table, 140, random) if rows < 100 else table
    for engine in ("search", "sat"):
        assert reduct(wide, engine=engine).value == min(map(len, reducts))
        result = reduct(wide, engine=engine, costs=costs)
        assert result.value == min(sum(map(costs.get, each)) for each in reducts)
        assert set(result.core) == set.intersection(*map(set, reducts))


@pytest.mark.parametrize("seed", range(20))
def test_search_agrees_with_maxsat_on_sparse_matrices(seed):
    random = Random(seed)
    width = random.choice([20, 40, 70])
    entries = [random.sample(range(width), random.randint(2, 4)) for _ in range(width * 3 // 2)]
    table = table_of(entries, width)
    costs = {name: random.randint(1, 20) for name in table.names} if seed % 2 else None
    found, expected = (reduct(table, engine=engine, costs=costs) for engine in ("search", "sat"))
    assert (found.status, found.value) == ("optimal", expected.value)


@pytest.mark.parametrize("seed", range(16))
def test_local_search_and_the_adopted_matrix_change_no_optimum(seed, monkeypatch):
    monkeypatch.setattr(brief_search, "BRIEF_EFFORT", 0)
    monkeypatch.setattr(budget_search, "FIRST_IMPROVEMENT", 10)
    monkeypatch.setattr(evidence, "PAIRS_PER_EFFORT", 100 * (seed % 2))
    random, table = Random(seed), random_table(50, 18, seed=seed)
    options = {"include": ["f1"], "exclude": ["f2"]} if seed % 3 else {}
    costs = {name: random.randint(0, 9) if seed % 4 else 1 for name in table.names}
    reducts = list(iter_reducts(table, **options))
    least = min((sum(map(costs.get, each)) for each in reducts), default=None)
    assert reduct(table, engine="search", costs=costs, **options).value == least


@pytest.mark.parametrize("effort", [1, 30, 300, 3000])
@pytest.mark.parametrize("seed", range(4))
def test_the_long_search_takes_over_wherever_the_brief_one_ends(effort, seed, monkeypatch):
    random, table = Random(seed), random_table(200, 18, 3, seed)
    costs = {name: random.randint(0, 9) if seed % 2 else 1 for name in table.names}
    least = min(sum(map(costs.get, each)) for each in iter_reducts(table))
    monkeypatch.setattr(brief_search, "BRIEF_EFFORT", effort)
    monkeypatch.setattr(brief_search, "LEAST_ROOM", 32)
    monkeypatch.setattr(evidence, "FIRST_ROOM", 1)
    result = reduct(table, costs=costs)
    assert (result.status, result.value) == ("optimal", least)


def test_a_large_identity_table_is_settled():
    result = reduct(Table(np.eye(300, dtype=int), range(300)))
    assert (result.status, result.value, result.core) == ("optimal", 299, ())


def test_auto_turns_to_a_solver_where_the_search_stalls():
    triangles = [pair for at in range(0, 120, 3) for pair in combinations(range(at, at + 3), 2)]
    result = reduct(table_of(triangles, 120))
    assert (result.status, result.value, result.engine) == ("optimal", 80, "sat")


@pytest.mark.parametrize(("engine", "workers"), list(product(ENGINES, (1, 2, 8))))
def test_a_millionth_decides_the_cheapest(engine, workers):
    table = Table(["000", "101", "011"], "ABB")
    result = reduct(table, costs={"f3": 2.000001}, engine=engine, workers=workers)
    assert (result.reduct, result.value) == (("f1", "f2"), 2)


def test_a_dominated_column_is_still_in_reducts():
    table = table_of([{0, 1}, {0, 2}], 3, "abc")
    assert exactree.bdm(table).dominated_columns == ("b", "c")
    assert sorted(reduct(table, all=True).reducts) == [("a",), ("b", "c")]
    assert reduct(table, costs={"a": 10}).reduct == ("b", "c")


def test_one_entry_has_a_reduct_for_each_attribute():
    assert sorted(reduct(table_of([{0, 1}], 2, "ab"), all=True).reducts) == [("a",), ("b",)]


def test_xor_among_all_rows_of_16_bits():
    rows = np.arange(2**16)[:, None] >> np.arange(16) & 1
    table = Table(rows, rows[:, 0] ^ rows[:, 1], [f"x{bit}" for bit in range(16)])
    assert reduct(table, all=True).reducts == (("x0", "x1"),)


@pytest.mark.parametrize("engine", [*ENGINES, "greedy"])
@pytest.mark.parametrize(
    "table", [Table([[1, 2]], "a"), Table([[1], [2]], "aa"), Table([[], []], "ab")]
)
def test_trivial_tables_have_the_empty_reduct(table, engine):
    result = reduct(table, engine=engine, all=True)
    assert (result.status, result.value, result.reduct, result.core) == ("optimal", 0, (), ())
    assert result.reducts == ((),)
    assert reduct(table, count=True).count == 1
    assert is_reduct(table, [])


@pytest.mark.parametrize("count", [600, 70_000])
def test_columns_with_more_values_than_one_or_two_bytes_hold(count):
    rows = np.arange(count)
    table = Table(np.column_stack([rows, rows % 256, rows // 256]), rows % 251 % 2)
    assert sorted(reduct(table, all=True).reducts) == [("f1",), ("f2", "f3")]
    assert reduct(table, exclude=["f1"]).reduct == ("f2", "f3")


def test_a_count_is_exact_past_64_bits():
    table = table_of([{3 * at, 3 * at + 1, 3 * at + 2} for at in range(50)], 150)
    assert reduct(table, count=True).count == 3**50
    assert len(set(islice(iter_reducts(table), 3000))) == 3000


def test_the_limit_tells_a_whole_list_from_a_part():
    table = table_of(list(combinations(range(6), 2)), 6)
    whole, part = reduct(table, all=True, limit=6), reduct(table, all=True, limit=5)
    assert (whole.status, whole.count, len(whole.reducts)) == ("optimal", 6, 6)
    assert (part.status, part.count, len(part.reducts)) == ("feasible", None, 5)
    assert reduct(table, all=True, count=True, limit=2).count == 6


def test_greedy_claims_only_what_it_proves():
    result = reduct(random_table(200, 30), engine="greedy")
    assert result.status == "feasible"
    assert result.lower_bound < result.value
    assert is_reduct(result.problem, result.reduct)


def test_conflicts_can_be_settled_by_majority_or_refused():
    rows, decisions = ["00", "00", "00", "01", "10"], "abbba"
    assert reduct(Table(rows, decisions)).reduct == ("f1", "f2")
    assert reduct(Table(rows, decisions, conflicts="majority")).reduct == ("f1",)
    weighted = Table(rows, decisions, conflicts="majority", weights=[2, 1, 1, 1, 1])
    assert reduct(weighted).reduct == ("f2",)
    for call in (reduct, exactree.bdm, lambda table: is_reduct(table, ["f1"])):
        with pytest.raises(InputError, match="rows 1, 2, 3 are equal"):
            call(Table(rows, decisions, conflicts="error"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"include": ["f1"], "exclude": ["f1"]}, "both included and excluded"),
        ({"include": ["f9"]}, "no condition column 'f9'"),
        ({"preserve": "positive"}, "did you mean 'positive-region'"),
        ({"out": "reduced.xlsx"}, "saved as .csv or .tsv"),
        ({"export": "model.lp"}, "no model format"),
        ({"proof": "folder", "engine": "greedy"}, "proves no optimum"),
        ({"engine": "magic"}, "no engine"),
        ({"costs": {"f1": -1}}, "at least 0"),
        ({"costs": {"f1": "1e-30"}}, "round the costs"),
        ({"all": True, "limit": 0}, "limit must be at least 1"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        reduct(Table(["00", "11"], "ab"), **options)


@pytest.mark.parametrize("options", [*({"engine": engine} for engine in ENGINES), {"count": True}])
def test_wherever_time_runs_out_the_bounds_hold(options, monkeypatch):
    table = random_table(30, 14)
    whole, statuses = reduct(table, count=True), set()
    for checks in (0, 1, 2, 3, 5, 8, 13, 21, 10**6):
        with monkeypatch.context() as patch:
            stop_at_check(patch, checks)
            result = reduct(table, **options)
        statuses.add(result.status)
        assert result.stopped == "time-limit" or result.status == "optimal"
        assert result.lower_bound <= whole.value <= (result.value or whole.value)
        assert result.status != "optimal" or result.value == whole.value
        if "count" in options:
            assert result.count_lower_bound <= whole.count
            assert result.count == (whole.count if result.status == "optimal" else None)
    assert statuses == {"unknown", "feasible", "optimal"}


def test_ctrl_c_gives_bounds_and_the_next_call_works():
    table, pressed = random_table(1000, 120), threading.Event()

    def press_once_there_is_a_reduct(standing):
        if "none" not in standing and not pressed.is_set():
            pressed.set()
            os.kill(os.getpid(), signal.SIGINT)

    result = reduct(table, progress=press_once_there_is_a_reduct)
    assert (result.status, result.stopped) == ("feasible", "interrupted")
    assert reduct(table_of([{0, 1}], 2)).status == "optimal"


def test_ctrl_c_in_the_callers_own_thread_gives_bounds(monkeypatch):
    table = random_table(100, 22)
    least = reduct(table).value
    monkeypatch.setattr(run, "search_briefly", lambda *_: signal.raise_signal(signal.SIGINT))
    result = reduct(table)
    assert (result.status, result.stopped) == ("feasible", "interrupted")
    assert result.lower_bound <= least <= result.value


def test_threads_give_the_same_answers():
    problems = [random_table(100, 22, seed=seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = [result.reduct for result in pool.map(reduct, problems)]
    assert together == [reduct(table).reduct for table in problems]


def test_reference_values(reference_data):
    with (reference_data / "expected.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("reducts/")]
    assert rows
    for row in rows:
        table = exactree.read(reference_data / row["file"])
        counts = row["command"].endswith("--count")
        result = exactree.bdm(table) if row["command"] == "bdm" else reduct(table, count=counts)
        assert result.to_json()[row["key"]] == int(row["expected"]), row
