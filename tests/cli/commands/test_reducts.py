import json
import re

import pytest
from click.testing import CliRunner
from dratify import check_proof, parse_dimacs
from ortools.sat.python import cp_model
from pysat.examples.rc2 import RC2
from pysat.formula import CNF, WCNF
from pysat.solvers import Solver

import exactree
from exactree.cli.main import cli


@pytest.fixture
def clinic(instances):
    return instances / "reducts" / "clinic.csv"


def run(*arguments, code=0):
    result = CliRunner().invoke(cli, list(map(str, arguments)))
    assert result.exit_code == code, result.output
    return result


def fields(*arguments, code=0):
    return json.loads(run(*arguments, "--json", code=code).stdout)


def test_json_keys(instances):
    example = instances / "reducts" / "example-1.csv"
    answer = fields("reduct", example, "--all")
    assert (answer["status"], answer["value"], answer["lower_bound"]) == ("optimal", 2, 2)
    assert (answer["core"], answer["count"]) == (["a2"], 2)
    assert sorted(answer["reducts"]) == [["a2", "a3"], ["a2", "a4"]]
    assert answer["reduct"] in answer["reducts"]
    assert "reducts" not in fields("reduct", example, "--count")
    priced = fields("reduct", example, "--costs", "a2=1/3,a3=5")
    assert (priced["reduct"], priced["value_fraction"]) == (["a2", "a4"], "4/3")
    matrix = fields("bdm", example, "--algorithm", "dfa")
    assert (matrix["rows"], matrix["columns"], matrix["removed_columns"]) == (3, 3, ["a1"])


def test_all_prints_only_reducts_on_stdout(clinic):
    lines = run("reduct", clinic, "--all").stdout.splitlines()
    assert lines == [", ".join(names) for names in exactree.reduct(clinic, all=True).reducts]


def test_check_names_the_fault(instances):
    example = instances / "reducts" / "example-1.csv"
    assert "a reduct: a2, a3" in run("reduct", example, "--check", "a3,a2").stdout
    assert "a3 is spare" in run("reduct", example, "--check", "a2,a3,a4", code=1).stdout
    answer = fields("reduct", example, "--check", "a1,a3", code=1)
    assert answer["counterexample"] == {
        "rows": [3, 4],
        "decisions": ["2", "3"],
        "attributes": ["a2"],
    }
    assert (
        "does not go with --count" in run("reduct", example, "--check=a2", "--count", code=2).stderr
    )


def test_excluding_the_core_is_infeasible(instances):
    output = run(
        "reduct", instances / "reducts" / "example-1.csv", "--exclude", "a2", code=1
    ).stdout
    assert "infeasible: rows 3 and 4 (decisions 2 and 3) differ only in a2" in output


def test_saved_tables_keep_text_as_text_and_read_back(tmp_path):
    table = exactree.Table(
        [["=2+2", "x", "01"], ["@a", "x", "01"], ["@a", "x", "1"]],
        ["=a", "b", "c"],
        ["=1+1", "same", '<b>"x"</b>'],
    )
    reduced = exactree.reduct(table, out=tmp_path / "reduced.csv").table
    exactree.bdm(table, out=tmp_path / "matrix.csv")
    again = exactree.read(tmp_path / "reduced.csv")
    assert again.names == reduced.names == ("=1+1", '<b>"x"</b>')
    assert [again.row(row) for row in range(3)] == [reduced.row(row) for row in range(3)]
    assert again.decision.values == table.decision.values
    for path in tmp_path.iterdir():
        assert not re.search(r'(^|,)"?[=@]', path.read_text(), re.MULTILINE)
    assert sorted((tmp_path / "matrix.csv").read_text().splitlines()[1:]) == ["0,1", "1,0"]


@pytest.mark.parametrize(
    "arguments", [["reduct", "--out"], ["reduct", "--proof"], ["bdm", "--out"]]
)
def test_the_input_is_never_overwritten(clinic, tmp_path, arguments):
    copy = tmp_path / "clinic.csv"
    copy.write_bytes(clinic.read_bytes())
    run(arguments[0], copy, arguments[1], copy, code=2)
    assert copy.read_bytes() == clinic.read_bytes()


def test_exported_models_have_the_same_optimum(clinic, tmp_path):
    options = "--costs", "fever=3,rash=2", "--exclude", "swab", "--include", "blood"
    for suffix in ("wcnf", "cnf", "pbtxt"):
        answer = fields("reduct", clinic, *options, "--export", tmp_path / f"model.{suffix}")
    with RC2(WCNF(from_file=str(tmp_path / "model.wcnf"))) as optimizer:
        optimizer.compute()
        assert optimizer.cost == answer["value"]
    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    model.proto.merge_text_format((tmp_path / "model.pbtxt").read_text())
    solver.parameters.catch_sigint_signal = False
    assert (solver.solve(model), solver.objective_value) == (cp_model.OPTIMAL, answer["value"])
    with Solver(bootstrap_with=CNF(from_file=str(tmp_path / "model.cnf"))) as sat:
        assert sat.solve()
        kept = [
            n for n, x in zip(exactree.read(clinic).names, sat.get_model(), strict=False) if x > 0
        ]
    assert sum({"fever": 3, "rash": 2}.get(name, 1) for name in kept) == answer["value"]


@pytest.mark.parametrize("engine", ["search", "sat", "cpsat"])
@pytest.mark.parametrize(
    "options",
    [{}, {"costs": {"f1": 2.5, "f2": 0, "f3": "1.000001"}}, {"include": ["f4"], "exclude": ["f5"]}],
)
def test_a_proof_passes_an_independent_checker(tmp_path, engine, options):
    table = exactree.generate("random-table", rows=24, n=12, k=3, seed=1)
    result = exactree.reduct(table, engine=engine, proof=tmp_path / "proof", **options)
    formula, proof, answer = (
        (tmp_path / "proof" / name).read_text()
        for name in ("better.cnf", "better.drat", "answer.json")
    )
    assert json.loads(answer)["reduct"] == list(result.reduct)
    assert check_proof(parse_dimacs(formula), proof).ok
    assert not check_proof(parse_dimacs(formula), "0\n").ok
    clauses = CNF(from_string=formula).clauses
    named = re.findall(r"clause (\d+) tells row (\d+) from row (\d+)", formula)
    assert named
    for clause, first, second in (map(int, numbers) for numbers in named):
        one, other = table.row(first - 1), table.row(second - 1)
        assert table.decision.codes[first - 1] != table.decision.codes[second - 1]
        assert clauses[clause - 1] == [x for x, n in enumerate(one, 1) if one[n] != other[n]]


@pytest.mark.parametrize(("options", "code"), [([], 0), (["--exclude", "a2"], 1)])
def test_proofs_of_easy_answers(instances, tmp_path, options, code):
    run("reduct", instances / "reducts" / "example-1.csv", "--proof", tmp_path, *options, code=code)
    formula, proof = ((tmp_path / name).read_text() for name in ("better.cnf", "better.drat"))
    assert check_proof(parse_dimacs(formula), proof).ok
