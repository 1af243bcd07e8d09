import networkx as nx
import numpy as np
import pytest

import exactree
from exactree_models.features import Cut, Feature, OneOf
from exactree_models.tree import TreeBuilder

WEATHER = exactree.Table(
    [["sun", 30.5], ["sun", 12], ["rain", 30.5], ["rain", None]],
    ["beach", "walk", "museum", "museum"],
    ["sky", "degrees"],
)


def kinds(*cells, **options):
    table = exactree.Table([[cell] for cell in cells], range(len(cells)), **options)
    return "number" if table.features[0].is_number else "categorical"


def test_which_columns_are_numbers():
    assert kinds(*range(12)) == kinds("1", "01", "NA", "None") == kinds(0.5, "x") == "categorical"
    assert kinds(*range(13)) == kinds(1, 2.5, None) == kinds(1, 2, numeric=["f1"]) == "number"
    assert kinds(1, 2.5, categorical=["f1"]) == "categorical"


def test_a_threshold_separates_neighbouring_floats():
    low = 0.1
    rows = [[low], [np.nextafter(low, 1)]]
    assert exactree.solve(exactree.Table(rows, ["a", "b"])).tree.predict(rows) == ["a", "b"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([[1], [2, 3]], {}, "row 2 has 2 values"),
        ([[1]], {}, "1 rows but 2 decisions"),
        ([[1, 2], [3, 4]], {"names": ["a", "a"]}, "two columns"),
        ([[1], [2]], {"weights": [0, 0]}, "every weight is 0"),
        ([[1], [2]], {"weights": [1, -1]}, "at least 0"),
        ([["x"], [2]], {"numeric": ["f1"]}, "holds 'x'"),
        ([[1], [1]], {"conflicts": "error"}, "rows 1, 2 are equal"),
        ([["0.1"], ["0.10000000000000000001"]], {}, "no 64-bit threshold"),
    ],
)
def test_bad_tables_name_their_cause(rows, options, message):
    with pytest.raises(exactree.InputError, match=message):
        exactree.solve(exactree.Table(rows, ["a", "b"], **options))


def test_a_value_with_a_comma_is_quoted():
    assert str(OneOf(("Paris, TX",))) == '= "Paris, TX"'
    assert str(OneOf(("Paris, TX", "Rome"))) == 'in {"Paris, TX", Rome}'


def test_a_number_outside_its_ranges_is_not_admitted():
    age = Feature("age", ("?",), (Cut(18),), ranges=((0, 10), (20, np.inf)))
    assert [age.admit(given) for given in ("10", 20.0, 1e300, None)] == [10, 20, 1e300, "?"]
    for given in (-1, "10.5"):
        with pytest.raises(exactree.InputError, match=f"age is {given}, which is outside"):
            age.admit(given)


def test_every_code_has_an_example_with_that_code():
    feature = Feature("x", ("?",), (Cut(1, False), Cut(1, True), Cut(2.5), Cut(1e300, False)))
    assert [feature.code(feature.example(code)) for code in range(feature.size)] == [*range(6)]


def test_predicts_from_sequences_mappings_and_arrays():
    tree = exactree.solve(WEATHER, "nodes").tree
    assert tree.predict([["sun", 40], {"sky": "rain"}, ("sun", "3")]) == ["beach", "museum", "walk"]
    assert tree.predict(np.array([["sun", 40]], object)) == ["beach"]
    with pytest.raises(exactree.InputError, match="no branch for sky = fog"):
        tree.predict([["fog", 1]])
    with pytest.raises(exactree.InputError, match="no value for degrees"):
        tree.predict([{"sky": "sun"}])


def test_the_graph_is_the_unfolded_tree(instances):
    result = exactree.solve(instances / "tables/house-votes.csv")
    graph = result.tree.graph
    assert type(graph) is nx.DiGraph and nx.is_arborescence(graph)
    assert (len(graph), nx.dag_longest_path_length(graph)) == (result.nodes, result.depth)
    assert sum("answer" in data for _, data in graph.nodes(data=True)) == result.leaves


def test_a_huge_tree_stays_shared():
    features = [Feature(f"x{index}", ("0", "1")) for index in range(5000)]
    build = TreeBuilder(features)
    node = build.leaf("same")
    for feature in features:
        node = build.ask(feature.name, [(OneOf((value,)), node) for value in feature.values])
    tree = build.tree(node)
    assert (tree.depth, tree.leaves, len(tree.graph)) == (5000, 2**5000, 5001)
    assert tree.predict([[1] * 5000]) == ["same"]


@pytest.mark.parametrize(
    "options",
    [
        {"workers": 1.5},
        {"seed": None},
        {"time_limit": "3"},
        {"costs": {"sky": "1e400"}},
        {"costs": [1, 2]},
        {"minimize": []},
    ],
)
def test_odd_arguments_are_input_errors(options):
    with pytest.raises(exactree.InputError):
        exactree.solve(WEATHER, **options)


def test_arguments_as_numpy_users_write_them():
    table = exactree.Table(np.eye(3), np.array([[1], [2], [2]]), numeric="f1")
    result = exactree.solve(table, ["Depth", "nodes"], memory=np.int32(4096))
    assert (result.status, result.tree.predict(np.eye(3))) == ("optimal", [1, 2, 2])
