"""The entries of a DMN decision table: the plain part of FEEL, its expression language."""

import json
import re

from exactree.io.rules.grammar import (
    AFFIRMATION,
    CLOSE,
    OPEN,
    QUOTED,
    SIGNS,
    Entry,
    Grammar,
    is_number,
    is_quoted,
    seal,
    unsealed,
)
from exactree.io.rules.output_clauses import Literal, number_or_text
from exactree.io.text import excerpt
from exactree_models.conditions import number_or_day
from exactree_models.dates import Day, as_day
from exactree_models.errors import InputError
from exactree_models.values import symbol

_QUOTES_OR_FEEL_COMMENT = re.compile(
    QUOTED + r"| (?P<comment> //.* | /\*(?s:.*?)(?:\*/|\Z) )", re.VERBOSE
)
_WORDS: dict[str, Literal] = {"true": True, "false": False, "null": None}
_TEXT = f"{OPEN}[0-9a-f]*{CLOSE}"
_DATE = re.compile(rf"\bdate ?\( ?(?:({_TEXT})|(\d+ ?, ?\d+ ?, ?\d+)) ?\)|@({_TEXT})")
_LITERALS = (
    'use quoted strings, numbers, date("2025-01-31"), true, false, null, comparisons or ranges'
)


class Feel(Grammar):
    """The entries of one DMN input or output. A bare word is a variable, and is refused."""

    def __init__(self) -> None:
        super().__init__(point=number_or_day)
        #: "string", "number", "date" or "boolean", once an entry shows it.
        self.kind = ""
        self._entries: dict[str, Entry | None] = {}
        self._literals: dict[str, Literal] = {}
        #: What the entries have written as dates. A bare 2025-01-31 is a subtraction in FEEL.
        self._dates: set[str] = set()

    def cell(self, entry: str) -> Entry | None:
        """None stands for an entry that any value passes."""
        if entry not in self._entries:
            self._entries[entry] = self._cell(entry)
        return self._entries[entry]

    def _cell(self, entry: str) -> Entry | None:
        text = seal(entry, _QUOTES_OR_FEEL_COMMENT).translate(SIGNS).strip()
        if text in ("", "-"):
            return None
        try:
            tests = self.condition(_DATE.sub(self._date, text))
            for threshold in (thresholds := tests.thresholds):
                if isinstance(threshold, Day) and threshold.name not in self._dates:
                    raise InputError(f'write a date as date("{threshold.name}")')
            if not tests.options or re.search(r"(^|[,(]) ?,|, ?\)?$", text):
                raise InputError("a value is missing")
        except InputError as error:
            raise InputError(
                f"the entry {excerpt(entry)} is not supported: {error.cause}"
            ) from None
        for threshold in thresholds:
            self._meet("date" if isinstance(threshold, Day) else "number")
        return tests

    def _date(self, date: re.Match[str]) -> str:
        if (day := _day(date)) is None:
            raise InputError('a date reads date("2025-01-31"), and has no time of day')
        self._dates.add(day.name)
        return day.name

    def value(self, text: str) -> str:
        text = AFFIRMATION.sub("", text)
        if text in self._dates:
            self._meet("date")
            return text
        if not _is_literal(text):
            raise InputError(_LITERALS)
        value = _literal(text)
        if value is not None:
            self._meet(kind_of(value))
        if (twin := self._literals.setdefault(symbol(value), value)) != value:
            twins = " and ".join(json.dumps(each, ensure_ascii=False) for each in (twin, value))
            raise InputError(
                f"{twins} are one input, as inputs are trimmed and an empty one is null"
            )
        return symbol(value)

    def _meet(self, kind: str) -> None:
        self.kind = self.kind or kind
        if kind != self.kind:
            raise InputError(f"its column has a {self.kind} elsewhere, and a {kind} here")


def _is_literal(text: str) -> bool:
    return is_quoted(text) or text.lower() in _WORDS or is_number(text)


def _literal(text: str) -> Literal:
    return unsealed(text) if is_quoted(text) else _WORDS.get(text.lower(), number_or_text(text))


def literal_of(expression: str) -> tuple[Literal, bool]:
    """An output's or an argument's value, and whether that is only the text of an expression."""
    text = seal(expression, _QUOTES_OR_FEEL_COMMENT)
    if '"' in text:
        raise InputError(f"the output {excerpt(expression)} has a quote that is not closed")
    if text in ("", "-"):
        return None, False
    if (date := _DATE.fullmatch(text)) and (day := _day(date)):
        return day.name, False
    return (_literal(text), False) if _is_literal(text) else (unsealed(text), True)


def kind_of(value: Literal) -> str:
    return {str: "string", bool: "boolean"}.get(type(value), "number")


def _day(date: re.Match[str]) -> Day | None:
    """FEEL reads only 2025-01-31. Its `@"…"` may also hold a time or a duration."""
    text = (
        "-".join(p.strip().zfill(2) for p in date[2].split(","))
        if date[2]
        else unsealed(date[1] or date[3])
    )
    day = as_day(text)
    return day if day and day.name == text else None
