from hypothesis import example, given, settings
from hypothesis import strategies as st

from exactree_models.errors import InputError
from exactree_models.scales import scale_of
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
