from dataclasses import replace
from math import nextafter
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

import exactree
from exactree.checker.equivalence import compare_trees
from exactree_models.features import Feature
from exactree_models.tree import Ask, Leaf
from tests.engines.simplifier.samples import inputs, parity, random_tree, reached, written


def nearly(tree, rng):
    """The tree with one edge led elsewhere, which often changes no answer."""
    stored, at = list(tree.stored), rng.randrange(len(tree.stored))
    if isinstance(node := stored[at], Ask):
        first, *others = node.edges
        stored[at] = replace(node, edges=(*others, first._replace(to=rng.randrange(at))))
    return replace(tree, stored=tuple(stored))


@settings(max_examples=400)
@given(st.integers(0, 2**32), st.sampled_from([0, 0, 0.2]), st.booleans())
def test_the_verdict_agrees_with_trying_every_input(seed, gaps, overlaps):
    rng = Random(seed)
    first = random_tree(rng, gaps=gaps, overlaps=overlaps)
    second = nearly(first, rng) if rng.random() < 0.7 else random_tree(rng, first.features, gaps)
    verdict = compare_trees(first, second)
    rows = inputs(first.features)
    assert verdict.valid == all(reached(first, row) == reached(second, row) for row in rows)
    if not verdict.valid:
        assert reached(first, verdict.counterexample) != reached(second, verdict.counterexample)


def test_thresholds_one_float_apart_differ_on_that_float():
    verdict = compare_trees(written(("x", 3, "a", "b")), written(("x", nextafter(3, 4), "a", "b")))
    assert verdict.counterexample == {"x": nextafter(3, 4)}
    assert verdict.reason == "the first tree answers b, and the second a"


def test_a_value_that_only_one_tree_knows():
    two, three = (written(("c", dict.fromkeys(values, 1) | {"a": 0})) for values in ("ab", "abc"))
    assert compare_trees(two, three).counterexample == {"c": "c"}
    assert compare_trees(three, two).reason == "the first tree answers 1, and the second nothing"
    assert (
        compare_trees(three, written(("c", {"a": 0, "b": 1, "c": 1, "(other)": 1}))).valid is False
    )


def test_any_other_value_stands_for_the_values_that_the_other_tree_names():
    short = written(("c", {"a": 0, "(other)": 1}))
    assert compare_trees(short, written(("c", {"a": 0, "b": 1, "(other)": 1}))).valid
    assert compare_trees(short, written(("c", {"a": 0, "b": 0, "(other)": 1}))).counterexample == {
        "c": "b"
    }


def test_a_threshold_on_a_feature_that_the_other_tree_reads_whole():
    whole = written(("n", {"0": "low", "1": "low", "2": "high"}))
    assert compare_trees(whole, written(("n", 1.5, "low", "high"))).valid
    assert compare_trees(written(("n", 0.5, "low", "high")), whole).counterexample == {"n": "1"}


def test_a_number_and_its_text_are_one_answer():
    assert exactree.verify(written(("x", 0, 1, 2)), written(("x", 0, "1", "2"))).valid


def test_a_tree_with_two_spellings_tells_them_apart():
    same, both = written(("x", 0, 1, 1)), written(("x", 0, "1", "1.0"))
    assert not exactree.verify(same, both).valid
    assert not exactree.verify(both, same).valid
    assert not exactree.verify(written(("x", 0, 1, "1")), written(("x", 0, "1", 1))).valid


def test_a_question_with_many_values():
    values = {str(value): value % 7 for value in range(3000)}
    changed = written(("c", {**values, "1234": "x"}))
    assert compare_trees(written(("c", values)), changed).counterexample == {"c": "1234"}


def test_shared_graphs_in_another_order_are_not_unfolded():
    swapped = [at ^ 1 for at in range(200)]
    assert compare_trees(parity(200), parity(200, swapped)).valid
    assert not compare_trees(parity(200), parity(200, swapped[1:])).valid


def test_verify_compares_two_trees():
    leaf = exactree.Tree((Feature("x", (), ()),), (Leaf("a"),), (0,))
    assert exactree.verify(written(("x", 1, "a", "a")), leaf).valid
    assert exactree.verify(written(("x", 1, "a", "b")), leaf).counterexample == {"x": 2.0}
