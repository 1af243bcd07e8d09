import json

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import exactree
from exactree.api.certificate import certificate
from exactree.checker.certificates import holds_beside, holds_on_boxes
from exactree.cli.main import cli
from exactree_models.certificates import Certificate
from exactree_models.features import Condition, OneOf
from exactree_models.values import OTHER
from tests.engines.certificates.test_engine import THREE_PAIRS, systems
from tests.oracle import certificate_sizes
from tests.strategies import tables


@pytest.mark.parametrize("engine", ["search", "sat", "cpsat"])
@settings(max_examples=20)
@given(tables(max_rows=20, max_features=5))
def test_a_row_gets_a_smallest_certificate(engine, table):
    result = certificate(table, row := table.row(0), engine=engine)
    assert (result.status, result.value) == ("optimal", certificate_sizes(table)[0])
    features = {feature.name: feature for feature in table.features}
    assert all(test.holds(features[name].read(row[name])) for name, test in result.conditions)
    assert result.to_json()["rule"] in str(result)


@given(systems(), st.randoms())
def test_a_system_agrees_with_its_task_as_a_function(system, random):
    given = system.example([random.randrange(feature.size) for feature in system.features])

    def code(feature, value):
        if feature.is_number and not isinstance(value, str):
            return sum(value > at if is_low else value >= at for at, is_low in feature.cuts)
        return feature.code(OTHER if value == OTHER else value)

    listed = system.with_task(lambda row: system.answer(list(map(code, system.features, row))))
    assert certificate(system, given).value == certificate(listed, given).value


def test_a_threshold_is_as_loose_as_it_can_be():
    table = exactree.Table([[x + 0.5] for x in range(6)], "aabbbb", ["x"])
    assert list(map(str, certificate(table, [5.5]).conditions)) == ["x > 2"]


def test_the_check_rejects_too_few_conditions():
    system = exactree.parse_rules(THREE_PAIRS).with_task("any")
    a, b = (Condition(name, OneOf(("1",))) for name in "ab")
    for conditions, holds in (((a, b), True), ((a,), False)):
        assert holds_on_boxes(system, claim := Certificate(conditions, True)) == holds
        assert holds_beside(system, claim, exactree.solve(system).tree) == holds


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"x": 0}, "no value for y"),
        ([0], "row of 2"),
        ([1, 1], "no row"),
        ([0, 7], "no value of y"),
    ],
)
def test_bad_inputs(given, message):
    table = exactree.Table([[0, 0], [0, 1], [1, 0]], "abc", ["x", "y"])
    with pytest.raises(exactree.InputError, match=message):
        certificate(table, given)


def test_a_misspelled_feature_of_a_rule_system_is_refused():
    with pytest.raises(exactree.InputError, match="no feature 'g'"):
        certificate(exactree.parse_rules(THREE_PAIRS), dict.fromkeys("abcdefg", 0))


def test_the_command(tmp_path):
    (path := tmp_path / "pairs.rules").write_text(THREE_PAIRS)
    arguments = [str(path), "--task", "any", "--input", "a=0,b=1,c=1,d=1,e=1,f=0", "--json"]
    printed = json.loads(CliRunner().invoke(cli, ["certificate", *arguments]).stdout)
    assert printed["answer"] is True
    assert printed["conditions"] == [{"feature": name, "values": ["1"]} for name in "cd"]


def test_prices_may_be_a_pandas_series():
    table = exactree.Table(["00", "11"], "ab", ["x", "y"])
    result = certificate(table, [0, 0], costs=pd.Series({"x": 3, "y": 2}))
    assert (result.minimize, result.value) == ("cost", 2)
