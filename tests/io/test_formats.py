"""The formats that declare their columns: ARFF, Orange, RSES and Rseslib."""

import pytest

import exactree
from tests.io.samples import DECLARED, DECLARED_ROWS, numbers_of, read_text, refusal, rows_of


@pytest.mark.parametrize("suffix", ["arff", "tab"])
def test_the_samples_hold_one_table(instances, suffix):
    expected = rows_of(exactree.read(instances / "formats" / "loans.csv"))
    assert rows_of(exactree.read(instances / "formats" / f"loans.{suffix}")) == expected


def test_a_declared_kind_comes_before_the_values_and_after_the_options(tmp_path):
    text = "@attribute n real\n@attribute c {0.5,\n1.5}\n@attribute d date\n@data\n1,0.5,a\n2,1.5,b"
    assert numbers_of(read_text(tmp_path, text, "a.arff")) == ["n"]
    assert numbers_of(read_text(tmp_path, text, "a.arff", numeric="c", categorical="n")) == ["c"]


@pytest.mark.parametrize("name", DECLARED)
def test_declared_tables_give_the_clean_rows(tmp_path, name):
    table = read_text(tmp_path, DECLARED[name], name)
    assert (rows_of(table), numbers_of(table)) == (DECLARED_ROWS, ["n"])


@pytest.mark.parametrize(
    ("name", "old", "new", "line", "cause"),
    [
        ("orange.csv", "q,w,x", "q,w,x,1,2", 6, "too many"),
        ("prefixes.csv", "C#n", "C#a", 1, "two columns"),
        ("rses.tab", "OBJECTS 3", "OBJECTS 4", 6, "4 objects"),
        ("rses.tab", "numeric", "number", 4, "NAME numeric"),
        ("rses.tab", "NULL ", "", 10, "too few"),
        ("rseslib.dat", "a nom", "a n", 6, "none of"),
    ],
)
def test_faults_in_declared_tables(tmp_path, name, old, new, line, cause):
    error = refusal(tmp_path, DECLARED[name].replace(old, new), name)
    assert (error.line, cause in error.cause) == (line, True)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("zoo.arff", (101, 16)),
        ("zoo.tab", (101, 16)),
        ("labor.arff", (57, 16)),
        ("soybean.arff", (683, 35)),
        ("breast-cancer.arff", (286, 9)),
    ],
)
def test_real_files(reference_data, name, shape):
    table = exactree.read(reference_data / "formats" / name)
    assert (len(table), len(table.columns)) == shape


@pytest.mark.parametrize("name", ["sample.csv", "sample.tab", "sample.txt"])
def test_json_is_refused_under_any_name(tmp_path, name):
    assert "JSON" in str(refusal(tmp_path, '{"a": 1, "b": 2}\n{"a": 2, "b": 3}\n', name))
