from itertools import product

import pytest

import exactree
from exactree_models.errors import InputError
from tests.io.samples import answer, read_text, refusal


def acceptable(system):
    return [system.answers(codes) for codes in product((0, 1), repeat=len(system.features))]


def test_a_pla_keeps_the_order_of_its_labels(tmp_path):
    system = read_text(tmp_path, ".i 2\n.o 1\n.ilb z a\n10 1\n", "a.pla")
    assert [(z, a) for z in (0, 1) for a in (0, 1) if answer(system, z=z, a=a)] == [(1, 0)]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("f", [(1,), (0,), (0,), (0,)]),
        ("fd", [(0, 1), (0,), (0, 1), (0,)]),
        ("fr", [(1,), (0,), (0, 1), (0, 1)]),
        ("fdr", [(0, 1), (0,), (0, 1), (0, 1)]),
        ("r", [(1,), (0,), (1,), (1,)]),
    ],
)
def test_pla_types(tmp_path, kind, expected):
    text = f"# c\n.i 2\n.o 1\n.type {kind}\n0 0|1\n01\n0\n-0 -\n11 ~\n.e\nrest"
    assert acceptable(read_text(tmp_path, text, "a.txt")) == expected


@pytest.mark.parametrize("kind", ["fd", "fdr"])
def test_an_input_that_is_both_1_and_a_dont_care_is_free(tmp_path, kind):
    system = read_text(tmp_path, f".i 1\n.o 1\n.type {kind}\n- 1\n1 -\n", "a.pla")
    assert acceptable(system) == [(1,), (0, 1)]
    assert exactree.check(system).irrelevant_features == ()


def test_pla_labels_over_several_lines_and_a_stale_count(tmp_path):
    system = read_text(tmp_path, ".i 3\n.o 1\n.p 9\n.ilb a\n xa b\nx01 1\n.e\n", "a.pla")
    assert (list(system.positions), system.masks) == (["a", "xa", "b"], ({1: 1, 2: 2},))


def test_a_dont_care_is_a_free_choice(instances):
    path = instances / "formats" / "digits.pla"
    assert exactree.read(path).answers([1, 1, 0, 0]) == ("00", "01", "10", "11")
    assert exactree.read(path, decision="high,prime").answers([0, 0, 1, 0]) == ("01",)
    result = exactree.solve(exactree.read(path, decision="high"), minimize="leaves")
    assert (result.status, result.value) == ("optimal", 5)


def test_a_pla_that_contradicts_itself(tmp_path):
    system = read_text(tmp_path, ".i 2\n.o 1\n.type fr\n1- 1\n-1 0\n", "a.pla")
    with pytest.raises(InputError, match="rules 1 and 2 both apply to x1 = 1, x2 = 1"):
        exactree.solve(system)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (".i 2\n.o 1\n1 1\n00 1\n", 3, "2 marks"),
        (".i 2\n.o 1\n00 1\n111 1\n00 1\n", 4, "4 marks"),
        (".i 2\n.o 1\n1? 1\n", 3, "'?'"),
        (".i 2\n.o 1\n.p 2\n11 1\n", None, "promises"),
        (".i 2\n.o 1\n.ilb a\n", None, ".ilb"),
        (".i two\n", 1, "count"),
        (".mv 3 1 4 4\n", 1, "not supported"),
        (".o 1\n11 1\n", None, ".i"),
    ],
)
def test_pla_faults(tmp_path, text, line, cause):
    error = refusal(tmp_path, text, "a.pla")
    assert (error.line, cause in error.cause) == (line, True)


def test_truth_tables(tmp_path):
    expected = [(0,), (1,), (0, 1), (0,)]
    assert acceptable(read_text(tmp_path, "01-0\n", "a.txt")) == expected
    rows = "a,b,y\n0,0,0\nF,T,1\n1,1,0\n"
    assert acceptable(read_text(tmp_path, rows + "1,0,x\n", read_as="truth-table")) == expected
    assert acceptable(read_text(tmp_path, rows, read_as="truth-table")) == expected
    as_pandas_saves = "a,b,y\n0,0,0.0\n0,1,1.0\n1,0,\n1,1,0.0\n"
    assert acceptable(read_text(tmp_path, as_pandas_saves, read_as="truth-table")) == expected
    assert "'2' in column b" in refusal(tmp_path, rows + "1,2,0\n", read_as="truth-table").cause
    only_ones = read_text(tmp_path, "a,b,y\n1,-,1\n", read_as="truth-table")
    assert acceptable(only_ones) == [(0,), (0,), (1,), (1,)]
    assert "has 3" in refusal(tmp_path, "010", "a.tt").cause


def test_least_depth_then_fewest_leaves_of_a_truth_table(tmp_path):
    values = "0000010000001101100001110010001100000001000011010111000000010001"
    result = exactree.solve(read_text(tmp_path, values, "a.tt"), minimize="depth,leaves")
    assert (result.status, result.tree.depth, result.tree.leaves) == ("optimal", 6, 24)
