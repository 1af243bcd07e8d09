from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree_models.listing import list_table

ROW = st.tuples(st.integers(0, 2), st.integers(0, 1), st.sampled_from("abc"), st.integers(1, 9))


def entries(listing):
    """(conditions, decision, rows, weight) for each entry of the class counts."""
    classes, *columns = listing.class_counts
    for listed_row, decision, rows, weight in zip(*columns, strict=True):
        cells = zip(listing.features, listing.codes[listed_row], strict=True)
        conditions = tuple(int(feature.values[code]) for feature, code in cells)
        yield conditions, classes[decision], rows, weight


@given(st.lists(ROW, min_size=1), st.sampled_from(["set", "majority", "any"]), st.randoms())
def test_a_listing_keeps_each_class_of_equal_rows(records, conflicts, random):
    table = exactree.Table(
        [record[:2] for record in records],
        [record[2] for record in records],
        weights=[record[3] for record in records],
        conflicts=conflicts,
    )
    rows, weights = Counter(), Counter()
    for *conditions, decision, weight in records:
        rows[tuple(conditions), decision] += 1
        weights[tuple(conditions), decision] += weight
    expected = [(*key, rows[key], weights[key]) for key in sorted(rows)]
    listing = list_table(table)
    assert list(entries(listing)) == expected

    chosen = random.sample(range(len(listing)), random.randint(1, len(listing)))
    distinct = sorted({conditions for conditions, _ in rows})
    kept = [entry for at in chosen for entry in expected if entry[0] == distinct[at]]
    assert list(entries(listing.subset(np.array(chosen)))) == kept
