import pytest

from tests.differential.kinds import TRIALS, drawn


@pytest.mark.parametrize("kind", TRIALS)
def test_agrees_with_brute_force(kind):
    share, compare = TRIALS[kind]
    for index in range(2 + share // 3):
        compare(drawn(0, index, [kind])[1])


@pytest.mark.parametrize("index", [95, 110, 145, 162, 436])
def test_a_bound_under_a_small_budget_is_not_used_under_a_larger(index):
    kind, trial = drawn(0, index, ["table, price and size"])
    TRIALS[kind][1](trial)


@pytest.mark.parametrize("index", [5, 6, 96])
def test_a_capped_front_is_right_where_points_tie_on_the_first_axis(index):
    kind, trial = drawn(0, index, ["errors, pareto"])
    TRIALS[kind][1](trial)


def test_a_question_is_dropped_that_centring_has_made_needless():
    kind, trial = drawn(5, 830, ["errors on numbers"])
    TRIALS[kind][1](trial)


def test_rows_that_are_merged_into_equal_choices_count_as_one_answer():
    kind, trial = drawn(21, 13965, ["before and setup"])
    TRIALS[kind][1](trial)
