import re

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from ortools.sat.python import cp_model
from pysat.examples.rc2 import RC2
from pysat.formula import CNF, WCNF
from pysat.solvers import Solver

import exactree
from exactree.api.encode import encode
from exactree.cli.main import cli
from exactree.engines.sat import formulas as formulating
from tests.engines.sat.test_engine import random_bits
from tests.strategies import tables

costs = st.sampled_from(["depth", "nodes", "leaves"])
kinds = st.sampled_from(["ddt", "ndt"])


def optimum_of(path):
    if path.suffix == ".wcnf":
        with RC2(WCNF(from_file=str(path))) as solver:
            return None if solver.compute() is None else solver.cost
    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    assert model.proto.parse_text_format(path.read_text())
    solver.parameters.num_workers = 1
    solver.parameters.catch_sigint_signal = False
    return solver.objective_value if solver.solve(model) == cp_model.OPTIMAL else None


@settings(max_examples=60)
@given(tables(max_rows=5), costs, kinds, st.none() | st.integers(0, 3), st.booleans())
def test_a_written_model_has_the_same_optimum(tmp_path_factory, table, cost, kind, depth, places):
    folder, options = tmp_path_factory.mktemp("models"), {"tree": kind, "max_depth": depth}
    best = exactree.solve(table, cost, **options).value
    with pytest.MonkeyPatch.context() as patch:
        if not places:
            patch.setattr(formulating, "_over_places", formulating._over_rows)
        for name in ("model.wcnf", "model.pbtxt"):
            encode(table, folder / name, cost, **options)
            assert optimum_of(folder / name) == best
        for cap in () if not best else (best, best - 1):
            encode(table, folder / "model.cnf", **options | {f"max_{cost}": cap})
            with Solver(bootstrap_with=CNF(from_file=str(folder / "model.cnf"))) as solver:
                assert solver.solve() == (cap == best)


@pytest.mark.parametrize("kind", ["ddt", "ndt"])
@pytest.mark.parametrize("cost", ["depth", "nodes", "leaves"])
def test_a_huge_cap_does_not_size_the_model(tmp_path, kind, cost):
    model = encode(random_bits(6, 3), tmp_path / "m.cnf", tree=kind, **{f"max_{cost}": 10**30})
    assert model.variables < 1000


def test_a_name_cannot_break_out_of_a_comment(tmp_path):
    table = exactree.Table([[0], [1]], "ab", ["x\n-1 0\n1 0\n"])
    encode(table, tmp_path / "model.wcnf", "nodes")
    assert optimum_of(tmp_path / "model.wcnf") == 3


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["m.wcnf"], 0, "variables"),
        (["m.cnf"], 2, "needs a cap"),
        (["m.wcnf", "--minimize", "depth,nodes"], 2, "just one of depth, nodes and leaves"),
        (["m.lp"], 2, "model format"),
        (["m.wcnf", "--time-limit", "0"], 1, "no model was written"),
    ],
)
def test_the_command(tmp_path, instances, arguments, code, message):
    name, *rest = arguments
    table = str(instances / "formats" / "loans.csv")
    outcome = CliRunner().invoke(cli, ["encode", table, "--out", str(tmp_path / name), *rest])
    assert (outcome.exit_code, (tmp_path / name).exists()) == (code, code == 0)
    assert message in outcome.output


def asking(comments, name):
    """The variables that a model's comments give for asking a feature."""
    if question := re.search(rf"question (\d+) is {name}\b", comments):
        return [int(v) + int(question[1]) for v in re.findall(r"variable (\d+) \+ q", comments)]
    return list(map(int, re.findall(rf"variable (\d+): .* (?:asks|has) {name}\b", comments)))


@settings(max_examples=60)
@given(st.randoms(use_true_random=False), costs, kinds, st.booleans())
def test_a_written_model_keeps_every_feature(tmp_path_factory, rng, cost, kind, places):
    columns = [rng.choices("012", k=6) for _ in range(3)]
    columns += [columns[0], rng.sample("012345", 6)]
    decisions, names = ["x", "y", *rng.choices("xyz", k=4)], ["f0", "f1", "f2", "f3", "f4"]
    kept = [4, *rng.sample(range(4), rng.randint(0, 2))]
    if rng.random() < 0.5 and len(set(zip(*columns[1:4], strict=True))) == 6:
        kept = [1, 2, 3]

    def table(indices):
        rows = list(zip(*(columns[index] for index in indices), strict=True))
        return exactree.Table(rows, decisions, [names[index] for index in indices])

    best = exactree.solve(table(kept), cost, tree=kind).value
    path = tmp_path_factory.mktemp("models") / "model.cnf"
    with pytest.MonkeyPatch.context() as patch:
        if not places:
            patch.setattr(formulating, "_over_places", formulating._over_rows)
        for cap in (best - 1, best, best + 2):
            encode(table(range(5)), path, tree=kind, **{f"max_{cost}": cap})
            forbidden = [name for index, name in enumerate(names) if index not in kept]
            unasked = [-v for name in forbidden for v in asking(path.read_text(), name)]
            with Solver(bootstrap_with=CNF(from_file=str(path))) as solver:
                assert solver.solve(unasked) == (cap >= best)
