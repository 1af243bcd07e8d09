"""A run believes no engine: a wrong tree or a false proof is an error, never a result."""

import pytest

import exactree
from exactree.api.goals import new_run
from exactree.runtime.deadline import Deadline
from exactree_models.costs import Cost, Goal
from exactree_models.errors import WrongAnswerError
from tests.checker.test_systems import leaf, stump

TABLE = exactree.Table([[0], [1]], "ab")
RIGHT = stump(TABLE.features[0], "a", "b")


def test_a_wrong_tree_is_an_error():
    with pytest.raises(WrongAnswerError, match="the right answer is b"):
        new_run(TABLE, Goal(), Deadline()).offer(leaf("a"))


@pytest.mark.parametrize("claim", [lambda run: run.prove(2), lambda run: run.refute()])
def test_a_tree_that_beats_a_proof_is_an_error_in_either_order(claim):
    early, late = (new_run(TABLE, Goal(), Deadline()) for _ in range(2))
    claim(early)
    with pytest.raises(WrongAnswerError, match="beats a proof"):
        early.offer(RIGHT)
    late.offer(RIGHT)
    with pytest.raises(WrongAnswerError, match="beats a proof"):
        claim(late)


def test_a_tree_past_a_cap_is_not_kept_and_proves_nothing():
    run = new_run(TABLE, Goal(caps={Cost.DEPTH: 0}), Deadline())
    assert run.offer(RIGHT).valid
    assert (run.best, run.finished) == (None, False)
    run.prove(1)
    assert run.infeasible
