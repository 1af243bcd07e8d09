import json

import pytest
from click.testing import CliRunner

import exactree
from exactree.checker.atoms import Atoms
from exactree.checker.boxes import check_boxes
from exactree.cli.main import cli
from exactree.io.problems import as_problem_or_key

# `lid` is constant, and either of `a` and `b` gives the answer.
TABLE = exactree.Table(["x00", "x11"], "pq", ["lid", "a", "b"])
RULES = exactree.parse_rules("feature lid: on, off\na = 1 & b = 1 -> 1\nc = 1 -> 2").with_task(
    "any"
)


def test_a_constant_prerequisite_is_asked_counted_and_paid():
    result = exactree.solve(TABLE, "cost", before="lid:a,b", costs={"lid": 3, "b": 2})
    assert (result.status, result.value, result.depth, result.nodes) == ("optimal", 4, 2, 4)
    assert exactree.solve(TABLE, before="lid:a,b", max_depth=1).status == "infeasible"


def test_a_setup_is_paid_once_on_top_of_the_prices():
    table = exactree.Table(["00", "01", "10", "11"], "pqqp", ["a", "b"])
    for setup in ("lab=50:a,b", ["lab=50:A, b"], {"lab": (50, ["a", "b"])}):
        assert exactree.solve(table, "cost", setup=setup).value == 52
    assert exactree.solve(table, setup=["x=1/2:a", "y=3:a,b"]).cost("cost") == 5.5


@pytest.mark.parametrize(
    ("before", "pairs"),
    [
        ("lid:a:b", [["lid", "a"], ["a", "b"]]),
        ("lid:a,b", [["lid", "a"], ["lid", "b"]]),
        ("LID:b, a:b", [["lid", "b"], ["a", "b"]]),
        ([("a", "b"), "a:b"], [["a", "b"]]),
    ],
)
def test_the_ways_to_write_an_order(before, pairs):
    assert exactree.solve(TABLE, before=before).to_json()["problem"]["before"] == pairs


def test_a_name_may_hold_a_colon_or_a_comma():
    table = exactree.Table(["x0", "x1"], "pq", ["leaf: shape", "size, mm"])
    assert exactree.solve(table, before="leaf: shape:size, mm").depth == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"before": "a:b:a"}, "circle: . before . before"),
        ({"before": "a:a"}, "circle: a before a"),
        ({"before": "lit:a"}, "did you mean 'lid'"),
        ({"before": "a"}, "takes two features"),
        ({"before": "a:"}, "takes two features"),
        ({"before": {"a": "b"}}, "either way"),
        ({"setup": "lab:a"}, "takes a name, a price and features"),
        ({"setup": "lab=-1:a"}, "price of the setup lab"),
        ({"setup": "lab=1:"}, "no features"),
        ({"setup": "lab=1:c"}, "no feature"),
        ({"setup": ["lab=1:a", "lab=2:b"]}, "given twice"),
        ({"setup": {"lab": 5}}, "needs a pair"),
        ({"before": "a:b", "splits": "binary"}, "does not go with --splits binary"),
    ],
)
def test_bad_input_gets_one_clear_error(options, cause):
    with pytest.raises(exactree.InputError, match=cause):
        exactree.solve(TABLE, **options)


@pytest.mark.parametrize("given", [{"before": "a:b"}, {"setup": "lab=1:a"}])
@pytest.mark.parametrize(
    "option",
    [
        *({"engine": name} for name in ("sat", "cpsat")),
        *({name: True} for name in ("count", "all", "certify", "max_features")),
        *({"tree": "ndt"}, {"queries": "both"}, {"heuristic": "gini"}, {"proof": "folder"}),
    ],
)
def test_what_cannot_honour_them_refuses(given, option):
    with pytest.raises(exactree.InputError, match="does not go with"):
        exactree.solve(TABLE, **given, **option)


@pytest.mark.parametrize("function", [exactree.reduct, exactree.bounds, exactree.model])
def test_other_functions_refuse_a_problem_that_has_them(function):
    with pytest.raises(exactree.InputError, match="apply only to"):
        function(exactree.solve(TABLE, before="a:b").problem)


def test_rules_that_cannot_be_listed_or_asked_are_refused():
    large = exactree.parse_rules("\n".join(f"f{at} = 1 -> 1" for at in range(23)))
    with pytest.raises(exactree.LimitError, match="--before needs"):
        exactree.solve(large, before="f1:f2")
    with pytest.raises(exactree.InputError, match="no rule compares"):
        exactree.solve(exactree.parse_rules("feature age: number\na = 1 -> 1"), before="age:a")


@pytest.mark.parametrize("problem", [TABLE, RULES])
def test_verify_enforces_the_order(problem):
    verdict = exactree.verify(problem, exactree.solve(problem).tree, before="lid:a,b")
    assert not verdict.valid and verdict.counterexample
    assert verdict.reason.endswith("without having asked lid")


def test_the_symbolic_check_agrees_with_the_listed_one():
    options = {"before": "lid:b", "setup": ["lab=7/2:a,c", "van=2:b,c"]}
    system = as_problem_or_key(RULES, **options)
    result = exactree.solve(RULES, "average-cost", **options)
    assert check_boxes(Atoms(system, result.tree)).costs == result.verdict.costs
    assert "without having" in check_boxes(Atoms(system, exactree.solve(RULES).tree)).reason


def test_more_prerequisites_than_a_word_has_bits():
    table = exactree.Table(["x" * 70 + "0", "x" * 70 + "1"], "pq")
    assert exactree.solve(table, "nodes", before=":".join(table.names)).value == 73


def test_a_tree_with_errors_keeps_the_questions_that_others_wait_for():
    result = exactree.solve(TABLE, "errors", before="lid:a,b", max_depth=2)
    assert (result.status, result.errors, result.depth) == ("optimal", 0, 2)


def test_a_saved_tree_keeps_them_and_simplify_respects_them(tmp_path):
    tree = exactree.solve(RULES, "nodes", before="lid:b", setup="lab=5:a").tree
    tree.save(tmp_path / "tree.json")
    assert exactree.load_tree(tmp_path / "tree.json").features == tree.features
    assert exactree.simplify(tmp_path / "tree.json").tree.nodes == tree.nodes
    free = {key: value for key, value in tree.to_json().items() if key != "before"}
    assert exactree.simplify(free).tree.nodes < tree.nodes
    with pytest.raises(exactree.InputError, match="--exact cannot"):
        exactree.simplify(tree, exact=True)


def test_the_commands_take_them(instances, tmp_path):
    file, out = str(instances / "reducts" / "clinic.csv"), str(tmp_path / "tree.json")
    options = ["--before", "swab:rash", "--setup", "lab=50:swab,blood", "--json"]

    def run(*line):
        return json.loads(CliRunner().invoke(cli, [*line, *options]).stdout)

    least = run("solve", file, "--minimize", "cost", "--out", out)["value"]
    assert least > 50 and run("verify", file, out)["cost"] == least
    assert run("pareto", file, "--axes", "cost,nodes")["points"][0]["cost"] == least
    assert run("worth", file, "--minimize", "cost")["value"] == least


def test_a_column_with_no_number_cannot_come_first():
    table = exactree.Table([[None, 0], [None, 1]], "pq", ["empty", "a"], numeric=["empty"])
    with pytest.raises(exactree.InputError, match="the column empty has no number"):
        exactree.solve(table, before="empty:a")


def test_the_fewest_nodes_are_proved_where_the_subtables_are_too_many_to_list(instances):
    order = "sepal-width:petal-length,petal-width"
    result = exactree.solve(instances / "tables/iris.csv", "nodes", before=order)
    assert (result.status, result.nodes) == ("optimal", 16)
