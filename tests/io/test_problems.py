import pytest

from exactree.io.problems import as_problem, read_sheet
from exactree.io.tables.sheet import cells_of
from exactree_models.errors import InputError
from tests.io.samples import read_text


def test_as_problem(instances):
    table = as_problem(instances / "formats" / "loans.csv", costs={"job": 3})
    assert table.features[0].price == 3
    assert as_problem(table) is table
    assert as_problem(instances / "formats" / "jrip.txt", "count").task.name == "count"
    with pytest.raises(InputError, match="this is a table"):
        as_problem(table, "count")


def test_samples_weigh_a_rule_system(tmp_path):
    samples = tmp_path / "samples.csv"
    samples.write_text("Age;a;w;other\n2,5;1;1;x\n7;0;3;y\n")
    rules = "a=1 -> x\nage > 3 -> y\n"
    system = read_text(tmp_path, rules, "a.rules", samples=samples, weights="w")
    assert system.samples == {("1", 2.5): 1, ("0", 7): 3}
    samples.write_text("age,a\n1,1\n2,5\n")
    with pytest.raises(InputError, match=r"samples\.csv, line 3"):
        read_text(tmp_path, rules, "a.rules", samples=samples)


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("u,v\n,\n1,2\n\n ,\n3,4\n,\n", ["", "1", "", "3", ""]),
        (",\nu,v\n,\n", [""]),
        ("u,v\n,cm\nx,2\nu,v\ny,3\nTotal,5\n", ["", "x", "u", "y", "Total"]),
        ("u,v,w\nx,y,z\nx,z,z\n,,\nnew,,\n", ["x", "x", "", "new"]),
        ("u\nNew York\nSan Jose\n", ["New York", "San Jose"]),
        ('u\n1\n\n""\n2\n', ["1", "", "", "2"]),
    ],
)
def test_a_sheet_keeps_every_row_that_has_cells(tmp_path, text, cells):
    (tmp_path / "rows.csv").write_text(text)
    assert (
        cells_of(read_sheet(tmp_path / "rows.csv", {}, (), keep_empty=True).columns["u"]).tolist()
        == cells
    )


def test_a_sheet_keeps_every_column(instances):
    assert "id" in read_sheet(instances / "formats" / "loans.xlsx", {}, (), keep_empty=True).columns


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("age;a\n1,500;0\n7;1\n", {"decimal": "comma"}),
        ("Sample,as of 2024\nage,a\n1.5,0\n7,1\n", {"header": 2}),
    ],
)
def test_the_option_that_samples_need_reaches_them(tmp_path, text, options):
    (samples := tmp_path / "samples.csv").write_text(text)
    rules = "a=1 -> x\nage > 3 -> y\n"
    system = read_text(tmp_path, rules, "a.rules", samples=samples, **options)
    assert system.samples == {("0", 1.5): 1, ("1", 7): 1}
