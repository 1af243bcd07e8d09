import pytest
from click.testing import CliRunner

import exactree
from exactree.cli.main import cli
from exactree.io.trees import pictures
from exactree_models.errors import InputError
from tests.io.trees.samples import AWKWARD, svg_texts

TABLE = {"dose": [0.5, 1.5, 2.5], "state": [2, 10, 10]}


def lone_leaf(counts, **more):
    leaf = {"id": 0, "answer": counts[0][0], "counts": counts, **more}
    return exactree.load_tree({"roots": [0], "nodes": [leaf]})


@pytest.mark.parametrize(
    ("counts", "more", "text"),
    [
        ([["a", 1]], {}, "a (1 row: 100% a)"),
        ([["a", 1999], ["b", 1]], {}, "a (2,000 rows: >99% a, <1% b)"),
        ([["a", 1], ["b", 3]], {"weights": [9, 3]}, "a (4 rows, shares by weight: 75% a, 25% b)"),
        ([["a", 3], ["b", 1]], {"weights": [0, 0]}, "a (4 rows: 75% a, 25% b)"),
        (
            [["a", 4], ["b", 1], ["c", 2], ["d", 2], ["e", 1]],
            {},
            "a (10 rows: 40% a, 20% c, 20% d, 20% others)",
        ),
    ],
)
def test_a_leaf_shows_its_rows_and_shares(counts, more, text):
    tree = lone_leaf(counts, **more)
    assert str(tree) == str(exactree.load_tree(tree.to_json())) == f"always → {text}"


@pytest.mark.parametrize("weights", [[1], [1, -1], [1, "2"], 3])
def test_weights_must_match_the_counts(weights):
    with pytest.raises(InputError, match="a number for each class"):
        lone_leaf([["a", 1], ["b", 3]], weights=weights)


@pytest.mark.parametrize("text", AWKWARD)
def test_users_text_stays_text_in_a_leaf_with_shares(text):
    tree = lone_leaf([[0, 3], [1, 1]]).with_class_names({0: text})
    assert svg_texts(pictures.svg(tree)) == [text, "4 rows", f"75% {text}", "25% class 1"]


@pytest.mark.parametrize(("rows", "lines"), [(5, 2), (4, 3)])
def test_only_a_leaf_that_sums_up_its_question_is_left_out(rows, lines):
    edges = [{"values": ["sun"], "to": 1}, {"values": ["rain"], "to": 2}]
    nodes = [{"id": 0, "ask": "sky", "edges": edges, "otherwise": 3}]
    nodes += [{"id": n, "answer": n, "counts": [[n, c]]} for n, c in enumerate([2, 3, rows], 1)]
    tree = exactree.load_tree({"roots": [0], "nodes": nodes})
    assert len(str(tree).splitlines()) == lines
    assert tree.predict([["fog"]]) == [3]


@pytest.mark.parametrize("names", ["low,high", "10=high, 2.0=low", ["low", "high"]])
def test_class_names_are_shown_and_saved_but_change_no_answer(names, tmp_path):
    tree = exactree.solve(TABLE, class_names=names).tree
    tree.save(tmp_path / "tree.json")
    loaded = exactree.load_tree(tmp_path / "tree.json")
    assert str(tree) == str(loaded) == "dose <= 1 → low\ndose > 1 → high"
    assert loaded.predict([[0], [3]]) == [2, 10]
    assert exactree.verify(TABLE, loaded).valid
    assert exactree.pareto(TABLE, class_names=names).points[0].tree == tree
    assert exactree.solve(TABLE).tree.with_class_names(names) == tree


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("low", "each of the 2 classes needs a name, in the order 2, 10"),
        ("3=low", "3"),
        ("2=low,2.0=less", "given twice"),
        ("low,", "empty"),
        (7, "a mapping or a list"),
    ],
)
def test_names_that_do_not_fit_the_classes_are_refused(names, cause):
    with pytest.raises(InputError, match=cause):
        exactree.solve(TABLE, class_names=names)


def test_the_commands_take_class_names(tmp_path):
    (table := tmp_path / "doses.csv").write_text("dose,state\n0.5,0\n1.5,1\n")
    tree, run = str(tmp_path / "tree.json"), CliRunner().invoke
    assert (
        "→ ill" in run(cli, ["solve", str(table), "--class-names", "1=ill", "--out", tree]).output
    )
    assert "→ fit" in run(cli, ["export", tree, "--class-names", "fit,sick"]).output
