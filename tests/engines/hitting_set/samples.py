"""Small hitting-set problems, and their answers by brute force."""

from hypothesis import strategies as st

from exactree.runtime.bitsets import as_word_rows, words_for
from exactree_models.bitmasks import mask_of


@st.composite
def hypergraphs(draw):
    """(width, the elements in use, the edges as bitmasks). The elements may span several words."""
    width = draw(st.sampled_from([9, 64, 65, 130]))
    used = draw(st.lists(st.integers(0, width - 1), min_size=1, max_size=9, unique=True))
    edge = st.sets(st.sampled_from(used), min_size=1, max_size=4).map(mask_of)
    return width, used, draw(st.lists(edge, max_size=14))


def as_array(edges, width):
    """`[edge, word]`, the smallest first."""
    return as_word_rows(sorted(edges, key=int.bit_count), words_for(width))


def solutions(used, edges):
    subsets = [0]
    for element in used:
        subsets += [subset | 1 << element for subset in subsets]
    return [subset for subset in subsets if all(subset & edge for edge in edges)]


def minimal(sets):
    return {one for one in sets if not any(one != other == one & other for other in sets)}
