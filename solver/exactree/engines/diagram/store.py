"""The arrays that the kernels work on."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numba import from_dtype, types
from numpy.typing import NDArray

from exactree.engines.diagram.order import BOUNDARY
from exactree.runtime.kernels import Integers, Words

# `sides` is 0 until the function is divided. `width` is that of the last finished `polish`.
FUNCTION = np.dtype(
    [(name, np.int32) for name in ("low", "high", "size_lower", "size_upper", "sides")]
    + [(name, np.int16) for name in ("boundary", "depth_lower", "depth_upper", "width")],
    align=True,
)
# Its branches are `branches[start:end]`, in the order of the layout's codes.
QUESTION = np.dtype([(name, np.int64) for name in ("boundary", "start", "end", "rank")], align=True)
# The search unwinds once `fuel` is negative. `reserve` sixteenths of each array are kept free.
# No question has more than 2 ** `reply_bits` branches.
STATE = np.dtype(
    [(name, np.int64) for name in ("used", "sides_used", "fuel", "reserve", "counts_nodes")]
    + [("reply_bits", np.int64)]
    + [("is_full", np.bool_)],
    align=True,
)

#: The `boundary` of a constant, which sorts after all others, and of a subproblem with a depth cap.
CONSTANT, CAPPED = 2**15 - 1, 2**15 - 2
#: The depth and the size that stand for "this much or more".
UNCAPPED, ENDLESS = 2**14, 2**30
#: Function 0 marks a free slot. Function 1 is a constant that a full store hands out.
DUMMY, FIRST_ANSWER = 1, 2


#: Widens a narrow field, so that numba compiles each helper for one type only.
wide = cast("Callable[[Any], int]", np.int64)


class Store(NamedTuple):
    functions: NDArray[Any]
    #: functions × words. Each row lies right behind its function, so one cache miss fetches both.
    supports: Words
    #: An open hash table of the functions.
    slots: NDArray[np.int32]
    #: From a function's `sides` on: its parts below and above each boundary that matters.
    sides: NDArray[np.int32]
    #: Two stacks. Question 0 is empty.
    questions: NDArray[Any]
    branches: Integers
    boundaries: NDArray[Any]
    masks: Words
    state: NDArray[Any]
    stop: Integers


STORE = types.NamedTuple(
    [
        from_dtype(FUNCTION)[:],
        types.int64[:, :],
        types.int32[::1],
        types.int32[::1],
        from_dtype(QUESTION)[::1],
        types.int64[::1],
        from_dtype(BOUNDARY)[::1],
        types.int64[:, ::1],
        from_dtype(STATE)[::1],
        types.int64[::1],
    ],
    Store,
)
