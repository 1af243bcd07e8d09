import numpy as np
import pytest

from exactree.runtime import vectors as v
from exactree.runtime.kernels import kernel


@kernel()
def apply_all(pair, out):
    count = v.lane_count(pair)
    a, b = v.load(pair, 0), v.load(pair, count)
    total = v.splat(pair, 3)
    total += a * b - (a & b) + (a | b) + (a ^ b)
    v.store(out, 0, total)
    v.store(out, count, v.maximum(a, b) - v.minimum(a, b))
    v.store(out, 2 * count, v.select(v.lanes_less(a, b), v.popcounts(a), b))
    return v.least_lane(a), v.greatest_lane(a), v.lane_sum(a), v.lanes_equal(a, b)


@pytest.mark.parametrize("lane", [np.int16, np.int32, np.int64])
def test_vectors_agree_with_numpy(lane):
    count = v.VECTOR_BYTES // np.dtype(lane).itemsize
    pair, out = v.aligned_zeros((2, count), lane), np.zeros((3, count), np.int64)
    pair[:] = np.random.default_rng(0).integers(-4, 5, pair.shape)
    a, b = pair
    equal = sum(1 << int(at) for at in np.flatnonzero(a == b))
    assert apply_all(pair, out) == (a.min(), a.max(), a.sum(), equal)
    ones = np.bitwise_count(a.view(f"u{a.itemsize}")).astype(lane)
    total = 3 + a * b - (a & b) + (a | b) + (a ^ b)
    assert out.tolist() == np.array([total, abs(a - b), np.where(a < b, ones, b)]).tolist()
    assert pair.ctypes.data % v.VECTOR_BYTES == 0
