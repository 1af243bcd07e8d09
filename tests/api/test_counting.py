from collections import Counter
from itertools import islice, product
from random import Random

import pytest

import exactree
from exactree.engines.subtables import counting
from exactree.engines.subtables.tree_search import TreeSearch
from exactree.runtime.deadline import Stop
from exactree_models.errors import InputError, WrongAnswerError
from tests.differential.tree_sets import questions_of
from tests.oracle import Plain

UNEVEN = exactree.Table(list(map(list, ["aaa", "aab", "aba", "baa", "bbb", "bab"])), "pqppqr")


def parity(bits):
    rows = list(product("01", repeat=bits))
    return exactree.Table(rows, [row.count("1") % 2 for row in rows])


def trees_of_parity(bits):
    """Every path asks every bit, in any order."""
    return bits * trees_of_parity(bits - 1) ** 2 if bits else 1


def test_a_count_is_exact_past_64_bits_and_its_stream_is_lazy():
    result = exactree.solve(parity(7), "nodes", all=True)
    assert result.count == result.to_json()["count"] == trees_of_parity(7) > 2**64
    assert [tree.nodes for tree in islice(result.trees, 3)] == [255] * 3


def test_copies_of_a_feature_count_apart():
    table = exactree.Table(list(map(list, ["aax", "bbx"])), "pq", names=["one", "copy", "fixed"])
    result = exactree.solve(table, count=True)
    assert (result.count, result.always_asked, result.never_asked) == (2, (), ("fixed",))


def test_thresholds_that_split_a_node_alike_count_once():
    rows = [["a", "1"], ["a", "4"], ["b", "2"], ["b", "3"], ["b", "?"]]
    table = exactree.Table(rows, "pqrrs", names=["kind", "size"], numeric=["size"])
    for splits in ("multiway", "binary"):
        every = Plain.of(table, binary=splits == "binary").trees()
        assert exactree.solve(table, margin=9, splits=splits).count == len(every)


def test_samples_are_uniform_and_repeat_under_a_seed():
    """The first questions lead to unequal numbers of trees, which differ in size too."""
    table = UNEVEN
    plain = Plain.of(table)
    every = plain.trees()
    first_questions = Counter(max(tree, key=lambda asked: sum(asked[1])) for tree in every)
    assert len(set(first_questions.values())) > 1
    each = 100
    result = exactree.solve(table, "nodes", margin=99, sample=each * len(every), seed=1)
    drawn = Counter(questions_of(tree, plain) for tree in result.trees)
    assert drawn.keys() == every.keys()
    chi_square, freedom = sum((n - each) ** 2 / each for n in drawn.values()), len(every) - 1
    assert chi_square < freedom + 4 * (2 * freedom) ** 0.5

    def sample(seed):
        return exactree.solve(parity(4), sample=5, seed=seed).trees

    assert sample(1) == sample(1) != sample(2)


@pytest.mark.parametrize(
    "options",
    [
        {"minimize": "nodes"},
        {"minimize": "leaves", "max_depth": 6},
        {"minimize": "nodes", "margin": 2},
        {"minimize": "errors,nodes", "max_depth": 4, "min_leaf": 2},
        {"leaf_price": 0.5, "max_depth": 3, "margin": 1},
    ],
)
def test_a_search_guides_to_the_same_count_as_all_subtables(options, monkeypatch):
    def found(most_subtables):
        monkeypatch.setattr("exactree.api.counting.SUBTABLES_BEFORE_SEARCH", most_subtables)
        result = exactree.solve(table, count=True, **options)
        return result.count, result.always_asked, result.never_asked

    rng = Random(0)
    rows = {tuple(rng.choices("01", k=9)) for _ in range(50)}
    table = exactree.Table(sorted(rows), rng.choices("pq", k=len(rows)))
    assert found(0) == (listed := found(2**20))
    assert listed[0] > 1


def test_a_margin_may_be_a_share():
    table = UNEVEN
    result = exactree.solve(table, "nodes", margin="25%")
    assert result.margin * 4 == result.value
    assert result.count == sum(
        costs["nodes"] <= 1.25 * result.value for costs in Plain.of(table).trees().values()
    )


def test_a_count_that_memory_cuts_short_is_a_lower_bound():
    result = exactree.solve(parity(7), "nodes", sample=2, memory=1)
    assert (result.status, result.stopped) == ("optimal", "memory-limit")
    assert (result.count, result.trees, result.always_asked) == (None, [], None)
    assert 1 <= result.count_lower_bound < trees_of_parity(7)
    assert "optimal trees: at least " in str(result)


def test_a_count_that_time_cuts_short_streams_what_it_has(monkeypatch):
    remember = TreeSearch._remember

    def running_out(search, *arguments):
        if len(search._sets) == 40:
            search.splits.deadline.stop(Stop.TIME_LIMIT)
        return remember(search, *arguments)

    monkeypatch.setattr(TreeSearch, "_remember", running_out)
    monkeypatch.setattr("exactree.runtime.deadline.GRACE_SECONDS", 5)
    table = parity(4)
    result = exactree.solve(table, "nodes", all=True)
    assert (result.count, result.stopped) == (None, "time-limit")
    plain = Plain.of(table)
    streamed = {questions_of(tree, plain) for tree in result.trees}
    assert 1 < result.count_lower_bound == len(streamed) < trees_of_parity(4)


def test_a_streamed_tree_is_checked(monkeypatch):
    result = exactree.solve(parity(2), all=True)
    wrong = exactree.solve(exactree.Table(list(product("01", repeat=2)), [0, 0, 1, 1])).tree
    monkeypatch.setattr(counting.Gathered, "tree", lambda *_: wrong)
    with pytest.raises(WrongAnswerError):
        next(result.trees)


def test_caps_that_no_tree_keeps_leave_none():
    result = exactree.solve(parity(3), max_depth=2, sample=3)
    assert (result.status, result.count, result.trees) == ("infeasible", 0, [])


def test_whether_one_tree_is_best_for_two_costs():
    assert exactree.solve(parity(3), "depth,nodes", count=True).totally_optimal is True
    result = exactree.solve("instances/families/tic-tac-toe.csv", "depth,nodes", count=True)
    assert result.totally_optimal is False


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": True, "tree": "ndt"}, "only deterministic trees"),
        ({"count": True, "queries": "both"}, "that ask attributes"),
        ({"count": True, "engine": "greedy"}, "proved optimum"),
        ({"all": True, "sample": 2}, "one of them"),
        ({"sample": 0}, "whole number from 1"),
        ({"margin": -1}, "the margin must be"),
        ({"margin": 1, "minimize": "depth,nodes"}, "for one cost"),
    ],
)
def test_what_cannot_be_counted_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        exactree.solve(parity(2), **options)


def test_rules_with_too_many_inputs_are_refused(tmp_path):
    path = tmp_path / "wide.rules"
    path.write_text("".join(f"x{n} = 1 -> yes\n" for n in range(40)))
    with pytest.raises(InputError, match="needs every input"):
        exactree.solve(path, count=True)
