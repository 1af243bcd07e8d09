"""ARFF, Orange and xlsx."""

import datetime
import io
import zipfile

import pytest

import exactree
from tests.formats.samples import numbers_of, read_text, refusal, rows_of

ARFF = (
    "@relation r\n@attribute n integer\n@attribute 'a b' {x, 'y, z'}\n@attribute d {p,q}\n@data\n"
)
TAB = "d\tn\tname\ta\nd\tc\tstring\td\nclass\t\tmeta\t\np\t1\tu\t0.5\nq\t~\tv\t1.5\n"


@pytest.mark.parametrize("suffix", ["arff", "tab"])
def test_the_samples_hold_one_table(instances, suffix):
    expected = rows_of(exactree.read(instances / "formats" / "loans.csv"))
    assert rows_of(exactree.read(instances / "formats" / f"loans.{suffix}")) == expected


def test_arff_rows_of_every_form(tmp_path):
    rows = (
        "1.7, x, p % note\n\n% comment\n?,\"y, z\",q,{3}\n{2 q}\n{0 4, 1 'y, z'}, {2}\n5 x p\n{}\n"
    )
    table = read_text(tmp_path, ARFF + rows, "a.txt")
    assert rows_of(table)[1:] == [
        ["1.7", "x", "p"],
        ["?", "y, z", "q"],
        ["0", "x", "q"],
        ["4", "y, z", "p"],
        ["5", "x", "p"],
        ["0", "x", "p"],
    ]
    assert table.weights.tolist() == [1, 3, 1, 2, 1, 1]


def test_a_declared_kind_comes_before_the_values_and_after_the_options(tmp_path):
    text = "@attribute n real\n@attribute c {0.5,\n1.5}\n@attribute d date\n@data\n1,0.5,a\n2,1.5,b"
    assert numbers_of(read_text(tmp_path, text, "a.arff")) == ["n"]
    assert numbers_of(read_text(tmp_path, text, "a.arff", numeric="c", categorical="n")) == ["c"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (ARFF + "1,x,p\n1,w,p\n", 7, "declared values"),
        (ARFF + "one,x,p\n", 6, "numeric"),
        (ARFF + "1,x\n", 6, "2 values"),
        (ARFF + "1,'x,p\n", 6, "not closed"),
        (ARFF + "{3 q}\n", 6, "index"),
        (ARFF, None, "no rows"),
        ("@attribute a relational\n", 1, "relational"),
        ("@attribute a real\n", None, "@data"),
    ],
)
def test_arff_faults(tmp_path, text, line, cause):
    error = refusal(tmp_path, text, "a.arff")
    assert (error.line, cause in error.cause) == (line, True)


@pytest.mark.parametrize(
    "text",
    [
        TAB,
        "A title\n\n" + TAB.replace("\n", "\n\n"),
        TAB.replace("meta\t", "meta"),
        "cD#d\tC#n\tmS#name\tD#a\n" + TAB.split("\n", 3)[3],
    ],
)
def test_orange_declarations(tmp_path, text):
    table = read_text(tmp_path, text, "a.tab")
    assert rows_of(table) == [["n", "a", "d"], ["1", "0.5", "p"], ["?", "1.5", "q"]]
    assert numbers_of(table) == ["n"]
    assert read_text(tmp_path, text, "a.tab", keep="name").names == ("n", "name", "a")


def test_orange_without_flags_or_without_a_header_of_its_own(tmp_path):
    assert numbers_of(read_text(tmp_path, "a\tb\nc\td\n\t\n1\tp\n2\tq\n", "a.tab")) == ["a"]
    assert len(read_text(tmp_path, "a\tb\nc\td\nc\tm\nd\tc\n", "a.tab")) == 3


def workbook(change=None, **sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if change:
        change(sheet)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_cells_of_a_workbook(tmp_path):
    rows = [
        ["Report"],
        [],
        [None, "n", "day", "flag", "d"],
        [None, 1, datetime.date(2024, 1, 31), True, "01"],
        [None, 2.0, None, False],
    ]
    table = read_text(tmp_path, workbook(notes=[["Read me"]], data=rows), "a.xlsx")
    assert rows_of(table)[1:] == [["1", "2024-01-31", "true", "01"], ["2", "?", "false", "?"]]
    assert table.reading["sheet"] == "data"


def test_a_merged_cell_fills_its_rows(tmp_path):
    rows = [["a", "d"], ["x", "p"], [None, "q"], [None, "r"]]
    data = workbook(lambda sheet: sheet.merge_cells("A2:A3"), data=rows)
    assert [row[0] for row in rows_of(read_text(tmp_path, data, "a.xlsx"))] == ["a", "x", "x", "?"]


def test_a_cell_merged_sideways_fills_its_columns_unless_it_is_a_heading(tmp_path):
    def merge(sheet):
        for span in ("A1:C1", "A2:B2", "A4:B5", "A8:C8"):
            sheet.merge_cells(span)

    table = [["a", "b", "d"], ["x", None, "p"], [None, None, "q"], ["x", "y", "p"]]
    data = workbook(merge, data=[["Title"], ["In", None, "Out"], *table, [], ["A footnote"]])
    expected = [["x", "x", "p"], ["x", "x", "q"], ["x", "y", "p"]]
    assert rows_of(read_text(tmp_path, data, "a.xlsx", header=3))[1:] == expected


def test_a_slip_in_an_orange_header_does_not_make_it_data(tmp_path):
    error = refusal(tmp_path, "a\tb\ty\nd\tdisc\td\n\t\tclass\nx\tu\tp\n", "a.tab")
    assert (error.line, "Orange's types" in error.cause) == (2, True)


def test_workbook_faults(tmp_path):
    two = workbook(one=[["a", "d"], ["x", "p"]], two=[["b", "d"], ["y", "q"]])
    assert "one, two" in refusal(tmp_path, two, "a.xlsx").cause
    assert read_text(tmp_path, two, "a.xlsx", sheet="two").names == ("b",)
    assert "damaged" in refusal(tmp_path, two[:-200], "a.xlsx").cause
    formula = workbook(one=[["a", "d"], ["=1+1", "p"]])
    assert "A2 has a formula" in refusal(tmp_path, formula, "a.xlsx").cause
    with zipfile.ZipFile(other := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", "a,d")
    assert "no xlsx" in refusal(tmp_path, other.getvalue(), "a.zip").cause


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
