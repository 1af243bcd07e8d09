import json

import pytest
from dratify import check_proof, parse_dimacs
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree.api import proofs
from exactree.engines.sat import formulas as formulating
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Settings
from tests.engines.sat.test_engine import random_bits
from tests.strategies import tables

costs = st.sampled_from(["depth", "nodes", "leaves"])

kinds = st.sampled_from(["ddt", "ndt"])


def is_refuted(folder, proof=None):
    formula = parse_dimacs((folder / "better.cnf").read_text())
    return check_proof(formula, (folder / "better.drat").read_text() if proof is None else proof).ok


def prove(result, folder, seconds=None):
    return proofs.write_proof(result, folder, Deadline(seconds), Settings())


@given(
    tables(max_rows=8),
    st.lists(costs, min_size=1, max_size=2, unique=True),
    kinds,
    st.integers(0, 4),
)
def test_every_answer_gets_a_proof(tmp_path_factory, table, order, kind, depth):
    folder = tmp_path_factory.mktemp("proof")
    result = exactree.solve(table, ",".join(order), tree=kind, max_depth=depth)
    assert prove(result, folder) is None
    assert is_refuted(folder)
    assert json.loads((folder / "answer.json").read_text())["value"] == result.value
    if result.tree:
        assert exactree.verify(table, folder / "tree.json").valid
        assert len(order) == 1 or is_refuted(folder / "second")


@pytest.mark.parametrize("over_places", [False, True])
@pytest.mark.parametrize("cost", ["depth", "nodes"])
def test_a_proof_holds_across_the_calls_that_found_it(tmp_path, monkeypatch, over_places, cost):
    monkeypatch.setattr(formulating, "FEW_WITNESS_ROWS", 0)
    monkeypatch.setattr(formulating, "turns", lambda _, __, ways: ways[over_places])
    system = exactree.generate("and-or", levels=2, width=2)
    assert prove(exactree.solve(system, cost), tmp_path) is None
    assert ("place" in (tmp_path / "better.cnf").read_text()) == over_places
    assert is_refuted(tmp_path)


def test_a_damaged_proof_is_rejected(tmp_path):
    system = exactree.generate("and-or", levels=2, width=2)
    assert prove(exactree.solve(system), tmp_path) is None
    steps = (tmp_path / "better.drat").read_text().splitlines(keepends=True)
    assert is_refuted(tmp_path)
    assert not is_refuted(tmp_path, "".join(steps[-2:]))
    assert not is_refuted(tmp_path, "".join(steps[: len(steps) // 4]))


def test_a_large_system_is_refuted_from_one_input(tmp_path):
    system = exactree.parse_rules("\n".join(f"a{i}=1 & b{i}=1 -> {i}" for i in range(12)))
    assert prove(exactree.solve(system), tmp_path) is None
    assert is_refuted(tmp_path)


def test_an_unfinished_proof_leaves_no_older_one(tmp_path):
    assert prove(exactree.solve(random_bits(6, 3)), tmp_path) is None
    assert "time-limit" in prove(exactree.solve(random_bits(20, 8)), tmp_path, 0)
    assert not (tmp_path / "better.drat").exists()


def test_a_proof_folder_that_cannot_be_made_is_refused_at_once(tmp_path):
    (tmp_path / "file").touch()
    for folder in ("file", "file/below"):
        with pytest.raises(exactree.InputError, match="needs a folder"):
            exactree.solve(random_bits(6, 3), proof=tmp_path / folder)
