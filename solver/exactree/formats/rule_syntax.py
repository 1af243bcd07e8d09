"""The words of the .rules format: quotes, comments, names, values and conditions."""

import json
import re
from functools import lru_cache

from exactree.formats.text import excerpt
from exactree_models.conditions import Between, Option, Term, comparison
from exactree_models.errors import InputError
from exactree_models.features import Compare
from exactree_models.values import as_number, symbol

# While a line is taken apart, quoted text is held as hex digits between these two marks, where no
# operator can be found in it.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_NOT_TEXT = re.compile(f"[\0-\x08\x0e-\x1b\ud800-\udfff{_OPEN}{_CLOSE}]")
_SEALED = re.compile(f"{_OPEN}([0-9a-f]*){_CLOSE}")
_QUOTE_OR_COMMENT = re.compile(
    r""" (?<![\w\\]) (?: "(?P<escaped>(?:[^"\\]|\\.)*+)" | '(?P<single>[^']*+)'
                   | [“„](?P<curly>[^“”„]*+)[”“] | ‘(?P<curly_single>[^‘’]*+)’ )
       | (?P<colour> [=>→{,:] \s*+ \#[0-9a-fA-F]{3,8}\b (?!\s++(?!and\b|then\b)\w) )
       | (?P<comment>\#.*|(?<!\S)//.*) """,
    re.VERBOSE,
)
_SPELLINGS = str.maketrans(
    {"≤": "<=", "⩽": "<=", "≥": ">=", "⩾": ">=", "≠": "!=", "∧": "&", "∈": " in ", "∉": " not in "}
)
_AND = re.compile(r"&&?|(?<=[\s)}\]])and(?=[\s(])", re.IGNORECASE)
_MEMBERSHIP = re.compile(
    r"(.+?)\s(not\s)?in\s?([{\[(\]].*|[^\s=]{1,40}\s?\.\.\s?\S{1,40})", re.IGNORECASE
)
_EQUALS_SET = re.compile(r" ?(!=|(?<![<>])==?) ?\{")
_OPERATOR = re.compile(r"(<=|>=|==|!=|<>|[=<>])")
_RANGE = re.compile(r"([\[(\]]?)([^,;]+?)(\.\.|[,;])([^,;]+?)([\])\[]?)")
_MEMBER = re.compile(r"[\[(][^\[\]()]*[\])]\s?(?=[,;]|$)|[^,;\s][^,;]*")
_NOT_PLAIN = re.compile(r"""[=<>{}|∨"“”,;]|^[!¬~']|^not[\s(]|\sor\s""", re.IGNORECASE)
_PLAIN = re.compile(r"-?\w+([.-]\w+)*|\?|\(other\)")
_KEYWORDS = re.compile(r"and|or|not|in|if|then|else|number|true|feature|cost|subset|task", re.I)
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def seal(line: str) -> str:
    """A line without its comment, with single spaces, and with its quoted text sealed."""
    if control := _NOT_TEXT.search(line):
        raise InputError(f"there is a control character, U+{ord(control[0]):04X}")
    return " ".join(_QUOTE_OR_COMMENT.sub(_seal_match, line).split())


def _seal_match(match: re.Match[str]) -> str:
    if match.lastgroup == "colour":  # Where a value is due, #ff0000 starts no comment.
        return match[0]
    if match.lastgroup == "comment":
        if match.start() and match.string[match.start() - 1].isalpha():
            raise InputError("put a space before the # of a comment, or quote text that holds a #")
        return ""
    text = match[match.lastgroup or 0]
    if match.lastgroup == "escaped":
        try:
            text = json.loads(match[0], strict=False)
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


def quoted(text: str, *, always: bool = False) -> str:
    """A name or a value, as `word` reads it back."""
    if not always and _PLAIN.fullmatch(text) and not _KEYWORDS.fullmatch(text):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


def value(text: str) -> str:
    return symbol(word(text, "a value"))


def members(text: str) -> list[str]:
    """The items of a list, which may stand in braces."""
    text = text.strip()
    if text[:1] + text[-1:] in ("{}", "[]"):
        text = text[1:-1]
    return _MEMBER.findall(text)


def conditions(text: str, numbers: frozenset[str]) -> list[Term]:
    """The left side of a rule. `numbers` names the features that are declared as numbers."""
    parts = _AND.split(text.translate(_SPELLINGS).replace("−", "-"))
    return [term for part in parts for term in _conditions(part.strip(), numbers)]


@lru_cache(maxsize=2**14)
def _conditions(text: str, numbers: frozenset[str]) -> tuple[Term, ...]:
    text = " ".join(text.lstrip("( ").split())
    if not text:
        raise InputError("a condition is missing")
    text = _EQUALS_SET.sub(_as_membership, _without_spare_parentheses(text), count=1)
    if (match := _MEMBERSHIP.fullmatch(text)) and not _OPERATOR.search(match[1]):
        name = word(match[1], "a feature's name")
        return (Term(name, _options(match[3], name in numbers), negated=bool(match[2])),)
    if "," in text:
        if not all(map(_OPERATOR.search, parts := text.split(","))):
            advice = "write decimals with a point and no other commas, and sets as `in {a, b}`"
            raise InputError(f"what does the comma in {shown(text)} mean? Please {advice}")
        return tuple(term for part in parts for term in _conditions(part, numbers))
    match _OPERATOR.split(text):
        case [name, "=" | "==" | "!=" | "<>" as op, given]:
            return (Term(word(name, "a feature's name"), (value(given),), op in ("!=", "<>")),)
        case [left, op, right] if _is_number(left) and not _is_number(right):
            return (Term(word(right, "a feature's name"), (_compare(_MIRRORED[op], left),)),)
        case [name, op, threshold]:
            return (Term(word(name, "a feature's name"), (_compare(op, threshold),)),)
        case [left, first, name, second, right] if {first[0], second[0]} in ({"<"}, {">"}):
            if first in _MIRRORED and second in _MIRRORED:
                tests = _compare(_MIRRORED[first], left), _compare(second, right)
                low, high = tests if first[0] == "<" else reversed(tests)
                # A chain that holds no number stays two conditions, as no range runs backwards.
                options = tests if low.threshold > high.threshold else [Between(low, high)]
                return tuple(Term(word(name, "a feature's name"), (each,)) for each in options)
    forms = "`colour = red`, `colour in {red, green}` or `age >= 18`, joined by &"
    raise InputError(f"{shown(text)} is not a condition; write conditions such as {forms}")


def _as_membership(match: re.Match[str]) -> str:
    return " not in {" if match[1] == "!=" else " in {"


def _without_spare_parentheses(text: str) -> str:
    spare = text.count(")") + text.count("]") - text.count("(") - text.count("[")
    end = len(text)
    while spare > 0 and text[end - 1] in ") ":
        spare -= text[end - 1] == ")"
        end -= 1
    return text[:end].rstrip()


def _is_number(text: str) -> bool:
    return as_number(text.strip()) is not None


def _compare(op: str, threshold: str) -> Compare:
    return comparison(op, unsealed(threshold.strip()))


def _options(text: str, is_number: bool) -> tuple[Option, ...]:
    ends = text[0] + text[-1]
    if ends != "{}" and (span := _range(text)):
        if ends in ("[]", "()") and ".." not in text and not is_number:
            advice = "write a set in braces, and a range with two dots"
            raise InputError(f"is {shown(text)} two values or a range? Please {advice}")
        return (span,)
    if ends not in ("{}", "[]", "()"):
        raise InputError(f"{shown(text)} is neither a set {{a, b}} nor a range [1..5)")
    return tuple(dict.fromkeys(_option(member.strip()) for member in _MEMBER.findall(text[1:-1])))


def _option(text: str) -> Option:
    match _OPERATOR.split(text):
        case ["", op, threshold] if op in _MIRRORED:
            return _compare(op, threshold)
    return _range(text) or value(text)


def _range(text: str) -> Between | None:
    match = _RANGE.fullmatch(text) if len(text) < 200 else None
    if not (match and _is_number(match[2]) and _is_number(match[4])):
        return None
    low = _compare(">=" if match[1] in ("", "[") else ">", match[2])
    high = _compare("<=" if match[5] in ("", "]") else "<", match[4])
    if low.threshold > high.threshold:
        raise InputError(f"the range {shown(text)} runs backwards")
    return Between(low, high)
