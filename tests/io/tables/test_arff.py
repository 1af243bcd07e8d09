import pytest

from tests.io.samples import read_text, refusal, rows_of

ARFF = (
    "@relation r\n@attribute n integer\n@attribute 'a b' {x, 'y, z'}\n@attribute d {p,q}\n@data\n"
)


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


def test_arff_as_weka_reads_it(tmp_path):
    head = "@attribute a {'?',x}\n@attribute n real\n@attribute d numeric\n"
    table = read_text(tmp_path, head + "@DATA '?' 1,2\n?,NaN 2.0\nx,3,2.50\nx 4 2.5\n", "a.arff")
    assert rows_of(table)[1:] == [
        ["'?'", "1", "2"],
        ["?", "?", "2"],
        ["x", "3", "2.5"],
        ["x", "4", "2.5"],
    ]
