import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from exactree.runtime import bitsets
from exactree_models import bitmasks

BITS = 130
sets = st.sets(st.integers(0, BITS - 1))


@given(sets)
def test_a_mask_gives_its_members_back(chosen):
    mask = bitmasks.mask_of(chosen)
    assert bitmasks.members(mask) == bitmasks.member_array(mask).tolist() == sorted(chosen)
    assert bitmasks.lowest(mask) == min(chosen, default=-1)
    assert bitmasks.mask_where(np.isin(np.arange(BITS), list(chosen))) == mask


@given(st.lists(sets, min_size=1, max_size=3))
def test_flags_masks_and_words_agree(family):
    flags = np.array([np.isin(np.arange(BITS), list(chosen)) for chosen in family])
    masks = [bitmasks.mask_of(chosen) for chosen in family]
    words = bitsets.pack(flags)
    assert np.array_equal(bitsets.unpack(words, BITS), flags)
    assert np.array_equal(bitsets.as_word_rows(masks, 3), words)
    assert np.array_equal(bitsets.as_words(masks[0], 3), words[0])
    assert bitsets.as_masks(words) == masks
    assert bitsets.sizes(words).tolist() == [len(chosen) for chosen in family]
    assert bitsets.sizes(words.T, axis=0).tolist() == [len(chosen) for chosen in family]
