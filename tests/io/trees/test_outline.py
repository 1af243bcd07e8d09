import re

import pytest

import exactree
from exactree import load_tree
from exactree.io.trees import python_code as code
from exactree.io.trees.couplets import couplets
from exactree.io.trees.javascript import javascript_source
from exactree.io.trees.pictures import dot_text
from exactree.io.trees.questionnaire import questionnaire
from exactree.io.trees.text import tree_text
from tests.io.trees.samples import parity, staircase


@pytest.mark.parametrize(
    "render", [tree_text, dot_text, code.python_source, javascript_source, couplets, questionnaire]
)
@pytest.mark.parametrize("family", [staircase, parity])
def test_output_is_linear_in_the_stored_size(render, family):
    assert len(render(family(2000))) < 12 * len(render(family(200)))


def test_every_part_that_text_refers_to_is_written_once():
    text = str(parity(30))
    written = re.findall(r"^part (\d+)$", text, re.MULTILINE)
    assert sorted(written) == sorted(set(re.findall(r"see part (\d+)", text))) != []


def asking_x(values, *edges, leaves=("yes", "no", "yes")):
    """Each edge is a value and a place in `leaves`. No two leaves are stored as one."""
    nodes = [{"id": "x", "ask": "x", "edges": [{"values": [v], "to": to} for v, to in edges]}]
    nodes += [
        {"id": at, "answer": leaf[0][0], "counts": leaf}
        if type(leaf) is list
        else {"id": at, "answer": leaf}
        for at, leaf in enumerate(leaves)
    ]
    return load_tree(
        {"features": [{"name": "x", "values": values}], "roots": ["x"], "nodes": nodes}
    )


def test_equal_siblings_are_one_branch_with_the_values_in_their_declared_order():
    tree = asking_x(["low", "mid", "high", "?"], ("high", 0), ("mid", 1), ("?", 0), ("low", 2))
    assert str(tree) == "x in {low, high} or missing → yes\nx = mid → no"
    assert [len(edge["values"]) for edge in tree.to_json()["nodes"][0]["edges"]] == [1] * 4


def test_siblings_stay_apart_where_joining_them_would_change_the_first_leaf():
    tree = asking_x(["a", "b"], ("a", 0), ("b", 1), ("b", 2))
    assert str(tree) == "x = a → yes\nx = b → no\nx = b → yes"


def test_a_question_with_one_outcome_is_still_shown():
    assert str(asking_x(["a", "b"], ("a", 0), ("b", 2))) == "x in {a, b} → yes"


def test_leaves_pool_their_rows_only_if_their_shares_are_equal():
    leaves = [[["y", 2]], [["y", 3], ["n", 1]], [["y", 5]]]
    tree = asking_x(list("abcd"), ("a", 0), ("b", 1), ("c", 2), ("d", 0), leaves=leaves)
    assert str(tree).splitlines() == [
        "x in {a, c, d} → y (9 rows: 100% y)",
        "x = b → y (4 rows: 75% y, 25% n)",
    ]


@pytest.mark.parametrize("second", [["b"], ["a", "b"]])
def test_two_branches_to_one_question_each_show_its_rows(second):
    nodes = [
        {"id": 0, "ask": "x", "edges": [{"values": ["a"], "to": 1}, {"values": second, "to": 1}]},
        {"id": 1, "ask": "z", "edges": [{"values": ["u"], "to": 2}, {"values": ["v"], "to": 3}]},
        {"id": 2, "answer": "y", "counts": [["y", 2]]},
        {"id": 3, "answer": "n", "counts": [["n", 3]]},
    ]
    text = str(exactree.load_tree({"roots": [0], "nodes": nodes}))
    assert text.count("z = u → y (2 rows") == text.count("z = v → n (3 rows") == 2
