"""The reader of the .rules format. docs/reference/rule-files.md describes it."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from exactree.io.options import Names, find_names
from exactree.io.rules.declarations import declared_order, declared_scale
from exactree.io.rules.grammar import (
    QUOTED,
    SIGNS,
    Entry,
    Grammar,
    as_json_text,
    is_quoted,
    members,
    seal,
    shown,
    unsealed,
    word,
)
from exactree.io.rules.input_clauses import InputClause
from exactree.io.rules.rule_conditions import ConditionReader
from exactree.io.text import located
from exactree.io.trees.json_fields import answer_from_json
from exactree_models import limits
from exactree_models.conditions import Rule
from exactree_models.dates import Day
from exactree_models.domains import DATE, INTEGER, NUMBER, Date, declare, infer_features, near_twins
from exactree_models.errors import InputError, unknown
from exactree_models.features import Feature
from exactree_models.rules import WHOLE_NUMBER, RuleSystem
from exactree_models.table import with_note
from exactree_models.values import MISSING, Answer, as_number, exact, symbol

# Where a value is due, #ff0000 starts no comment.
_LEXICON = re.compile(
    QUOTED
    + r"""| (?P<plain> [=>→{,:] \s*+ \#[0-9a-fA-F]{3,8}\b (?!\s++(?!and\b|then\b)\w) )
          | (?P<comment>\#.*|(?<!\S)//.*) """,
    re.VERBOSE,
)
_LINE_END = re.compile(r"\r\n|[\r\n\u2028\u2029\x85]")
_ARROW = re.compile(r"(?<!-)[-–—−]{1,3}>|(?<![=<>!])={1,2}>|[→⇒⟶⟹]")
_THEN = re.compile(r"\sthen\s", re.IGNORECASE)
_IF = re.compile(r"(else )?if[ (](?! ?[=<>!]|in )", re.IGNORECASE)
_ELSE = re.compile(r"(else|otherwise)(?: ?:| )(.+)", re.IGNORECASE)
_LIST_MARK = re.compile(r"^(?:[-*•]|\d{1,7}[.)]) (?![=<>!≤≥≠∈∉]|in |not in )")
_RULE_NAME = re.compile(r"([^:=<>&{(]+):(?=.)")
_SETTING = re.compile(r"(k|task|decisions) ?[=:] ?(.*)", re.IGNORECASE)
_DECLARATION = re.compile(r"(feature|cost) ([^:=]+)[:=](.*)", re.IGNORECASE)
_SUBSET = re.compile(r"subset\b ?[:=]?(.*)", re.IGNORECASE)
# This also declares a category with the value "date". The rules show which is meant.
_BARE_DATE = re.compile(r"date(, ?\?)?", re.IGNORECASE)
_DASHED_RANGE = re.compile(r"(\d+(?:\.\d+)?) ?(?:[-–] ?(\d+(?:\.\d+)?)|\+)", re.ASCII)
_DOTTED_RANGE = re.compile(r"[\[(\]]?-?\d+(\.\d+)? ?\.\. ?-?\d+(\.\d+)?[\])\[]?", re.ASCII)
_DATE_RANGE = re.compile(r"[\[(]?\d{4}-\d\d-\d\d ?\.\. ?\d{4}-\d\d-\d\d[\])]?", re.ASCII)
_WHOLE_RANGE = re.compile(r"(-?\d{1,9}) ?\.\. ?(-?\d{1,9})", re.ASCII)


class _Said(NamedTuple):
    """Sealed text, and the line that holds it."""

    text: str
    line: int


class _RuleLine(NamedTuple):
    name: str | None
    conditions: _Said
    decision: str


@dataclass
class _File:
    """A file's statements. Rules are read last, since declarations may follow them."""

    settings: dict[str, _Said] = field(default_factory=dict)
    features: dict[str, Feature] = field(default_factory=dict)
    #: The numbers and dates among them.
    scales: dict[str, InputClause] = field(default_factory=dict)
    #: The features that are declared by the word `date`, each as the category of that one word.
    unless_dated: dict[str, Feature] = field(default_factory=dict)
    costs: dict[str, _Said] = field(default_factory=dict)
    subsets: list[_Said] = field(default_factory=list)
    rules: list[_RuleLine] = field(default_factory=list)

    def add(self, text: str, line: int) -> None:
        sides = _ARROW.split(text)
        if len(sides) == 1:
            sides = _THEN.split(text, maxsplit=1)
        if len(sides) > 2:
            raise InputError("there are two arrows; write one rule to a line, and >= for at least")
        if len(sides) == 2:
            self._add_rule(sides[0].strip(), sides[1].strip(), line)
        elif match := _SETTING.fullmatch(text):
            _set_once(self.settings, match[1].lower(), _Said(match[2], line), match[1])
        elif match := _DECLARATION.fullmatch(text):
            name = word(match[2], "a feature's name")
            if match[1].lower() == "cost":
                _set_once(self.costs, name, _Said(match[3].strip(), line), f"the cost of {name}")
            else:
                self._declare(name, match[3].strip())
        elif match := _SUBSET.fullmatch(text):
            self.subsets.append(_Said(match[1], line))
        elif match := _ELSE.fullmatch(text):
            self._add_rule("else", match[2].strip(), line)
        else:
            advice = "a rule reads `a = 1 & b = 0 -> decision`, and a comment starts with #"
            raise InputError(f"{shown(text)} has no arrow and declares nothing: {advice}")

    def _declare(self, name: str, domain: str) -> None:
        if scale := declared_scale(name, domain):
            self.scales[name] = scale
            if _BARE_DATE.fullmatch(domain):
                self.unless_dated[name] = _category(name, domain)
        new = scale.feature() if scale else declared_order(name, domain) or _category(name, domain)
        if self.features.setdefault(name, new) != new:
            raise InputError(f"{name} is declared twice")

    def _add_rule(self, left: str, decision: str, line: int) -> None:
        if not decision:
            raise InputError("the decision is missing after the arrow")
        if left.lower() in ("else", "otherwise"):
            _set_once(self.settings, "else", _Said(decision, line), "else")
            return
        name, left = None, _LIST_MARK.sub("", left, count=1)
        if match := _RULE_NAME.match(left):
            name, left = word(match[1], "a rule's name"), left[match.end() :].strip()
        if match := _IF.match(left):
            if match[1]:
                raise InputError("write `else if` as a plain rule, with the task first")
            left = left[2:]
        self.rules.append(_RuleLine(name, _Said(left, line), decision))
        limits.require_at_most(len(self.rules), limits.MAX_RULES, "rules")


def parse_rules(
    text: str,
    k: int | None = None,
    reading: Mapping[str, object] | None = None,
    integer: Names = (),
) -> RuleSystem:
    """`k` takes the place of the text's own, and `integer` names numbers that are whole."""
    file = _File()
    for line, raw in enumerate(_LINE_END.split(text.removeprefix("\ufeff")), 1):
        with located(line=line):
            if statement := seal(raw, _LEXICON).rstrip(";, "):
                if is_quoted(statement):  # A spreadsheet quotes a line that has a comma.
                    statement = seal(unsealed(statement), _LEXICON)
                file.add(statement, line)
    default = file.settings.get("else")
    if not file.rules and not default:
        raise InputError("there are no rules")
    written = [_Said(rule.decision, rule.conditions.line) for rule in file.rules]
    written += [default] if default else []
    if notation := file.settings.get("decisions"):
        decisions = _json_decisions(written, notation)
    else:
        decisions = _decisions(written)
    rules = _rules(file, decisions)
    if compared := _compared_with_dates(rules) - file.features.keys():
        rules = _rules(file, decisions, compared)
    for name, category in file.unless_dated.items():
        if not _is_given_a_date(name, rules):
            file.features[name] = category
    if k is None and "k" in file.settings:
        k = _k(file.settings["k"])
    features = (
        _with_integers(file, infer_features(rules, file.features, k), integer)
        if integer
        else file.features
    )
    if bounded := {name: scale for name, scale in file.scales.items() if scale.allowed}:
        rules = _clipped(rules, bounded)
    otherwise = default and decisions[default.text]
    system = RuleSystem(rules, features, k=k, default=otherwise, reading=reading)
    return _completed(system, file)


def _rules(file: _File, decisions: Mapping[str, Answer], dates: Iterable[str] = ()) -> list[Rule]:
    """`dates` names features that are dates, though they are not declared."""
    dates = {*dates, *(name for name, scale in file.scales.items() if scale.kind == DATE)}
    ordinals = {name: feature for name, feature in file.features.items() if feature.levels}
    reader, rules = ConditionReader(file.scales, dates, ordinals), []
    for name, (left, line), decision in file.rules:
        with located(line=line):
            terms = [] if left.lower() == "true" else reader.terms(left)
        rules.append(Rule(terms, decisions[decision], name, line))
    return rules


def _with_integers(file: _File, features: Sequence[Feature], names: Names) -> dict[str, Feature]:
    named = {feature.name: feature for feature in features}
    for name in find_names(names, named, "feature"):
        scale = file.scales.get(name) or InputClause(name, NUMBER, None, ())
        if isinstance(named[name], Date) or (
            name in file.features and not named[name].reads_numerals
        ):
            raise InputError(f"--integer applies to numbers, and {name} is not one")
        file.scales[name] = replace(scale, kind=INTEGER)
        named[name] = file.scales[name].feature()
    return named


def _clipped(rules: Sequence[Rule], scales: Mapping[str, InputClause]) -> list[Rule]:
    """The rules without the thresholds that lie outside the allowed ranges."""
    for term in (term for rule in rules for term in rule.terms if term.feature in scales):
        scales[term.feature].can_be_null |= MISSING in term.options
    clipped = []
    for rule in rules:
        with located(line=rule.line):
            terms = [
                scales[t.feature].clipped(Entry(t.options, t.negated)) if t.feature in scales else t
                for t in rule.terms
            ]
        clipped.append(Rule(terms, rule.decision, rule.name, rule.line))
    return clipped


def _compared_with_dates(rules: Iterable[Rule]) -> set[str]:
    terms = {term for rule in rules for term in rule.terms}
    return {t.feature for t in terms if any(isinstance(c.threshold, Day) for c in t.comparisons)}


def _is_given_a_date(name: str, rules: Iterable[Rule]) -> bool:
    terms = (term for rule in rules for term in rule.terms if term.feature == name)
    options = (option for term in terms for option in term.options)
    return any(not isinstance(o, str) or o.lower() not in (DATE, MISSING) for o in options)


def _completed(system: RuleSystem, file: _File) -> RuleSystem:
    """The system with the statements that refer to its features and rules."""
    _note_doubtful_values(system, file)
    prices = {}
    for name, (price, line) in file.costs.items():
        with located(line=line):
            prices[name] = exact(unsealed(price), f"the cost of {name}")
            if name not in system.positions:
                raise unknown("feature", name, system.positions)
    system = system.priced(prices)
    family = []
    for listed, line in file.subsets:
        with located(line=line):
            family.append([word(member, "a rule's name") for member in _members(listed)])
            system.subset(family[-1])
    if family:
        system = system.with_subsets(family).with_task(system.task)
    if task := file.settings.get("task"):
        with located(line=task.line):
            return system.with_task(unsealed(task.text))
    return system


def _note_doubtful_values(system: RuleSystem, file: _File) -> None:
    """`port = any` and `kg = 0..10` name one value each, where more may be meant."""
    doubts = {
        (feature.name, value): doubt
        for feature in system.features
        if feature.name not in file.features
        for value, doubt in _doubtful_values(feature)
    }
    if not doubts:
        return
    for rule, written in zip(system.rules, file.rules, strict=True):
        # Sealed text shows only what is not in quotes.
        bare = written.conditions.text.translate(SIGNS)
        named = ((t.feature, o) for t in rule.terms for o in t.options if isinstance(o, str))
        for name, value in filter(doubts.__contains__, named):
            if re.search(rf"(?<!\w){re.escape(value)}(?!\w)", bare):
                doubt = f"does {value} mean {doubts.pop((name, value))} if it does"
                if value in ("*", "-"):
                    raise InputError(f"{doubt}, or put it in quotes", line=rule.line)
                note = f"line {rule.line}: {value} is read as one value of {name}, but {doubt}"
                system.reading = with_note(system.reading, note)


def _doubtful_values(feature: Feature) -> Iterator[tuple[str, str]]:
    """Each value that may mean more than itself, with that meaning and how to write it."""
    numbers = sorted(n for n in map(as_number, feature.values) if n is not None)
    for value in feature.values:
        if value.lower() in ("*", "any") or (value == "-" and "+" not in feature.values):
            yield value, "any value? Please leave the condition out"
        elif _DOTTED_RANGE.fullmatch(value) or _spans_one_of(value, numbers):
            yield value, "a range? Please write it as `in [1..5]` or `>= 5`"
        elif _DATE_RANGE.fullmatch(value):
            yield value, f"a range? Please declare `feature {feature.name}: date` and use `in`"


def _spans_one_of(value: str, numbers: Sequence[float]) -> bool:
    """`30-39` and `3+` are common labels, but not beside a number that they would include."""
    if not (ends := _DASHED_RANGE.fullmatch(value)):
        return False
    return bisect_left(numbers, float(ends[1])) < bisect_right(numbers, float(ends[2] or "inf"))


def _set_once(known: dict[str, _Said], key: str, said: _Said, what: str) -> None:
    if (first := known.setdefault(key, said)).text != said.text:
        raise InputError(f"line {first.line} already gives {what}")


def _k(said: _Said) -> int:
    if not (WHOLE_NUMBER.fullmatch(said.text) and 2 <= int(said.text) <= limits.MAX_VALUES):
        cause = f"k must be a whole number from 2 to {limits.MAX_VALUES:,}, not {shown(said.text)}"
        raise InputError(cause, line=said.line)
    return int(said.text)


def _category(name: str, domain: str) -> Feature:
    if match := _WHOLE_RANGE.fullmatch(domain):
        values = range(int(match[1]), int(match[2]) + 1)
        limits.require_at_most(len(values), limits.MAX_VALUES, f"values of {name}")
        return declare(name, values)
    return declare(name, [Grammar().value(member) for member in _members(domain)])


def _decisions(written: list[_Said]) -> dict[str, Answer]:
    """Decisions are integers if all of them are written as integers, and otherwise text."""
    distinct = dict(reversed(written))
    plain = sorted([text for text in distinct if not is_quoted(text)], key=distinct.__getitem__)
    if twins := near_twins((), plain):
        cause = f"are {shown(twins[0])} and {shown(twins[1])} two decisions?"
        raise InputError(f"{cause} Spell them alike, or quote them", line=distinct[twins[1]])
    whole = all(map(WHOLE_NUMBER.fullmatch, distinct))
    return {text: int(text) if whole else symbol(unsealed(text)) for text in distinct}


def _json_decisions(written: list[_Said], notation: _Said) -> dict[str, Answer]:
    """After `decisions = json`, each keeps its type: text, a number, a truth value or a list."""
    if notation.text.lower() != "json":
        raise InputError("the only setting for decisions is `decisions = json`", line=notation.line)
    decisions = {}
    for text, line in dict(reversed(written)).items():
        with located(line=line):
            try:
                value = json.loads(as_json_text(text))
            except (ValueError, RecursionError):
                raise InputError(f"the decision {shown(text)} is not JSON; quote text") from None
            decisions[text] = answer_from_json(value, "this rule")
    return decisions


def _members(text: str) -> list[str]:
    """The items of a list, which may stand in braces."""
    text = text.strip()
    return members(text[1:-1] if text[:1] + text[-1:] in ("{}", "[]") else text)
