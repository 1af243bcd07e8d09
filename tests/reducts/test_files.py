import errno
from pathlib import Path

import pytest

from exactree import Table, bdm, reduct

TABLE = Table(["000", "110", "011", "101"], "abbb")


@pytest.fixture
def full_disk(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "replace", refuse)


@pytest.mark.usefixtures("full_disk")
@pytest.mark.parametrize(
    ("option", "name"),
    [("out", "a.csv"), ("export", "a.wcnf"), ("export", "a.cnf"), ("proof", "a")],
)
def test_a_full_disk_costs_no_reduct(option, name, tmp_path):
    with pytest.raises(OSError, match="No space left") as caught:
        reduct(TABLE, **{option: tmp_path / name})
    result = caught.value.result
    assert (result.status, result.value, result.files) == ("optimal", 2, {option: None})


@pytest.mark.usefixtures("full_disk")
def test_a_full_disk_costs_no_matrix(tmp_path):
    with pytest.raises(OSError, match="No space left") as caught:
        bdm(TABLE, out=tmp_path / "matrix.csv")
    assert caught.value.result.rows == 3
