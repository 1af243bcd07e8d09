import json
from types import SimpleNamespace

import pytest

from exactree.experiments.batch.jobs import job_key
from exactree.experiments.batch.journal import open_journal
from exactree_models.errors import InputError
from tests.experiments.samples import job, lines, solved

FIRST, SECOND, THIRD = (solved(engine, 2, 2) for engine in ("search", "sat", "cpsat"))


@pytest.mark.parametrize("cut", [1, 40, -2, -1, None])
def test_a_line_cut_short_is_dropped_and_a_whole_one_kept(tmp_path, cut):
    last = (json.dumps(SECOND) + "\n")[:cut]
    (tmp_path / "results.jsonl").write_text(json.dumps(FIRST) + "\n" + last)
    with open_journal(tmp_path) as journal:
        journal.append(THIRD)
    assert lines(tmp_path) == [FIRST, *[SECOND] * (cut in (-1, None)), THIRD]
    assert list(journal.latest.values()) == lines(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("results.jsonl", '{"loss": 0.3}\n', "line 1: this is not a job's record"),
        ("results.jsonl", json.dumps({**FIRST, "version": 2}) + "\n", "version 2"),
        ("report.html", "mine", "would replace report.html"),
    ],
    ids=["foreign", "newer", "report"],
)
def test_other_peoples_files_are_left_alone(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message), open_journal(tmp_path):
        pass
    assert (tmp_path / name).read_text() == text


def test_one_batch_at_a_time(tmp_path):
    with open_journal(tmp_path), pytest.raises(InputError, match="another batch"):  # noqa: SIM117
        with open_journal(tmp_path):
            pass


def test_a_changed_file_is_a_new_job_and_its_old_records_leave_the_report(tmp_path):
    changed = job(engine="search", sha256="1" * 64).record()
    assert job_key(changed) != job_key(FIRST)
    with open_journal(tmp_path) as journal:
        for record in (FIRST, SECOND, changed):
            journal.append(record)
    assert journal.current([]) == [changed]
    assert journal.current([SimpleNamespace(**FIRST)]) == [FIRST, SECOND]


def test_a_moved_instance_keeps_its_name_and_a_copy_gets_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "here.csv").touch()
    with open_journal(tmp_path / "out") as journal:
        for instance in ("here.csv", "gone/xor.csv"):
            journal.append(job(instance).record())
    planned = [str(tmp_path / "here.csv"), "copy/here.csv", "a/xor.csv", "b/xor.csv"]
    names = journal.earlier_names(dict.fromkeys(planned, FIRST["sha256"]))
    assert names == {planned[0]: "here.csv", "a/xor.csv": "gone/xor.csv"}
    assert not journal.earlier_names({"a/xor.csv": "1" * 64})


@pytest.mark.parametrize(
    ("stopped", "changes", "settled"),
    [
        ("finished", {"time_limit": None, "memory_limit": 9999}, True),
        ("bad-input", {}, True),
        ("time-limit", {}, True),
        ("time-limit", {"time_limit": 1, "memory_limit": 9999}, True),
        ("time-limit", {"time_limit": 61}, False),
        ("time-limit", {"time_limit": None}, False),
        ("memory-limit", {"time_limit": 61}, True),
        ("memory-limit", {"memory_limit": 9999}, False),
    ],
)
def test_only_a_wider_limit_repeats_a_stopped_job(stopped, changes, settled):
    assert job(**changes).is_settled_by(job().record(stopped=stopped)) is settled
