"""DMN models whose tables feed one another."""

import json
import operator
from html import escape
from itertools import combinations, product
from random import Random

import pytest
from click.testing import CliRunner

import exactree
from exactree.cli.main import cli
from exactree_models import limits
from exactree_models.errors import InputError, LimitError
from tests.io.samples import answer, dmn, read_text, refusal


def table(inputs, rules, policy="UNIQUE", **more):
    """An input is a name, or a tuple as `dmn` takes it."""
    inputs = [(each, "") if isinstance(each, str) else each for each in inputs]
    policy, _, aggregation = policy.partition("+")
    text = dmn(inputs, rules, policy, aggregation=aggregation, **more)
    return text[text.index("<decisionTable") : text.index("</decision>")]


def decision(name, logic, *required):
    links = "".join(
        f'<informationRequirement><requiredDecision href="#_{each}"/></informationRequirement>'
        for each in required
    )
    return f'<decision id="_{name}" name="{name}">{links}{logic}</decision>'


def knowledge(name, parameters, logic):
    formal = "".join(f'<formalParameter name="{each}"/>' for each in parameters)
    logic = f"<encapsulatedLogic>{formal}{logic}</encapsulatedLogic>"
    return f'<businessKnowledgeModel name="{name}">{logic}</businessKnowledgeModel>'


def literal(text):
    return f"<literalExpression><text>{escape(text)}</text></literalExpression>"


def invocation(name, **arguments):
    bound = (
        f'<binding><parameter name="{p}"/>{literal(a)}</binding>' for p, a in arguments.items()
    )
    return f"<invocation>{literal(name)}{''.join(bound)}</invocation>"


def model(*parts):
    return f"<definitions>{''.join(parts)}</definitions>"


def read(folder, *parts, **options):
    return read_text(folder, model(*parts), "a.dmn", **options)


def saved(folder, *parts):
    (path := folder / "a.dmn").write_text(model(*parts))
    return path


BAND = decision("band", table(["kg"], [("< 2", '"light"'), ("> 2", '"heavy"')]))
FEE = decision("fee", table(["band"], [('"light"', "1"), ('"heavy"', "5")]), "band")

# Random models, and an evaluator that shares nothing with the reader.

VALUES = {"x": [0, 1, 1.5, 2, 2.5, 3, 4], "y": [0, 1, 2, 3, 4], "flag": [False, True]}
TYPES = {"x": "number", "y": "integer", "flag": "boolean"}
OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
POLICIES = ["UNIQUE", "ANY", "FIRST", "FIRST", "PRIORITY"]
POLICIES += [f"COLLECT+{each}" for each in ("SUM", "MIN", "MAX", "COUNT")]
RANKING = [2, 0, 3, 1]


def random_cell(random, name):
    """Whether it is negated, and its tests. None is `-`."""
    if random.random() < 0.35:
        return None
    if name == "flag":
        return False, [("", random.random() < 0.5)]
    tests = [(random.choice(["", *OPERATORS]), random.randint(1, 3)) for _ in range(2)]
    tests[0] = ("", None) if name not in VALUES and random.random() < 0.2 else tests[0]
    return random.random() < 0.2, tests[: random.randint(1, 2)]


def random_model(random):
    tables, names = {}, list(VALUES)
    for name in "abcd"[: random.randint(2, 4)]:
        inputs = list(dict.fromkeys([names[-1], *random.sample(names, 2)]))
        policy = random.choice(POLICIES)
        width = 1 if "+" in policy else random.randint(1, 2)
        outputs = [random.choices(range(4), k=width) for _ in range(random.randint(2, 5))]
        rules = [([random_cell(random, each) for each in inputs], output) for output in outputs]
        default = outputs.pop() if random.random() < 0.3 else None
        tables[name] = inputs, rules, policy, default, width, random.random() < 0.3
        names += [name] if width == 1 else [f"{name}.o0", f"{name}.o1"]
    return tables


def as_xml(name, inputs, rules, policy, default, width, is_invoked):
    def cell_text(cell):
        tests = ",".join(op + json.dumps(value) for op, value in cell[1]) if cell else "-"
        return f"not({tests})" if cell and cell[0] else tests

    outputs = [
        f'<output name="o{at}"><outputValues><text>{str(RANKING)[1:-1]}</text></outputValues>'
        + (
            f"<defaultOutputEntry><text>{default[at]}</text></defaultOutputEntry>"
            if default
            else ""
        )
        + "</output>"
        for at in range(width)
    ]
    names = [f"p{at}" for at in range(len(inputs))] if is_invoked else inputs
    typed = [(own, TYPES.get(each, "number")) for own, each in zip(names, inputs, strict=True)]
    rows = [(*map(cell_text, cells), *map(str, output)) for cells, output in rules]
    logic = table(typed, rows, policy, outputs=outputs)
    required = {each[0] for each in inputs if each not in VALUES}
    if not is_invoked:
        return decision(name, logic, *required)
    call = invocation(f"k{name}", **dict(zip(names, inputs, strict=True)))
    return knowledge(f"k{name}", names, logic) + decision(name, call, *required)


def passes(cell, value):
    if cell is None:
        return True
    negated, tests = cell
    if value is None and negated and any(op for op, _ in tests):
        return False
    met = (value is not None and OPERATORS[op](value, x) if op else value == x for op, x in tests)
    return any(met) != negated


def evaluate(tables, row):
    """For each table: the rules that apply, its answer, and whether its policy is broken."""
    known, found = dict(row), {}
    for name, (inputs, rules, policy, default, width, _) in tables.items():
        values = [known[each] for each in inputs]
        hits = [at for at, (cells, _) in enumerate(rules, 1) if all(map(passes, cells, values))]
        outputs = [tuple(rules[at - 1][1]) for at in hits]
        is_broken = {"UNIQUE": len(hits), "ANY": len(set(outputs))}.get(policy, 0) > 1
        if is_broken or not hits:
            result = None if is_broken else default or ([0] if "COUNT" in policy else None)
        elif "+" in policy:
            gather = {"SUM": sum, "MIN": min, "MAX": max, "COUNT": len}[policy[8:]]
            result = [gather([each[0] for each in outputs])]
        else:
            ranked = sorted(outputs, key=lambda each: list(map(RANKING.index, each)))
            result = (ranked if policy == "PRIORITY" else outputs)[0]
        known |= {f"{name}.o{at}": result and result[at] for at in range(width)}
        known[name] = result and (result[0] if width == 1 else tuple(result))
        found[name] = hits, known[name], is_broken
    return found


def feeding(tables, name):
    direct = {each[0] for each in tables[name][0] if each not in VALUES}
    return direct.union(*(feeding(tables, each) for each in direct))


@pytest.mark.parametrize("seed", range(60))
def test_random_models_agree_with_a_plain_evaluator(tmp_path, seed):
    tables = random_model(Random(seed))
    path = saved(tmp_path, *(as_xml(name, *parts) for name, parts in tables.items()))
    rows = [dict(zip(VALUES, values, strict=True)) for values in product(*VALUES.values())]
    truths = [evaluate(tables, row) for row in rows]
    audits = exactree.check(path).tables
    assert list(audits) == list(tables)
    for name, audit in audits.items():
        policy, rules = tables[name][2], tables[name][1]
        hits = [truth[name][0] for truth in truths]
        pairs = {pair for each in hits for pair in combinations(each, 2)}
        assert sorted(overlap.rules for overlap in audit.overlaps) == sorted(pairs)
        assert audit.overlap_count == len(pairs)
        assert bool(audit.gaps) == ([] in hits and "+" not in policy)
        for found in (*audit.gaps, *audit.overlaps):
            row = rows[0] | found.input | {"flag": found.input.get("flag") == "true"}
            applying = evaluate(tables, row)[name][0]
            assert set(found.rules) <= set(applying) if found in audit.overlaps else not applying
        if policy in ("FIRST", "UNIQUE", "COLLECT+SUM"):
            live = {rule for each in hits for rule in each[: 1 if policy == "FIRST" else None]}
            assert {dead.rule for dead in audit.dead_rules} == set(range(1, len(rules) + 1)) - live
        if any(truth[each][2] for truth in truths for each in feeding(tables, name)):
            with pytest.raises(InputError, match="which its hit policy forbids"):
                exactree.read(path, decision=name)
            continue
        system = exactree.read(path, decision=name)
        assert set(system.positions) <= set(VALUES)
        for row, truth in zip(rows, truths, strict=True):
            assert truth[name][2] or answer(system, **row) == truth[name][1]


def test_a_tree_asks_for_real_inputs_unless_the_table_is_read_alone(tmp_path):
    tree = exactree.solve(read(tmp_path, FEE, BAND)).tree
    assert tree.predict([{"kg": 1}, {"kg": 2}, {"kg": 3}]) == [1, None, 5]
    assert list(read(tmp_path, FEE, BAND, decision="fee", alone=True).positions) == ["band"]


def test_check_reports_every_table_by_its_own_rules(tmp_path):
    rules = [('"light"', "1"), ('"huge"', "9"), ('not("light")', "5"), ('"heavy"', "6")]
    path = saved(tmp_path, BAND, decision("fee", table(["band"], rules), "band"))
    run = CliRunner().invoke(cli, ["check", str(path), "--json"])
    found = json.loads(run.stdout)
    assert (run.exit_code, list(found["tables"])) == (1, ["band", "fee"])
    assert [(gap["table"], gap["input"]) for gap in found["gaps"]] == [("band", {"kg": 2})]
    [overlap], [dead] = found["overlaps"], found["dead_rules"]
    assert (overlap["rules"], overlap["computed"]) == ([3, 4], {"band": "heavy"})
    assert (dead["table"], dead["rule"], dead["contradiction"]) == ("fee", 2, ["band = huge"])
    assert str(exactree.check(path)).endswith("2 tables: failed in band, fee")
    with pytest.raises(InputError, match="rules 3 and 4 both apply"):
        exactree.solve(path)


def test_a_rule_is_dead_only_if_no_caller_of_its_table_reaches_it(tmp_path):
    rates = knowledge("rate", ["n"], table(["n"], [("1", "10"), ("2", "20"), ("3", "30")]))
    calls = decision("a", invocation("rate", n="1")), decision("b", literal("rate(2)"))
    audit = exactree.check(saved(tmp_path, rates, *calls))
    assert [[dead.rule for dead in each.dead_rules] for each in audit.tables.values()] == [[3], [3]]


@pytest.mark.parametrize(
    ("call", "features"),
    [
        (invocation("k", p="band", q="parcel"), ["kg", "parcel.size"]),
        (literal("k(q: parcel, p: band)"), ["kg", "parcel.size"]),
        (invocation("k", p="upper case(band)", q="a + b"), ["upper case(band)", "d: q.size"]),
        (invocation("k", q="parcel"), ["parcel.size"]),
    ],
)
def test_an_argument_that_is_no_plain_name_stays_a_feature(tmp_path, call, features):
    rules = knowledge("k", "pq", table(["p", "q.size"], [('"light"', "< 5", "1")]))
    system = read(tmp_path, BAND, rules, decision("d", call, "band"), decision="d")
    assert list(system.positions) == features


@pytest.mark.parametrize(
    "logic",
    [literal("kg * 2"), table(["kg"], [("-", "kg * 2")]), table(["kg"], [("-", "2")], "COLLECT")],
)
def test_what_no_table_gives_as_one_value_stays_a_feature(tmp_path, logic):
    fee = decision("fee", table(["load"], [("< 5", "1")]), "load")
    assert list(read(tmp_path, decision("load", logic), fee, decision="fee").positions) == ["load"]


def test_a_required_output_goes_by_its_own_name_too(tmp_path):
    band = decision("b", table(["kg"], [("< 2", '"light"')], outputs=['<output name="band"/>']))
    fee = decision("fee", table(["band"], [('"light"', "1")]), "b")
    assert answer(read(tmp_path, band, fee), kg=1) == 1


@pytest.mark.parametrize(
    ("first", "second", "cell", "values", "ranges"),
    [
        ("[1..9]", "[0..5]", "< 3", "number", {"kg": [[0, 9]]}),
        ("[1..9], null", "", "< 3", "number or missing", {}),
        ('"a", "b"', "", '"c"', ["a", "b", "c"], {}),
    ],
)
def test_an_input_has_all_that_some_table_allows(tmp_path, first, second, cell, values, ranges):
    band = decision("band", table([("kg", "", first)], [("-", '"any"')]))
    fee = decision("fee", table(["band", ("kg", "", second)], [("-", cell, "0")]))
    described = read(tmp_path, band, fee).describe()
    assert (described["domains"], described["ranges"]) == ({"kg": values}, ranges)


def test_a_computed_date_is_compared_as_a_date(tmp_path):
    due = decision("due", table(["kg"], [("< 2", '@"2025-01-31"'), (">= 2", 'date("2025-03-01")')]))
    rules = [('< date("2025-02-01")', '"soon"'), ('date("2025-03-01")', '"late"')]
    system = read(tmp_path, due, decision("when", table(["due"], rules), "due"))
    assert [answer(system, kg=kg) for kg in (1, 2)] == ["soon", "late"]


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        (
            [FEE, decision("band", table(["fee"], [("1", '"a"')]), "fee")],
            "fee needs band needs fee",
        ),
        ([BAND, decision("fee", table(["band"], [("< 2", "1")]))], "may be the string light"),
        ([FEE, decision("band", table(["kg"], [("< limit", '"a"')]))], "band feeds fee"),
    ],
)
def test_refusals_name_their_cause(tmp_path, parts, cause):
    assert cause in refusal(tmp_path, model(*parts), "a.dmn").cause


def test_parts_of_rules_are_never_an_answer(tmp_path):
    system = read(tmp_path, FEE, BAND)
    for change in ({"task": "all-rules"}, {"extended": True}):
        with pytest.raises(InputError, match="--alone"):
            exactree.solve(system, **change)


def scored(count, test, points):
    names = [f"f{at}" for at in range(count)]
    rows = [(*("true" if own == name else "-" for own in names), str(points(at)))
            for at, name in enumerate(names)]  # fmt: skip
    score = decision("score", table(names, rows, "COLLECT+SUM"))
    return score, decision("pass", table(["score"], [(test, "true")]), "score")


def test_a_model_that_blows_up_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARTS", 1000)
    monkeypatch.setattr(limits, "MAX_COMPOSING_STEPS", 100_000)
    with pytest.raises(LimitError, match="parts of the rules of pass"):
        read(tmp_path, *scored(30, "> 15", lambda _: 1))
    with pytest.raises(LimitError, match="steps to put the tables together"):
        read(tmp_path, *scored(30, "> 15", lambda at: 2**at))


def test_the_lending_model_has_a_gap_at_a_score_of_130(reference_data):
    audit = exactree.check(reference_data / "formats" / "0004-lending.dmn")
    [gap] = audit.tables["Pre-bureauRiskCategory"].gaps
    assert gap.computed == {"ApplicationRiskScore": 130}
