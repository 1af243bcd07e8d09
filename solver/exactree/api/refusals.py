"""The refusals that the options of several public functions share."""

import operator
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from exactree_models.errors import InputError


def whole_number(given: Any, what: str, least: int = 0) -> int:
    """`given` as Python's own integer, which cannot overflow as NumPy's do."""
    with suppress(TypeError):
        if (number := int(operator.index(given))) >= least:
            return number
    raise InputError(f"{what} must be a whole number from {least}, not {given!r}")


def refuse_together(option: str, obstacles: Mapping[str, object]) -> None:
    """`obstacles` has what cannot go with the option, by name, with whether it was given."""
    for name, is_given in obstacles.items():
        if is_given:
            raise InputError(f"{option} does not go with {name}")
