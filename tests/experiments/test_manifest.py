import tomllib
from fractions import Fraction

import pytest

import exactree
from exactree.experiments.batch.measurements import measure
from exactree.experiments.batch.suites import plan
from tests.conftest import ROOT
from tests.experiments.samples import job

MANIFEST = tomllib.loads((ROOT / "instances" / "manifest.toml").read_text())


@pytest.mark.parametrize("file", MANIFEST)
def test_the_listed_optima_are_proved_again(instances, file):
    for name, optimum in MANIFEST[file].items():
        found = measure(job(measure=name, time_limit=None), instances / file)
        assert found.get("status") == "optimal", (name, found)
        assert Fraction(found.get("value_fraction", found["value"])) == Fraction(optimum), name


@pytest.mark.parametrize("file", [file for file in MANIFEST if file.startswith("worst/")])
def test_a_worst_case_has_the_ratio_that_it_states(instances, file):
    found = exactree.bounds(instances / file)
    assert (instances / file).read_text().splitlines()[0] in (
        f"# greedy / h^d = {found.greedy_depth} / {found.ddt_depth}",
        f"# h^d / h^a = {found.ddt_depth} / {found.ndt_depth}",
    )


def test_the_study_has_the_instances_that_its_page_counts():
    hashes = {job.sha256 for job, _ in plan([ROOT / "benchmarks" / "study.toml"], {})}
    assert f"{len(hashes):,} instances" in (ROOT / "docs" / "benchmarks.md").read_text()
