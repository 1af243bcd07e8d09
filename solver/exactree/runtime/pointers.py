"""Hands a search's arrays from kernel to kernel by one pointer, and guards what threads share.

Numba passes a named tuple by value, which for forty arrays costs more than a node of a search.
"""

from typing import Annotated, Any, TypeAlias, get_args, get_type_hints

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Vector: TypeAlias = Annotated[NDArray[np.int64], types.int64[::1]]
Matrix: TypeAlias = Annotated[NDArray[np.int64], types.int64[:, ::1]]
Cube: TypeAlias = Annotated[NDArray[np.int64], types.int64[:, :, ::1]]
ShortVector: TypeAlias = Annotated[NDArray[np.int32], types.int32[::1]]
ShortMatrix: TypeAlias = Annotated[NDArray[np.int32], types.int32[:, ::1]]
Reals: TypeAlias = Annotated[NDArray[np.float64], types.float64[::1]]
RealMatrix: TypeAlias = Annotated[NDArray[np.float64], types.float64[:, ::1]]
Scores: TypeAlias = Annotated[NDArray[np.float32], types.float32[:, ::1]]


def numba_type(annotation: Any) -> Any:
    """The type of an int, of one of the arrays above, or of a named tuple of such things."""
    if annotation is int:
        return types.int64
    if arguments := get_args(annotation):
        return arguments[1]
    fields = get_type_hints(annotation, include_extras=True).values()
    return types.BaseTuple.from_types([numba_type(field) for field in fields], annotation)


def _pointer_to(_: Any, value: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return cgutils.alloca_once_value(builder, args[0])

    return types.CPointer(value)(value), generate


def _swap(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return builder.atomic_rmw("xchg", builder.gep(data, [args[1]]), args[2], "acq_rel")

    return types.int64(array, types.int64, types.int64), generate


#: pointer_to(value)[0] is the value, for as long as the caller runs.
pointer_to: Any = intrinsic(_pointer_to)
#: swap(array, index, value) stores the value atomically and returns the one before it.
swap: Any = intrinsic(_swap)
