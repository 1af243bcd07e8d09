"""Compiles a helper only as far as LLVM's code, which each kernel that calls it links in.

Numba would optimize every helper together with all that it calls, and make machine code of it that
never runs. That took a third of a first run.
"""

from collections.abc import Callable
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class HelperCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.library = _LinkedLibrary(context.codegen(), function.__qualname__)
        self.state.targetctx = context.subtarget(get_executable=_entry_point)
        return super().compile_extra(function)


class _LinkedLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """The kernel does this, once for all its helpers."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _entry_point(*_: object) -> Callable[[], object]:
    """Numba files a compiled function under a built-in of its own. A helper's is never called."""
    return object().__dir__
