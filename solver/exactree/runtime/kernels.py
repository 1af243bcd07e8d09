"""What every numba kernel stands on: the decorator, the array types and the stop flag."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
import numpy.ma  # Numba imports it at a kernel's first call, which would be on the clock.
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, event, typeinfer
from numba.extending import intrinsic
from numpy.typing import NDArray

from exactree.runtime import deadline
from exactree.runtime.helper_compiler import HelperCompiler
from exactree.runtime.kernel_cache import KernelCache, fingerprint

F = TypeVar("F", bound=Callable[..., Any])

# Bitsets are signed words, since numba turns a mix of uint64 and int64 into floats.
Words: TypeAlias = NDArray[np.int64]
Integers: TypeAlias = NDArray[np.int64]


def kernel(
    signature: Any = None, *, allocates: bool = False, inline: bool = False
) -> Callable[[F], F]:
    """Compiles a function, cached on disk and free of the GIL.

    A recursive kernel needs a `signature`, and then compiles on import. Unless it `allocates`, a
    kernel skips reference counting, which would otherwise cost more than a node of a search.
    """

    def decorate(function: F) -> F:
        dispatcher = _dispatcher(function, nogil=True, _nrt=allocates, forceinline=inline)
        with suppress(RuntimeError, OSError):  # No folder can hold the cache.
            dispatcher._cache = KernelCache(function)
        if signature is not None:
            _compile_only(dispatcher, signature)
        # A first call works out its arguments' types, which is part of loading the kernel.
        for step in ("typeof_pyval", "_compile_for_args"):
            setattr(dispatcher, step, _off_the_clock()(getattr(dispatcher, step)))
        return cast("F", dispatcher)

    return decorate


@contextmanager
def _off_the_clock() -> Iterator[None]:
    running = deadline.current.get()
    with running.loading() if running else nullcontext():
        yield


def helper(signature: Any = None, *, inline: bool = False) -> Callable[[F], F]:
    """A function that only kernels call. It is compiled and cached as a part of each of them."""

    def decorate(function: F) -> F:
        options = {"no_cpython_wrapper": True, "pipeline_class": HelperCompiler}
        dispatcher = _dispatcher(function, _nrt=False, forceinline=inline, **options)

        def on_first_use(*call: Any) -> Any:
            del dispatcher.get_call_template
            try:
                _compile_only(dispatcher, signature)
            except BaseException:
                dispatcher.get_call_template = on_first_use
                raise
            return dispatcher.get_call_template(*call)

        if signature is not None:
            dispatcher.get_call_template = on_first_use
        return cast("F", dispatcher)

    return decorate


def _dispatcher(function: Callable[..., Any], **options: object) -> Any:
    # Numba finds a cached kernel by this name, and watches only the kernel's own file. An upgrade
    # that mends a callee or a constant in another file would otherwise leave the old code running.
    function.__qualname__ = f"v{fingerprint(function.__module__)}.{function.__qualname__}"
    return njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)


def _compile_only(dispatcher: Any, signature: Any) -> None:
    with typeinfer.register_dispatcher(dispatcher):  # So that it can call itself.
        dispatcher.compile(signature)
    dispatcher.disable_compile()


def instruction(definition: Callable[..., Any]) -> Callable[..., int]:
    """Makes a function for kernels from one that writes its LLVM code."""
    return cast("Callable[..., int]", intrinsic(definition))


@instruction
def is_set(_: Any, flag: Any) -> Any:
    """Reads `flag[0]` afresh. LLVM would hoist a plain read out of the loop."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, args[0])
        return builder.load_atomic(array.data, "monotonic", 8)

    return types.int64(flag), generate


@instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts to bring `array[index]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        address = cgutils.get_item_pointer(context, builder, array, view, [args[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        for_reading_soon = [cgutils.int32_t(flag) for flag in (0, 3, 1)]
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *for_reading_soon])

    return types.void(array, types.intp), generate


class _CompileNotice(event.Listener):  # type: ignore[misc]
    given = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__
        if not self.given and str(module).startswith("exactree."):
            self.given = True
            logging.getLogger("exactree").warning("compiling kernels, once for this installation…")

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
