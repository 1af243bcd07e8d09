"""Rule systems written in the .rules format, so that they read back as they are."""

import json
from dataclasses import replace

from exactree.io.rules.rule_files import KEYWORDS, NUMBER_KIND, PLAIN_WORD
from exactree_models.conditions import Between, Option, Rule, Term
from exactree_models.domains import near_twins, number_kind
from exactree_models.features import Compare, Feature
from exactree_models.rules import WHOLE_NUMBER, RuleSystem
from exactree_models.tasks import TASKS
from exactree_models.values import (
    Answer,
    Level,
    answer_key,
    answer_text,
    answer_to_json,
    number_text,
    symbol,
)


def rules_text(system: RuleSystem) -> str:
    """A text that `parse_rules` reads back, with every domain declared."""
    lines = [f"feature {quoted(f.name)}: {domain_text(f)}" for f in system.features]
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


def rule_text(rule: Rule) -> str:
    return f"{_left_side(rule)} -> {quoted(answer_text(rule.decision))}"


def _left_side(rule: Rule) -> str:
    name = f"{quoted(rule.name)}: " if rule.name else ""
    return name + (" & ".join(map(term_text, rule.terms)) or "true")


def term_text(term: Term) -> str:
    name = quoted(term.feature)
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
        span = f"{number_text(low.threshold)}..{number_text(high.threshold)}"
        return ("[" if low.op == ">=" else "(") + span + ("]" if high.op == "<=" else ")")
    if isinstance(option, Compare) and isinstance(option.threshold, Level):
        return f"{option.op} {quoted(option.threshold.name)}"
    return quoted(option) if isinstance(option, str) else str(option)


def domain_text(feature: Feature) -> str:
    if feature.is_number:
        levels = tuple(map(quoted, feature.levels))
        return number_kind(replace(feature, levels=levels))
    listed = ", ".join(map(quoted, feature.values))
    return "{" + listed + "}" if NUMBER_KIND.fullmatch(listed) else listed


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
    if not always and PLAIN_WORD.fullmatch(text) and not KEYWORDS.fullmatch(text):
        return text
    return _json_text(text)
