"""Rule systems written in the .rules format, so that they read back as they are."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from exactree.io.rules.declarations import declared_scale
from exactree_models.conditions import Between, Option, Rule, Term, number_or_day
from exactree_models.dates import FIRST_DAY, LAST_DAY, Day
from exactree_models.domains import Date, near_twins, number_kind, scale_kind
from exactree_models.features import Compare, Feature
from exactree_models.rules import WHOLE_NUMBER, RuleSystem
from exactree_models.tasks import TASKS
from exactree_models.terms import allowed_spans
from exactree_models.values import (
    MISSING,
    Answer,
    Level,
    answer_key,
    answer_text,
    answer_to_json,
    symbol,
)

_PLAIN_WORD = re.compile(r"-?\w+([.-]\w+)*|\?|\(other\)")
_KEYWORDS = re.compile(r"and|or|not|in|if|then|else|number|feature|cost|subset|task", re.I)


def rules_text(system: RuleSystem) -> str:
    """A text that `parse_rules` reads back, with every domain declared."""
    lines = [f"feature {quoted(f.name)}: {domain_text(f)}" for f in _declarable(system)]
    lines += [f"cost {quoted(f.name)} = {f.price}" for f in system.features if f.price != 1]
    usual = "all-rules" if system.default is None else "first"
    if system.task is TASKS.get(system.task.name) and system.task.name != usual:
        lines.append(f"task = {system.task.name}")
    decisions = [*system.decisions, *([] if system.default is None else [system.default])]
    if _need_json(decisions):
        lines.append("decisions = json")
        written = {answer_key(d): _json_text(answer_to_json(d)) for d in decisions}
    else:
        written = _written_decisions(decisions)
    lines += [
        f"{_left_side(rule)} -> {written[answer_key(rule.decision)]}" for rule in system.rules
    ]
    if system.default is not None:
        lines.append(f"else -> {written[answer_key(system.default)]}")
    for subset in system.subsets:
        lines.append("subset " + ", ".join(quoted(str(name)) for name in system.named(subset)))
    return "\n".join(lines) + "\n"


def _declarable(system: RuleSystem) -> Iterator[Feature]:
    """Unless a rule gives a feature a date, a bare `date` declares a category with that value."""
    dated = {
        term.feature
        for rule in system.rules
        for term in rule.terms
        if any(option != MISSING for option in term.options)
    }
    for feature in system.features:
        is_unclear = isinstance(feature, Date) and not (feature.ranges or feature.name in dated)
        yield replace(feature, ranges=((Day(FIRST_DAY), Day(LAST_DAY)),)) if is_unclear else feature


def rule_text(rule: Rule) -> str:
    return f"{_left_side(rule)} -> {quoted(answer_text(rule.decision))}"


def _left_side(rule: Rule) -> str:
    name = f"{quoted(rule.name)}: " if rule.name else ""
    return name + (" & ".join(map(term_text, rule.terms)) or "true")


def term_text(term: Term) -> str:
    name = quoted(term.feature, always=number_or_day(term.feature) is not None)
    match term.options:
        case (str(only),):
            return f"{name} {'!=' if term.negated else '='} {quoted(only)}"
        case (Compare() as only,) if not term.negated:
            return f"{name} {option_text(only)}"
        case (Between() as only,):
            allowed = option_text(only)
        case _:
            allowed = "{" + ", ".join(map(option_text, term.options)) + "}"
    return f"{name} {'not in' if term.negated else 'in'} {allowed}"


def option_text(option: Option) -> str:
    if isinstance(option, Between):
        low, high = option.low, option.high
        span = f"{symbol(low.threshold)}..{symbol(high.threshold)}"
        return ("[" if low.op == ">=" else "(") + span + ("]" if high.op == "<=" else ")")
    if isinstance(option, Compare) and isinstance(option.threshold, Level):
        return f"{option.op} {quoted(option.threshold.name)}"
    return quoted(option) if isinstance(option, str) else str(option)


def domain_text(feature: Feature) -> str:
    if spans := list(map(option_text, allowed_spans(feature))):
        is_range = len(spans) == 1 and ".." in spans[0]
        listed = spans[0] if is_range else "{" + ", ".join(spans) + "}"
        return f"{scale_kind(feature)} in {listed}{' or missing' * bool(feature.values)}"
    if feature.is_number:
        levels = tuple(map(quoted, feature.levels))
        return number_kind(replace(feature, levels=levels))
    listed = ", ".join(map(quoted, feature.values))
    return "{" + listed + "}" if declared_scale(feature.name, listed) else listed


def _need_json(decisions: list[Answer]) -> bool:
    """Without it, the decisions read back either all as integers or all as trimmed text."""
    values = list(map(answer_to_json, decisions))
    are_whole = all(
        type(value) is int and WHOLE_NUMBER.fullmatch(symbol(value)) for value in values
    )
    return not (are_whole or all(value == symbol(value) for value in values))


def _json_text(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)


def _written_decisions(decisions: list[Answer]) -> dict[Answer, str]:
    """Quotes keep text from being read as integers, or as slips of the pen."""
    texts = {answer_key(decision): answer_text(decision) for decision in decisions}
    as_text = [text for decision, text in texts.items() if isinstance(decision, str)]
    look_whole = as_text and all(map(WHOLE_NUMBER.fullmatch, as_text))
    always = bool(look_whole or near_twins((), texts.values()))
    return {decision: quoted(text, always=always) for decision, text in texts.items()}


def quoted(text: str, *, always: bool = False) -> str:
    """A name or a value, as `word` reads it back."""
    if not always and _PLAIN_WORD.fullmatch(text) and not _KEYWORDS.fullmatch(text):
        return text
    return _json_text(text)
