"""Dates. Each is the number of its day, so engines see whole numbers, and users see dates."""

import datetime
import re
from contextlib import suppress

from exactree_models.errors import InputError
from exactree_models.values import Level, identity

FIRST_DAY, LAST_DAY = 1, datetime.date.max.toordinal()

_SPELLINGS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


class Day(Level):
    """A date. It compares as the number of its day, and is written as 2025-01-31."""

    __slots__ = ()

    def __new__(cls, number: float) -> "Day":
        day = float.__new__(cls, number)
        day.name = datetime.date.fromordinal(int(number)).isoformat()
        return day

    def __add__(self, days: float) -> float:
        """So many days later, if that is a date. Code for whole numbers then serves dates too."""
        total = float(self) + days
        return Day(total) if FIRST_DAY <= total <= LAST_DAY and total.is_integer() else total

    def __reduce__(self) -> tuple[object, ...]:
        return Day, (float(self),)


def days_spelled(text: str) -> list[int]:
    """The days that a text may mean: none, one, or two as for 03/04/2025."""
    text = identity(text)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):  # This is 30 times as quick as `strptime`.
        with suppress(ValueError):
            return [datetime.date.fromisoformat(text).toordinal()]
    parts, days = re.split(r"[-/., ]+", text), set()
    for spelling in _SPELLINGS if len(parts) == 3 else ():
        with suppress(ValueError):
            days.add(datetime.datetime.strptime(" ".join(parts), spelling).toordinal())
    return sorted(days)


def as_day(text: str) -> Day | None:
    """The date that a text spells, if it spells one. One that may be two is refused."""
    days = list(map(Day, days_spelled(text)))
    if len(days) > 1:
        cause = f"is {text} the date {days[0].name} or {days[1].name}?"
        raise InputError(f"{cause} Its day and month may be in either order, so write one of those")
    return days[0] if days else None
