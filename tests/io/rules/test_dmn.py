import operator
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree_models.errors import InputError
from exactree_models.values import answer_text
from tests.io.samples import answer, dmn, read_text, refusal
from tests.io.trees.forms import assert_all_forms_answer, together

KG = [("kg", "number")]
FLAGS = [("student", "boolean"), ("senior", "boolean")]
RANKED = ["<output><outputValues><text>7, 5, 0.1</text></outputValues></output>"]


def table(folder, *parts, **more):
    return read_text(folder, dmn(*parts, **more), "a.dmn")


@pytest.mark.parametrize(
    ("cell", "passing"),
    [
        ("-", [1, 2, 3, None]),
        ("", [1, 2, 3, None]),
        ("2", [2]),
        ("2.0", [2]),
        ("1, 3", [1, 3]),
        ("<2", [1]),
        (">= 2", [2, 3]),
        ("[1..2]", [1, 2]),
        ("(1..3)", [2]),
        ("]1..3[", [2]),
        ("[1..2), >2.5", [1, 3]),
        ("null", [None]),
        ("not(null)", [1, 2, 3]),
        ("not(2)", [1, 3, None]),
        ("!= 2", [1, 3, None]),
        ("not(< 2)", [2, 3]),
    ],
)
def test_tests_of_a_number(tmp_path, cell, passing):
    system = table(tmp_path, KG, [(cell, "true"), ("null", "false")], "FIRST")
    assert [kg for kg in (1, 2, 3, None) if answer(system, kg=kg)] == passing


def test_tests_of_a_string(tmp_path):
    rules = [(r'"a, b", "say \"x\""', "1"), ('not("c")', "2")]
    system = table(tmp_path, [("s", "string")], rules, "FIRST")
    assert [answer(system, s=s) for s in ("a, b", 'say "x"', "c", "z", None)] == [1, 1, None, 2, 2]


OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "": operator.eq,
}
TESTS = st.lists(
    st.tuples(st.sampled_from(list(OPERATORS)), st.integers(0, 8)), min_size=1, max_size=2
)


@given(
    cells=st.lists(st.tuples(st.booleans(), TESTS), min_size=1, max_size=4),
    kind=st.sampled_from(["number", "integer"]),
    hole=st.booleans(),
)
def test_allowed_ranges_and_integers_change_no_allowed_answer(tmp_path, cells, kind, hole):
    texts = [
        ("not({})" if no else "{}").format(",".join(f"{o}{n}" for o, n in t)) for no, t in cells
    ]
    rules = [(text, str(index)) for index, text in enumerate(texts)]
    system = table(
        tmp_path, [("x", kind, "[5..6],[2..3)" if hole else "[2..6]")], rules, "RULE ORDER"
    )
    values = range(2, 7) if kind == "integer" else [half / 2 for half in range(4, 13)]
    values = [x for x in values if not (hole and 3 <= x < 5)]
    for x in values:
        passed = (no != any(OPERATORS[op](x, n) for op, n in tests) for no, tests in cells)
        assert answer(system, x=x) == tuple(index for index, yes in enumerate(passed) if yes)
    assert len({system.codes({"x": x}) for x in values}) == system.input_count


def test_a_hole_between_allowed_ranges_is_no_gap_and_needs_no_leaf(tmp_path):
    inputs = [("x", "number", "[0..5],[10..20]")]
    whole = table(tmp_path, inputs, [("[0..5]", "1"), ("[10..20]", "2")], "UNIQUE")
    assert (exactree.check(whole).passed, exactree.solve(whole, "leaves").value) == (True, 2)
    (gap,) = exactree.check(table(tmp_path, inputs, [("<= 7", "1")], "UNIQUE")).gaps
    assert gap.input == {"x": 10}


@pytest.mark.parametrize(
    ("policy", "aggregation", "both", "neither"),
    [
        ("FIRST", "", 5, None),
        ("PRIORITY", "", 7, None),
        ("RULE ORDER", "", (5, 7, 5), ()),
        ("OUTPUT ORDER", "", (7, 5, 5), ()),
        ("COLLECT", "", (5, 7, 5), ()),
        ("COLLECT", "SUM", 17, None),
        ("COLLECT", "MIN", 5, None),
        ("COLLECT", "MAX", 7, None),
        ("COLLECT", "COUNT", 3, 0),
    ],
)
def test_hit_policies(tmp_path, policy, aggregation, both, neither):
    rules = [("true", "-", "5"), ("-", "true", "7"), ("true", "true", "5")]
    system = table(tmp_path, FLAGS, rules, policy, RANKED, aggregation=aggregation)
    tree = exactree.solve(system, engine="greedy").tree
    assert tree.predict([[True, True], [False, False]]) == [both, neither]


@pytest.mark.parametrize(("first", "second", "total"), [("5", "5", 10), ("0.1", "0.2", 0.3)])
def test_a_sum_is_exact_and_counts_equal_outputs(tmp_path, first, second, total):
    rules = [("true", "-", first), ("-", "true", second)]
    system = table(tmp_path, FLAGS, rules, "COLLECT", aggregation="SUM")
    assert answer(system, student=True, senior=True) == total


@pytest.mark.parametrize("policy", ["UNIQUE", "ANY"])
def test_a_forbidden_overlap_names_both_rules_and_the_input(tmp_path, policy):
    system = table(tmp_path, KG, [("<= 10", '"van"'), (">= 10", '"truck"')], policy)
    with pytest.raises(InputError, match=r"a\.dmn, line 3: rules 1 and 2 both apply to kg = 10,"):
        exactree.solve(system)


def test_any_allows_an_overlap_that_agrees(tmp_path):
    assert answer(table(tmp_path, KG, [("<= 10", "1"), (">= 10", "1")], "ANY"), kg=10) == 1


def test_several_outputs_with_defaults(tmp_path):
    outputs = ['<output name="a"><defaultOutputEntry><text>0</text></defaultOutputEntry></output>']
    system = table(tmp_path, KG, [("> 1", "1", '"x"')], outputs=[*outputs, '<output name="b"/>'])
    assert [answer(system, kg=kg) for kg in (2, 0)] == [(1, "x"), (0, None)]
    assert system.describe()["outputs"] == ["a", "b"]


def test_allowed_values_come_from_the_type_of_a_field(tmp_path):
    before = (
        '<itemDefinition name="tPerson"><itemComponent name="job"><typeRef>tJob</typeRef>'
        '</itemComponent></itemDefinition><itemDefinition name="tJob"><typeRef>string</typeRef>'
        '<allowedValues><text>"a", "b"</text></allowedValues></itemDefinition>'
        '<inputData name="person"><variable typeRef="tPerson"/></inputData>'
    )
    system = table(tmp_path, [("person.job", "")], [('"a"', "1"), ('"c"', "2")], before=before)
    assert system.features[0].values == ("a", "b")
    assert system.masks == ({0: 1}, {0: 0})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (dmn(KG, [("< limit", "1")]), "'< limit' is not supported"),
        (dmn(KG, [('date("2024-01-01")', "1")]), "meets a date"),
        (dmn(KG, [("1,", "1")]), "'1,' is not supported"),
        (dmn(KG, [("1", '"open')]), "not closed"),
        (dmn(KG, [('"ten"', "1")]), "kg is a number"),
        (dmn(KG, [("1", "1")], "PRIORITY"), "ranking"),
        (dmn(KG, [("1", "1")], "OUTPUT ORDER", RANKED), "not allowed, so it has no priority"),
        (dmn(KG, [("1", "1")], "LAST"), "hit policy"),
        (dmn(KG, [("1", '"x"')], "COLLECT", aggregation="SUM"), "needs numbers"),
        (dmn(KG, [("1",)]), "entries"),
        (dmn(KG, []), "no rules"),
        (dmn(KG, [("1", "1")])[:-5], "well-formed"),
        ("<html/>", "not a DMN model"),
        ('<!DOCTYPE d [<!ENTITY a "aa">]><definitions>&a;</definitions>', "entities"),
        ('<!DOCTYPE d [<!ENTITY a SYSTEM "a.dmn">]><definitions>&a;</definitions>', "entities"),
        ('<!DOCTYPE d SYSTEM "a.dtd"><definitions>&a;</definitions>', "entities"),
    ],
)
def test_refusals_name_their_cause(tmp_path, text, cause):
    assert cause in refusal(tmp_path, text, "a.dmn").cause


def test_one_of_several_decisions_is_picked_by_name(tmp_path):
    sum_ = '<decision name="sum"><literalExpression><text>1+1</text></literalExpression></decision>'
    other = dmn(KG, [("-", "2")]).partition(">")[2].removesuffix("</definitions>")
    text = dmn(KG, [("-", "1")], before=sum_ + other.replace('"d"', '"e"'))
    assert "--decision with one of e, d" in refusal(tmp_path, text, "a.dmn").cause
    assert "no single decision table" in refusal(tmp_path, text, "a.dmn", decision="sum").cause
    assert answer(read_text(tmp_path, text, "a.xml", decision="e"), kg=0) == 2


def leaves(node, prefix=""):
    """Each value below a node of a test case, under its own name after a prefix."""
    value = node.find("{*}value")
    if value is not None:
        return {prefix + node.get("name", ""): value.text}
    return {name: text for child in node for name, text in leaves(child, prefix).items()}


@pytest.mark.parametrize(
    ("model", "tables"),
    [
        ("0004-simpletable-U", 1),
        ("0007-simpletable-P2", 1),
        ("0108-first-hitpolicy", 1),
        ("0115-sum-collect-hitpolicy", 1),
        ("0004-lending", 7),
    ],
)
def test_trees_give_the_outputs_of_the_published_test_cases(reference_data, model, tables):
    folder, trees = reference_data / "formats", {}
    for case in ElementTree.parse(folder / f"{model}-test-01.xml").iterfind("{*}testCase"):
        results = {
            node.get("name"): [*leaves(node).values()] for node in case.iterfind("{*}resultNode")
        }
        known = {name: values[0] for name, values in results.items()}
        for node in case.iterfind("{*}inputNode"):
            known |= leaves(node, f"{node.get('name')}." if node.find("{*}value") is None else "")
        for name, expected in results.items():
            try:
                system = exactree.read(folder / f"{model}.dmn", decision=name)
            except InputError as error:
                assert "no single decision table" in error.cause
                continue
            if name not in trees:
                trees[name] = exactree.solve(system, engine="greedy").tree
            [found] = trees[name].predict([known])
            assert [*map(answer_text, found if isinstance(found, tuple) else [found])] == expected
    assert len(trees) == tables


@pytest.mark.parametrize(
    "cell", ["? < 5", "<5 // light", "/* light */ < 5", "5 > ?", "? >= 0 and ? < 5", "not(>= 5)"]
)
def test_other_ways_to_write_a_test(tmp_path, cell):
    system = table(tmp_path, KG, [(cell, "true")])
    assert [answer(system, kg=kg) for kg in (4, 5)] == [True, None]


@pytest.mark.parametrize("name", ["gross - tare", "sum(parts.kg)", "Parcel.Weight in kg"])
def test_an_input_expression_is_one_feature(tmp_path, name):
    assert list(table(tmp_path, [(name, "number")], [("> 1", "1")]).positions) == [name]


def test_a_computed_output_answers_with_its_text(tmp_path):
    system = table(tmp_path, KG, [("< 1", "kg * 2"), (">= 1", '"a" + "b"')])
    assert system.decisions == ("kg * 2", '"a" + "b"')


def test_a_string_that_the_rules_compare_is_a_number(tmp_path):
    about = table(tmp_path, [("n", "string")], [("< 3", "1")]).describe()
    assert about["domains"] == {"n": "number"}
    assert "declared a string" in about["notes"][0]


def test_the_empty_string_is_a_value(tmp_path):
    system = table(tmp_path, [("s", "string")], [('""', "1"), ('not("")', "2")])
    assert [answer(system, s=s) for s in ("", "a")] == [1, 2]


def test_a_priority_may_come_from_the_outputs_type(tmp_path):
    before = (
        '<itemDefinition name="tLevel"><typeRef>string</typeRef>'
        '<allowedValues><text>"top", "base"</text></allowedValues></itemDefinition>'
    )
    outputs = [
        "<output><outputValues><text>[0..9]</text></outputValues></output>",
        '<output typeRef="tLevel"/>',
    ]
    rules = [("-", "1", '"base"'), ("> 2", "2", '"top"')]
    assert answer(table(tmp_path, KG, rules, "PRIORITY", outputs, before), kg=3) == (2, "top")


def test_long_whole_numbers_stay_apart(tmp_path):
    system = table(tmp_path, [("id", "long")], [(str(2**60 + n), str(n)) for n in (0, 1)])
    assert [answer(system, id=2**60 + n) for n in (0, 1, 2)] == [0, 1, None]
    assert not exactree.check(system).overlaps


def test_true_and_1_are_two_outputs(tmp_path):
    system = table(tmp_path, KG, [("<= 1", "true"), (">= 1", "1")], "ANY")
    assert exactree.check(system).conflict_count == 1


def test_an_input_may_be_spelled_as_a_spreadsheet_does(tmp_path):
    system = table(tmp_path, [("b", "boolean"), ("n", "number", "1, 2")], [("true", "2", "7")])
    assert [answer(system, b=b, n="2.0") for b in ("TRUE", "True", "FALSE")] == [7, 7, None]


def test_check_names_mistyped_inputs_and_outputs(tmp_path):
    rules = [('"a"', "7"), ('"aa"', "5"), ('"b"', "6")]
    audit = exactree.check(table(tmp_path, [("s", "string", '"a", "b"')], rules, "UNIQUE", RANKED))
    assert [dead.contradiction for dead in audit.dead_rules] == [("s = aa",)]
    assert audit.disallowed_outputs == ("rule 3, line 4: the output '6' is not allowed",)


@pytest.mark.parametrize(("policy", "passed"), [("COLLECT", True), ("FIRST", False)])
def test_no_hit_is_a_gap_unless_hits_are_collected(tmp_path, policy, passed):
    assert exactree.check(table(tmp_path, KG, [("> 1", "1")], policy)).passed is passed


@pytest.mark.parametrize("kind", ["number", "integer"])
def test_a_number_outside_the_allowed_ranges_gets_no_answer(tmp_path, kind):
    inputs = [("x", kind, "[0..5],(10..20],>= 30")]
    system = table(tmp_path, inputs, [("<= 5", "1"), ("> 5", "2")], "UNIQUE")
    result = exactree.solve(system)
    expected = {-1: None, 0: 1, 5: 1, 7: None, 10: None, 20: 2, 21: None, 10**9: 2}
    rows = [[x] for x in expected]
    answers = [found or "no branch" for found in expected.values()]
    for tree in (result.tree, exactree.load_tree(result.to_json())):
        assert_all_forms_answer(tree, rows, answers, with_rules=False)
    floats = exactree.predict(result.tree, [[float(x)] for x in expected])
    assert floats.answers == tuple(expected.values())
    assert together(result.tree, np.array(rows, float)) == answers
    for refused in (lambda: answer(system, x=7), lambda: exactree.ask(system, {"x": 7})):
        with pytest.raises(exactree.InputError, match="outside its allowed values"):
            refused()


@pytest.mark.parametrize("fault", ['<rule><x y="1"/></rule>', "<rule></rules>"])
def test_blank_lines_above_the_xml_count_as_lines(tmp_path, fault):
    text = dmn(KG, [("1", "1")]).replace("</decisionTable>", f"\n{fault}</decisionTable>")
    assert refusal(tmp_path, "\n\n" + text, "a.dmn").line == 5
