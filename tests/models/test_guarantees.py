import pytest

from exactree_models.guarantees import Facts, Interval, compare, is_below_logarithm


@pytest.mark.parametrize(
    ("left", "right", "holds"),
    [
        ((1, 3), (3, 9), True),
        ((1, 4), (3, 9), None),
        ((4, None), (1, 3), False),
        ((9, 9), (0, None), None),
    ],
)
def test_intervals_decide_only_when_they_do_not_overlap(left, right, holds):
    assert compare("", Interval(*left), Interval(*right)).holds is holds


def test_logarithms_are_compared_beyond_floating_point():
    just_below = 5184705528587072464087  # The whole part of e^50.
    assert not is_below_logarithm(50, 1, just_below)
    assert is_below_logarithm(50, 1, just_below + 1)


def test_each_guarantee_can_fail():
    failed = set()
    names = ["ndt_depth", "ddt_depth", "greedy_depth"]
    of_a_table = ["m", "rows", "pairs", "h1", "h2", "h3", "halving_depth", "complete_depth"]
    for own in (["gamma", "family_size", "features"], of_a_table):
        for large in names + own:
            known = dict.fromkeys(names + own, Interval(2, 2)) | {large: Interval(99, 99)}
            checks = list(Facts(known, has_square_bound=True).checks())
            failed |= {check.name for check in checks if check.holds is False}
        assert failed >= {check.name for check in checks}
