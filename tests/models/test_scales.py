import math

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from exactree_models.errors import InputError
from exactree_models.scales import scale_of, threshold_between
from exactree_models.values import MISSING, among_numbers, as_number

TEXTS = st.one_of(
    st.floats().map(repr),
    st.integers(-(2**54), 2**54).map(str),
    st.text("019.eE+-_,?", min_size=1, max_size=6),
    st.sampled_from(["NA", "-inf", "٣", "1e-9999"]),
)


@settings(max_examples=400)
@given(st.lists(TEXTS, max_size=3, unique_by=lambda text: as_number(among_numbers(text))))
@example(["1e0001", "2"])
@example(["1_0"])
@example([str(2**53), str(2**53 + 1)])
def test_a_column_is_read_as_each_of_its_cells_is(texts):
    meant = list(map(among_numbers, texts))
    present = [as_number(text) for text in meant if text != MISSING]
    try:
        scale = scale_of("x", texts, is_declared=True)
    except InputError:
        assert None in present
        return
    assert scale.numbers.tolist() == sorted(present)
    assert scale.has_missing == (MISSING in meant)
    for text, code in zip(meant, scale.codes, strict=True):
        assert code > len(present) if text == MISSING else scale.numbers[code] == as_number(text)


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [
        (0.0, 1.0, 0.5),
        (1.7, 1.8, 1.75),
        (-1.0, 2.0, 0),
        (1480.25, 1550.0, 1500),
        (0.123456, 0.123999, 0.1237),
        (1.0, 1e308, 5e307),
        (1.5e308, 1.7e308, 1.6e308),
        (0.1, math.nextafter(0.1, 1), 0.1),
        (2**53, 2**53 + 1, 2**53),
        (0.5, 10**30 + 1, 5 * 10**29),
    ],
)
def test_a_threshold_is_the_shortest_number_near_the_middle(low, high, threshold):
    assert threshold_between(low, high) == threshold


NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(2**53, 10**400)


@settings(max_examples=400)
@given(NUMBERS, NUMBERS | st.integers(1, 3))
def test_a_threshold_parts_any_two_numbers(one, other):
    if isinstance(other, int) and other <= 3:
        is_float = isinstance(one, float)
        other = math.nextafter(one, 0) if is_float and other == 1 else one + other
    low, high = sorted([one, other])
    assume(low < high)
    assert low <= threshold_between(low, high) < high
