"""One input as a user gives it: a function, a mapping or a row of values."""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import Any, TypeAlias

from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.values import MISSING, symbol

#: A function from a feature's name to its value, a mapping, or the values in the features' order.
InputLike: TypeAlias = Callable[[str], object] | Mapping[str, object] | Sequence[object]


class Reply(StrEnum):
    """What `ask` takes in the place of a feature's value.

    `Reply.UNKNOWN`, or the text "don't know", has it go on without the feature. A function that
    returns `Reply.BACK` takes its last reply back, and is asked for that feature again.

    Examples
    --------
    >>> import exactree
    >>> table = exactree.Table(["00", "11"], "ab", ["x", "y"])
    >>> exactree.ask(table, {"x": exactree.Reply.UNKNOWN, "y": 1}).answer
    'b'
    """

    UNKNOWN = "don't know"
    BACK = "back"


_DONT_KNOW = {Reply.UNKNOWN, "don\N{RIGHT SINGLE QUOTATION MARK}t know", "dont know", "??"}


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
            value = given[name]
        except KeyError:
            raise InputError(f"the answer depends on {name}, which the input lacks") from None
        if value is Reply.BACK:
            raise InputError("only an input that is a function can go back")
        return value

    return look_up


def as_reply(feature: Feature, given: object) -> str | None:
    """As `as_value`, or None for "don't know". A feature's own values keep their meaning."""
    if type(given) is str and given in feature.values:
        return given
    word = symbol(given).casefold()
    if given is Reply.UNKNOWN or (word in _DONT_KNOW and not is_named(feature, word)):
        return None
    try:
        return as_value(feature, given)
    except InputError:
        if word in (MISSING, "unknown"):
            return None
        raise


def is_named(feature: Feature, word: str) -> bool:
    """Whether it is one of the feature's values, in any letter case."""
    return word.casefold() in map(str.casefold, (*feature.levels, *feature.values))


def as_value(feature: Feature, given: object) -> str:
    """A value as its feature has it. A person at a prompt may also type `Red` for `red`."""
    text = symbol(feature.admit(given) if feature.reads_numerals else feature.named(given) or given)
    if not feature.reads_numerals and text not in (names := feature.levels or feature.values):
        alike = [name for name in names if name.casefold() == text.casefold()]
        text = alike[0] if len(alike) == 1 else text
    feature.code(text)  # Refuses a value that the feature cannot have.
    return symbol(feature.read(text)) if feature.levels else text
