"""The cells of a rule table's column. Each is read as a condition or a label, or is refused."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from itertools import islice

from exactree.io.options import DecimalMark
from exactree.io.rules.clauses import (
    InputClause,
    named_feature,
)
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
from exactree.io.tables.sheet import Sheet, cells_of
from exactree.io.text import excerpt
from exactree_models.conditions import Option, Term
from exactree_models.domains import near_twins
from exactree_models.errors import InputError
from exactree_models.features import Compare, Feature
from exactree_models.table import Column
from exactree_models.values import MISSING, OTHER, as_number, identity, symbol

_TWO_VALUED = {"0", "1", "no", "yes", "false", "true"}
_TYPE_NAME = re.compile(r"number|integer|string|text|boolean", re.IGNORECASE)
_NOTED_CELLS = 3

_N = r"(?:[-+]?(?:(?:0|[1-9]\d*+)(?:\.\d++)?|\.\d++))"
_TO = "(?:[-~]|to|through|thru)"
_INFINITY, _ENDS = "(?:inf|infinity|∞)", r" ?(?:[,;]|\.\.) ?"
_MORE = "more|greater|higher|larger|older|over|above|up"
_LESS = "less|fewer|lower|smaller|younger|under|below"
# Each stands between two separators, and is rewritten in signs.
_PHRASES = [
    (re.compile(rf"(?:^|(?<=[,;|({{])|(?<= or )|(?<= and )) ?(?:{phrase})"
                r"(?=$| ?[,;|)}&]| or | and )", re.IGNORECASE), signs)
    for phrase, signs in (
        (rf"between ({_N}) (?:and|&) ({_N})(?: inclusive)?", r"[\1..\2]"),
        (rf"(?!\d{{4}}-\d\d\b)(?:from |between )?({_N}) ?{_TO} ?({_N})", r"\1..\2"),
        (rf"[\[(\]]-{_INFINITY}{_ENDS}({_N})\]", r"<=\1"),
        (rf"[\[(\]]-{_INFINITY}{_ENDS}({_N})[)\[]", r"<\1"),
        (rf"\[({_N}){_ENDS}\+?{_INFINITY}[\])\[]", r">=\1"),
        (rf"[(\]]({_N}){_ENDS}\+?{_INFINITY}[\])\[]", r">\1"),
        (rf"({_N}) ?(?:\+|\.\.|plus|(?:or|and|&) (?:{_MORE}))", r">=\1"),
        (rf"({_N}) (?:or|and|&) (?:{_LESS})", r"<=\1"),
        (rf"(?:=>|at least|min\.?|minimum|from|no (?:{_LESS}) than) ?({_N})", r">=\1"),
        (rf"(?:=<|\.\.|at most|max\.?|maximum|up to|no (?:{_MORE}) than) ?({_N})", r"<=\1"),
        (rf"(?:over|above|(?:{_MORE}) than) ({_N})", r">\1"),
        (rf"(?:under|below|(?:{_LESS}) than) ({_N})", r"<\1"),
    )
]  # fmt: skip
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
_AMOUNT = r"[$€£]?-?\d[\d.,]*+"
_IN_A_CYCLE = (
    r"(\d\d?:\d\d|q[1-4]|(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?"
    r"|(jan|febr?)(uary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|(sept?|oct|nov|dec)(.?.?ber)?)"
)
# What is left in a label only if a condition was not understood.
_UNREAD = re.compile(
    rf"""[<>{{}}|;±∞] | \.\. | ^[=!¬~\[\]] | ^\([^()]*\]$ | ^(not|any|all)\b[ (]
       | \ (and|&)\ not\b | \ (but|except)\b
       | ^(n\.?/?a\.?|nan|[*._]|both|either|default|rest|otherwise|else|any|all|no\ matter)$
       | ^(every(thing|one|body)?|(the\ )?others)$ | ^\* | \*$
       | ^(between|from|up\ to|at\ (least|most)|over|under|above|below|before|after|since|until
           |(no\ )?({_MORE}|{_LESS})\ than|(min|max)(imum|\.)?)\ [^\d]{{0,20}}\d
       | ^between\ .*\ and\ | \d.*\ (to|through|thru|until|-)\ \W?\d
       | ^{_AMOUNT}\ ?[a-z%]*+\ ?(\+|-$|(or|and|&)\ ({_MORE}|{_LESS}))
       | ^(?!\d{{4}}-\d\d$){_AMOUNT}\ ?[a-z%]{{0,5}}\ ?[-~]\ ?{_AMOUNT}\ ?[a-z%]*+$
       | ^{_IN_A_CYCLE}\ ?{_TO}\ ?{_IN_A_CYCLE}$ | ^[a-z]\ ?-\ ?[a-z]$
    """,
    re.IGNORECASE | re.VERBOSE,
)
_IN_SIGNS = re.compile(rf"[\[(]{_N}\.\.{_N}[\])]|[<>]=? ?{_N}", re.ASCII)
_FORMAL = re.compile(r"(not ?)?\{.*\}|not ?\(.*\)|!=.+", re.IGNORECASE)
_COMMA_IN_NUMBER = re.compile(r"(?<=\d),(?=\d)")
_TWO_NUMBERS = re.compile(r"\d[^\d.]+\d")
_HALF_OPEN = re.compile(r"\(.*\d\]|\[.*\d\)")
# A word or a sign that says something of the value beside it, as in `non-EU` and `EU only`.
_QUALIFIER = re.compile(
    r"^(?:(?:no[nt]?|without|excl\.?|is|only)[-_ ]|[-^(])|(?: only| excluded|\))$", re.IGNORECASE
)
_FLAG_PAIRS = ({"0", "1"}, {"n", "y"}, {"no", "yes"}, {"f", "t"}, {"false", "true"})
_OR_BEYOND = re.compile(rf" or ({_MORE}|{_LESS}|later|earlier|better|worse)$", re.IGNORECASE)
_JOINERS = re.compile(r"[,/&+]| (?:and|to|through|-) ", re.IGNORECASE)


def _key(text: str) -> str:
    return identity(unsealed(text.strip())).casefold()


class _Cells(Grammar, ABC):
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
        self._allowed = set(map(_key, entry.values))
        self._alone.update(self._allowed)
        return entry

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
        text = seal(cell.translate(_TYPED) if '"' not in cell else cell)
        return text.translate(SIGNS).replace("...", "..").strip()

    def _in_signs(self, text: str) -> str:
        return text

    def value(self, text: str) -> str:
        return self._label(unsealed(text)).values[0]

    def _label(self, text: str) -> Entry:
        return Entry((self._spellings.setdefault(identity(text), symbol(text)),))


class _Labels(_Cells):
    """The user says that the cells are labels, so only formal sets and negations are special."""

    def _entry(self, cell: str, text: str) -> Entry | None:
        if text.lower() in ("", "*", "-", "any"):
            return None
        is_formal = is_quoted(text) or _FORMAL.fullmatch(text)
        return self.condition(text) if is_formal else self._label(cell)

    def alternatives(self, text: str) -> tuple[Option, ...]:
        inside = inside_brackets(text)
        return tuple(map(self.value, members(text if inside is None else inside)))


class _FreeText(_Cells):
    """Cells as people type them. What else the column holds tells a label from a condition."""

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
        if not self._allowed and _IN_SIGNS.fullmatch(cell):
            # Long tables are mostly these, and they need no guesswork.
            return Entry((range_of(cell) or self.test(cell),))
        return super().cell(cell)

    def _entry(self, cell: str, text: str) -> Entry | None:
        if ANY.fullmatch(text):
            return None
        if ".." in text and (span := range_of(text)):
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
        if len(text) < LONGEST_TEST and re.search(r"\d", text):
            for phrase, signs in _PHRASES:
                text = phrase.sub(signs, text)
        return text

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
            self.judged[cell] = "a test of a number"
            return True
        if NEGATION.fullmatch(text) or AFFIRMATION.match(text) or OR.search(text) or ";" in text:
            return True
        if inside_brackets(text) is not None and (text[0] != "(" or "," in text):
            return True
        if "," not in text or (range_of(text) and text[0] in "[(]"):
            return bool(span_of(signs))
        is_list = self._is_list(text)
        if not (is_list and all(map(self._is_exact, members(text)))):
            self.judged[cell] = "a list" if is_list else "one label, since no part of it is a cell"
        return is_list

    def _is_list(self, text: str) -> bool:
        parts = members(text)
        return any(map(self._stands_alone, parts)) or all(map(self._is_exact, parts))

    def _is_exact(self, text: str) -> bool:
        """Whether it is a quoted value, a number or a test of one, and so no part of a label."""
        return is_quoted(text) or is_number(text) or bool(span_of(text))

    def alternatives(self, text: str) -> tuple[Option, ...]:
        text = self._in_signs(text)
        if _OR_BEYOND.search(text):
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
        if _UNREAD.search(text[:LONGEST_TEST]) or (
            self._has_numbers and _TWO_NUMBERS.search(text) and OPEN not in text
        ):
            raise InputError("write a test such as *, {a, b}, not(a), <= 5 or [1..5)")


class ConditionColumn:
    """A column of conditions, with a term or None for each rule."""

    def __init__(
        self,
        sheet: Sheet,
        column: Column,
        rows: slice,
        is_number: bool | None,
        decimal: DecimalMark | None,
    ) -> None:
        self.name, self._sheet, self._column = column.name, sheet, column
        cells = cells_of(column)[rows].tolist()
        distinct = list(dict.fromkeys(cells))
        heading = cells_of(column)[0] if rows.start else ""
        kind = heading.lower() if _TYPE_NAME.fullmatch(heading) else ""
        reader: _Cells = _Labels(distinct)
        if is_number is not False:
            reader = _FreeText(self.name, distinct, bool(is_number), decimal)
        allowed = None if kind else self._read(reader.allowed, heading)
        read = {cell: tests for cell in distinct if (tests := self._read(reader.cell, cell))}
        self._tests = list(read.values())
        compares = any(tests and tests.compares for tests in (allowed, *self._tests))
        numeric = is_number or compares or kind in ("number", "integer")
        if numeric:
            self._require_numbers(read | ({heading: allowed} if allowed else {}))
        elif is_number is None:
            self._refuse_doubts(read, reader)
        self.notes = [
            f"in column {self.name}, {excerpt(cell)} is read as {how}"
            for cell, how in islice(reader.judged.items(), _NOTED_CELLS)
        ]
        if self.notes:
            self.notes[-1] += f"; write lists as {{a, b}}, and keep labels with {self._flag}"
        self._input = None
        terms = {cell: Term(self.name, *tests) for cell, tests in read.items()}
        if numeric or allowed:
            whole = kind == "integer"
            self._input = InputClause(
                self.name, "number" if numeric else "string", allowed, self._tests, whole
            )
            terms = {cell: self._input.term(tests) for cell, tests in read.items()}
            self.notes += self._input.notes()
        self.terms = [terms.get(cell) for cell in cells]
        #: Whether each rule has just one value here, as it has in a column of outputs.
        self.is_plain = len(read) == len(distinct) and all(
            not entry.negated and len(entry.values) == len(entry.options) == 1
            for entry in read.values()
        )

    @property
    def _flag(self) -> str:
        return f'--categorical "{self.name}"'

    def _refusal(self, cell: str, cause: str) -> InputError:
        advice = f"If it is a label, give {self._flag} or put it in quotes within the cell"
        place = f"{excerpt(cell)} in column {self.name}"
        return self._sheet.error_at(self._column, cell, f"{place} is unclear: {cause}. {advice}")

    def _read(self, read: Callable[[str], Entry | None], cell: str) -> Entry | None:
        try:
            return read(cell)
        except InputError as error:
            raise self._refusal(cell, error.cause) from None

    def _require_numbers(self, read: Mapping[str, Entry]) -> None:
        for cell, tests in read.items():
            if any(value != MISSING and as_number(value) is None for value in tests.values):
                example = next((other for other in read if read[other].compares), None)
                why = (
                    f"{excerpt(example)} tests a number" if example else "the column holds numbers"
                )
                cause = f"{why}, and {excerpt(cell)} is no test such as 5, <= 5 or [1..5)"
                advice = f"give {self._flag} if its cells are labels"
                raise self._sheet.error_at(
                    self._column, cell, f"in column {self.name}, {cause}; {advice}"
                )

    def _refuse_doubts(self, read: Mapping[str, Entry], reader: _Cells) -> None:
        named = {value: cell for cell, tests in read.items() for value in tests.values}
        if twins := slips(named):
            cause = f"are {twins[0]!r} and {twins[1]!r} two values? Spell them alike"
            raise self._refusal(named[twins[1]], cause)
        for cell in reader.judged.keys() & named.keys():
            if part := next((part for part in members(cell) if part in named), None):
                cause = f"{part!r} is in a list elsewhere, so write a list as {{a, b}}"
                raise self._refusal(cell, cause)

    def feature(self, k: int | None) -> Feature | str:
        """A bare name leaves the domain to the rule system."""
        if self._input:
            return self._input.feature()
        named = {value for tests in self._tests for value in tests.values}
        closed = len(named) > 1 and not any(tests.negated for tests in self._tests)
        is_flag = len(named) in (1, 2) and {identity(v).lower() for v in named} <= _TWO_VALUED
        if k or (is_flag and not closed):
            return self.name
        return named_feature(self.name, named, closed and OTHER not in named)


def slips(words: Iterable[str]) -> tuple[str, str] | None:
    """One word in two spellings. Codes such as `Aa` and `aa` may differ only in case."""
    return near_twins((), (word for word in words if len(word) > 2 or word.lower() == "no"))


def allowed_values(name: str, cell: str) -> Entry | None:
    """What a cell allows, if it can be read as a column's allowed values."""
    try:
        return None if _TYPE_NAME.fullmatch(cell) else _FreeText(name).allowed(cell)
    except InputError:
        return None
