"""An identification key: a problem whose inputs are the combinations that some row allows."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache, cached_property, reduce
from itertools import accumulate, pairwise
from math import lcm, prod
from operator import getitem, or_

from exactree_models import limits
from exactree_models.amounts import in_common_unit
from exactree_models.bitmasks import members, sum_over
from exactree_models.columns import whole_weights
from exactree_models.conditions import Conditions, Rule, Term, as_rule
from exactree_models.costs import Cost
from exactree_models.domains import Declared, Integer, declare, domains_to_json
from exactree_models.errors import InputError
from exactree_models.features import Feature, prices_to_json
from exactree_models.preparations import PricedFeatures
from exactree_models.rules import RuleSystem
from exactree_models.scales import scale_of
from exactree_models.table import Table
from exactree_models.values import MISSING, Answer, identity, natural_order, number_text


class Key(PricedFeatures):
    """Candidates, such as species or faults, and what each allows of every feature.

    One candidate is true, so the inputs are the combinations that some candidate allows. An input's
    answer is the decision of the candidates that allow it, or the set of them if they have several.

    Parameters
    ----------
    candidates
        Each is a `Rule`, or a pair (cells, decision). A cell is a value, a `Between`, a collection
        of those, or `Not` any of these. One that is None, "?" or left out allows every value that
        the feature has in some candidate, or for a number everything from the least to the
        greatest.
    features
        The features in their order, or declared as for a `RuleSystem`. An undeclared one is a
        number if it has a range, or if a table's column with its values would be one.
    weights
        Each candidate's prior. By default they are equally likely. A prior is spread evenly over
        the values that a cell allows, and over ranges by length.
    reading
        What a reader has to say about the file. It is shown, and changes no answer.

    Attributes
    ----------
    features
        The features as a tree sees them.
    decisions
        Each candidate's decision.

    Notes
    -----
    `priced`, `restricted` and `without` return changed copies. `expanded` gives a small key as a
    table, and `confusable` the pairs of decisions that some input does not tell apart.

    Examples
    --------
    >>> import exactree
    >>> key = exactree.Key([({"petal": {"white", "pink"}}, "daisy"), ({"petal": "pink"}, "rose")])
    >>> exactree.solve(key).tree.predict([["white"], ["pink"]])
    ['daisy', ('daisy', 'rose')]
    >>> key.confusable
    (('daisy', 'rose'),)
    """

    def __init__(
        self,
        candidates: Iterable[Rule | tuple[Conditions, Answer]],
        features: Declared = (),
        *,
        weights: Iterable[object] | None = None,
        reading: Mapping[str, object] | None = None,
    ) -> None:
        expected = "a candidate is a Rule or a pair (cells, decision)"
        rules = [as_rule(candidate, expected) for candidate in candidates]
        if not rules:
            raise InputError("the key has no candidates")
        limits.require_at_most(len(rules), limits.MAX_CANDIDATES, "candidates")
        system = RuleSystem(map(_without_unknowns, rules), _declared(rules, features))
        self.features = system.features
        self.positions = system.positions
        self.decisions = system.decisions
        self.distinct_decisions = system.distinct_decisions
        #: For each candidate, its decision's index in `distinct_decisions`.
        self.ranks = system.ranks
        #: For each feature and candidate, the mask of the codes that it allows.
        self.cells = tuple(_column(system, at) for at in range(len(self.features)))
        #: Whole numbers. A prior as the user gave it is its entry times `weight_unit`.
        self.weights, self.weight_unit = whole_weights(weights, len(rules))
        self.reading = dict(reading or {})

    def __len__(self) -> int:
        return len(self.decisions)

    def __repr__(self) -> str:
        return f"<Key of {len(self)} candidates and {len(self.features)} features>"

    @property
    def ranged(self) -> list[str]:
        """The features in which some candidate has a range of numbers, which cannot be listed."""
        return [
            feature.name
            for feature, column, ruler in zip(self.features, self.cells, self.rulers, strict=True)
            if feature.reads_numerals
            and any(
                # An interval that is 1 long holds a single whole number.
                ruler.sizes[code] > isinstance(feature, Integer)
                for code in members(reduce(or_, column))
            )
        ]

    def answer_of(self, candidates: Iterable[int]) -> Answer:
        """The answer of an input that just these candidates allow."""
        ranks = sorted({self.ranks[candidate] for candidate in candidates})
        decisions = tuple([self.distinct_decisions[rank] for rank in ranks])
        return decisions if len(decisions) > 1 else decisions[0]

    @cached_property
    def overlaps(self) -> tuple[int, ...]:
        """For each candidate, the mask of those that share an input with it, itself included."""
        overlaps = [(1 << len(self)) - 1] * len(self)
        for column in self.cells:
            overlaps = list(_still_meeting(overlaps, column))
        return tuple(overlaps)

    @cached_property
    def confusable(self) -> tuple[tuple[Answer, Answer], ...]:
        """The pairs of decisions that some input allows both of, so that no tree parts them."""
        pairs = {
            (rank, self.ranks[other])
            for rank, overlap in zip(self.ranks, self.overlaps, strict=True)
            for other in members(overlap)
            if rank < self.ranks[other]
        }
        named = self.distinct_decisions
        return tuple([(named[first], named[second]) for first, second in sorted(pairs)])

    @cached_property
    def rulers(self) -> list["Ruler"]:
        return list(map(Ruler, self.features))

    @cached_property
    def totals(self) -> list[dict[int, int]]:
        """By feature and cell, the odds of all its codes."""
        columns = zip(self.cells, self.rulers, strict=True)
        return [{cell: ruler.odds(cell) for cell in set(own)} for own, ruler in columns]

    @cached_property
    def denominator(self) -> int:
        """A common one for every chance with which a candidate falls in some codes."""
        common, what = 1, "bits in the denominator of an exact average"
        for cells in zip(*self.cells, strict=True):
            common = lcm(common, prod(map(getitem, self.totals, cells)))
            advice = "round the ends of the ranges to fewer digits"
            limits.require_at_most(common.bit_length(), limits.MAX_DENOMINATOR_BITS, what, advice)
        return common

    @property
    def prices(self) -> list[Fraction]:
        """Those of the features, and then those of the setups."""
        return self.preparations.prices(self.features)

    def unit(self, cost: Cost) -> Fraction:
        """A tree with no thresholds but the features' cuts costs a whole number of these."""
        unit = in_common_unit(self.prices)[1] if cost.is_priced else Fraction(1)
        return unit / (self.denominator * int(self.weights.sum())) if cost.is_average else unit

    def without(self, names: Iterable[str]) -> "Key":
        """The same candidates without some features. More of them may then share an input."""
        from exactree_models.key_variants import key_without

        return key_without(self, names)

    def restricted(self, equations: Mapping[str, object]) -> "Key":
        """The key of the inputs with these values, such as {"petal": "pink"}.

        Each prior is multiplied by the chance, or over a range the density, of those values.
        """
        from exactree_models.key_variants import restricted_key

        return restricted_key(self, equations)

    def expanded(self) -> Table:
        """The table with a row for each combination of each candidate, weighted by its chance."""
        from exactree_models.key_variants import expanded_key

        return expanded_key(self)

    def describe(self) -> dict[str, object]:
        """How the key was read, for JSON."""
        return {
            "kind": "key",
            "candidates": len(self),
            "domains": domains_to_json(self.features),
            **prices_to_json(self.features),
            **self.preparations.to_json(),
            **self.reading,
        }


class Ruler:
    """How much each code holds, in whole `unit`s: 1 for a value, and an interval's length."""

    def __init__(self, feature: Feature) -> None:
        self.sizes, self.unit = [1] * feature.size, Fraction(1)
        if feature.reads_numerals:
            # By its text, so that 0.1 is 1/10.
            cuts = feature.cuts or ()
            ratios = [Decimal(number_text(cut.threshold)).as_integer_ratio() for cut in cuts]
            scale = lcm(*(below for _, below in ratios))
            ends = [above * (scale // below) for above, below in ratios]
            self.sizes = [0, *[high - low for low, high in pairwise(ends)], 0]
            self.unit = Fraction(1, scale)
        self._before = list(accumulate(self.sizes, initial=0))

    def length(self, codes: int) -> int:
        return sum_over(codes, self._before)

    def odds(self, cell: int, among: int = -1) -> int:
        """Of some codes of a cell. Single numbers have some only where there is no range."""
        part = cell & among
        return self.length(part) or (0 if self.length(cell) else part.bit_count())


def _still_meeting(overlaps: Sequence[int], column: Sequence[int]) -> Iterator[int]:
    """Each candidate's overlap, less those whose cell has nothing in common with its own."""
    having: dict[int, int] = {}
    for candidate, cell in enumerate(column):
        having[cell] = having.get(cell, 0) | 1 << candidate

    @cache
    def meeting(cell: int) -> int:
        return sum([those for other, those in having.items() if cell & other])

    for overlap, cell in zip(overlaps, column, strict=True):
        # Ranges nearly all differ, but after a few columns most overlaps are small.
        if overlap.bit_count() == 1:
            yield overlap
        elif 4 * overlap.bit_count() < len(having):
            yield sum([1 << other for other in members(overlap) if cell & column[other]])
        else:
            yield overlap & meeting(cell)


def _without_unknowns(rule: Rule) -> Rule:
    known = [term for term in rule.terms if MISSING not in term.options]
    return Rule(known, rule.decision, line=rule.line)


def _declared(rules: Sequence[Rule], given: Declared) -> list[Feature]:
    """Every feature, with just the values that the candidates name unless it is declared."""
    if isinstance(given, Mapping):
        given = [declare(str(name), domain) for name, domain in given.items()]
    given = list(given)
    known = {each.name: each for each in given if isinstance(each, Feature)}
    terms: dict[str, dict[Term, None]]
    terms = {each if isinstance(each, str) else each.name: {} for each in given}
    for rule in rules:
        for term in rule.terms:
            terms.setdefault(term.feature, {})[term] = None
    features = [known.get(name) or _inferred(name, own) for name, own in terms.items()]
    # A number that no candidate names has nothing to span.
    return [
        Feature(feature.name, (MISSING,))
        if feature.reads_numerals and all(MISSING in term.options for term in terms[feature.name])
        else feature
        for feature in features
    ]


def _inferred(name: str, terms: Collection[Term]) -> Feature:
    if any(term.comparisons for term in terms):
        return Feature(name, (), ())
    named = {identity(value): str(value) for term in reversed([*terms]) for value in term.options}
    values = sorted(set(named.values()) - {MISSING}, key=natural_order)
    if values and scale_of(name, values, is_declared=False):
        return Feature(name, (), ())
    return Feature(name, tuple(values) or (MISSING,))


def _column(system: RuleSystem, at: int) -> tuple[int, ...]:
    feature = system.features[at]
    anything = (1 << feature.size) - 1
    if feature.reads_numerals:
        anything = max(0, (1 << feature.intervals - 1) - 2)  # All between the outer cuts.
    column = []
    for row, (rule, box) in enumerate(zip(system.rules, system.masks, strict=True), 1):
        cell = box.get(at, anything)
        is_open = cell & ~anything and not any(
            term.negated for term in rule.terms if term.feature == feature.name
        )
        if is_open or not cell & anything:
            fault = "needs a range with both ends" if is_open else "allows no value"
            place = "" if rule.line else f"candidate {row}: "
            raise InputError(f"{place}the cell for {feature.name} {fault}", line=rule.line)
        column.append(cell & anything)
    return tuple(column)
