import pytest

from tests.io.samples import numbers_of, read_text, refusal, rows_of

TAB = "d\tn\tname\ta\nd\tc\tstring\td\nclass\t\tmeta\t\np\t1\tu\t0.5\nq\t~\tv\t1.5\n"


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


def test_data_that_resembles_an_orange_header_is_data(tmp_path):
    assert len(read_text(tmp_path, "a,d\nNew York,big city\n,\nRome,old city\n")) == 2
    assert read_text(tmp_path, "D#4,C# skill,d\nx,y,p\n").names == ("D#4", "C# skill")


def test_a_slip_in_an_orange_header_does_not_make_it_data(tmp_path):
    error = refusal(tmp_path, "a\tb\ty\nd\tdisc\td\n\t\tclass\nx\tu\tp\n", "a.tab")
    assert (error.line, "Orange's types" in error.cause) == (2, True)
