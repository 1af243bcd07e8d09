"""ARFF, Orange and xlsx."""

import datetime
import io
import re
import zipfile

import pytest

import exactree
from tests.io.samples import numbers_of, read_text, refusal, rows_of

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


def test_arff_as_weka_reads_it(tmp_path):
    head = "@attribute a {'?',x}\n@attribute n real\n@attribute d numeric\n"
    table = read_text(tmp_path, head + "@DATA '?' 1,2\n?,NaN 2.0\nx,3,2.50\nx 4 2.5\n", "a.arff")
    assert rows_of(table)[1:] == [
        ["'?'", "1", "2"],
        ["?", "?", "2"],
        ["x", "3", "2.5"],
        ["x", "4", "2.5"],
    ]


DECLARED = {
    "orange.csv": "d,note,a,n\nd,s,d,c\nc,m,,\np,u,dry ice,1\nq,v,NA,2\nq,w,x\n",
    "saved.csv": "d,a,n\np q,dry\\ ice x,continuous\nclass,,\np,dry ice,1\nq,,2\nq,x,\n",
    "no-class.csv": "a,n,d\ndry\\ ice x,continuous,p q\n,,\ndry ice,1,p\n?,2,q\nx,~,q\n",
    "prefixes.csv": "cD#d,i#note,a,C#n\np,u,dry ice,1\nq,v,nan,2\nq,w,x,.\n",
    "rses.tab": (
        'TABLE "my data"\nATTRIBUTES 3\n "a" symbolic\n n numeric 0\n d symbolic\n'
        'OBJECTS 3\n"dry ice" 1 p\nMISSING,2,q\n\nx NULL q\n'
    ),
    "rseslib.dat": (
        '\\beginheader\n# note\nmissing_value -\nd decision, nominal {"p" "q"}\nnote skip\n'
        "a nom\nn conditional, numeric\n\\endheader\np,u,dry ice,1.\nq,v,-,2.\n# gap\nq w x -\n"
    ),
}
DECLARED_ROWS = [["a", "n", "d"], ["dry ice", "1", "p"], ["?", "2", "q"], ["x", "?", "q"]]


@pytest.mark.parametrize("name", DECLARED)
def test_declared_tables_give_the_clean_rows(tmp_path, name):
    table = read_text(tmp_path, DECLARED[name], name)
    assert (rows_of(table), numbers_of(table)) == (DECLARED_ROWS, ["n"])


@pytest.mark.parametrize("name", ["orange.csv", "prefixes.csv"])
def test_an_orange_header_in_a_workbook(tmp_path, name):
    data = workbook(data=[line.split(",") for line in DECLARED[name].splitlines()])
    assert rows_of(read_text(tmp_path, data, "a.xlsx")) == DECLARED_ROWS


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


def test_data_that_resembles_an_orange_header_is_data(tmp_path):
    assert len(read_text(tmp_path, "a,d\nNew York,big city\n,\nRome,old city\n")) == 2
    assert read_text(tmp_path, "D#4,C# skill,d\nx,y,p\n").names == ("D#4", "C# skill")


def test_a_line_break_in_a_workbook_cell(tmp_path):
    data = workbook(data=[["a", "d"], ["up_x000D_\ndown", "p"]])
    assert read_text(tmp_path, data, "a.xlsx").row(0) == {"a": "up\ndown"}


def test_formulas_whose_saved_values_are_placeholders(tmp_path):
    def saved(*values):
        source = zipfile.ZipFile(io.BytesIO(workbook(data=[["a", "d"], [1, "=A2"], [2, "=A3"]])))
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            for name in source.namelist():
                content = source.read(name)
                for value in values:
                    content = re.sub(rb"<v ?/>|<v></v>", b"<v>%d</v>" % value, content, count=1)
                archive.writestr(name, content)
        return data.getvalue()

    assert "B2 has a formula" in refusal(tmp_path, saved(0, 0), "a.xlsx").cause
    assert read_text(tmp_path, saved(0, 2), "a.xlsx").decision.values == ("0", "2")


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
