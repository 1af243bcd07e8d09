"""Vectors of signed integers for kernels. They stay in registers, on any processor.

A vector is 64 bytes of an array, so the array's type sets its lanes: 32 of int16, 16 of int32 or
8 of int64. `+ - * & | ^` work lane by lane, and wrap around. A choice of lanes is an integer with
a bit for each. Arrays must be contiguous, an index counts entries from the start whatever the
shape, and nothing checks it.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

VECTOR_BYTES = 64
#: Vectors exist only in compiled code.
Vector: TypeAlias = Any


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lane: Any, count: int | None = None) -> None:
        self.lane = lane
        self.count = count or 8 * VECTOR_BYTES // lane.bitwidth
        super().__init__(f"Vector({self.count} x {lane})")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(ir.IntType(self.lane.bitwidth), self.count)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, kind.llvm)


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array whose vectors each lie in one line of the cache. This one is for Python."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = np.zeros(size + VECTOR_BYTES, np.uint8)
    start = -room.ctypes.data % VECTOR_BYTES
    return room[start : start + size].view(dtype).reshape(shape)


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast("Callable[..., Any]", intrinsic(definition))


def _address(context: Any, builder: Any, array: Any, args: Any, vector: VectorType) -> Any:
    data = context.make_array(array)(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), vector.llvm.as_pointer())


def _call(builder: Any, name: str, result: Any, args: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in args])
    name = f"llvm.{name}.v{args[0].type.count}{args[0].type.element}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _resized(builder: Any, value: Any, target: Any) -> Any:
    have, want = (getattr(kind, "element", kind).width for kind in (value.type, target))
    return builder.sext(value, target) if have < want else builder.trunc(value, target)


@_instruction
def lane_count(_: Any, array: Any) -> Any:
    """How many of the array's entries a vector holds."""
    return types.int64(array), lambda *_: ir.IntType(64)(VectorType(array.dtype).count)


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    vector = VectorType(array.dtype)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args, vector), align=1)

    return vector(array, types.intp), generate


@_instruction
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Each lane is widened or cut to the array's type."""
    stored = VectorType(array.dtype, vector.count)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = _address(context, builder, array, args, stored)
        builder.store(_resized(builder, args[2], stored.llvm), address, align=1)

    return types.void(array, types.intp, vector), generate


@_instruction
def splat(_: Any, like: Any, value: Any) -> Any:
    """`value` in every lane of a vector like this one, or like those of this array."""
    vector = like if isinstance(like, VectorType) else VectorType(like.dtype)

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        first = builder.insert_element(vector.llvm(ir.Undefined), args[1], cgutils.int32_t(0))
        everywhere = ir.VectorType(cgutils.int32_t, vector.count)(None)
        return builder.shuffle_vector(first, first, everywhere)

    return vector(like, vector.lane), generate


@_instruction
def select(_: Any, lanes: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes whose bit is set, and `other` in the rest."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits = _resized(builder, args[0], ir.IntType(chosen.count))
        flags = builder.bitcast(bits, ir.VectorType(cgutils.bool_t, chosen.count))
        return builder.select(flags, args[1], args[2])

    return chosen(lanes, chosen, chosen), generate


@_instruction
def last_lane(_: Any, vector: Any) -> Any:
    """The last lane's value in every lane."""
    last = ir.VectorType(cgutils.int32_t, vector.count)([vector.count - 1] * vector.count)
    return vector(vector), lambda _, builder, __, args: builder.shuffle_vector(*args, *args, last)


def _comparison(symbol: str) -> Callable[..., int]:
    def compare(_: Any, first: Any, second: Any) -> Any:
        def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
            bits = builder.bitcast(builder.icmp_signed(symbol, *args), ir.IntType(first.count))
            return builder.zext(bits, ir.IntType(64))

        return types.int64(first, first), generate

    return _instruction(compare)


def _of_one(name: str) -> Callable[..., Vector]:
    def apply(_: Any, vector: Any) -> Any:
        return vector(vector), lambda _, builder, __, args: _call(builder, name, vector.llvm, args)

    return _instruction(apply)


def _of_two(name: str) -> Callable[..., Vector]:
    def apply(_: Any, first: Any, second: Any) -> Any:
        signature = first(first, first)
        return signature, lambda _, builder, __, args: _call(builder, name, first.llvm, args)

    return _instruction(apply)


def _reduction(name: str) -> Callable[..., int]:
    def reduce(_: Any, vector: Any) -> Any:
        def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
            lane = _call(builder, f"vector.reduce.{name}", vector.llvm.element, args)
            return _resized(builder, lane, ir.IntType(64))

        return types.int64(vector), generate

    return _instruction(reduce)


def _define_operator(symbol: Callable[..., Any], name: str) -> None:
    def result_type(first: Any, second: Any) -> Any:
        return first if isinstance(first, VectorType) and first == second else None

    type_callable(symbol)(lambda _: result_type)
    lower_builtin(symbol, VectorType, VectorType)(
        lambda _, builder, __, args: getattr(builder, name)(*args)
    )


#: The lanes in which the first vector is less than the second, or equal to it.
lanes_less, lanes_equal = _comparison("<"), _comparison("==")
minimum, maximum = _of_two("smin"), _of_two("smax")
popcounts = _of_one("ctpop")
#: One number from all lanes. The sum wraps around as a lane does.
least_lane, greatest_lane, lane_sum = _reduction("smin"), _reduction("smax"), _reduction("add")

for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    _define_operator(getattr(operator, _name), _name)
    _define_operator(getattr(operator, f"i{_name.rstrip('_')}"), _name)
