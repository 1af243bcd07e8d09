"""The grammar of a condition on one feature, for .rules files, DMN and rule tables.

    condition    = any | [negation] alternatives
    alternatives = test {separator test}, perhaps in brackets
    test         = comparison | range | comparison "and" comparison | value

The formats differ in what a bare word is: a value in a .rules file, a variable in DMN (feel.py),
and in a spreadsheet either a label or a condition that someone typed in words (cell_readers.py).
"""

import json
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

from exactree.io.text import excerpt
from exactree_models.conditions import Between, Option, comparison
from exactree_models.errors import InputError
from exactree_models.features import Compare
from exactree_models.values import Number, as_number, symbol

# While a text is taken apart, what it quotes is held as hex digits between these two marks, where
# no operator can be found in it.
OPEN, CLOSE = "\ufdd0", "\ufdd1"
_NOT_TEXT = re.compile(f"[\0-\x08\x0e-\x1b\ud800-\udfff{OPEN}{CLOSE}]")
_SEALED = re.compile(f"{OPEN}([0-9a-f]*){CLOSE}")
QUOTED = r"""(?<![\w\\]) (?: "(?P<escaped>(?:[^"\\]|\\.)*+)" | '(?P<single>[^']*+)'
                          | [“„](?P<curly>[^“”„]*+)[”“] | ‘(?P<curly_single>[^‘’]*+)’ )"""
_QUOTES = re.compile(QUOTED, re.VERBOSE)

SIGNS = str.maketrans(
    {"≤": "<=", "⩽": "<=", "≥": ">=", "⩾": ">=", "≠": "!=", "−": "-", "∧": "&"}
    | {"∈": " in ", "∉": " not in "}
)
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
AND = re.compile(r"&&?|(?<=[\s)}\]])and(?=[\s(])", re.IGNORECASE)
OR = re.compile(r",? or |\|\|?|∨", re.IGNORECASE)
NEGATION = re.compile(r"(?:\? ?)?(not in\b|not(?![-\w./])|!=|<>) ?(.+)", re.IGNORECASE)
AFFIRMATION = re.compile(r"^(?:\? ?)?(?:==?(?![<>])|in ?(?=[{\[(])) ?", re.IGNORECASE)
_COMPARISON = re.compile(r"(?:([^<>]+?) ?([<>]=?) ?\?|\??) ?(?:([<>]=?) ?(.+))?")
_RANGE = re.compile(r"([\[(\]]?)([^,;]+?)(\.\.|[,;])([^,;]+?)([\])\[]?)")
_MEMBER = re.compile(r"[\[(][^\[\]()]*[\])]\s?(?=[,;]|$)|[^,;\s][^,;]*")
_NOT_PLAIN = re.compile(r"""[=<>{}|∨"“”,;]|^[!¬~']|^not[\s(]|\sor\s""", re.IGNORECASE)
LONGEST_TEST = 1000

#: Reads an end of a range or a threshold: as a number, a date or a level. None if it is not one.
Point: TypeAlias = Callable[[str], Number | None]


class Entry(NamedTuple):
    """A condition without its feature. A value must pass one option, or if `negated`, none."""

    options: tuple[Option, ...]
    negated: bool = False

    @property
    def values(self) -> list[str]:
        return [option for option in self.options if isinstance(option, str)]

    @property
    def compares(self) -> bool:
        return len(self.values) < len(self.options)

    @property
    def thresholds(self) -> list[Number]:
        found = []
        for option in self.options:
            if isinstance(option, Between):
                found += [option.low.threshold, option.high.threshold]
            elif isinstance(option, Compare):
                found.append(option.threshold)
        return found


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
        return OPEN + text.encode().hex() + CLOSE
    except UnicodeEncodeError:
        raise InputError("the quoted text is not valid Unicode") from None


def is_quoted(text: str) -> bool:
    return bool(_SEALED.fullmatch(text))


def unsealed(text: str) -> str:
    """Sealed text as it was meant: without its quotes if they go around all of it."""
    quote = "" if is_quoted(text) else '"'
    return _SEALED.sub(lambda match: quote + bytes.fromhex(match[1]).decode() + quote, text)


def as_json_text(text: str) -> str:
    """Sealed text with its quotes as JSON writes them."""
    return _SEALED.sub(lambda match: json.dumps(unsealed(match[0])), text)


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
    if _NOT_PLAIN.search(text) or OPEN in text or text.count("(") != text.count(")"):
        advice = "join conditions with &, write alternatives as `in {a, b}` and negation as !="
        raise InputError(f"{shown(text)} cannot be {what}: {advice}, or put it in quotes")
    return text


def members(text: str) -> list[str]:
    return [member.strip() for member in _MEMBER.findall(text)]


def is_number(text: str) -> bool:
    return as_number(text.strip()) is not None


def compare(op: str, threshold: str, point: Point = as_number) -> Compare:
    found = point(threshold.strip())
    return comparison(op, unsealed(threshold.strip()) if found is None else found)


def between(tests: Iterable[Compare]) -> Between | None:
    """The range that two comparisons make, if they bound it from both sides."""
    match sorted(tests, key=lambda test: test.op):
        case [high, low] if high.op[0] + low.op[0] == "<>" and low.threshold <= high.threshold:
            return Between(low, high)
    return None


def _comparisons(text: str, point: Point) -> list[Compare]:
    """Those of `< 5`, `? < 5` or `1 <= ? < 5`, where ? stands for the feature."""
    if not (match := _COMPARISON.fullmatch(text.strip())):
        return []
    left, first, second, right = match.groups()
    before = [compare(MIRRORED[first], left, point)] if first else []
    return before + ([compare(second, right, point)] if second else [])


def range_of(text: str, point: Point = as_number) -> Between | None:
    match = _RANGE.fullmatch(text) if len(text) < LONGEST_TEST else None
    if not match:
        return None
    opening, first, middle, last, closing = match.groups()
    if middle != ".." and not (opening and closing):
        return None
    low, high = point(first.strip()), point(last.strip())
    if low is None or high is None:
        return None
    if low > high:
        raise InputError(f"the range {shown(text)} runs backwards")
    return Between(
        Compare(">=" if opening in ("", "[") else ">", low),
        Compare("<=" if closing in ("", "]") else "<", high),
    )


def span_of(text: str, point: Point = as_number) -> Compare | Between | None:
    """The numbers that a comparison, a pair of them or a range allows."""
    parts = [_comparisons(part, point) for part in AND.split(text)]
    if not all(parts):
        return range_of(text, point)
    tests = [test for part in parts for test in part]
    if not (span := tests[0] if len(tests) == 1 else between(tests)):
        raise InputError(f"{shown(text)} is no range from a lower number to a higher one")
    return span


def inside_brackets(text: str) -> str | None:
    """What a pair of brackets holds, if it goes around the whole text."""
    if text[:1] + text[-1:] not in ("{}", "[]", "()"):
        return None
    # The brackets of `[1..2], [4..5]` are no pair.
    first = re.search(r"[\[\](){}]", text[1:-1])
    return None if first and first[0] in "])}" and text[0] != "{" else text[1:-1].strip()


class Grammar:
    """Reads sealed text. A bare word is a value, as in a .rules file."""

    def __init__(self, is_number: bool = False, point: Point = as_number) -> None:
        #: Whether the feature is known to be a number, which makes `[1, 5]` a range.
        self.is_number = is_number
        self.point = point

    def condition(self, text: str) -> Entry:
        if not (negation := NEGATION.fullmatch(text)):
            return Entry(self.alternatives(AFFIRMATION.sub("", text)))
        sign, rest = negation.groups()
        if sign.lower() == "not" and rest[0] + rest[-1] == "()":
            if ".." in rest and range_of(rest, self.point):
                raise InputError("give the range brackets of its own, as in not([1..5])")
            rest = rest[1:-1].strip()
        return Entry(self.alternatives(AFFIRMATION.sub("", rest)), negated=True)

    def alternatives(self, text: str) -> tuple[Option, ...]:
        inside = inside_brackets(text)
        if text[:1] in "[(]" and (span := range_of(text, self.point)):
            if inside is not None and ".." not in text and not self.is_number:
                advice = "write a set in braces, and a range with two dots"
                raise InputError(f"is {shown(text)} two values or a range? Please {advice}")
            return (span,)
        listed = members(OR.sub(";", text if inside is None else inside))
        return tuple(dict.fromkeys(map(self.test, listed)))

    def test(self, text: str) -> Option:
        return span_of(text, self.point) or self.value(text)

    def value(self, text: str) -> str:
        return symbol(word(text, "a value"))
