"""The grammar of a condition on one feature, for .rules files, DMN and rule tables.

    condition    = any | [negation] alternatives
    alternatives = test {separator test}, perhaps in brackets
    test         = comparison | range | comparison "and" comparison | value

The formats differ in what a bare word is: a value in a .rules file, a variable in DMN, and in a
spreadsheet either a label or a condition that someone typed in words.
"""

import json
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from exactree.io.options import DecimalMark
from exactree.io.text import excerpt
from exactree_models.conditions import Between, Option, comparison
from exactree_models.errors import InputError
from exactree_models.features import Compare
from exactree_models.values import as_number, identity, symbol

Literal = str | int | float | bool | None

# While a text is taken apart, what it quotes is held as hex digits between these two marks, where
# no operator can be found in it.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_NOT_TEXT = re.compile(f"[\0-\x08\x0e-\x1b\ud800-\udfff{_OPEN}{_CLOSE}]")
_SEALED = re.compile(f"{_OPEN}([0-9a-f]*){_CLOSE}")
QUOTED = r"""(?<![\w\\]) (?: "(?P<escaped>(?:[^"\\]|\\.)*+)" | '(?P<single>[^']*+)'
                          | [“„](?P<curly>[^“”„]*+)[”“] | ‘(?P<curly_single>[^‘’]*+)’ )"""
_QUOTES = re.compile(QUOTED, re.VERBOSE)
_QUOTES_OR_FEEL_COMMENT = re.compile(
    QUOTED + r"| (?P<comment> //.* | /\*(?s:.*?)(?:\*/|\Z) )", re.VERBOSE
)

SIGNS = str.maketrans(
    {"≤": "<=", "⩽": "<=", "≥": ">=", "⩾": ">=", "≠": "!=", "−": "-", "∧": "&"}
    | {"∈": " in ", "∉": " not in "}
)
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
AND = re.compile(r"&&?|(?<=[\s)}\]])and(?=[\s(])", re.IGNORECASE)
_OR = re.compile(r",? or |\|\|?|∨", re.IGNORECASE)
_NEGATION = re.compile(r"(?:\? ?)?(not in\b|not(?![-\w./])|!=|<>) ?(.+)", re.IGNORECASE)
_AFFIRMATION = re.compile(r"^(?:\? ?)?(?:==?(?![<>])|in ?(?=[{\[(])) ?", re.IGNORECASE)
_COMPARISON = re.compile(r"(?:([^<>]+?) ?([<>]=?) ?\?|\??) ?(?:([<>]=?) ?(.+))?")
_RANGE = re.compile(r"([\[(\]]?)([^,;]+?)(\.\.|[,;])([^,;]+?)([\])\[]?)")
_MEMBER = re.compile(r"[\[(][^\[\]()]*[\])]\s?(?=[,;]|$)|[^,;\s][^,;]*")
_NOT_PLAIN = re.compile(r"""[=<>{}|∨"“”,;]|^[!¬~']|^not[\s(]|\sor\s""", re.IGNORECASE)
_LONGEST_TEST = 1000


class Tests(NamedTuple):
    """A value must pass one of the options, or if `negated`, none."""

    options: tuple[Option, ...]
    negated: bool = False

    @property
    def values(self) -> list[str]:
        return [option for option in self.options if isinstance(option, str)]

    @property
    def compares(self) -> bool:
        return len(self.values) < len(self.options)


def seal(text: str, lexicon: re.Pattern[str] = _QUOTES) -> str:
    """A text with single spaces, its quotes sealed, and without the lexicon's comments."""
    if control := _NOT_TEXT.search(text):
        raise InputError(f"there is a control character, U+{ord(control[0]):04X}")
    return " ".join(lexicon.sub(_seal_match, text).split())


def _seal_match(match: re.Match[str]) -> str:
    if match.lastgroup == "plain":
        return match[0]
    if match.lastgroup == "comment":
        if match[0][0] == "#" and match.string[: match.start()][-1:].isalpha():
            raise InputError("put a space before the # of a comment, or quote text that holds a #")
        return " "
    text = match[match.lastgroup or 0]
    if match.lastgroup == "escaped":
        try:
            text = json.loads(re.sub(r"(\\\\)|\\(')", r"\1\2", match[0]), strict=False)
        except ValueError:
            raise InputError(f"{match[0]} has a stray backslash; write it twice") from None
    try:
        return _OPEN + text.encode().hex() + _CLOSE
    except UnicodeEncodeError:
        raise InputError("the quoted text is not valid Unicode") from None


def is_quoted(text: str) -> bool:
    return bool(_SEALED.fullmatch(text))


def unsealed(text: str) -> str:
    """Sealed text as it was meant: without its quotes if they go around all of it."""
    quote = "" if is_quoted(text) else '"'
    return _SEALED.sub(lambda match: quote + bytes.fromhex(match[1]).decode() + quote, text)


def shown(text: str) -> str:
    """Sealed text for a message."""
    return excerpt(unsealed(text.strip()))


def word(text: str, what: str) -> str:
    """A name or a value, quoted or plain."""
    text = text.strip()
    if is_quoted(text):
        return unsealed(text)
    if not text:
        raise InputError(f"{what} is missing")
    if _NOT_PLAIN.search(text) or _OPEN in text or text.count("(") != text.count(")"):
        advice = "join conditions with &, write alternatives as `in {a, b}` and negation as !="
        raise InputError(f"{shown(text)} cannot be {what}: {advice}, or put it in quotes")
    return text


def members(text: str) -> list[str]:
    return [member.strip() for member in _MEMBER.findall(text)]


def is_number(text: str) -> bool:
    return as_number(text.strip()) is not None


def compare(op: str, threshold: str) -> Compare:
    return comparison(op, unsealed(threshold.strip()))


def between(tests: Iterable[Compare]) -> Between | None:
    """The range that two comparisons make, if they bound it from both sides."""
    match sorted(tests, key=lambda test: test.op):
        case [high, low] if high.op[0] + low.op[0] == "<>" and low.threshold <= high.threshold:
            return Between(low, high)
    return None


def _comparisons(text: str) -> list[Compare]:
    """Those of `< 5`, `? < 5` or `1 <= ? < 5`, where ? stands for the feature."""
    if not (match := _COMPARISON.fullmatch(text.strip())):
        return []
    left, first, second, right = match.groups()
    before = [compare(MIRRORED[first], left)] if first else []
    return before + ([compare(second, right)] if second else [])


def _range(text: str) -> Between | None:
    match = _RANGE.fullmatch(text) if len(text) < _LONGEST_TEST else None
    if not (match and is_number(match[2]) and is_number(match[4])):
        return None
    if match[3] != ".." and not (match[1] and match[5]):
        return None
    low = compare(">=" if match[1] in ("", "[") else ">", match[2])
    high = compare("<=" if match[5] in ("", "]") else "<", match[4])
    if low.threshold > high.threshold:
        raise InputError(f"the range {shown(text)} runs backwards")
    return Between(low, high)


def _span(text: str) -> Compare | Between | None:
    """The numbers that a comparison, a pair of them or a range allows."""
    parts = [_comparisons(part) for part in AND.split(text)]
    if not all(parts):
        return _range(text)
    tests = [test for part in parts for test in part]
    if not (span := tests[0] if len(tests) == 1 else between(tests)):
        raise InputError(f"{shown(text)} is no range from a lower number to a higher one")
    return span


def _inside(text: str) -> str | None:
    """What a pair of brackets holds, if it goes around the whole text."""
    if text[:1] + text[-1:] not in ("{}", "[]", "()"):
        return None
    # The brackets of `[1..2], [4..5]` are no pair.
    first = re.search(r"[\[\](){}]", text[1:-1])
    return None if first and first[0] in "])}" and text[0] != "{" else text[1:-1].strip()


class Grammar:
    """Reads sealed text. A bare word is a value, as in a .rules file."""

    def __init__(self, is_number: bool = False) -> None:
        #: Whether the feature is known to be a number, which makes `[1, 5]` a range.
        self.is_number = is_number

    def condition(self, text: str) -> Tests:
        if not (negation := _NEGATION.fullmatch(text)):
            return Tests(self.alternatives(_AFFIRMATION.sub("", text)))
        sign, rest = negation.groups()
        if sign.lower() == "not" and rest[0] + rest[-1] == "()":
            if ".." in rest and _range(rest):
                raise InputError("give the range brackets of its own, as in not([1..5])")
            rest = rest[1:-1].strip()
        return Tests(self.alternatives(_AFFIRMATION.sub("", rest)), negated=True)

    def alternatives(self, text: str) -> tuple[Option, ...]:
        inside = _inside(text)
        if text[:1] in "[(]" and (span := _range(text)):
            if inside is not None and ".." not in text and not self.is_number:
                advice = "write a set in braces, and a range with two dots"
                raise InputError(f"is {shown(text)} two values or a range? Please {advice}")
            return (span,)
        listed = members(_OR.sub(";", text if inside is None else inside))
        return tuple(dict.fromkeys(map(self.test, listed)))

    def test(self, text: str) -> Option:
        return _span(text) or self.value(text)

    def value(self, text: str) -> str:
        return symbol(word(text, "a value"))


class Feel(Grammar):
    """The entries of one DMN input or output. A bare word is a variable, and is refused."""

    def __init__(self) -> None:
        super().__init__()
        #: "string", "number" or "boolean", once an entry shows it.
        self.kind = ""
        self._literals: dict[str, Literal] = {}

    def cell(self, entry: str) -> Tests | None:
        """None stands for an entry that any value passes."""
        text = seal(entry, _QUOTES_OR_FEEL_COMMENT).translate(SIGNS).strip()
        if text in ("", "-"):
            return None
        try:
            tests = self.condition(text)
            if not tests.options or re.search(r"(^|[,(]) ?,|, ?\)?$", text):
                raise InputError("a value is missing")
        except InputError as error:
            raise InputError(
                f"the entry {excerpt(entry)} is not supported: {error.cause}"
            ) from None
        if tests.compares:
            self._meet("number")
        return tests

    def value(self, text: str) -> str:
        text = _AFFIRMATION.sub("", text)
        if not _is_literal(text):
            raise InputError(
                "use quoted strings, numbers, true, false, null, comparisons or ranges"
            )
        value = _literal(text)
        if value is not None:
            self._meet({str: "string", bool: "boolean"}.get(type(value), "number"))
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


_WORDS: dict[str, Literal] = {"true": True, "false": False, "null": None}


def _is_literal(text: str) -> bool:
    return is_quoted(text) or text.lower() in _WORDS or is_number(text)


def _literal(text: str) -> Literal:
    if (number := as_number(text)) is not None:
        return int(number) if number == int(number) else number
    return unsealed(text) if is_quoted(text) else _WORDS[text.lower()]


def output_entry(entry: str) -> tuple[Literal, bool]:
    """A DMN output's value, and whether that is the text of an expression."""
    text = seal(entry, _QUOTES_OR_FEEL_COMMENT)
    if text in ("", "-"):
        return None, False
    if '"' in text:
        raise InputError(f"the output {excerpt(entry)} has a quote that is not closed")
    return (_literal(text), False) if _is_literal(text) else (unsealed(text), True)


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
    | {"…": "..", "≦": "<=", "≧": ">=", "＜": "<", "＞": ">", "＝": "=", "\n": ", "}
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
       | ^(between|from|up\ to|at\ (least|most)|over|under|above|below|before|after|since|until
           |(no\ )?({_MORE}|{_LESS})\ than|(min|max)(imum|\.)?)\ [^\d]{{0,20}}\d
       | ^between\ .*\ and\ | \d.*\ (to|through|thru|until|-)\ \W?\d
       | ^{_AMOUNT}\ ?[a-z%]*+\ ?(\+|-$|(or|and|&)\ ({_MORE}|{_LESS}))
       | ^(?!\d{{4}}-\d\d$){_AMOUNT}\ ?[a-z%]{{0,5}}\ ?[-~]\ ?{_AMOUNT}\ ?[a-z%]*+$
       | ^{_IN_A_CYCLE}\ ?{_TO}\ ?{_IN_A_CYCLE}$ | ^[a-z]\ ?-\ ?[a-z]$
    """,
    re.IGNORECASE | re.VERBOSE,
)
_COMMA_IN_NUMBER = re.compile(r"(?<=\d),(?=\d)")
_TWO_NUMBERS = re.compile(r"\d[^\d.]+\d")
_HALF_OPEN = re.compile(r"\(.*\d\]|\[.*\d\)")
# A word or a sign that says something of the value beside it, as in `non-EU` and `EU only`.
_QUALIFIER = re.compile(
    r"^(?:(?:no[nt]?|without|excl\.?|is|only)[-_ ]|[-^(])|(?: only| excluded|\))$", re.IGNORECASE
)
_FLAGS = ({"0", "1"}, {"n", "y"}, {"no", "yes"}, {"f", "t"}, {"false", "true"})
_OR_BEYOND = re.compile(rf" or ({_MORE}|{_LESS}|later|earlier|better|worse)$", re.IGNORECASE)
_JOINERS = re.compile(r"[,/&+]| (?:and|to|through|-) ", re.IGNORECASE)


def _key(text: str) -> str:
    return identity(unsealed(text.strip())).casefold()


class Spreadsheet(Grammar):
    """The cells of one column of a rule table. What else it holds tells a label from a condition.

    Where `is_number` is False, the user has said that they are labels. Then only quotes, `{a, b}`,
    `not(a)`, `!= a` and the marks for any value are special.
    """

    def __init__(
        self,
        name: str,
        cells: Collection[str],
        *,
        is_number: bool | None = None,
        decimal: DecimalMark | None = None,
    ) -> None:
        # Beside `(5, 9]`, as pandas and R print bins, `[0, 5]` is a range too.
        super().__init__(bool(is_number) or any(map(_HALF_OPEN.fullmatch, cells)))
        self._labels, self._decimal = is_number is False, decimal
        self._has_numbers = any(as_number(cell) is not None for cell in cells)
        self._subject = re.compile(
            rf"(?:^|(?<=[<>= ]))(?:{re.escape(name)}|x)(?= ?(?:[<>]|!?=))", re.IGNORECASE
        )
        self._alone = {_key(cell.strip("\"'")) for cell in cells if not ANY.fullmatch(cell)}
        self._spellings: dict[str, str] = {}
        self._allowed: set[str] = set()
        #: The cells that might have been read in another way, with how they were read.
        self.judged: dict[str, str] = {}

    def allowed(self, cell: str) -> Tests | None:
        """A cell in the row of allowed values. Its commas always separate."""
        if ANY.fullmatch(text := self._sealed(cell)):
            return None
        tests = self.condition(self._in_signs(text))
        self._allowed = set(map(_key, tests.values))
        self._alone |= self._allowed
        return tests

    def cell(self, cell: str) -> Tests | None:
        """None stands for a cell that any value passes."""
        text = self._sealed(cell)
        if (_key(cell) in self._allowed and cell) or (cell == "-" and "+" in self._alone):
            return self._label(cell)
        if ANY.fullmatch(text) and not (self._labels and text.lower() not in ("", "*", "-", "any")):
            return None
        if self._labels:
            is_formal = is_quoted(text) or re.fullmatch(
                r"(not ?)?\{.*\}|not ?\(.*\)|!=.+", text, re.I
            )
            return self.condition(text) if is_formal else self._label(cell)
        if ".." in text and (span := _range(text)):
            return Tests((span,))  # Long tables are mostly these, and they need none of the rest.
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
        return Tests((self.value(text),)) if is_quoted(text) else self._plain_label(cell, text)

    def _sealed(self, cell: str) -> str:
        text = seal(cell.translate(_TYPED) if '"' not in cell else cell)
        if self._decimal is DecimalMark.COMMA and not self._labels:
            text = _COMMA_IN_NUMBER.sub(".", text)
        return re.sub(r"\.{3}", "..", text.translate(SIGNS)).strip()

    def _in_signs(self, text: str) -> str:
        if not self._labels and len(text) < _LONGEST_TEST and re.search(r"\d", text):
            for phrase, signs in _PHRASES:
                text = phrase.sub(signs, text)
        return text

    def _negated_label(self, text: str) -> Tests | None:
        """`not(Paris, TX)` excludes one value where `Paris, TX` is one."""
        if (negation := _NEGATION.fullmatch(text)) and "," in text and negation[2][0] != "{":
            label = _inside(negation[2]) or negation[2]
            if _key(label) in self._alone and not self._is_list(label):
                return self._label(unsealed(label))._replace(negated=True)
        return None

    def _after_not(self, rest: str) -> Tests:
        """`not started` may be a label, so the word needs a value that is known to be one."""
        parts = members(_OR.sub(";", self._in_signs(rest)))
        if len(parts) > 1 or not any(self._stands_alone(p) or self._is_exact(p) for p in parts):
            raise InputError("write not(a) or not(a, b) to exclude values")
        return Tests(self.alternatives(rest), negated=True)

    def _is_condition(self, cell: str, text: str) -> bool:
        if (signs := self._in_signs(text)) != text:
            self.judged[cell] = "a test of a number"
            return True
        if _NEGATION.fullmatch(text) or _AFFIRMATION.match(text) or _OR.search(text) or ";" in text:
            return True
        if _inside(text) is not None and (text[0] != "(" or "," in text):
            return True
        if "," not in text or (_range(text) and text[0] in "[(]"):
            return bool(_span(signs))
        is_list = self._is_list(text)
        if not (is_list and all(map(self._is_exact, members(text)))):
            self.judged[cell] = "a list" if is_list else "one label, since no part of it is a cell"
        return is_list

    def _is_list(self, text: str) -> bool:
        parts = members(text)
        return any(map(self._stands_alone, parts)) or all(map(self._is_exact, parts))

    def _stands_alone(self, text: str) -> bool:
        return _key(text) in self._alone

    def _is_exact(self, text: str) -> bool:
        """Whether it is a quoted value, a number or a test of one, and so no part of a label."""
        return is_quoted(text) or is_number(text) or bool(_span(text))

    def alternatives(self, text: str) -> tuple[Option, ...]:
        if self._labels:
            inside = _inside(text)
            return tuple(map(self.value, members(text if inside is None else inside)))
        text = self._in_signs(text)
        if _OR_BEYOND.search(text):
            raise InputError("only numbers have an order")
        self._refuse_decimal_comma(text)
        options = super().alternatives(text)
        if not options:
            raise InputError("it lists no value")
        if not _OR.search(text) and between(o for o in options if isinstance(o, Compare)):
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
        elif not any(map(_span, parts)) and ".." not in text:
            return
        advice = "put a space after a list's commas, and leave out those of thousands"
        raise InputError(f"give --decimal comma for decimals, {advice}")

    def value(self, text: str) -> str:
        if not self._labels and not is_quoted(text):
            self._require_label(text)
        return self._label(unsealed(text)).values[0]

    def _plain_label(self, cell: str, text: str) -> Tests:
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
        if text.lower() == "x" and self._alone - {"x"} in _FLAGS:
            raise InputError("write * for any value")
        return self._label(cell)

    def _require_label(self, text: str) -> None:
        if _key(text) in self._allowed or is_number(text):
            return
        if _UNREAD.search(text[:_LONGEST_TEST]) or (
            self._has_numbers and _TWO_NUMBERS.search(text) and _OPEN not in text
        ):
            raise InputError("write a test such as *, {a, b}, not(a), <= 5 or [1..5)")

    def _label(self, text: str) -> Tests:
        spelling = self._spellings.setdefault(identity(text), symbol(text))
        return Tests((spelling,))
