"""Which values each feature of a rule system takes, and which of them a condition allows."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from math import floor, inf, nextafter
from typing import Any, TypeAlias

from exactree_models import limits
from exactree_models.conditions import Between, Option, Rule, Term, comparison
from exactree_models.dates import FIRST_DAY, LAST_DAY, Day, as_day
from exactree_models.errors import InputError
from exactree_models.features import Compare, Cut, Feature, Value
from exactree_models.ordinals import level_comparison, with_every_cut
from exactree_models.values import (
    FLOAT_WHOLE_LIMIT,
    MISSING,
    OTHER,
    Level,
    Number,
    as_number,
    identity,
    means_no_number,
    natural_order,
    symbol,
)

NUMBER, INTEGER, DATE = "number", "integer", "date"
Declared: TypeAlias = Mapping[str, Iterable[object] | Feature] | Iterable[Feature | str]
# Each distinct condition on a feature, with the first rule that has it.
Uses: TypeAlias = dict[Term, Rule]

_DIGITS = frozenset("0123456789")
_TWO_VALUED = (("no", "yes"), ("false", "true"), ("0", "1"))
_SOME_DAY = date(2000, 1, 1).toordinal()


class Integer(Feature):
    """A number with nothing between 17 and 18, so that `< 18` and `<= 17` are one cut."""

    def __init__(self, name: str, values: tuple[str, ...], cuts: Iterable[Cut], **more: Any):
        super().__init__(name, values, distinct_cuts(map(whole_cut, cuts)), **more)

    def read(self, given: object) -> Value:
        value = super().read(given)
        if isinstance(value, float) and not value.is_integer():
            raise InputError(f"{self.name} is an integer, and {symbol(value)} is not")
        return value


class Date(Integer):
    """A whole number of days. Its values, thresholds and ranges are `Day`s."""

    def __init__(self, name: str, values: tuple[str, ...], cuts: Iterable[Cut], **more: Any):
        days = (floor(last_below(cut)) for cut in cuts if abs(cut.threshold) < inf)
        inner = [Cut(Day(day)) for day in days if FIRST_DAY <= day < LAST_DAY]
        super().__init__(name, values, inner, **more)

    def read(self, given: object) -> Value:
        if (day := as_day(text := symbol(given))) is not None:
            return day
        if means_no_number(text):
            return MISSING
        raise InputError(f"{self.name} is a date such as 2025-01-31, and {text!r} is not")

    def example(self, code: int) -> Value:
        value = super().example(code)
        if isinstance(value, str):
            return value
        return Day(value if self.cuts else _SOME_DAY)


#: The kinds of feature that are asked by thresholds, by the words that declare them.
NUMBER_KINDS: dict[str, type[Feature]] = {NUMBER: Feature, INTEGER: Integer, DATE: Date}


def number_of(feature: Feature, text: str) -> Number | None:
    """The number, the rank or the day that a feature takes a text for."""
    if feature.levels:
        return feature.rank(text)
    return as_day(text) if isinstance(feature, Date) else as_number(text)


def require_comparable(first: Feature, second: Feature) -> None:
    """Refuses two readings of one feature, if one is a date and the other a number."""
    are_scales = first.reads_numerals and second.reads_numerals
    if are_scales and isinstance(first, Date) != isinstance(second, Date):
        raise InputError(f"{first.name} is a date on one side, and a number on the other")


def whole_cut(cut: Cut) -> Cut:
    """The cut that splits the whole numbers alike, at the last of those on its lower side."""
    if abs(cut.threshold) == inf:
        return cut
    last = floor(last_below(cut))
    if not isinstance(cut.threshold, Day):
        return comparison("<=", last).cut
    # Tables often end in 9999-12-31, and no date comes after that.
    return Cut(-inf if last < FIRST_DAY else Day(last) if last < LAST_DAY else inf)


def scale_kind(feature: Feature) -> str:
    """Which of the `NUMBER_KINDS` a number is."""
    if isinstance(feature, Date):
        return DATE
    return INTEGER if isinstance(feature, Integer) else NUMBER


def number_kind(feature: Feature) -> str:
    """A number's domain, in the words that declare it."""
    kind = " < ".join(feature.levels) or scale_kind(feature)
    return f"{kind} or missing" if feature.values else kind


def domains_to_json(features: Iterable[Feature]) -> dict[str, object]:
    return {f.name: number_kind(f) if f.is_number else list(f.values) for f in features}


def infer_features(rules: Sequence[Rule], declared: Declared, k: int | None) -> tuple[Feature, ...]:
    """The declared features in their order, then the rules' other features by name."""
    if k is not None and not (isinstance(k, int) and 2 <= k <= limits.MAX_VALUES):
        raise InputError(f"k must be a whole number from 2 to {limits.MAX_VALUES:,}, not {k}")
    known = _declarations(declared)
    uses: dict[str, Uses] = {name: {} for name in known}
    for rule in rules:
        for term in rule.terms:
            uses.setdefault(term.feature, {}).setdefault(term, rule)
    limits.require_at_most(len(uses), limits.MAX_FEATURES, "features")
    undeclared = [name for name in uses if name not in known]
    _refuse_near_twins(known, undeclared, lambda name: next(iter(uses[name].values())), "features")
    known |= dict.fromkeys(sorted(undeclared, key=natural_order))
    for name, feature in known.items():
        tests = (test for term in uses[name] for test in term.comparisons)
        if feature is None and (test := next(tests, None)):
            known[name] = declare(name, DATE if isinstance(test.threshold, Day) else NUMBER)
    named = {name: _mentioned(uses[name]) for name, feature in known.items() if feature is None}
    values = {value for mentioned in named.values() for value in mentioned}
    if k is None and values <= _DIGITS:
        k = max(2, int(max(values, default="0")) + 1)
    digits = tuple(map(str, range(k or 0)))
    features = []
    for name, feature in known.items():
        feature = feature or Feature(name, digits or _open_domain(name, named[name]))
        features.append(_with_cuts(feature, uses[name]) if feature.is_number else feature)
        limits.require_at_most(features[-1].size, limits.MAX_VALUES, f"values of {name}")
    return tuple(features)


def declare(name: str, domain: Iterable[object] | Feature) -> Feature:
    """A feature from its values, or from the word "number", "integer" or "date"."""
    if isinstance(domain, Feature):
        return replace(domain, name=name)
    if isinstance(domain, str) and domain in NUMBER_KINDS:
        return NUMBER_KINDS[domain](name, (), ())
    if isinstance(domain, str) or not isinstance(domain, Iterable):
        raise InputError(
            f'declare {name} with a list of values, "number", "integer" or "date", not {domain!r}'
        )
    values = list(dict.fromkeys(map(symbol, domain)))
    if not values:
        raise InputError(f"{name} is declared with no values")
    unordered = isinstance(domain, set | frozenset)
    return Feature(name, tuple(sorted(values, key=natural_order) if unordered else values))


def _declarations(declared: Declared) -> dict[str, Feature | None]:
    """A bare name fixes a feature's place and leaves its values to the rules."""
    if isinstance(declared, Mapping):
        return {str(name): declare(str(name), domain) for name, domain in declared.items()}
    known: dict[str, Feature | None] = {}
    for feature in declared:
        name = feature if isinstance(feature, str) else feature.name
        if name in known:
            raise InputError(f"{name} is declared twice")
        known[name] = None if isinstance(feature, str) else feature
    return known


def _mentioned(uses: Uses) -> dict[str, Rule]:
    """Each value in its first spelling, with the first rule that names it."""
    mentioned: dict[str, tuple[str, Rule]] = {}
    for term, rule in uses.items():
        for option in term.options:
            if isinstance(option, str):
                mentioned.setdefault(identity(option), (option, rule))
    return dict(mentioned.values())


def _open_domain(name: str, mentioned: Mapping[str, Rule]) -> tuple[str, ...]:
    _refuse_near_twins((), mentioned, mentioned.__getitem__, f"values of {name}")
    written = {value.lower(): value for value in mentioned}
    for pair in _TWO_VALUED:
        if written.keys() <= set(pair):
            sample = next(iter(mentioned), "")
            case = str.upper if sample.isupper() else str.title if sample.istitle() else str.lower
            return tuple(written.get(value, case(value)) for value in pair)
    return (*sorted(mentioned.keys() - {OTHER}, key=natural_order), OTHER)


def near_twins(declared: Iterable[str], used: Iterable[str]) -> tuple[str, str] | None:
    """`Age` beside `age`, or `1.` beside `1`: more often a slip than a second thing."""
    seen = {text.casefold(): text for text in declared}
    for text in used:
        twin = seen.setdefault(text.casefold().removesuffix(".0").removesuffix("."), text)
        if twin != text:
            return twin, text
    return None


def _refuse_near_twins(
    declared: Iterable[str], used: Iterable[str], rule_of: Callable[[str], Rule], what: str
) -> None:
    if twins := near_twins(declared, used):
        cause = f"are {twins[0]!r} and {twins[1]!r} two {what}? Spell them alike, or declare both"
        raise InputError(cause, line=rule_of(twins[1]).line)


def last_below(cut: Cut) -> Number:
    """The largest number on a cut's lower side. Cuts that share it split the numbers alike."""
    return cut.threshold if cut.inclusive else _neighbour(cut.threshold, -1)


def first_above(cut: Cut) -> Number:
    return _neighbour(cut.threshold, 1) if cut.inclusive else cut.threshold


def _neighbour(number: Number, step: int) -> Number:
    """The next float, or the next whole number where floats skip some."""
    if FLOAT_WHOLE_LIMIT <= abs(number) < inf:
        return int(number) + step
    return nextafter(number, step * inf)


def _with_cuts(feature: Feature, uses: Uses) -> Feature:
    if feature.levels:
        is_missing_named = MISSING in _mentioned(uses)
        return with_every_cut(replace(feature, values=(MISSING,)) if is_missing_named else feature)
    cuts = {*(feature.cuts or ()), *(test.cut for term in uses for test in term.comparisons)}
    mentioned = _mentioned(uses)
    for value, rule in mentioned.items():
        try:
            number = number_of(feature, value)
        except InputError as error:
            raise InputError(error.cause, line=rule.line) from None
        if number is not None:
            cuts |= {Cut(number, False), Cut(number, True)}
    values = (MISSING,) if MISSING in mentioned else feature.values
    if values and not replace(feature, cuts=tuple(cuts)).cuts:
        # Only a threshold question tells a number from "missing".
        cuts = {Cut(float(_SOME_DAY * isinstance(feature, Date)))}
    return replace(feature, values=values, cuts=distinct_cuts(cuts))


def distinct_cuts(cuts: Iterable[Cut]) -> tuple[Cut, ...]:
    """The cuts in order, with at least one number between each two."""
    return tuple({last_below(cut): cut for cut in sorted(cuts)}.values())


def allowed_codes(feature: Feature, term: Term) -> int:
    """The mask of the codes that meet a condition."""
    mask = 0
    for option in term.options:
        mask |= _option_mask(feature, option)
    return (1 << feature.size) - 1 - mask if term.negated else mask


def _option_mask(feature: Feature, option: Option) -> int:
    if isinstance(option, Between):
        return _option_mask(feature, option.low) & _option_mask(feature, option.high)
    if isinstance(option, str):
        if not feature.is_number and identity(feature.read(option)) != identity(option):
            raise InputError(f"{feature.name} is declared without the value {option!r}")
        return 1 << feature.code(option)
    if feature.cuts is None:
        return _compared_values(feature, option)
    if feature.levels:
        return _compared_levels(feature, option)
    if isinstance(option.threshold, Day) != isinstance(feature, Date):
        kind = DATE if isinstance(feature, Date) else NUMBER
        raise InputError(f"{feature.name} is a {kind}, so {option} has no meaning")
    below = bisect_right(feature.cuts, cut := option.cut)
    below += isinstance(feature, Date) and last_below(cut) >= LAST_DAY
    # The next cut may be another spelling of this one, with no number between the two.
    below += below < len(feature.cuts) and last_below(feature.cuts[below]) <= last_below(cut)
    lower = (1 << below) - 1
    return lower if option.is_below else (1 << feature.intervals) - 1 - lower


def _compared_levels(feature: Feature, test: Compare) -> int:
    if not isinstance(test.threshold, Level):
        raise InputError(f"{feature.name} is ordered by names; compare it with one of its values")
    test = level_comparison(feature, test.op, test.threshold)  # It may come from another order.
    return sum(test.holds(rank) << rank for rank in range(len(feature.levels)))


def _compared_values(feature: Feature, test: Compare) -> int:
    mask, read = 0, as_day if isinstance(test.threshold, Day) else as_number
    for code, value in enumerate(feature.values):
        if (number := read(value)) is not None:
            mask |= test.holds(number) << code
        elif value != MISSING:
            raise InputError(f"{feature.name} has the value {value!r}, so {test} has no meaning")
    return mask


@contextmanager
def blamed_on(rule: Rule, position: int) -> Iterator[None]:
    """Gives an error the rule's line, or its position where it has no line."""
    try:
        yield
    except InputError as error:
        place = "" if rule.line else f"rule {rule.name or position}: "
        raise type(error)(place + error.cause, line=rule.line) from None
