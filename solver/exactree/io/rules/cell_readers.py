"""The cells of a rule table. Each is read as a condition or a label, or is refused."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from functools import cached_property

from exactree.io.options import DecimalMark
from exactree.io.rules.grammar import (
    AFFIRMATION,
    LONGEST_TEST,
    NEGATION,
    OPEN,
    OR,
    SIGNS,
    Entry,
    Grammar,
    between,
    inside_brackets,
    is_number,
    is_quoted,
    members,
    range_of,
    seal,
    span_of,
    unsealed,
)
from exactree.io.rules.phrases import (
    IN_SIGNS,
    OR_BEYOND,
    UNREAD,
    in_signs,
    with_plain_dates,
)
from exactree_models.conditions import Option, number_or_day
from exactree_models.errors import InputError
from exactree_models.features import Compare, Feature
from exactree_models.ordinals import level_comparison
from exactree_models.values import Number, as_number, identity, symbol

_TYPED = str.maketrans(
    dict.fromkeys("–—‒‑", "-")
    | dict.fromkeys("～〜", "~")
    | dict.fromkeys("，、\n", ", ")
    | {"…": "..", "≦": "<=", "≧": ">=", "＜": "<", "＞": ">", "＝": "=", "；": ";"}
)
ANY = re.compile(
    r"[(\[<]?(\*+|-+|any(thing| value)?|all( values)?|(don['’]?t|do not) care|irrelevant|whatever"
    r"|(doesn['’]?t|does not) matter)[)\]>]?|",
    re.IGNORECASE,
)
OTHERWISE = re.compile(
    r"\(?(otherwise|else|(any|all) other( value)?s?|(anything|everything|all) else)\)?",
    re.IGNORECASE,
)
_EXCEPT = re.compile(
    r"^(?:(?:any(?:thing)?|all|everything) (?:but|except)|except|excluding|other than"
    r"|none of|is not|isn['’]t|not equal to)[ :]+|^(?:[!¬](?!=)|=/=|/=) ?",
    re.IGNORECASE,
)
_NEITHER = re.compile(r"neither (.+)", re.IGNORECASE)
_ONE_OF = re.compile(r"^(?:(?:one|any) of|either)[ :]+", re.IGNORECASE)
_BARE_NOT = re.compile(r"not (?!in ?[({\[])(?![({\[])(.+)", re.IGNORECASE)
_FORMAL = re.compile(r"(not ?)?\{.*\}|not ?\(.*\)|!=.+", re.IGNORECASE)
_COMMA_IN_NUMBER = re.compile(r"(?<=\d),(?=\d)")
_TWO_NUMBERS = re.compile(r"\d[^\d.]+\d")
_HALF_OPEN = re.compile(r"\(.*\d\]|\[.*\d\)")
# A word or a sign that says something of the value beside it, as in `non-EU` and `EU only`.
_QUALIFIER = re.compile(
    r"^(?:(?:no[nt]?|without|excl\.?|is|only)[-_ ]|[-^(])|(?: only| excluded|\))$", re.IGNORECASE
)
_FLAG_PAIRS = ({"0", "1"}, {"n", "y"}, {"no", "yes"}, {"f", "t"}, {"false", "true"})
_JOINERS = re.compile(r"[,/&+]| (?:and|to|through|-) ", re.IGNORECASE)


def _key(text: str) -> str:
    return identity(unsealed(text.strip())).casefold()


def sealed(cell: str) -> str:
    """A cell's sealed text, with one spelling for each sign."""
    text = seal(cell.translate(_TYPED) if '"' not in cell else cell)
    return text.translate(SIGNS).replace("...", "..").strip()


class CellReader(Grammar, ABC):
    """Reads the cells of one column of a rule table."""

    def __init__(self, cells: Collection[str], is_number: bool = False) -> None:
        super().__init__(is_number)
        self._cells = cells
        self._spellings: dict[str, str] = {}
        self._allowed: set[str] = set()
        #: The cells that might have been read in another way, with how they were read.
        self.judged: dict[str, str] = {}

    @cached_property
    def _alone(self) -> set[str]:
        """The values that have a cell to themselves."""
        return {_key(cell.strip("\"'")) for cell in self._cells if not ANY.fullmatch(cell)}

    def _stands_alone(self, text: str) -> bool:
        return _key(text) in self._alone

    def allowed(self, cell: str) -> Entry | None:
        """A cell in the row of allowed values. Its commas always separate."""
        if ANY.fullmatch(text := self._sealed(cell)):
            return None
        entry = self.condition(self._in_signs(text))
        self._allow(entry.values)
        return entry

    def _allow(self, values: Iterable[str]) -> None:
        self._allowed = set(map(_key, values))
        self._alone.update(self._allowed)

    def cell(self, cell: str) -> Entry | None:
        """None stands for a cell that any value passes."""
        text = self._sealed(cell)
        is_allowed = cell and self._allowed and _key(cell) in self._allowed
        if is_allowed or (cell == "-" and self._stands_alone("+")):
            return self._label(cell)
        return self._entry(cell, text)

    @abstractmethod
    def _entry(self, cell: str, text: str) -> Entry | None:
        """A cell that is not known to be a value. `text` is its sealed form."""

    def _sealed(self, cell: str) -> str:
        return sealed(cell)

    def _in_signs(self, text: str) -> str:
        return text

    def value(self, text: str) -> str:
        return self._label(unsealed(text)).values[0]

    def _label(self, text: str) -> Entry:
        return Entry((self._spellings.setdefault(identity(text), symbol(text)),))


class Labels(CellReader):
    """The user says that the cells are labels, so only formal sets and negations are special."""

    def _entry(self, cell: str, text: str) -> Entry | None:
        if text.lower() in ("", "*", "-", "any"):
            return None
        is_formal = is_quoted(text) or _FORMAL.fullmatch(text)
        return self.condition(text) if is_formal else self._label(cell)

    def alternatives(self, text: str) -> tuple[Option, ...]:
        inside = inside_brackets(text)
        return tuple(map(self.value, members(text if inside is None else inside)))


class FreeText(CellReader):
    """Cells as people type them. What else the column holds tells a label from a condition."""

    _compared = "number"

    def __init__(
        self,
        name: str,
        cells: Collection[str] = (),
        is_number: bool = False,
        decimal: DecimalMark | None = None,
    ) -> None:
        # Beside `(5, 9]`, as pandas and R print bins, `[0, 5]` is a range too.
        super().__init__(cells, is_number or any(map(_HALF_OPEN.fullmatch, cells)))
        self._decimal = decimal
        self._has_numbers = any(as_number(cell) is not None for cell in cells)
        self._subject = re.compile(
            rf"(?:^|(?<=[<>= ]))(?:{re.escape(name)}|x)(?= ?(?:[<>]|!?=))", re.IGNORECASE
        )

    def cell(self, cell: str) -> Entry | None:
        if not self._allowed and IN_SIGNS.fullmatch(cell):
            # Long tables are mostly these, and they need no guesswork.
            return Entry((range_of(cell) or self.test(cell),))
        return super().cell(cell)

    def _entry(self, cell: str, text: str) -> Entry | None:
        if ANY.fullmatch(text):
            return None
        if ".." in text and (span := range_of(text, self.point)):
            return Entry((span,))
        if OTHERWISE.fullmatch(text):
            raise InputError(
                "only the last row, with no other condition, can take all that is left"
            )
        if neither := _NEITHER.fullmatch(text):
            text = "!= " + re.sub("(?i),? nor ", ";", neither[1])
        text = _ONE_OF.sub("", _EXCEPT.sub("!= ", self._subject.sub("?", text)))
        if tests := self._negated_label(text):
            return tests
        if negation := _BARE_NOT.fullmatch(text):
            return self._after_not(negation[1])
        if self._is_condition(cell, text):
            return self.condition(text)
        return Entry((self.value(text),)) if is_quoted(text) else self._plain_label(cell, text)

    def _sealed(self, cell: str) -> str:
        text = super()._sealed(cell)
        return _COMMA_IN_NUMBER.sub(".", text) if self._decimal is DecimalMark.COMMA else text

    def _in_signs(self, text: str) -> str:
        return in_signs(text)

    def _negated_label(self, text: str) -> Entry | None:
        """`not(Paris, TX)` excludes one value where `Paris, TX` is one."""
        if (negation := NEGATION.fullmatch(text)) and "," in text and negation[2][0] != "{":
            label = inside_brackets(negation[2]) or negation[2]
            if _key(label) in self._alone and not self._is_list(label):
                return self._label(unsealed(label))._replace(negated=True)
        return None

    def _after_not(self, rest: str) -> Entry:
        """`not started` may be a label, so the word needs a value that is known to be one."""
        parts = members(OR.sub(";", self._in_signs(rest)))
        if len(parts) > 1 or not any(self._stands_alone(p) or self._is_exact(p) for p in parts):
            raise InputError("write not(a) or not(a, b) to exclude values")
        return Entry(self.alternatives(rest), negated=True)

    def _is_condition(self, cell: str, text: str) -> bool:
        if (signs := self._in_signs(text)) != text:
            self.judged[cell] = f"a test of a {self._compared}"
            return True
        if NEGATION.fullmatch(text) or AFFIRMATION.match(text) or OR.search(text) or ";" in text:
            return True
        if inside_brackets(text) is not None and (text[0] != "(" or "," in text):
            return True
        if "," not in text or (range_of(text, self.point) and text[0] in "[(]"):
            return bool(span_of(signs, self.point))
        is_list = self._is_list(text)
        if not (is_list and all(map(self._is_exact, members(text)))):
            self.judged[cell] = "a list" if is_list else "one label, since no part of it is a cell"
        return is_list

    def _is_list(self, text: str) -> bool:
        parts = members(text)
        return any(map(self._stands_alone, parts)) or all(map(self._is_exact, parts))

    def _is_exact(self, text: str) -> bool:
        """Whether it is a quoted value, a number or a test of one, and so no part of a label."""
        return is_quoted(text) or is_number(text) or bool(span_of(text, self.point))

    def alternatives(self, text: str) -> tuple[Option, ...]:
        text = self._in_signs(text)
        if OR_BEYOND.search(text):
            raise InputError("only numbers have an order")
        self._refuse_decimal_comma(text)
        options = super().alternatives(text)
        if not options:
            raise InputError("it lists no value")
        if not OR.search(text) and between(o for o in options if isinstance(o, Compare)):
            raise InputError("join two comparisons with `and` or with `or`")
        return options

    def _refuse_decimal_comma(self, text: str) -> None:
        """`< 1,5` and `1,500` may each hold one number, where `1,2,3` and `[1,5)` do not."""
        if not _COMMA_IN_NUMBER.search(text) or (text[0] in "[(]{" and ".." not in text):
            return
        parts = members(text)
        if all(map(is_number, parts)):
            standing = sum(map(self._stands_alone, parts))
            is_grouped = re.fullmatch(r"-?\d{1,3}(,\d{3})+(\.\d+)?", text)
            if standing == len(parts) or ", " in text:
                return
            if not is_grouped and (
                len(parts) > 2 or (standing and self._decimal is DecimalMark.POINT)
            ):
                return
        elif not any(map(span_of, parts)) and ".." not in text:
            return
        advice = "put a space after a list's commas, and leave out those of thousands"
        raise InputError(f"give --decimal comma for decimals, {advice}")

    def value(self, text: str) -> str:
        if not is_quoted(text):
            self._require_label(text)
        return super().value(text)

    def _plain_label(self, cell: str, text: str) -> Entry:
        if is_number(text):
            return self._label(text)
        self._require_label(text)
        parts = _JOINERS.split(text)
        is_joined = len(parts) > 1 and all(parts) and any(map(self._stands_alone, parts))
        if is_joined or ("-" in text and all(map(self._stands_alone, text.split("-")))):
            raise InputError("write a list as {a, b}, since a part of it is a cell of its own")
        bare = _QUALIFIER.sub("", text)
        # With no third value, `non-smoker` is the same as a label and as a negation.
        if bare != text and self._stands_alone(bare) and self._alone - {_key(bare), _key(text)}:
            raise InputError(f"write {unsealed(bare)} or not({unsealed(bare)})")
        if text.lower() == "x" and self._alone - {"x"} in _FLAG_PAIRS:
            raise InputError("write * for any value")
        return self._label(cell)

    def _require_label(self, text: str) -> None:
        if _key(text) in self._allowed or is_number(text):
            return
        if UNREAD.search(text[:LONGEST_TEST]) or (
            self._has_numbers and _TWO_NUMBERS.search(text) and OPEN not in text
        ):
            raise InputError("write a test such as *, {a, b}, not(a), <= 5 or [1..5)")


class Dates(FreeText):
    """Cells that test dates, in any spelling that can mean only one day."""

    _compared = "date"

    def __init__(self, name: str, cells: Collection[str], is_declared: bool) -> None:
        super().__init__(name, cells, is_declared)
        self.point = number_or_day

    def _sealed(self, cell: str) -> str:
        return with_plain_dates(sealed(cell))

    def _in_signs(self, text: str) -> str:
        return in_signs(text, of_dates=True)

    def _is_exact(self, text: str) -> bool:
        return self.point(text) is not None or super()._is_exact(text)

    def _refuse_decimal_comma(self, text: str) -> None:
        """A date has no decimals."""

    def _plain_label(self, cell: str, text: str) -> Entry:
        return self._label(unsealed(text))


class Levels(FreeText):
    """Cells that test an ordered category, as `>= medium` and `[low..high)` do."""

    def __init__(self, feature: Feature, cells: Collection[str]) -> None:
        super().__init__(feature.name, cells)
        self._feature, self.point = feature, self._level
        self._allow(feature.levels)

    def _level(self, text: str) -> Number:
        return level_comparison(self._feature, "<=", unsealed(text)).threshold

    def test(self, text: str) -> Option:
        return self.value(text) if _key(text) in self._allowed else super().test(text)
