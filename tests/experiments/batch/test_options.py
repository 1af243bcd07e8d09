import pytest

from exactree.experiments.batch.claims import Findings
from exactree.experiments.batch.measurements import measure
from exactree.experiments.batch.suites import plan
from exactree_models.errors import InputError
from tests.experiments.samples import XOR

SUITE = """
paths = "xor.csv"
measures = ["errors", "reduct"]
options = { max_depth = [1, 2], max_errors = 5 }
"""


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "xor.csv").write_text(XOR)
    (path := tmp_path / "suite.toml").write_text(SUITE)
    return path


def test_each_cap_is_a_job_and_an_optimum_of_its_own(suite):
    jobs = [job for job, _ in plan([suite], {})]
    assert [job.options.get("max_depth") for job in jobs] == [1, 2, None]
    assert len({job.key for job in jobs}) == 3
    records = [job.record(**measure(job, suite.with_name("xor.csv"))) for job in jobs[:2]]
    assert [record["value"] for record in records] == [2, 0]
    assert not Findings(records).faults


def test_the_command_line_overrides_single_options_and_spells_them_alike(suite):
    [(job, _), _] = plan([suite], {"options": {"max_depth": 2, "min_leaf": 1}})
    assert job.key == plan([suite], {"options": {"max_errors": "5"}})[1].job.key


@pytest.mark.parametrize("options", [{"depth": 1}, {"max_depth": "x"}, {"alpha": 1}])
def test_a_mistake_is_refused_before_any_job(suite, options):
    with pytest.raises(InputError):
        plan([suite], {"options": options})
