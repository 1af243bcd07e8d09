"""The features of two sources, joined so that one input can be put to both.

A joint feature has the values of both. A side meets a value that it does not know as its rules
are written: `!= red` allows it, and `= red` does not. Where only one side says that a number is
whole, or lies in some range, that holds for both.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from math import prod

from exactree_models.bitmasks import lowest, members
from exactree_models.conditions import Rule, Term
from exactree_models.domains import (
    NUMBER_KINDS,
    Integer,
    allowed_codes,
    infer_features,
    number_kind,
    require_comparable,
    scale_kind,
)
from exactree_models.errors import InputError, listed
from exactree_models.features import Feature, OneOf, Test, Value
from exactree_models.forests import MeanVote
from exactree_models.ordinals import ordinal, with_every_cut
from exactree_models.outcomes import Source
from exactree_models.rule_index import Box
from exactree_models.rules import RuleSystem
from exactree_models.table import Table
from exactree_models.terms import allowed_spans
from exactree_models.tree import Ask, Tree
from exactree_models.values import MISSING, OTHER, identity

SIDES = ("the old", "the new")
_SHOWN_NAMES = 8


@dataclass
class JointInputs:
    """The inputs on which two sides are compared."""

    features: Sequence[Feature]
    #: For each feature, the mask of the codes that some side allows.
    whole: Box = field(default_factory=dict)
    #: A side, a feature and a mask, wherever that side allows less than the whole.
    limits: list[tuple[int, int, int]] = field(default_factory=list)
    #: For each side, the mask of each of its own conditions.
    masks: list[dict[Term, int]] = field(default_factory=list)
    #: The first so many features are a table's columns, in which an input has a listed value.
    columns: int = 0

    @cached_property
    def positions(self) -> dict[str, int]:
        return {feature.name: at for at, feature in enumerate(self.features)}

    def box(self, side: int, terms: Iterable[Term]) -> Box:
        box: Box = {}
        for term in terms:
            at = self.positions[term.feature]
            box[at] = box.get(at, self.whole[at]) & self.masks[side][term]
        return {at: codes for at, codes in box.items() if codes != self.whole[at]}

    def after(self, columns: Sequence[Feature], kept: Sequence[int]) -> "JointInputs":
        """A table's columns, and then some of these features."""
        whole = [*((1 << f.size) - 1 for f in columns), *(self.whole[at] for at in kept)]
        features = [*columns, *(self.features[at] for at in kept)]
        return JointInputs(features, dict(enumerate(whole)), columns=len(columns))

    @cached_property
    def _widths(self) -> dict[int, list[int]]:
        """For each whole number that has bounds, how many values each of its codes stands for."""
        widths = {}
        for at, feature in enumerate(self.features):
            ends = [int(cut.threshold) for cut in feature.cuts or ()]
            if isinstance(feature, Integer) and not self.whole[at] & (1 | 1 << len(ends)):
                inner = [high - low for low, high in pairwise(ends)]
                widths[at] = [1, *inner, 1, 1]
        return widths

    @cached_property
    def is_finite(self) -> bool:
        return all(
            at < self.columns or at in self._widths or not (f.reads_numerals or OTHER in f.values)
            for at, f in enumerate(self.features)
        )

    def size(self, feature: int, codes: int) -> int:
        """How many values have these codes. An endless range counts as one."""
        widths = self._widths.get(feature)
        return sum([widths[code] for code in members(codes)]) if widths else codes.bit_count()

    def volume(self, box: Box) -> int:
        if not self._widths:
            return prod(map(int.bit_count, box.values()))
        return prod(map(self.size, box, box.values()))

    def example(self, box: Box) -> dict[str, Value]:
        features = ((self.features[at], lowest(codes)) for at, codes in box.items())
        return {feature.name: feature.example(code) for feature, code in features}


def aligned(sources: Sequence[Source]) -> tuple[JointInputs, list[str]]:
    """The joint features, and a note on each difference. At most one source is a table."""
    own = [_features(source, sources[1 - side]) for side, source in enumerate(sources)]
    joint, notes = dict[str, Feature](), list[str]()
    for name in dict.fromkeys(name for features in own for name in features):
        known = [features[name] for features in own if name in features]
        joint[name] = joint_feature(known)
        if len(known) == 2 and not any(isinstance(source, Table) for source in sources):
            notes += _differences(known, joint[name])
    terms = [
        {term: _translated(term, features[term.feature], joint[term.feature]) for term in _terms(s)}
        for s, features in zip(sources, own, strict=True)
    ]
    ranges = {
        (side, f.name): Term(f.name, (*allowed_spans(f), *joint[f.name].values))
        for side, features in enumerate(own)
        for f in features.values()
        if f.ranges
    }
    uses = Rule([*terms[0].values(), *terms[1].values(), *ranges.values()], None)
    space = JointInputs(infer_features([uses], joint.values(), None))

    def mask(term: Term) -> int:
        return allowed_codes(space.features[space.positions[term.feature]], term)

    space.masks = [{term: mask(meant) for term, meant in each.items()} for each in terms]
    for at, feature in enumerate(space.features):
        allowed = {s: mask(term) for s in (0, 1) if (term := ranges.get((s, feature.name)))}
        whole = space.whole[at] = allowed.get(0, 0) | allowed.get(1, 0) or (1 << feature.size) - 1
        space.limits += [(side, at, codes) for side, codes in allowed.items() if codes != whole]
    for name in (name for source in sources for name in never_missing(source)):
        if MISSING in joint[name].values:
            space.whole[space.positions[name]] &= ~mask(Term(name, (MISSING,)))
    return space, notes


def never_missing(source: Source) -> list[str]:
    """The numbers without which a forest has no vote. It is compared only where they are given."""
    is_forest = isinstance(source, RuleSystem) and isinstance(source.task, MeanVote)
    return [f.name for f in source.features if f.cuts and not f.values] if is_forest else []


def _features(source: Source, other: Source) -> dict[str, Feature]:
    """Of a table, just the columns that the other side has, and of a kind that joins with it."""
    if not isinstance(source, Table):
        return {f.name: with_every_cut(f) if f.levels else f for f in source.features}
    columns = {column.name: column for column in source.columns}
    return {
        f.name: replace(f, values=(MISSING,))
        if f.reads_numerals
        else Feature(f.name, tuple(columns[f.name].values))
        for f in other.features
        if f.name in columns
    }


def edge_term(feature: str, test: Test) -> Term:
    return Term(feature, test.values if isinstance(test, OneOf) else (test,))


def _terms(source: Source) -> set[Term]:
    if isinstance(source, RuleSystem):
        return {term for rule in source.rules for term in rule.terms}
    questions = [n for n in source.stored if isinstance(n, Ask)] if isinstance(source, Tree) else []
    return {edge_term(node.feature, test) for node in questions for test, _ in node.edges}


def _names(feature: Feature) -> tuple[str, ...]:
    return (*feature.levels, *feature.values)


def joint_feature(known: Sequence[Feature]) -> Feature:
    name = known[0].name
    missing = (MISSING,) * any(MISSING in feature.values for feature in known)
    if numbers := [feature for feature in known if feature.reads_numerals]:
        require_comparable(numbers[0], numbers[-1])
        narrowest = max(numbers, key=lambda feature: isinstance(feature, Integer))
        joint = NUMBER_KINDS[scale_kind(narrowest)](name, missing, ())
        for value in (value for feature in known for value in _names(feature)):
            if value != OTHER and not _reads(joint, value):
                cause = f"one side has {name}: {number_kind(joint)}"
                raise InputError(f"{cause}, and the other gives it the value {value!r}")
        return joint
    names = [value for feature in known for value in _names(feature) if value != MISSING]
    for feature in known:
        if feature.levels and all(feature.rank(value) is not None for value in names):
            return ordinal(name, feature.levels, has_missing=bool(missing))
    # 0 and 1 also stand for false and true, but not the other way round.
    return min(_union(known), _union(known[::-1]), key=lambda feature: feature.size)


def _reads(feature: Feature, value: str) -> bool:
    try:
        return identity(feature.read(value)) == identity(value)
    except InputError:
        return False


def _union(known: Sequence[Feature]) -> Feature:
    joint, names = Feature(known[0].name, _names(known[0])), dict.fromkeys(_names(known[-1]))
    # A side that has two spellings of one value means two values.
    while more := [v for v in names if (n := joint.named(v)) != v and (n is None or n in names)]:
        values = sorted((*joint.values, *more), key=OTHER.__eq__)
        joint = Feature(joint.name, tuple(values))
    return joint


def _translated(term: Term, own: Feature, joint: Feature) -> Term:
    """A side's condition in the joint feature's words."""
    if own.reads_numerals or (term.comparisons and not own.levels):
        return term
    allowed = allowed_codes(own, term)
    is_open = bool(allowed >> own.code(OTHER) & 1) if OTHER in own.values else term.negated
    codes = members((1 << own.size) - 1 - allowed if is_open else allowed)
    names = (own.levels[c] if c < len(own.levels) else own.values[c - own.intervals] for c in codes)
    return Term(own.name, tuple(joint.named(name) or name for name in names), is_open)


def _differences(known: Sequence[Feature], joint: Feature) -> Iterator[str]:
    if any(feature.reads_numerals for feature in known):
        old, new = (scale_kind(f) if f.reads_numerals else "category" for f in known)
        if old != new:
            yield f"{joint.name} goes from {old} to {new}, and is compared as {scale_kind(joint)}"
        for side, (feature, other) in zip(SIDES, (known, known[::-1]), strict=True):
            if feature.ranges and not other.ranges:
                yield f"{joint.name} is compared only in the range that {side} allows"
        return
    codes = [{joint.code(value): value for value in _names(feature)} for feature in known]
    for side, (own, others) in zip(SIDES, (codes, codes[::-1]), strict=True):
        if alone := [value for code, value in own.items() if code not in others]:
            yield f"values of {joint.name} that only {side} names: {some(alone)}"


def some(names: Sequence[str]) -> str:
    return listed(names[:_SHOWN_NAMES]) + ", …" * (len(names) > _SHOWN_NAMES)
