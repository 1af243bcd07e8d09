"""A user's own function: finding it by name, and calling it."""

import os
import pkgutil
import sys
from collections.abc import Callable
from importlib import invalidate_caches
from typing import Any, TypeAlias

from exactree_models.errors import InputError

UserFunction: TypeAlias = Callable[..., Any]


def is_built_in(given: object) -> bool:
    return isinstance(given, str) and ":" not in given


def function_of(given: object, what: str) -> UserFunction:
    """A function as it is, or the one that "MODULE:FUNCTION" names."""
    found = _imported(given) if isinstance(given, str) and ":" in given else given
    if not callable(found):
        raise InputError(f"{what} must be a function or MODULE:FUNCTION, and {given!r} is not")
    return found


def _imported(name: str) -> object:
    # An installed command does not look in the working folder by itself.
    sys.path.insert(0, folder := os.getcwd())
    invalidate_caches()
    try:
        return pkgutil.resolve_name(name.replace(".py:", ":"))
    except Exception as error:
        raise InputError(f"{name} cannot be loaded: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)


def name_of(function: object) -> str:
    if isinstance(function, str):
        return function
    return getattr(function, "__name__", type(function).__name__)


def failure(what: str, place: object, error: Exception) -> InputError:
    return InputError(f"{what} raised {type(error).__name__} at {place}: {error}")
