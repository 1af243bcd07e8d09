"""The refusals that the options of several public functions share."""

from collections.abc import Mapping
from typing import SupportsIndex

from exactree_models.errors import InputError


def whole_number(given: object, what: str, least: int = 0) -> int:
    """`given` as Python's own integer, which cannot overflow as NumPy's do."""
    if not isinstance(given, SupportsIndex) or int(given) < least:
        raise InputError(f"{what} must be a whole number from {least}, not {given!r}")
    return int(given)


def refuse_together(option: str, obstacles: Mapping[str, object]) -> None:
    """`obstacles` has what cannot go with the option, by name, with whether it was given."""
    for name, is_given in obstacles.items():
        if is_given:
            raise InputError(f"{option} does not go with {name}")
