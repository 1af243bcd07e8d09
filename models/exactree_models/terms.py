"""Sets of codes, put back into conditions that people can read."""

from collections.abc import Iterator, Sequence
from math import inf, nextafter

from exactree_models.bitmasks import members, run_ends
from exactree_models.conditions import Between, Option, Term
from exactree_models.dates import Day
from exactree_models.domains import Date, Integer
from exactree_models.features import Compare, Feature
from exactree_models.rule_index import Box
from exactree_models.values import OTHER, Number, symbol


def terms_of(features: Sequence[Feature], box: Box) -> list[Term]:
    """A condition for each feature that the box restricts."""
    return [
        term_allowing(features[index], mask)
        for index, mask in sorted(box.items())
        if mask.bit_count() < features[index].size
    ]


def term_allowing(feature: Feature, mask: int) -> Term:
    """The condition that just these codes meet. They must not be all the codes."""
    rest = (1 << feature.size) - 1 - mask
    allowed = _options(feature, mask)
    if not feature.is_number and OTHER not in allowed and len(allowed) <= rest.bit_count():
        return Term(feature.name, allowed)  # The other values may be very many.
    excluded = _options(feature, rest)
    numbers = (1 << feature.intervals) - 1
    has_every_number = feature.reads_numerals and mask == numbers
    # Formats disagree on whether a missing number passes a negated comparison, so none is made.
    are_names = OTHER not in excluded and all(isinstance(option, str) for option in excluded)
    is_shorter = are_names and 0 < len(excluded) < len(allowed)
    if OTHER in allowed or has_every_number or is_shorter:
        return Term(feature.name, excluded, negated=True)
    return Term(feature.name, allowed)


def _options(feature: Feature, mask: int) -> tuple[Option, ...]:
    named = [feature.values[code] for code in members(mask >> feature.intervals)]
    ends = run_ends(mask & (1 << feature.intervals) - 1)
    runs = list(map(range, ends[::2], ends[1::2]))
    if not feature.levels:
        return (*(span for run in runs if (span := _span(feature, run))), *named)
    if len(runs) == 1 and len(runs[0]) > 1 and not named:
        first, last = runs[0][0], runs[0][-1]
        if first == 0:
            return (Compare("<=", feature.level(last)),)
        if last == feature.intervals - 1:
            return (Compare(">=", feature.level(first)),)
    return (*(feature.levels[rank] for run in runs for rank in run), *named)


def _span(feature: Feature, run: range) -> Option | None:
    """The numbers in a run of intervals, unless they are all numbers."""
    low = feature.tests(run.start - 1)[1] if run.start else None
    high = feature.tests(run.stop - 1)[0] if run.stop < feature.intervals else None
    assert isinstance(low, Compare | None) and isinstance(high, Compare | None)
    if low and isinstance(feature, Integer):
        following = low.threshold + 1
        low = Compare(">=", Day(following) if isinstance(feature, Date) else following)
    if not (low and high):
        return low or high
    return symbol(low.threshold) if low.threshold == high.threshold else Between(low, high)


def allowed_spans(feature: Feature) -> Iterator[Option]:
    """A number's allowed ranges."""
    for least, greatest in feature.ranges:
        low, high = _plainer(">", least, -inf), _plainer("<", greatest, inf)
        yield low if greatest == inf else high if least == -inf else Between(low, high)


def _plainer(op: str, end: Number, outward: float) -> Compare:
    """An open end is kept as the first float inside it: `> 0` as `>= 5e-324`."""
    closed = Compare(">=" if op == ">" else "<=", end)
    if type(end) is not float or abs(end) == inf:
        return closed
    opened = Compare(">" if op == ">" else "<", nextafter(end, outward))
    return opened if len(symbol(opened.threshold)) < len(symbol(end)) else closed
