import copy
import json
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactree.api.tree import Tree, load_tree, save_tree
from exactree.io.trees.documents import tree_to_json
from exactree.io.trees.loader import tree_from_json
from exactree_models.errors import InputError, LimitError
from exactree_models.limits import MAX_STORED_NODES
from tests.io.trees.samples import answer_of, inputs, parity, staircase, stump, trees

FIXTURE = Path(__file__).with_name("version-1.json")
BARE = {
    "roots": [0],
    "nodes": [
        {"id": 0, "ask": "f1", "edges": [{"values": ["0"], "to": 1}, {"values": ["1"], "to": 2}]},
        {"id": 1, "answer": "yes"},
        {
            "id": 2,
            "ask": "age",
            "edges": [
                {"op": "<=", "threshold": 17.5, "to": 1},
                {"op": ">", "threshold": 17.5, "to": 3},
            ],
        },
        {"id": 3, "answer": "no"},
    ],
}


@pytest.fixture
def load(tmp_path):
    def load(content, encoding="utf-8"):
        path = tmp_path / "tree.json"
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding)
        return load_tree(path)

    return load


def test_version_1_always_loads_and_saves_unchanged(tmp_path):
    tree = load_tree(FIXTURE)
    rows = [["red", 17, "no", 0], ["red", 17.5, "no", 0], ["red", None, "no", 0]]
    rows += [["green", 1, "no", 0], ["green", 1, "yes", 0], ["blue", 1, "no", 0]]
    assert tree.predict(rows) == ["child", (1, 2), None, "child", (1, 2), None]
    assert tree.feature_named["age"].price == Fraction(5, 2)
    tree.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == FIXTURE.read_text()


@given(trees(answers=("yes", "1", 2, 2.5, True, None, (), (1, ("a", 2)))))
def test_a_saved_tree_loads_as_the_same_tree(tmp_path_factory, tree):
    path = tmp_path_factory.getbasetemp() / "tree.json"
    tree.save(path)
    loaded = load_tree(path)
    assert loaded == tree
    assert hash(loaded) == hash(tree)
    assert loaded.to_json()["roots"][0] == loaded.to_json()["nodes"][0]["id"] == 0
    for row in inputs(tree):
        assert repr(answer_of(loaded, row)) == repr(answer_of(tree, row))


def test_different_trees_are_unequal():
    assert stump("a", "b", "c") != stump("a", "b", "d")


@pytest.mark.parametrize("name", ["e\u0301", "line\nbreak", "\ud800", "größe"])
def test_names_survive_letter_for_letter(tmp_path, name):
    stump(name, "v", name).save(tmp_path / "tree.json")
    assert load_tree(tmp_path / "tree.json").predict([{name: "v"}]) == [name]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_bare_tree_needs_no_features(load, encoding):
    tree = load(BARE, encoding)
    assert tree.to_json() == BARE
    assert (tree.depth, tree.nodes, tree.leaves) == (2, 5, 3)
    assert tree.predict([{"f1": 1, "age": 17.5}, {"f1": 1, "age": 18}]) == ["yes", "no"]


def test_a_result_gives_its_tree_the_problems_features(load):
    domains = {"f1": ["0", "1", "2"], "unasked": ["x"], "age": "number or missing"}
    text = json.dumps({"nodes": "HUGE", "tree": BARE, "problem": {"domains": domains}})
    tree = load(text.replace('"HUGE"', "9" * 5000))
    assert [(f.name, f.size) for f in tree.features] == [("f1", 3), ("unasked", 1), ("age", 3)]


def test_hand_written_ids_and_values(load):
    edges = [{"values": [0, 2.0], "to": "one"}, {"values": [True], "to": "true"}]
    nodes = [{"id": "one", "answer": 1}, {"id": "top", "ask": "x", "edges": edges}]
    tree = load({"nodes": [*nodes, {"id": "true", "answer": True}], "roots": ["top"]})
    assert repr(tree.predict([[0], ["2"], [True]])) == "[1, 1, True]"


@pytest.mark.parametrize("tree", [staircase(5000), parity(5000)], ids=["chain", "shared"])
def test_5000_questions_deep(tmp_path, tree):
    tree.save(tmp_path / "tree.json")
    loaded = load_tree(tmp_path / "tree.json")
    assert (loaded.depth, loaded.leaves) == (5000, tree.leaves)


def changed(*path_and_value):
    *path, last, value = path_and_value
    part = document = copy.deepcopy(BARE)
    for key in path:
        part = part[key]
    part[last] = value
    return document


AGE, F1 = {"name": "age", "kind": "number"}, {"name": "f1", "values": [0, 1]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"roots": [0],\n "nodes": [,]}', "line 2: a tree is JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('{"roots": [0], "roots": [1]}', "'roots' twice"),
        ([], "a tree is a JSON object"),
        ({"status": "unknown", "tree": None}, "holds no tree"),
        (changed("version", 3), "version is 3"),
        (changed("roots", []), "is empty"),
        (changed("roots", [9]), "root 9"),
        (changed("nodes", 3, "id", 1), "two nodes have the id 1"),
        (changed("nodes", 2, "edges", 0, "to", 0), "cycle"),
        (changed("nodes", 2, "edges", 0, "to", 7), "node 2 has an edge to 7"),
        (changed("nodes", 2, "edges", []), 'node 2 needs either an "answer" or "edges"'),
        (changed("nodes", 2, "answer", 1), "exactly one of"),
        (changed("nodes", 2, "edges", 0, "op", "=="), '"op"'),
        (changed("nodes", 2, "edges", 0, "threshold", float("nan")), "finite number"),
        (changed("nodes", 2, "edges", 0, "threshold", "5"), "finite number"),
        (changed("nodes", 2, "edges", 0, {"values": ["5"], "to": 1}), "age is a number"),
        (changed("nodes", 1, "answer", json.loads("[" * 150 + "]" * 150)), "nesting"),
        (changed("features", [F1]), "no feature 'age'"),
        (changed("features", [F1, AGE, AGE]), "two features"),
        (changed("features", [F1, {"name": "age", "values": [1]}]), "age is categorical"),
        (changed("features", [{"name": "f1", "values": [0]}, AGE]), "f1 has no such value"),
    ],
    ids=lambda part: part[:30] if isinstance(part, str) else "",
)
def test_a_bad_file_gets_a_message_with_its_name(load, content, message):
    with pytest.raises(InputError, match=f"tree.json.*{message}"):
        load(content)


def test_too_many_nodes_are_refused():
    with pytest.raises(LimitError, match="stored nodes"):
        tree_from_json({"roots": [0], "nodes": [None] * (MAX_STORED_NODES + 1)})


def places(part):
    keys = part if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ()
    for key in list(keys):
        yield part, key
        yield from places(part[key])


@given(
    st.sampled_from([None, True, 0, 4, -1.5, 1e999, "", "?", "age", [], [[]], [0], {}, {"to": 0}])
)
def test_any_one_damaged_value_is_refused_or_leaves_a_tree_that_prints(junk):
    document = json.loads(FIXTURE.read_text())
    for part, key in places(document):
        part[key], kept = junk, part[key]
        try:
            assert str(Tree.of(tree_from_json(document)))
        except InputError as error:
            assert error.cause
        part[key] = kept


def test_saving_refuses_the_input_and_unknown_suffixes(tmp_path):
    path = tmp_path / "tree.json"
    path.write_text("mine")
    with pytest.raises(InputError, match="input file"):
        save_tree(parity(2), path, source=path)
    with pytest.raises(InputError, match=r"must end in \.json"):
        save_tree(parity(2), tmp_path / "tree.docx")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("tree.json", "mine")]


def test_required_numbers_and_prices_survive_in_a_result():
    low, high = ({"op": op, "threshold": 1, "to": op} for op in ("<=", ">"))
    nodes = [{"id": 0, "ask": "x", "edges": [low, high]}]
    nodes += [{"id": op, "answer": op} for op in ("<=", ">")]
    bare = tree_to_json(tree_from_json({"roots": [0], "nodes": nodes, "required": ["y"]}))
    problem = {"domains": {"x": "number", "y": "number"}, "costs": {"x": "5/2"}}
    for document in (bare, {"tree": bare, "problem": problem}):
        tree = tree_from_json(document)
        assert tree.predict([{"x": 0, "y": 0}]) == ["<="]
        with pytest.raises(InputError, match="y is missing"):
            tree.predict([{"x": 0, "y": None}])
    assert [feature.price for feature in tree.features] == [2.5, 1]
