"""The numbers of a large table, kept in arrays. As strings they would take gigabytes."""

from collections.abc import Callable
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree_models.columns import Column
from exactree_models.scales import MOST_CATEGORIES, all_plain
from exactree_models.sequences import Mapped, NumberTexts
from exactree_models.values import FLOAT_WHOLE_LIMIT, as_number

# Every entry of an array is as wide as its longest.
_LONGEST = 32
_MOST_WORDS = 1_000
_IN_NUMERALS = "0123456789.+-eE"


class Numerals(NamedTuple):
    """Some cells, each as a number and as it is spelled. One that is no plain number is NaN."""

    numbers: NDArray[np.float64]
    spellings: NDArray[np.bytes_]

    @classmethod
    def of(cls, cells: list[str]) -> "Numerals":
        if (numbers := all_plain(cells)) is not None:
            # Given a width, NumPy spares itself a pass over the cells.
            spelled = np.array(cells, f"S{_LONGEST + 1}")
            if (longest := np.strings.str_len(spelled).max(initial=1)) <= _LONGEST:
                return cls(numbers, spelled.astype(f"S{longest}"))
        # A column of names must not make every number beside it take the slow test.
        is_plain = [len(cell) <= _LONGEST and not cell.strip(_IN_NUMERALS) for cell in cells]
        if (found := all_plain(plain := list(compress(cells, is_plain)))) is None:
            is_plain = [len(cell) <= _LONGEST and as_number(cell) is not None for cell in cells]
            found = np.array(plain := list(compress(cells, is_plain)), np.float64)
        places, spelled = np.flatnonzero(is_plain), np.array(plain, np.bytes_)
        numerals = cls(np.full(len(cells), np.nan), np.zeros(len(cells), spelled.dtype))
        numerals.numbers[places], numerals.spellings[places] = found, spelled
        return numerals

    @classmethod
    def joined(cls, parts: list["Numerals"]) -> "Numerals":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def column(
        self, name: str, cells: NDArray[np.unsignedinteger], text: Callable[[int], str]
    ) -> Column | None:
        """The column of these cells, if it has many numbers and little else."""
        floats = self.numbers.take(cells)
        rows = np.flatnonzero(np.abs(floats) < FLOAT_WHOLE_LIMIT)
        numbers, ranks = np.unique(floats[rows] + 0.0, return_inverse=True)
        if len(numbers) <= MOST_CATEGORIES:
            return None
        # The first cell with a number spells it. One that differs from that counts as a word.
        firsts = np.full(len(numbers), np.iinfo(cells.dtype).max, cells.dtype)
        np.minimum.at(firsts, ranks, cells[rows])
        codes = np.full(len(cells), -1)
        codes[rows] = ranks
        repeats = rows[firsts[ranks] != cells[rows]]
        differs = self.spellings[cells[repeats]] != self.spellings[firsts[codes[repeats]]]
        codes[repeats[differs]] = -1
        others, places = np.unique(cells[codes < 0], return_inverse=True)
        words: dict[str, int] = {}
        recode = [words.setdefault(text(cell), len(words)) for cell in others.tolist()]
        if len(words) > _MOST_WORDS:
            return None
        codes[codes < 0] = np.array(recode, np.intp)[places] + len(numbers)
        written = Mapped(bytes.decode, self.spellings[firsts])
        values = NumberTexts(numbers, tuple(words), written)
        return Column(name, values, codes.astype(np.min_scalar_type(len(values))))
