"""Recursion that is not limited by the depth of Python's stack."""

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
# A recursive function, written as a generator that yields its calls and is sent their results.
Recursion: TypeAlias = Generator[Any, Any, T]


def unwound(call: Recursion[T]) -> T:
    """The result of a recursion of any depth."""
    calls: list[Recursion[Any]] = [call]
    result: Any = None
    while calls:
        try:
            calls.append(calls[-1].send(result))
            result = None
        except StopIteration as returned:
            calls.pop()
            result = returned.value
    final: T = result
    return final
