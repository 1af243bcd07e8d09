"""The words that declare a domain, in a .rules file and in a rule table's row of allowed values."""

import re

from exactree.io.rules.grammar import Entry, Grammar
from exactree.io.rules.input_clauses import InputClause
from exactree_models.conditions import number_or_day
from exactree_models.domains import DATE, INTEGER, NUMBER
from exactree_models.features import Feature
from exactree_models.ordinals import ordinal

_KINDS = {
    **dict.fromkeys(("number", "numeric", "real", "float"), NUMBER),
    **dict.fromkeys(("integer", "int"), INTEGER),
    "date": DATE,
}
_SCALE = re.compile(r"([a-z]+)(?: in ?(.+))?", re.IGNORECASE)
_OR_MISSING = re.compile(r"(?: or missing|, ?\?)$", re.IGNORECASE)


def declared_scale(name: str, text: str) -> InputClause | None:
    """From sealed text such as `date`, `number or missing` or `integer in [0..120]`."""
    match = _SCALE.fullmatch(present := _OR_MISSING.sub("", text))
    if not match or not (kind := _KINDS.get(match[1].lower())):
        return None
    allowed = None
    if match[2]:
        # `number < high` is an order, and `real (estate)` a value.
        ends = re.findall(r"[^\s<>=\[\](){},;]+", match[2].replace("..", " "))
        if not ends or any(number_or_day(end) is None for end in ends):
            return None
        allowed = Entry(Grammar(True, number_or_day).alternatives(match[2]))
    return InputClause(name, kind, allowed, (), can_be_null=present != text)


def declared_order(name: str, text: str) -> Feature | None:
    """From sealed text such as `low < medium < high`."""
    order = _OR_MISSING.sub("", text)
    if "<" in order and all(levels := order.split("<")):
        return ordinal(name, map(Grammar().value, levels), has_missing=order != text)
    return None
