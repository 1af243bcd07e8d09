import subprocess
import sys
from itertools import product

import pandas as pd
import pytest

import exactree
from exactree import InputError, Table
from exactree.experiments.batch.parcels import packed, unpacked

TABLE = Table([["a", "p"], ["b", "q"], ["c", "q"]], "xyy")
MODULE = """
import functools

@functools.cache
def sign():
    return {sign} if "a" in {{"a", "b", "c"}} else 0

class Score:
    def __init__(self):
        super().__init__()

    def __call__(self, counts):
        return sign() * len(counts)

score = Score()
"""


def unlike_pairs(system, known):
    names = [feature.name for feature in system.features]
    axes = [
        [at for at, value in enumerate(values) if known.get(name, value) == value]
        for name, values in zip(names, system.arguments, strict=True)
    ]
    answers = [system.answer(codes) for codes in product(*axes)]
    return sum(a != b for a in answers for b in answers) // 2


def test_a_batch_of_problems_in_memory_and_functions(tmp_path):
    weighted = Table([[0, 0], [0, 1], [1, 1]], "abc", weights=[1, 1, 8])
    problems = {
        "wide": TABLE,
        "weighted": weighted,
        "frame": pd.DataFrame({"a": [1, 2], "d": [1, 2]}),
    }

    def run(sign):
        heuristics = {"mine": lambda counts: sign * len(counts), "me": "me", "bad": lambda _: 1 / 0}
        measures = ["leaves", "average-depth"]
        return exactree.bench(
            problems, tmp_path, measures=measures, heuristic=heuristics, workers=1
        )

    def value(result, *key):
        fields = ("instance", "measure", "heuristic")
        (record,) = [r for r in result.records if tuple(map(r.get, fields)) == key]
        return record["value"]

    first = run(-1)
    assert value(first, "wide", "leaves", "mine") == 3
    assert value(first, "wide", "leaves", None) == 2
    assert value(first, "weighted", "average-depth", None) == pytest.approx(1.2)
    assert {(r["heuristic"], r["stopped"]) for r in first.failures} == {("bad", "bad-input")}
    exactree.solve(TABLE)
    assert run(-1).ran == 0
    changed = run(1)
    assert (changed.ran, value(changed, "wide", "leaves", "mine")) == (6, 2)
    assert (tmp_path / "jobs.csv").read_text().count("mine") == 6


def test_a_batch_checks_the_bound_of_a_gamma(tmp_path):
    system = exactree.generate("random-rules", n=4, rules=3).with_task("any")
    halved = lambda system, known: unlike_pairs(system, known) / 7  # noqa: E731
    gammas = {"pairs": unlike_pairs, "halved": halved}
    records = exactree.bench([system], tmp_path, gamma=gammas, workers=1).records
    checks = {
        record["heuristic"]: [each["holds"] for each in record["checks"] if "ln" in each["name"]]
        for record in records
    }
    assert checks == {"pairs": [True], "halved": []}


def test_a_parcel_needs_no_file_and_its_hash_follows_the_code(tmp_path):
    program = (
        "import own; from exactree.experiments.batch.parcels import packed;"
        "parcel = packed({'f': own.score})['f']; print(parcel.sha256, parcel.text)"
    )

    def parcel(text):
        (tmp_path / "own.py").write_text(text)
        line = [sys.executable, "-B", "-c", program]
        return subprocess.check_output(line, cwd=tmp_path, text=True).split()

    sha256, text = parcel(MODULE.format(sign=1))
    assert unpacked(text)([0, 0]) == 2
    assert parcel("# A comment.\n" + MODULE.format(sign=1))[0] == sha256
    assert parcel(MODULE.format(sign=2))[0] != sha256


def test_solving_leaves_the_hash_of_a_problem_as_it_was():
    problems = {"rules": exactree.generate("random-rules"), "table": exactree.generate("u4", n=3)}
    for name, before in packed(problems).items():
        depth = exactree.solve(problems[name]).depth
        assert packed(problems)[name].sha256 == before.sha256
        assert exactree.solve(unpacked(before.content)).depth == depth


def test_two_functions_need_two_names(tmp_path):
    with pytest.raises(InputError, match="two functions are called <lambda>"):
        exactree.bench([TABLE], tmp_path, heuristic=[lambda _: 0, lambda _: 1])


def test_hunt_finds_the_worst_case_of_a_heuristic():
    def worst(counts):
        return -counts.min()

    found = exactree.hunt(heuristic=worst, n=4, rules=3, task="any", tries=60)
    depths = exactree.solve(found.system, heuristic=worst).depth, exactree.solve(found.system).depth
    assert found.depths == depths and found.ratio > 1


def test_hunt_checks_the_bound_of_a_gamma():
    found = exactree.hunt(gamma=unlike_pairs, n=3, rules=3, task="any", tries=15)
    assert found.guaranteed == found.tried >= 15
    with pytest.raises(InputError, match="the measure <lambda> raised KeyError"):
        exactree.hunt(gamma=lambda known: known["absent"])
    with pytest.raises(InputError, match="only one"):
        exactree.hunt("ndt", heuristic="gini")
