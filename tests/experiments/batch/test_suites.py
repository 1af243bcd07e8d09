import hashlib

import pytest

from exactree.experiments.batch.suites import plan
from exactree_models.errors import InputError
from tests.experiments.samples import XOR


def planned(tmp_path, text, **options):
    (tmp_path / "xor.csv").write_text(XOR)
    (tmp_path / "suite.toml").write_text(text)
    return [job for job, _ in plan([tmp_path / "suite.toml"], options)]


def test_a_folder_gives_its_instances_and_nothing_else(tmp_path):
    wanted = ["A.CSV", "b.tsv.gz", "deep/c.rules", "jobs.csv"]
    others = ["README.md", ".d.csv", "~$e.xlsx", ".git/f.csv", "out/jobs.csv", "out/results.jsonl"]
    for name in wanted + others:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    found = plan([tmp_path], {})
    assert [load().decode() for _, load in found] == wanted
    assert {(job.measure, job.engine) for job, _ in found} == {("bounds", None)}
    assert found[0].job.sha256 == hashlib.sha256(b"A.CSV").hexdigest()


def test_a_suite_crosses_instances_measures_and_engines(tmp_path):
    text = """
        measures = ["heuristics", "depth, nodes"]
        engines = ["search", "sat"]
        time_limit = 5
        [[group]]
        paths = "xor.csv"
        time_limit = inf
        [[group]]
        name = "drawn"
        family = "random-rules"
        parameters = { n = [4, 5], rules = 3 }
        count = 3
        measures = "bounds"
    """
    jobs = planned(tmp_path, text)
    assert [(job.measure, job.engine, job.time_limit) for job in jobs[:3]] == [
        ("heuristics", None, None),
        ("depth,nodes", "search", None),
        ("depth,nodes", "sat", None),
    ]
    assert jobs[3].instance == "random-rules_n=4_rules=3_seed=0.rules"
    assert len({job.sha256 for job in jobs[3:]}) == len(jobs[3:]) == 6
    assert {(job.group, job.time_limit) for job in jobs[3:]} == {("drawn", 5)}
    assert planned(tmp_path, text) == jobs
    assert {job.time_limit for job in planned(tmp_path, text, time_limit=1)} == {1}


def test_named_engines_get_the_exact_measures_of_bounds(tmp_path):
    jobs = planned(tmp_path, 'paths = "xor.csv"', engines=["sat"])
    runs = [(job.measure, job.engine) for job in jobs]
    assert runs == [("bounds", None), ("depth", "sat"), ("ndt:depth", "sat")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("paths = ", "not TOML"),
        ("", "either paths or a family"),
        ('[group]\npaths = "xor.csv"', r"\[\[group\]\]"),
        ('paths = "none.csv"', "no such file"),
        ('path = "xor.csv"', "did you mean 'paths'"),
        ('paths = "xor.csv"\nmeasures = "dept"', "did you mean 'depth'"),
        ('paths = "xor.csv"\nmeasures = "ntd:depth"', "did you mean 'ndt'"),
        ('paths = "xor.csv"\nengines = "gurobi"', "no engine"),
        ('paths = "xor.csv"\ntask = "frist"', "no task"),
        ('paths = "xor.csv"\ntime_limit = "1m"', "number of seconds"),
        ('paths = "xor.csv"\ntime_limit = nan', "at least 0 seconds"),
        ('paths = "xor.csv"\nmemory = 0', "memory"),
        ('paths = "xor.csv"\ncount = 2', "with a family"),
        ('paths = "xor.csv"\nreading = { decison = "a" }', "did you mean 'decision'"),
        ('family = "parity"\nparameters = { seed = 1 }', "parameter"),
        ('family = "random-rules"\ncount = 1_000_000_000_000', "past the limit"),
    ],
)
def test_a_bad_suite_is_refused_before_any_job_runs(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        planned(tmp_path, text)
