import json
from random import Random

import pytest
from click.testing import CliRunner
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from exactree import InputError, LimitError, load_tree, simplify
from exactree.cli.main import cli
from exactree_models.features import Cut, Feature, OneOf
from exactree_models.tree import Ask, Hypothesis, Leaf, Tree, TreeBuilder
from tests.engines.diagram.samples import numbers
from tests.engines.simplifier.samples import (
    NOTHING,
    answer,
    inputs,
    parity,
    random_tree,
    reached,
    written,
)
from tests.oracle import front_of_function

seeds = st.integers(0, 2**32)


def test_the_papers_example(instances):
    result = simplify(instances / "trees" / "intron.json", ranges={"X": (0, 10)})
    assert result.to_json()["introns"] == [
        {"path": ["X > 3"], "depth": 1, "condition": "X < 2", "domain": "(3, 10]", "nodes": 1}
    ]
    assert str(result.tree) == "X <= 3 → A\nX > 3 → B"


def test_a_root_whose_sides_are_the_same_subtree():
    on_q = ("q", {"0": "no", "1": "yes"})
    result = simplify(written(("p", {"0": on_q, "1": on_q})))
    assert (result.tree.nodes, str(result.tree.stored[result.tree.roots[0]])) == (3, "q")
    assert [name for _, name in result.agreements] == ["p"]


def test_a_dead_branch_is_named_and_removed():
    result = simplify(written(("t", 7, "low", ("t", 4, ("u", 0, "x", "y"), "high"))))
    assert "intron below t > 7: t <= 4 cannot hold, as t is in (7, ∞)" in str(result)
    assert (result.introns[0].nodes, result.tree.nodes) == (3, 3)


def test_agreement_is_seen_before_pruning_makes_the_branches_differ():
    inner = ("x", 3, "a", "b")
    assert simplify(written(("x", 5, inner, inner))).tree.nodes == 3


def test_agreement_is_seen_after_pruning_makes_the_branches_equal():
    assert simplify(written(("x", 5, "a", ("x", 3, "b", "a")))).tree.nodes == 1


@pytest.mark.parametrize(
    ("ends", "nodes"),
    [((0, 3), 1), ((3, 3), 1), ((3, 4), 3), ((3.5, None), 1), ((None, float("inf")), 3)],
)
def test_a_range_includes_its_ends(ends, nodes):
    assert simplify(written(("x", 3, "a", "b")), ranges={"x": ends}).tree.nodes == nodes


def has_leaf(tree):
    return any(reached(tree, row) for row in inputs(tree.features))


@settings(max_examples=300)
@given(seeds, st.sampled_from([0, 0, 0.2]), st.booleans())
def test_answers_stay_and_nothing_dead_or_needless_does(seed, gaps, overlaps):
    tree = random_tree(Random(seed), gaps=gaps, overlaps=overlaps)
    assume(has_leaf(tree))
    simple, rows = simplify(tree).tree, list(inputs(tree.features))
    assert [reached(simple, row) for row in rows] == [reached(tree, row) for row in rows]
    arriving = []
    for parent, branch, _ in simple.unfolded():
        before = rows if parent is None else arriving[parent]
        tests = branch.conditions if branch else ()
        arriving.append([row for row in before if all(t.holds(row[name]) for name, t in tests)])
    assert all(arriving)
    again = simplify(simple)
    assert (again.tree.nodes, again.introns) == (simple.nodes, ())
    assert simple.nodes <= tree.nodes


@settings(max_examples=150)
@given(
    seeds, st.sampled_from([0, 0, 0.2]), st.sampled_from(["nodes", "depth,leaves", "leaves,depth"])
)
def test_exact_agrees_with_brute_force(seed, gaps, minimize):
    tree = random_tree(Random(seed), gaps=gaps)
    assume(has_leaf(tree))
    features, names = tree.features, minimize.split(",")

    def answer_of(codes):
        return answer(tree, {f.name: f.example(c) for f, c in zip(features, codes, strict=True)})

    best = min(
        [point[name] for name in names] for point in front_of_function(features, answer_of, NOTHING)
    )
    result = simplify(tree, minimize=minimize)
    assert result.status == "optimal"
    assert [getattr(result.tree, name) for name in names] == best
    assert all(answer(result.tree, row) == answer(tree, row) for row in inputs(features))


def test_exact_within_a_range():
    tree = written(("y", 0, ("x", 1, "a", ("x", 9, "b", "c")), ("x", 1, "a", "b")))
    assert simplify(tree, exact=True).tree.leaves == 4
    assert simplify(tree, exact=True, ranges={"x": (0, 9)}).tree.leaves == 2


def test_exact_keeps_a_smaller_tree_whose_edges_group_values():
    builder = TreeBuilder([Feature("c", tuple("abcd"))])
    edges = [(OneOf(("a", "b", "c")), builder.leaf(0)), (OneOf(("d",)), builder.leaf(1))]
    result = simplify(builder.tree(builder.ask("c", edges)), exact=True)
    assert (result.status, result.value, result.lower_bound) == ("feasible", 3, None)


def chain(depth, features):
    """Each level has a question that matters, and below it one with a dead branch."""
    builder = TreeBuilder(features)
    node = builder.leaf("end")
    for level in reversed(range(depth // 2)):
        feature = features[level % len(features)]
        tests = feature.tests(level // len(features))
        node = builder.ask(feature.name, zip(tests, (builder.leaf("dead"), node), strict=True))
        node = builder.ask(feature.name, zip(tests, (builder.leaf(level), node), strict=True))
    return builder.tree(node)


@pytest.mark.parametrize("features", [numbers(1, 2500), numbers(2500, 1)])
def test_5000_questions_deep(features):
    result = simplify(chain(5000, features))
    assert (result.original.depth, result.tree.depth, len(result.introns)) == (5000, 2500, 2500)
    assert len(result.to_json()["introns"][-1]["path"]) == 32
    assert "… and 2,480 more" in str(result)
    with pytest.raises(LimitError, match="without --exact"):
        simplify(result.tree, exact=True)


def test_a_shared_graph_is_not_unfolded():
    tree = parity(200, [0, 0, 0, *range(1, 200)])
    result = simplify(tree)
    assert (tree.leaves, result.tree.leaves) == (2**202, 2**200)
    assert simplify(parity(14), minimize="depth").value == 14


def test_no_time_leaves_the_tree_as_it_was():
    result = simplify(tree := chain(2000, numbers(1, 1000)), exact=True, time_limit=0)
    assert (result.status, result.stopped, result.tree) == ("feasible", "time-limit", tree)


def missable():
    builder = TreeBuilder([feature := Feature("x", ("?",), (Cut(5.0),))])
    return builder.tree(
        builder.ask("x", zip(feature.tests(0), map(builder.leaf, "abc"), strict=True))
    )


def test_a_range_leaves_missing_values_possible():
    assert simplify(missable(), ranges={"x": (0, 1)}).tree.predict([[0], [None]]) == ["a", "c"]


GUESS = Tree((Feature("c", ("a",)),), (Leaf(0), Hypothesis((("c", "a"),), 0, ())), (1,))
STUMP = written(("x", 1, ("c", {"a": 0, "b": 1}), 2))
TWO_ROOTS = Tree(STUMP.features, STUMP.stored, (STUMP.roots[0], 0))
LOW_ONLY = Tree(
    STUMP.features, (Leaf(0), Ask("x", (STUMP.stored[-1].edges[0]._replace(to=0),))), (1,)
)


@pytest.mark.parametrize(
    ("tree", "options", "message"),
    [
        (STUMP, {"ranges": {"y": (0, 1)}}, "no feature 'y'"),
        (STUMP, {"ranges": {"c": (0, 1)}}, "categorical"),
        (STUMP, {"ranges": {"x": (2, 1)}}, "is empty"),
        (STUMP, {"ranges": {"x": 3}}, "least, greatest"),
        (STUMP, {"ranges": {"x": (0, float("nan"))}}, "must be a number"),
        (STUMP, {"minimize": "average-depth"}, "no cost"),
        (STUMP, {"minimize": "nodes,leaves"}, "depth and one other"),
        (LOW_ONLY, {"ranges": {"x": (2, 3)}}, "no input reaches a leaf"),
        (TWO_ROOTS, {"exact": True}, "one root"),
        (missable(), {"exact": True, "ranges": {"x": (0, 1)}}, "widen the range"),
        (GUESS, {}, "asks attributes"),
        ([1], {}, "not a list"),
    ],
)
def test_refusals(tree, options, message):
    with pytest.raises(InputError, match=message):
        simplify(tree, **options)


def test_the_command(instances, tmp_path):
    source, out = str(instances / "trees" / "intron.json"), str(tmp_path / "simple.json")
    ran = CliRunner().invoke(cli, ["simplify", source, "--exact", "--json", "--out", out])
    fields = json.loads(ran.stdout)
    assert (fields["status"], fields["value"], fields["before"]["nodes"]) == ("optimal", 3, 5)
    assert load_tree(out).predict([[3], [4]]) == ["A", "B"]
    assert CliRunner().invoke(cli, ["verify", source, out]).exit_code == 0
    assert "always → B" in CliRunner().invoke(cli, ["simplify", source, "--range", "X=4.."]).stdout
    for bad in (["--range", "X=4"], ["--range", "X=a..b"], ["--out", source]):
        assert CliRunner().invoke(cli, ["simplify", source, *bad]).exit_code == 2
