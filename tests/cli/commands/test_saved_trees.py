import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given

from exactree import load_tree
from exactree.api.predict import predict
from exactree.cli.main import cli
from exactree_models.values import number_text
from tests.io.trees.samples import answer_of, inputs, staircase, trees

TREE = Path(__file__).parents[2] / "io" / "trees" / "version-1.json"


def run(*arguments):
    return CliRunner().invoke(cli, [str(argument) for argument in arguments])


@pytest.fixture
def rows(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("note;member;Colour;age\n=1+1;no;red;17,25\nb;no;red;\nc;yes;green;3\n")
    return path


def test_export_prints_or_converts(tmp_path):
    assert run("export", TREE).stdout == f"{load_tree(TREE)}\n"
    assert json.loads(run("export", TREE, "--json").stdout)["depth"] == 2
    assert run("export", TREE, "--out", tmp_path / "tree.DOT").exit_code == 0
    assert (tmp_path / "tree.DOT").read_text().startswith("digraph")


def test_export_of_a_file_that_is_no_tree(rows):
    result = run("export", rows)
    assert result.exit_code == 2
    assert "rows.csv, line 1: a tree is JSON" in result.stderr


def test_predict_finds_columns_by_name_and_keeps_the_others(rows, tmp_path):
    printed = run("predict", TREE, rows).stdout
    assert printed.splitlines() == [
        "note,member,Colour,age,answer",
        "'=1+1,no,red,17.25,child",
        "b,no,red,,none",
        'c,yes,green,3,"{1, 2}"',
    ]
    assert json.loads(run("predict", TREE, rows, "--json").stdout)["answers"] == [
        "child",
        None,
        [1, 2],
    ]
    run("predict", TREE, rows, "--out", tmp_path / "answers.csv")
    assert (tmp_path / "answers.csv").read_text() == printed


def test_predict_goes_on_after_a_row_with_no_branch(rows):
    rows.write_text("member,colour,age\nperhaps,green,1\nno,green,1\n")
    result = run("predict", TREE, rows)
    assert result.exit_code == 1
    assert result.stdout.splitlines()[1:] == ["perhaps,green,1,", "no,green,1,child"]
    assert "1 of 2 rows; row 1" in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [("colour,age\nred,1\n", "no column 'member'"), ("member,colour,age\nno,red\n", "line 2")],
)
def test_predict_names_what_is_wrong_with_the_table(rows, text, message):
    rows.write_text(text)
    result = run("predict", TREE, rows)
    assert result.exit_code == 2
    assert message in result.stderr


def test_predict_never_writes_over_its_inputs(rows):
    before = rows.read_text()
    assert run("predict", TREE, rows, "--out", rows).exit_code == 2
    assert rows.read_text() == before


def test_predict_on_one_column_of_numbers_5000_questions_deep(rows):
    rows.write_text("x\n-1\n4998.5\n7\n")
    assert predict(staircase(5000), rows).answers == (0, 4999, 7)


@given(trees())
def test_all_rows_at_once_get_the_answers_of_single_walks(tree):
    import pandas as pd

    table = inputs(tree)
    cells = [{k: v if isinstance(v, str) else number_text(v) for k, v in r.items()} for r in table]
    found = predict(tree, pd.DataFrame(cells))
    stuck = {row for row, _ in found.unanswered}
    answers = ["no branch" if row in stuck else a for row, a in enumerate(found.answers, 1)]
    assert answers == [answer_of(tree, row) for row in table]


def test_an_option_for_reading_is_not_silently_dropped_for_a_saved_tree():
    outcome = run("verify", TREE, TREE, "--given", "a=1")
    assert outcome.exit_code == 2 and "--given does not apply to a saved tree" in outcome.stderr
    assert run("verify", TREE, TREE).exit_code == 0
