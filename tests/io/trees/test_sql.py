import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from math import inf, nan

import duckdb
import pytest

from exactree.io.trees import sql
from exactree.io.trees.sql import sql_source
from exactree_models.errors import InputError, LimitError
from exactree_models.features import Feature
from exactree_models.values import answer_text
from tests.io.trees.cases import FOREST, READINGS, cases, one_question, rows_for, with_answers
from tests.io.trees.samples import answer_of, parity, staircase, stump

TYPES = {
    bool: "BOOLEAN",
    int: "BIGINT",
    float: "DOUBLE",
    Decimal: "DECIMAL(9, 3)",
    str: "VARCHAR",
    date: "DATE",
    datetime: "TIMESTAMP",
}


@pytest.fixture(scope="module", params=["sqlite", "duckdb"])
def database(request):
    if request.param == "sqlite":
        connection = sqlite3.connect(":memory:")
    else:
        offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        connection = duckdb.connect(config={"threads": 1, **offline})
    with closing(connection):
        yield connection


def answers(database, tree, rows):
    """The rows go into a table whose columns have the types of their cells."""
    columns = []
    for name in rows[0]:
        kind = next((type(row[name]) for row in rows if row[name] is not None), str)
        columns.append('"{}" {}'.format(name.replace('"', '""'), TYPES[kind]))
    database.execute("DROP TABLE IF EXISTS cells")
    database.execute(f"CREATE TABLE cells ({', '.join(columns)})")
    cells = [str(c) if isinstance(c, date | Decimal) else c for row in rows for c in row.values()]
    marks = ", ".join([f"({', '.join('?' * len(columns))})"] * len(rows))
    database.execute(f"INSERT INTO cells VALUES {marks}", cells)
    found = database.execute(f"SELECT {sql_source(tree)} FROM cells ORDER BY rowid").fetchall()
    return [float(answer) if isinstance(answer, Decimal) else answer for (answer,) in found]


def assert_answers_as_predict(database, tree, rows):
    for row, found in zip(rows, answers(database, tree, rows), strict=True):
        expected = answer_of(tree, row)
        if isinstance(found, str):
            expected = answer_text(expected)
        assert found == (None if expected == "no branch" else expected), row


@pytest.mark.parametrize("name", cases())
def test_sql_answers_as_predict_does(database, name):
    tree, rows = cases()[name]
    if name.removesuffix(", otherwise") not in READINGS:
        assert_answers_as_predict(database, tree, rows)
        return
    for kind in dict.fromkeys(type(row["x"]) for row in rows if row["x"] is not None):
        typed = [row for row in rows if row["x"] is None or type(row["x"]) is kind]
        assert_answers_as_predict(database, tree, typed)
    as_text = [{"x": None if row["x"] is None else str(row["x"])} for row in rows]
    assert_answers_as_predict(database, tree, as_text)


def test_decimals_and_nan_in_typed_columns(database):
    for name in ("numerals", "numbers"):
        tree = one_question(READINGS[name][0])
        assert_answers_as_predict(database, tree, [{"x": Decimal(x)} for x in ("2", "2.5", "20")])
        assert_answers_as_predict(database, tree, [{"x": 2.0}, {"x": nan}])
    assert answers(database, tree, [{"x": inf}]) == [None]


def test_a_row_that_needs_a_forests_vote_gets_no_answer(database):
    rows = rows_for(FOREST)
    expected = [None if None in row.values() else answer_of(FOREST, row) for row in rows]
    assert answers(database, FOREST, rows) == expected
    assert "vote" in sql_source(FOREST)


@pytest.mark.parametrize("most_nested", [1, sql.MOST_NESTED_CASES])
def test_a_tree_deeper_than_the_engines_nest(database, most_nested, monkeypatch):
    monkeypatch.setattr(sql, "MOST_NESTED_CASES", most_nested)
    assert_answers_as_predict(database, parity(5), rows_for(parity(5))[::5])


def test_the_most_nested_tree_fits_in_a_subquery():
    bits = sql.MOST_NESTED_CASES + 2
    columns = ", ".join(f"0 AS b{bit}" for bit in range(bits))
    query = f"SELECT * FROM (SELECT {sql_source(parity(bits))} FROM (SELECT {columns}))"
    with closing(sqlite3.connect(":memory:")) as database:
        assert database.execute(query).fetchall() == [(0,)]


def test_a_deep_tree_takes_no_more_than_its_size():
    assert len(sql_source(staircase(3000))) < 11 * len(sql_source(staircase(300)))


def test_the_answers_keep_their_type_if_they_share_one(database):
    rows = [{"x": "a"}, {"x": "b"}]
    assert answers(database, with_answers(1, 2), rows) == [1, 2]
    assert answers(database, with_answers(1, (1, 2)), rows) == ["1", "{1, 2}"]


def test_what_sql_cannot_hold_is_refused_and_the_old_file_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(sql, "MAX_SQL_CHARACTERS", 100_000)
    monkeypatch.setattr(sql, "MAX_SQL_ANDS", 8)
    twins = replace(parity(2), features=(Feature("b0", ("0", "1")), Feature("B0", ("0", "1"))))
    stored = [replace(n, feature="B0") if str(n) == "b1" else n for n in twins.stored]
    (path := tmp_path / "tree.sql").write_text("old")
    for tree, error, cause in [
        (parity(12), LimitError, "characters of SQL"),
        (replace(staircase(9), roots=(18, 17)), LimitError, "conditions in a WHEN"),
        (stump("a", "b\0", "c"), InputError, "cannot hold"),
        (replace(twins, stored=tuple(stored)), InputError, "one column"),
    ]:
        with pytest.raises(error, match=cause):
            tree.save(path)
    assert path.read_text() == "old"
