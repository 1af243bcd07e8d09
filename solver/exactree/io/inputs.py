"""One input as a user gives it: a function, a mapping or a row of values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.values import symbol

#: A function from a feature's name to its value, a mapping, or the values in the features' order.
InputLike: TypeAlias = Callable[[str], object] | Mapping[str, object] | Sequence[object]


def as_lookup(given: Any, names: Sequence[str]) -> Callable[[str], object]:
    """An `InputLike`, or a row of an array or a frame, as a function of a feature's name."""
    if callable(given):
        function: Callable[[str], object] = given
        return function
    if not hasattr(given, "keys"):
        if isinstance(given, str) or not hasattr(given, "__len__") or len(given) != len(names):
            raise InputError(f"the input is a function, a mapping or a row of {len(names)} values")
        given = dict(zip(names, given, strict=True))

    def look_up(name: str) -> object:
        try:
            return given[name]
        except KeyError:
            raise InputError(f"the answer depends on {name}, which the input lacks") from None

    return look_up


def as_value(feature: Feature, given: object) -> str:
    """A value as its feature has it. A person at a prompt may also type `Red` for `red`."""
    text = symbol(feature.admit(given) if feature.reads_numerals else feature.named(given) or given)
    if not feature.reads_numerals and text not in (names := feature.levels or feature.values):
        alike = [name for name in names if name.casefold() == text.casefold()]
        text = alike[0] if len(alike) == 1 else text
    feature.code(text)  # Refuses a value that the feature cannot have.
    return symbol(feature.read(text)) if feature.levels else text
