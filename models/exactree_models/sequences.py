"""Sequences that make an item only when someone looks, as a column can have millions."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from exactree_models.values import as_number, number_text

T = TypeVar("T")


class LazySequence(Sequence[T]):
    """Stands for the tuple of its items, and equals it."""

    @abstractmethod
    def _item(self, index: int) -> T:
        """`index` is from 0 to below the length."""

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[T, ...]: ...
    def __getitem__(self, index: int | slice) -> T | tuple[T, ...]:
        places = range(len(self))[index]
        return tuple(map(self._item, places)) if isinstance(places, range) else self._item(places)

    def __iter__(self) -> Iterator[T]:
        return map(self._item, range(len(self)))

    def __contains__(self, item: object) -> bool:
        try:
            self.index(item)
        except ValueError:
            return False
        return True

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, tuple | LazySequence):
            return NotImplemented
        return self is other or (len(self) == len(other) and all(map(operator.eq, self, other)))

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,}>"


@dataclass(frozen=True, eq=False, repr=False)
class Mapped(LazySequence[T]):
    """What a function makes of each entry of an array."""

    function: Callable[[Any], T]
    entries: NDArray[Any]

    def __len__(self) -> int:
        return len(self.entries)

    def _item(self, index: int) -> T:
        return self.function(self.entries.item(index))


@dataclass(frozen=True, eq=False, repr=False)
class NumberTexts(LazySequence[str]):
    """The values of a column of many numbers: those, and then a few words."""

    #: Distinct and rising. All are so small that a float holds every whole number up to them.
    numbers: NDArray[np.float64]
    #: In a `Table`, at most "missing". A file may have any text, even a number spelled anew.
    words: tuple[str, ...] = ()
    #: The numbers as a file spells them. Without these, each has its shortest text.
    written: Sequence[str] | None = None

    def __len__(self) -> int:
        return len(self.numbers) + len(self.words)

    def _item(self, index: int) -> str:
        if index >= len(self.numbers):
            return self.words[index - len(self.numbers)]
        if self.written is None:
            return number_text(self.numbers.item(index))
        return self.written[index]

    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int:
        if value in self.words:
            return len(self.numbers) + self.words.index(value)
        place = self.place_of(value) if isinstance(value, str) else None
        if place is None or self._item(place) != value:
            raise ValueError(f"{value!r} is not in the column")
        return place

    def place_of(self, text: str) -> int | None:
        """Where the number is that a text spells, in whatever way."""
        if not isinstance(number := as_number(text), float):
            return None
        place = int(self.numbers.searchsorted(number))
        return place if place < len(self.numbers) and self.numbers[place] == number else None

    def floats(self) -> NDArray[np.float64]:
        """Each value as a number. A word is NaN."""
        return np.append(self.numbers, [np.nan] * len(self.words)) if self.words else self.numbers


def words_of(values: Sequence[str]) -> Sequence[str]:
    """The values that are not already known to be plain numbers."""
    return values.words if isinstance(values, NumberTexts) else values
