import json
from dataclasses import replace
from fractions import Fraction
from math import inf
from random import Random

import pytest

import exactree
from exactree import Between, Compare, InputError, Key, LimitError
from exactree_models.features import OneOf
from exactree_models.tree import Leaf, Tree, TreeBuilder
from tests.differential.keys import Drawn


def span(low, high):
    return Between(Compare(">=", low), Compare("<=", high))


def random_key(seed, candidates, features):
    rng = Random(seed)
    rows = [
        {f"f{at}": rng.sample("abcde", rng.choice([1, 1, 2, 3])) for at in range(features)}
        for _ in range(candidates)
    ]
    return Key(zip(rows, range(candidates), strict=True))


FLOWERS = Key(
    [
        ({"petal": {"white", "pink"}}, "daisy"),
        ({"petal": "pink"}, "rose"),
        ({"petal": "red"}, "poppy"),
    ]
)


@pytest.mark.parametrize("options", [{}, {"count": True}])
def test_a_result_names_the_candidates_that_share_an_input(options):
    result = exactree.solve(FLOWERS, **options)
    assert result.to_json()["indistinguishable"] == [["daisy", "rose"]]
    assert "cannot always be told apart: daisy and rose" in str(result)


def test_several_rows_may_cover_another_candidate_between_them():
    halves = [({"x": span(0, 1)}, "a"), ({"x": span(1, 2)}, "a"), ({"x": span(0, 2)}, "b")]
    result = exactree.solve(Key(halves))
    assert (result.depth, result.tree.predict([[0.5]])) == (0, [("a", "b")])


def test_a_threshold_lies_in_the_middle_of_a_gap():
    tree = exactree.solve(Key([({"x": span(1, 2)}, "a"), ({"x": span(8, 9)}, "b")])).tree
    assert tree.predict([[3], [7]]) == ["a", "b"]


def test_a_tree_with_more_paths_than_could_be_listed_is_stored_and_checked():
    names = [f"f{at}" for at in range(40)]
    key = Key(
        [
            (dict.fromkeys(names, ("a", "b", "c")), "wide"),
            (dict.fromkeys(names, ("a", "b")), "narrow"),
        ]
    )
    result = exactree.solve(key)
    assert (result.status, result.depth, result.leaves) == ("optimal", 40, 2**41 - 1)
    assert len(result.tree.stored) == 42


def test_averages_are_exact_where_floats_cannot_tell_two_trees_apart():
    for lighter, first in (("b", "x"), ("a", "y")):
        cells = {"a": {"x": 1, "y": 0}, "b": {"x": 0, "y": 1}, "c": {"x": 0, "y": 0}}
        weights = [2**50 - (name == lighter) for name in cells]
        result = exactree.solve(
            Key(zip(cells.values(), cells, strict=True), weights=weights), "average-depth"
        )
        assert (result.status, result.value) == ("optimal", 2 - Fraction(2**50, sum(weights)))
        assert result.tree.stored[result.tree.roots[0]].feature == first


@pytest.mark.parametrize("cost", ["depth", "nodes", "average-depth"])
def test_candidates_and_features_past_one_word_change_no_optimum(cost):
    rng = Random(1)
    rows = [
        {f"g{at}": rng.sample("abcd", rng.choice([1, 1, 1, 2])) for at in range(5)}
        for _ in range(70)
    ]
    constants = {f"f{at}": "same" for at in range(62)}
    key = Key([(constants | row, at % 40) for at, row in enumerate(rows)])
    assert exactree.solve(key, cost).value == exactree.solve(key.expanded(), cost).value


def test_a_full_memo_changes_no_optimum():
    key = random_key(0, 22, 16)
    small, large = (exactree.solve(key, "average-depth", memory=memory) for memory in (1, 2048))
    assert (small.status, small.value) == ("optimal", large.value)


@pytest.mark.parametrize("seed", range(60))
def test_the_check_of_a_damaged_tree_agrees_with_its_inputs(seed):
    rng = Random(seed)
    drawn = Drawn.of(rng)
    key, plain = drawn.key(), drawn.plain()
    tree = exactree.solve(key, "nodes").tree
    stored, at = list(tree.stored), rng.randrange(len(tree.stored))
    if isinstance(node := stored[at], Leaf):
        stored[at] = Leaf(rng.choice([each for (each,) in plain.answers]))
    elif rng.random() < 0.5:
        stored[at] = stored[rng.choice(node.children)]
    else:
        stored[at] = replace(node, edges=node.edges[1:])
    damaged = Tree(tree.features, tuple(stored), tree.roots)
    verdict = exactree.verify(key, damaged)
    answers = exactree.predict(damaged, plain.rows).answers
    assert verdict.valid == all(map(set.__contains__, plain.answers, answers))
    if not verdict.valid:
        fitting = key.restricted(verdict.counterexample)
        given = exactree.predict(damaged, [verdict.counterexample]).answers
        assert given != [fitting.answer_of(range(len(fitting)))]


def test_the_check_weighs_a_threshold_inside_a_range():
    key = Key([({"x": span(0, 4), "y": "p"}, "a"), ({"x": span(3, 4), "y": "q"}, "b")])
    builder = TreeBuilder(key.features)
    a, b = builder.leaf("a"), builder.leaf("b")
    by_y = builder.ask("y", [(OneOf(("p",)), a), (OneOf(("q",)), b)])
    root = builder.ask("x", [(Compare("<=", 1), a), (Compare(">", 1), by_y)])
    assert exactree.verify(key, builder.tree(root)).costs["average-depth"] == Fraction(15, 8)


def test_a_nondeterministic_tree_is_checked_on_the_listed_inputs():
    tree = exactree.solve(FLOWERS).tree
    verdict = exactree.verify(FLOWERS, Tree(tree.features, tree.stored, tree.roots * 2))
    assert (verdict.valid, verdict.deterministic) == (True, False)


def test_given_values_turn_priors_into_posteriors():
    key = Key([({"x": span(0, 1)}, "a"), ({"x": span(0, 4)}, "b"), ({"x": 1}, "c")])
    assert key.restricted({"x": 0.5}).weights.tolist() == [4, 1]
    assert key.restricted({"x": 1}).weights.tolist() == [0, 0, 1]


def test_what_needs_listed_inputs_refuses_ranges_and_large_keys():
    with pytest.raises(InputError, match="x has a range"):
        exactree.solve(Key([({"x": span(0, 1)}, "a")]), count=True)
    with pytest.raises(LimitError, match="combinations"):
        exactree.reduct(random_key(0, 5, 60))


def test_an_average_over_ranges_of_many_digits_is_reported():
    rng = Random(0)
    rows = [{"x": span(rng.random(), 1 + rng.random()), "y": f"v{at}"} for at in range(400)]
    key = Key(zip(rows, range(400), strict=True))
    by_y = exactree.solve(key, engine="greedy").tree
    builder = TreeBuilder(key.features)
    top = [builder.add(node) for node in by_y.stored][-1]
    again = builder.ask("x", [(Compare("<=", 3), top)])
    root = builder.ask("x", [(Compare("<=", 1), top), (Compare(">", 1), again)])
    verdict = exactree.verify(key, builder.tree(root))
    assert len(verdict.to_json()["average_depth_fraction"]) > 10_000
    assert len(str(verdict)) < 300


def test_a_number_that_is_paid_once_does_not_tell_everything():
    """Each feature has two ranges, so 16 candidates need all four. Extra ends only add codes."""
    rows = [
        {
            f"x{bit}": span(2 * (at >> bit & 1), 2 * (at >> bit & 1) + 1 + at / 1024)
            for bit in range(4)
        }
        for at in range(16)
    ]
    result = exactree.solve(Key(zip(rows, range(16), strict=True)), "average-cost", engine="greedy")
    assert 3.9 < result.lower_bound <= 4


def test_bench_measures_the_depth_of_a_key_that_cannot_be_listed(tmp_path):
    key = Key([({"x": span(0, 1)}, "a"), ({"x": span(2, 3)}, "b")])
    exactree.bench({"ranges": key}, out=tmp_path, workers=1, time_limit=inf)
    record = json.loads((tmp_path / "results.jsonl").read_text())
    assert (record["kind"], record["status"], record["value"]) == ("key", "optimal", 1)


@pytest.mark.parametrize("end", [4, 4e300])
def test_a_chance_goes_by_length_over_ranges_with_a_gap(end):
    def span(low, high):
        return exactree.Between(exactree.Compare(">=", low), exactree.Compare("<=", high))

    # The single number has no chance beside ranges, and 1e-300 makes lengths too long for a float.
    gapped = [span(0, end / 4), end / 2, span(end * 0.75, end)]
    rows = [({"x": gapped, "y": "a"}, "wide"), ({"x": span(1e-300, end / 4), "y": "b"}, "low")]
    result = exactree.solve(exactree.Key(rows), "average-cost", costs={"x": 0})
    assert (result.status, result.value) == ("optimal", pytest.approx(0.75))


@pytest.mark.parametrize("seed", range(5))
def test_repeated_candidates_past_one_word_change_no_optimum_on_numbers(seed):
    rng = Random(seed)
    rows = [({name: rng.sample(range(30), 2) for name in "xy"}, at) for at in range(5)]
    few, many = (
        Key([row for row in rows for _ in range(times)], {"x": "number", "y": "number"})
        for times in (1, 40)
    )
    for cost in ("nodes", "average-depth"):
        assert exactree.solve(many, cost).value == exactree.solve(few, cost).value
