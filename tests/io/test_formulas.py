import pytest

from exactree.io.formulas import write_formula
from exactree.runtime.deadline import Deadline, Stopped
from exactree_models.encodings.formula import Formula


def test_a_model_is_not_written_past_the_deadline(tmp_path):
    with pytest.raises(Stopped):
        write_formula(Formula(), tmp_path / "late.cnf", deadline=Deadline(0))
    assert not list(tmp_path.iterdir())
