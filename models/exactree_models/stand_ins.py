"""What a user's function is given for a code that stands for many values.

A function must give one answer on a whole interval, and for every value that no rule names. Trying
some of those would prove nothing. So it gets a stand-in for all of them, which does only what comes
out alike for each.
"""

import math
import operator
import sys
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from exactree_models.dates import FIRST_DAY, LAST_DAY
from exactree_models.domains import Date, Integer, first_above, last_below
from exactree_models.features import Feature
from exactree_models.values import OTHER, Number

LARGEST = sys.float_info.max


class Undecided(BaseException):
    """The values behind a stand-in would not all do the same. No `except Exception` hides this."""


class _StandIn:
    # NumPy then leaves its operators to ours.
    __array_ufunc__ = None

    def _refuse(self, *_: object) -> NoReturn:
        raise Undecided

    __str__ = __format__ = __float__ = __index__ = __len__ = _refuse
    __mod__ = __rmod__ = __pow__ = __rpow__ = __getitem__ = _refuse


class AnyOther(_StandIn):
    """Any value but those that a feature names. It is only known to differ from these."""

    def __init__(self, named: frozenset[object]) -> None:
        self._named = named

    def __eq__(self, other: object) -> bool:
        if other is not None and other not in self._named:
            raise Undecided
        return other == OTHER

    __hash__ = __lt__ = __le__ = __gt__ = __ge__ = _StandIn._refuse

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return str  # For a function that asks `isinstance`.

    def __repr__(self) -> str:
        return "any other value"


def _monotone(operation: Callable[[Any, Any], Any], *, reflected: bool = False) -> Any:
    """An operator of `AnyNumber`. It is monotone in each operand, so its extremes are at ends."""

    def method(self: "AnyNumber", other: object) -> object:
        if (ends := _ends(other)) is None:
            raise Undecided
        left, right = (ends, self.ends) if reflected else (self.ends, ends)
        if operation in (operator.truediv, operator.floordiv) and right[0] <= 0 <= right[1]:
            raise Undecided
        return _spanning([operation(a, b) for a in left for b in right])

    return method


def _ends(operand: Any) -> tuple[Any, Any] | None:
    if type(operand) is AnyNumber:
        return operand.ends
    return (operand, operand) if isinstance(operand, Real | Decimal | date) else None


def _spanning(results: list[Any]) -> Any:
    """The one result, or a stand-in for the numbers between them."""
    if all(result == results[0] for result in results):
        return results[0]
    if any(isinstance(result, bool | np.bool_) or result != result for result in results):
        raise Undecided  # A comparison that goes both ways, or arithmetic that has no value.
    return AnyNumber(min(results), max(results))


class AnyNumber(_StandIn):
    """Any number from one end to the other. Arithmetic on it is interval arithmetic."""

    def __init__(self, least: Any, greatest: Any) -> None:
        self.ends = least, greatest

    __lt__, __le__ = _monotone(operator.lt), _monotone(operator.le)
    __gt__, __ge__ = _monotone(operator.gt), _monotone(operator.ge)
    __add__ = __radd__ = _monotone(operator.add)
    __mul__ = __rmul__ = _monotone(operator.mul)
    __sub__, __rsub__ = _monotone(operator.sub), _monotone(operator.sub, reflected=True)
    __truediv__ = _monotone(operator.truediv)
    __rtruediv__ = _monotone(operator.truediv, reflected=True)
    __floordiv__ = _monotone(operator.floordiv)

    def __eq__(self, other: object) -> bool:
        if other is None or type(other) is str:
            return False
        ends = _ends(other)
        if ends is None or (ends[0] <= self.ends[1] and self.ends[0] <= ends[1]):
            raise Undecided
        return False

    __hash__ = _StandIn._refuse

    def __bool__(self) -> bool:
        return self != 0

    def __neg__(self) -> Any:
        return _spanning([-end for end in self.ends])

    def __abs__(self) -> Any:
        least, greatest = self.ends
        return _spanning([abs(least), abs(greatest), *([0] if least < 0 < greatest else [])])

    def __floor__(self) -> Any:
        return _spanning([math.floor(end) for end in self.ends])

    def __round__(self, digits: int | None = None) -> Any:
        return _spanning([round(end, digits) for end in self.ends])

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For a function that asks `isinstance`."""
        return date if isinstance(self.ends[0], date) else float

    def __repr__(self) -> str:
        least, greatest = self.ends
        if isinstance(least, date):
            return f"any date from {least} up to {greatest}"
        start = "" if least <= -LARGEST else f" from {_short(least)}"
        return f"any number{start}" + ("" if greatest >= LARGEST else f" up to {_short(greatest)}")


def _short(end: Number) -> str:
    """An open end lies one float from its threshold, and reads best as the threshold."""
    return f"{end if abs(end) > sys.float_info.min else 0:.15g}"


def stand_ins(feature: Feature, arguments: tuple[object, ...]) -> dict[int, object]:
    """By code, for the codes that have several values. `arguments` has one value of each code."""
    if feature.cuts is None or feature.levels:
        if OTHER not in feature.values:
            return {}
        return {feature.code(OTHER): AnyOther(frozenset([*arguments, *feature.values]))}
    is_whole = isinstance(feature, Integer)
    lows = [cut.threshold + 1 if is_whole else first_above(cut) for cut in feature.cuts]
    highs = [last_below(cut) for cut in feature.cuts]
    starts: list[Any] = [-LARGEST, *lows]
    ends: list[Any] = [*highs, LARGEST]
    if isinstance(feature, Date):
        starts = [date.fromordinal(int(day)) for day in (FIRST_DAY, *lows)]
        ends = [date.fromordinal(int(day)) for day in (*highs, LAST_DAY)]
    intervals = enumerate(zip(starts, ends, strict=True))
    return {code: AnyNumber(low, high) for code, (low, high) in intervals if low < high}
