"""Each row gets one answer or one reason, in order, from any source and any form of the tree."""

import json
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import product
from random import Random

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree import InputError, Table, load_tree, predict, simplify, solve
from exactree.api.tree import Tree
from exactree.io.trees import languages, pictures
from exactree.io.trees.documents import tree_document
from exactree_models.domains import Integer
from exactree_models.features import Compare, Cut, Feature, OneOf
from exactree_models.tree import Ask, Leaf, TreeBuilder
from tests.io.trees.forms import assert_all_forms_answer, compiled, together
from tests.io.trees.samples import answer_of, inputs, outcome, stump, trees

COLUMNS = {"size": [0.5, None, 2.5, None, 0.5], "kind": ["a", None, "b", "new", "b"]}
ANSWERS = ["low", "blank", "high", "no branch", "mid"]


@pytest.fixture(scope="module")
def fitted():
    builder = TreeBuilder([Feature("size", ("?",), (Cut(1.0),)), Feature("kind", ("a", "b", "?"))])
    low, mid, high, blank = map(builder.leaf, ["low", "mid", "high", "blank"])
    small = builder.ask("kind", [(OneOf(("a",)), low), (OneOf(("b",)), mid)])
    missing = builder.ask("kind", [(OneOf(("?",)), blank)])
    edges = zip(builder.features[0].tests(0), [small, high, missing], strict=True)
    return Tree.of(builder.tree(builder.ask("size", edges)))


def source_of(kind, folder):
    rows = list(zip(*COLUMNS.values(), strict=True))
    turned = dict(reversed(COLUMNS.items()))
    if kind == "file":
        (folder / "rows.csv").write_text("kind,size\na,0.5\n,\nb,2.5\nnew,\nb,0.5\n")
        return folder / "rows.csv"
    return {
        "lists": lambda: rows,
        "iterator": lambda: iter(rows),
        "mappings": lambda: [dict(zip(COLUMNS, row, strict=True)) for row in rows],
        "columns": lambda: turned,
        "array": lambda: np.array(rows, object),
        "pandas": lambda: pandas.DataFrame(turned, index=[9, 3, 3, 1, 0]),
        "nullable": lambda: pandas.DataFrame(turned).convert_dtypes(),
        "unlabelled": lambda: pandas.DataFrame(rows),
        "polars": lambda: pytest.importorskip("polars").DataFrame(turned),
        "lazy": lambda: pytest.importorskip("polars").LazyFrame(turned),
        "pyarrow": lambda: pytest.importorskip("pyarrow").table(turned),
    }[kind]()


@pytest.mark.parametrize(
    "kind",
    [
        *("file", "lists", "iterator", "mappings", "columns", "array"),
        *("pandas", "nullable", "unlabelled", "polars", "lazy", "pyarrow"),
    ],
)
def test_every_source_gives_each_row_its_own_answer(fitted, tmp_path, kind):
    found = predict(fitted, source_of(kind, tmp_path))
    assert found.answers == ("low", "blank", "high", None, "mid")
    assert [(row, "kind = new" in reason) for row, reason in found.unanswered] == [(4, True)]
    if kind != "file":
        assert together(fitted, source_of(kind, tmp_path)) == ANSWERS
        with pytest.raises(InputError, match="row 4: "):
            fitted.predict(source_of(kind, tmp_path))


def test_no_rows_and_rows_of_the_wrong_shape(fitted):
    assert fitted.predict([]) == fitted.predict(pandas.DataFrame(COLUMNS)[:0]) == []
    for rows, message in [
        ([0.5, "a"], "list of rows"),
        ({"size": 0.5, "kind": "a"}, "list of rows"),
        ([[0.5, "a"], [0.5]], "1 values for 2"),
        ([{"size": 2}] * 3 + [{"size": 0}], "row 4: a row has no value for kind"),
        ([[2, "a"]] * 3 + [["big", "a"]], "row 4: size is a number"),
    ]:
        with pytest.raises(InputError, match=message):
            fitted.predict(rows)


def test_a_column_is_found_by_a_name_printed_without_its_spaces():
    tree, frame = stump("agegroup", "old", "yes"), pandas.DataFrame({"age group": ["old"]})
    assert tree.predict(frame) == list(predict(tree, frame).answers) == ["yes"]


CELLS = [
    *(2, 2.0, "2.0", " 2", "2e0", "02", np.int8(2), np.float32(2), Decimal("2.00"), Fraction(2)),
    *(True, "TRUE", np.True_, False, "false", 1, 0, "1.0", b"2", "other", "no where", "nowhere"),
    *(None, "", "?", np.nan, pandas.NA, pandas.NaT, "NA", "n/a", float("inf"), "1_0"),
    *(1.5, "-inf", "2024-03-01T00:00", pandas.Timestamp("2024-03-01")),
    *(2**60, 2**60 + 1, str(2**60 + 1), np.int64(2**60 + 1), float(2**60)),
]


@pytest.mark.parametrize(
    "feature",
    [
        Feature("x", ("2", "true", "1", "?", str(2**60 + 1))),
        Feature("x", ("2.0", "FALSE", "(other)")),
        Feature("x", ("no", "yes", "(other)")),
        Feature("x", ("2", "0", "?")),
        Feature("x", ("2024-03-01", "?")),
        Integer("x", (), (Cut(1.0),)),
        Feature("x", ("nowhere", "2"), unprinted=" "),
        Feature("x", ("?",), (Cut(1.0),)),
        Feature("x", (), (Cut(2**60 + 1, inclusive=False),)),
    ],
)
def test_every_form_matches_values_as_a_feature_does(feature):
    builder, tests = TreeBuilder([feature]), feature.tests(0)
    tree = builder.tree(builder.ask("x", [(t, builder.leaf(at)) for at, t in enumerate(tests)]))
    expected = [outcome(feature.code, cell) for cell in CELLS]
    assert_all_forms_answer(tree, [[cell] for cell in CELLS], expected, with_rules=False)


def test_an_integer_refuses_a_fraction_among_many_rows():
    builder = TreeBuilder([feature := Integer("x", (), (Cut(17.0),))])
    edges = zip(feature.tests(0), map(builder.leaf, "ab"), strict=True)
    rows = np.array([[17], [17.5], [18]])
    assert together(builder.tree(builder.ask("x", edges)), rows) == ["a", "no branch", "b"]


def with_otherwise(tree, rng):
    stored = [
        replace(node, otherwise=rng.choice([None, rng.randrange(index), *node.children]))
        if isinstance(node, Ask)
        else node
        for index, node in enumerate(tree.stored)
    ]
    return Tree(tree.features, tuple(stored), tree.roots)


def new_rows(tree):
    options = [{"unseen", None, *{row[f.name] for row in inputs(tree)}} for f in tree.features]
    options[-1].remove("unseen")
    return [dict(zip(tree.feature_named, row, strict=True)) for row in product(*options)]


@settings(max_examples=40)
@given(trees(answers=("a", "b", "c")), st.integers(0, 99), st.sampled_from([0, 2000]))
def test_otherwise_answers_alike_in_every_form(tree, seed, most_unfolded):
    tree = with_otherwise(tree, Random(seed))
    rows = new_rows(tree)
    expected = [answer_of(tree, row) for row in rows]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(languages, "MOST_UNFOLDED_NODES", most_unfolded)
        assert_all_forms_answer(tree, rows, expected, with_rules=tree.has_otherwise)


@settings(max_examples=60)
@given(trees(answers=("a", "b", "c")), st.integers(0, 99), st.booleans())
def test_simplify_keeps_what_otherwise_answers_and_adds_no_leaf(tree, seed, exact):
    tree = with_otherwise(replace(tree, roots=tree.roots[-1:]), Random(seed))
    rows = new_rows(tree)
    expected = together(tree, rows)
    if set(expected) != {"no branch"}:
        simple = simplify(tree, minimize="leaves" if exact else None).tree
        assert_all_forms_answer(simple, rows, expected, with_rules=False)
        assert simple.leaves <= tree.leaves


def test_a_file_claims_version_1_only_if_it_needs_nothing_newer():
    def document(leaf=None, otherwise=None, threshold=1.0):
        builder = TreeBuilder([Feature("x", (), (Cut(threshold),))])
        edges = [(Compare("<=", threshold), builder.add(leaf or Leaf("a")))]
        return tree_document(builder.tree(builder.ask("x", edges, otherwise)))

    assert document()["version"] == 1
    counted = Leaf("a", (("a", 3), (True, 1), (1, 2)))
    for newer in (document(counted), document(otherwise=0), document(threshold=2**60 + 1)):
        assert newer["version"] == load_tree(newer).to_json()["version"] == 2
    assert repr(load_tree(document(counted)).stored[0].counts) == repr(counted.counts)


def test_version_1_may_use_the_newer_keys_for_notes():
    nodes = [
        {"id": 0, "ask": "x", "edges": [{"op": "<", "threshold": 1, "to": 1}], "otherwise": "ring"},
        {"id": 1, "answer": "a", "counts": "many"},
    ]
    tree = load_tree({"version": 1, "roots": [0], "nodes": nodes, "required": ["x"], "fallback": 0})
    assert together(tree, [[0], [2], [None]]) == ["a", "no branch", "no branch"]
    assert outcome(compiled(tree), [None]) == "no branch"
    assert tree_document(tree)["version"] == 1


def test_load_tree_takes_a_dict():
    result = solve(Table([[0], [1]], ["a", "b"]))
    for document in (result.to_json(), json.loads(json.dumps(result.tree.to_json()))):
        assert load_tree(document).predict([[1], [0]]) == ["b", "a"]
    for wrong in ({}, {"roots": {1}}, [], None):
        with pytest.raises(InputError):
            load_tree(wrong)


@pytest.mark.parametrize(
    "text", ["x" * 20_000, "& " * 10_000, "語" * 20_000], ids=["x", "&", "wide"]
)
def test_a_picture_shortens_a_huge_cell(text):
    assert "…" in pictures.svg(stump(text, text.strip(), text))


@pytest.mark.parametrize("separator, low, high", [(",", "0.5", "2.5"), (";", "0,5", "2,5")])
def test_a_word_among_numbers_costs_only_its_own_row(fitted, tmp_path, separator, low, high):
    rows = [("size", "kind"), (low, "a"), ("tall", "a"), (high, "b"), ("wide", "b")]
    (tmp_path / "rows.csv").write_text("\n".join(map(separator.join, rows)))
    found = predict(fitted, tmp_path / "rows.csv")
    assert found.answers == ("low", None, "high", None)
    assert found.unanswered[0] == (2, "size is a number, and 'tall' is not")
    assert str(found).splitlines()[4] == "wide,b,"


def test_predict_takes_only_the_options_of_a_layout(fitted):
    with pytest.raises(TypeError, match="decision"):
        predict(fitted, COLUMNS, decision="kind")
