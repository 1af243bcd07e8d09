from functools import cache
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree.engines.diagram import sweep
from exactree.runtime.deadline import Deadline, Stop, Stopped


def least_depth(answers):
    @cache
    def depth(box):
        if np.ptp(answers[tuple(slice(*side) for side in box)]) == 0:
            return 0
        return 1 + min(
            max(depth((*box[:at], side, *box[at + 1 :])) for side in ((low, cut), (cut, end)))
            for at, (low, end) in enumerate(box)
            for cut in range(low + 1, end)
        )

    return depth(tuple((0, codes) for codes in answers.shape))


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from([1, 20, sweep.BLOCK_WORDS]))
def test_sweeps_agree_with_brute_force(seed, block_words):
    rng = Random(seed)
    shape = rng.choice([[2], [12], [12, 2], [3, 4], [2, 6, 3], [4, 2, 3, 3], [2, 2, 3, 2, 2, 2]])
    answers = np.zeros(rng.sample(shape, len(shape)), np.int32)
    for _ in range(rng.randint(1, 8)):
        box = tuple(slice(*sorted(rng.sample(range(codes + 1), 2))) for codes in answers.shape)
        answers[box] = rng.randint(1, 5)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sweep, "BLOCK_WORDS", block_words)
        assert list(sweep.refuted_depths(answers, Deadline())) == [*range(least_depth(answers))]


def test_a_stopped_sweep_refutes_nothing():
    deadline = Deadline()
    depths = sweep.refuted_depths(np.array([0, 1]), deadline)
    assert next(depths) == 0
    deadline.stop(Stop.TIME_LIMIT)
    with pytest.raises(Stopped):
        next(depths)
