"""The rule lists that Weka's JRip and Python's wittgenstein print."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from exactree.io.options import ReadOptions, allow_only, find_names
from exactree.io.rules.input_clauses import named_feature
from exactree.io.rules.output_clauses import whole_if_all_are
from exactree.io.text import excerpt, located, numbered_lines
from exactree_models import limits
from exactree_models.conditions import Between, Option, comparison
from exactree_models.domains import Integer
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.rules import Rule, RuleSystem, Term
from exactree_models.values import MISSING, natural_order, symbol

_JRIP_OUTCOME = re.compile(r"([^=]+)=(.+?)(?: ?\([\d.,E]+/[\d.,E]+\))?")
_JRIP_CONDITION = re.compile(r"(.+?) (<=|>=|=) (.+)")
_FLOAT = r"-?\d{1,30}(?:\.\d{1,30})?(?:e[-+]?\d{1,3})?"
_BIN = re.compile(
    rf"<(?P<below>{_FLOAT})|>(?P<above>{_FLOAT})|(?P<low>{_FLOAT}) ?- ?(?P<high>{_FLOAT})"
)
# wittgenstein prints a value's commas as ^ too.
_AND = re.compile(r"\^(?=[^^=]*+=)")
_NEXT_RULE = re.compile(r"\]\s*+V\s*+\[")


def parse_jrip(text: str, options: ReadOptions, reading: Mapping[str, object]) -> RuleSystem:
    """Whatever Weka prints around the rules is skipped."""
    allow_only(options, "a JRip rule list", "integer")
    found: list[tuple[list[Term], str, int]] = []
    titled = "jrip rules:" in text.lower()
    started, name = not titled, ""
    for number, raw in numbered_lines(text):
        line = " ".join(raw.split())
        if not started or not line.strip("="):
            started = started or "jrip rules:" in line.lower()
            continue
        if found and not found[-1][0]:
            if line.lower().startswith("jrip rules:"):
                raise InputError("a second rule list starts here; keep one to a file", line=number)
            continue
        left, arrow, right = line.partition("=> ")
        with located(line=number):
            if not arrow or not (outcome := _JRIP_OUTCOME.fullmatch(right)):
                raise InputError(
                    f"{excerpt(line)} is not a rule such as (a = x) => class=y (9.0/1.0)"
                )
            name = outcome[1].strip()
            found.append((_jrip_terms(left.strip()), outcome[2].strip(), number))
            limits.require_at_most(len(found), limits.MAX_RULES, "rules")
    if not found or found[-1][0]:
        raise InputError("the list does not end in a rule with no conditions, such as => class=y")
    *answers, default = whole_if_all_are([decision for _, decision, _ in found])
    rules = [
        Rule(terms, answer, line=at) for (terms, _, at), answer in zip(found, answers, strict=False)
    ]
    return RuleSystem(
        rules, _features(rules, options), default=default, reading={**reading, "decision": name}
    )


def _jrip_terms(left: str) -> list[Term]:
    if not left:
        return []
    terms = []
    for part in left[1:-1].split(") and ("):
        if left[0] + left[-1] != "()" or not (condition := _JRIP_CONDITION.fullmatch(part)):
            raise InputError(f"{excerpt(left)} is not conditions such as (a = x) and (b <= 1.5)")
        name, op, value = condition.groups()
        terms.append(Term(name, (value if op == "=" else comparison(op, value),)))
    return terms


def parse_wittgenstein(
    text: str, options: ReadOptions, reading: Mapping[str, object]
) -> RuleSystem:
    """The answer is whether some rule applies, which predicts the positive class."""
    allow_only(options, "a wittgenstein rule list", "numeric", "integer", "categorical")
    body = text.strip().removeprefix("<Ruleset ").removesuffix(">")
    inner = body[1:-1].strip()
    if body[:1] + body[-1:] != "[]" or inner[:1] + inner[-1:] not in ("", "[]"):
        raise InputError("the list is cut short: it reads [[a=x ^ b=y] V [c=z]]")
    limits.require_at_most(inner.count("["), limits.MAX_RULES, "rules")
    line = 1 + text.count("\n", 0, text.index("["))
    found: list[tuple[list[tuple[str, str]], int]] = []
    cells = defaultdict(set)
    gaps = [gap.count("\n") for gap in _NEXT_RULE.findall(inner)]
    for rule, gap in zip(_NEXT_RULE.split(inner[1:-1]) if inner else [], [0, *gaps], strict=False):
        line += gap
        with located(line=line):
            found.append(([] if rule == "True" else list(map(_equation, _AND.split(rule))), line))
        line += rule.count("\n")
        for name, value in found[-1][0]:
            cells[name].add(value)
    binned = {name for name, values in cells.items() if _are_bins(values)}
    binned |= set(find_names(options.get("numeric", ()), cells, "feature"))
    binned |= set(find_names(options.get("integer", ()), cells, "feature"))
    binned -= set(find_names(options.get("categorical", ()), cells, "feature"))
    rules = []
    for pairs, line in found:
        with located(line=line):
            terms = [
                Term(name, (_bin(value) if name in binned else value,)) for name, value in pairs
            ]
        rules.append(Rule(terms, True, line=line))
    features = _features(rules, options, unprinted=" '")
    return RuleSystem(rules, features, default=False, task="any", reading=reading)


def _equation(text: str) -> tuple[str, str]:
    # A condition that held an apostrophe is left in double quotes.
    name, sign, value = re.sub(r'^\s*+"(.*)"\s*+$', r"\1", text).partition("=")
    if not sign or not name.strip() or re.search(r"\]\s*+\[|\]\s*+V|\n", text.strip()):
        raise InputError(f"{excerpt(text.strip())} is not a condition such as a=x")
    return name.strip(), symbol(re.sub(r" ?\^ ?", ",", value))


def _are_bins(values: set[str]) -> bool:
    """A bin's ends print as floats, unlike those of a category such as 30-39."""
    return all(map(_BIN.fullmatch, values)) and any(
        "." in value or "e" in value for value in values
    )


def _bin(text: str) -> Option:
    """A bin holds its upper end and not its lower one, even where it prints as `<5.0`."""
    if not (ends := _BIN.fullmatch(text)):
        raise InputError(f"{excerpt(text)} is not a bin such as <1.5, 1.5-2.5 or >2.5")
    if ends["low"]:
        return Between(comparison(">", ends["low"]), comparison("<=", ends["high"]))
    return comparison("<=", ends["below"]) if ends["below"] else comparison(">", ends["above"])


def _features(rules: Iterable[Rule], options: ReadOptions, unprinted: str = "") -> list[Feature]:
    """A learner names only some of a feature's values, and a missing one fails every condition."""
    named: dict[str, set[Option]] = defaultdict(set)
    for term in (term for rule in rules for term in rule.terms):
        named[term.feature].update(term.options)
    whole = find_names(options.get("integer", ()), named, "feature")
    features: list[Feature] = []
    for name in sorted(named, key=natural_order):
        values = [option for option in named[name] if isinstance(option, str)]
        if name in whole:
            features.append(Integer(name, (MISSING,), ()))
        elif len(values) < len(named[name]):
            features.append(Feature(name, (MISSING,), ()))
        else:
            features.append(replace(named_feature(name, values, closed=False), unprinted=unprinted))
    return features
