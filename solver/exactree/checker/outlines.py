"""Checks what a strategy costs at most, without unfolding it.

Its answers need no check of their own: it only stops once no rule that has a say is undecided.
"""

from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from functools import reduce
from math import lcm, prod
from operator import or_

from exactree.checker.regions import Region, Regions, check_deadline
from exactree_models.bitmasks import members
from exactree_models.costs import Cost
from exactree_models.outlines import CERTAIN, Outline, OutlinedStrategy, OutlineStep
from exactree_models.rules import RuleSystem
from exactree_models.tasks import FamilyTask
from exactree_models.values import Exact
from exactree_models.verdict import Verdict

CHECK = "symbolic-strategy"
STEPS_PER_CHECK = 1024


class _Fault(Exception):
    pass


def check_outlined(system: RuleSystem, strategy: OutlinedStrategy) -> Verdict:
    """Upper bounds on the costs that a strategy is offered for. Others could be far too high."""
    outlines, wanted = strategy.outlines, set(strategy.costs)
    try:
        if not strategy.is_in_parts:
            costs, wanted = _outline_costs(system, outlines[0]), wanted | {Cost.DEPTH}
        else:
            costs = {c: _parts_cost(system, outlines, c) for c in wanted if c.is_worst_case}
            if wanted - costs.keys():  # No strategy is larger than that of asking everything.
                costs = _outline_costs(system, Outline()) | costs
    except _Fault as fault:
        return Verdict(False, CHECK, reason=str(fault))
    costs = {cost: value for cost, value in costs.items() if cost in wanted}
    deterministic = not any(outline.omitted for outline in outlines)
    return Verdict(True, CHECK, costs=costs, deterministic=deterministic)


def _outline_costs(system: RuleSystem, outline: Outline) -> dict[Cost, Exact]:
    """For any task and any questions."""
    regions = Regions(system)
    # For each step and what remains there: a region, its paths, and their most questions and price.
    waiting: dict[int, dict[Hashable, tuple[Region, int, int, Exact]]] = {}
    costs: dict[Cost, Exact] = dict.fromkeys([Cost.DEPTH, Cost.COST, Cost.NODES, Cost.LEAVES], 0)

    def arrive(at: int, region: Region, paths: int, depth: int, price: Exact) -> None:
        features = _open_features(regions, region)
        while at >= 0 and outline.steps[at].feature not in features:
            at = outline.steps[at].children[0]
        if at == CERTAIN and features:
            answer = regions.system.answer(regions.corner(region.box))
            if regions.dissent(region, answer) is not None:
                raise _Fault("it stops where the answer is not certain")
            features = []
        if at >= 0:
            known = tuple([region.box.get(feature) for feature in features])
            summary = None if isinstance(system.task, FamilyTask) else region.summary
            here, key = waiting.setdefault(at, {}), (region.undecided, summary, known, *features)
            _, others, deepest, highest = here.get(key, (region, 0, 0, 0))
            here[key] = region, paths + others, max(depth, deepest), max(price, highest)
            return
        masks = [(system.features[f], region.box.get(f, regions.full[f])) for f in features]
        unpaid = sum(system.features[f].price for f in features if f not in region.box)
        intervals = [(mask & (1 << f.intervals) - 1).bit_count() for f, mask in masks]
        questions = sum(max(1, (count - 1).bit_length()) for count in intervals)  # By bisection.
        leaves = prod(mask.bit_count() for _, mask in masks)
        costs[Cost.DEPTH] = max(costs[Cost.DEPTH], depth + questions)
        costs[Cost.COST] = max(costs[Cost.COST], price + unpaid)
        costs[Cost.LEAVES] += paths * leaves
        costs[Cost.NODES] += paths * (2 * leaves - 1)

    arrive(outline.root, regions.whole, 1, 0, 0)
    for at in range(outline.root, -1, -1):
        index, cut, children = outline.steps[at]
        feature = system.features[index]
        if max(children) >= at or len(children) != len(tests := feature.tests(cut)):
            raise _Fault(f"step {at} lacks a branch or leads back")
        for region, paths, depth, price in waiting.pop(at, {}).values():
            check_deadline()
            costs[Cost.NODES] += paths
            price += 0 if index in region.box else feature.price
            for test, child in zip(tests, children, strict=True):
                if mask := feature.mask(test) & region.box.get(index, -1):
                    arrive(child, regions.narrowed(region, index, mask), paths, depth + 1, price)
    return costs


def _open_features(regions: Regions, region: Region) -> list[int]:
    rules = members(region.undecided)
    if regions.task.is_settled(regions.system, region.summary, rules):
        return []
    return sorted({f for rule in rules for f, _ in regions.open_conditions(region, rule)})


def _parts_cost(system: RuleSystem, outlines: Sequence[Outline], cost: Cost) -> Exact:
    """For outlines that are followed in turn until all applicable rules are known.

    That serves any task. `cost` is depth or cost, and every feature is read whole.
    """
    rules = _RuleSets(system.by_members(), cost)
    left = rules.features_of(rules.possible)
    total = 0
    for outline in outlines:
        scope = outline.scope & left
        left ^= scope
        if rules.features_of(rules.possible & rules.rules_with(scope)) != scope:
            raise _Fault("two parts share a rule")
        worst = rules.longest_certificate if outline.omitted else rules.worst_path
        total += worst(outline, scope)
    total += rules.price_of(left)
    return Fraction(total, rules.scale) if cost.is_priced else total


def _union_by_bytes(sets: Sequence[int]) -> Callable[[int], int]:
    """The function from a mask of positions to the union of the sets there."""
    if len(sets) > 512:
        return lambda mask: reduce(or_, [sets[at] for at in members(mask)], 0)
    tables = []
    for start in range(0, len(sets), 8):
        tables.append(table := [0])
        for own in sets[start : start + 8]:
            table += [union | own for union in table]
    size = len(tables)
    return lambda mask: reduce(or_, map(list.__getitem__, tables, mask.to_bytes(size, "little")), 0)


class _RuleSets:
    """Built from the rules themselves, so that no slip in the engines' index can pass."""

    def __init__(self, system: RuleSystem, cost: Cost) -> None:
        prices = [f.price if cost.is_priced else Fraction(1) for f in system.features]
        self.scale = lcm(*(price.denominator for price in prices))
        self.prices = [int(price * self.scale) for price in prices]
        self._is_unit = set(self.prices) <= {1}
        self.possible = sum(1 << r for r, box in enumerate(system.masks) if all(box.values()))
        self.features_of = _union_by_bytes([sum(1 << f for f in box) for box in system.masks])
        #: For each feature and code, the rules that it breaks.
        self.broken = [[0] * feature.size for feature in system.features]
        for rule, box in enumerate(system.masks):
            for feature, allowed in box.items():
                for code in members((1 << system.features[feature].size) - 1 - allowed):
                    self.broken[feature][code] |= 1 << rule
        self.rules_with = _union_by_bytes([reduce(or_, rules) for rules in self.broken])
        if any(system.features[at].is_number for at in members(self.features_of(self.possible))):
            raise ValueError("this check is for whole-feature questions")

    def price_of(self, features: int) -> int:
        if self._is_unit:
            return features.bit_count()
        return sum([self.prices[feature] for feature in members(features)])

    def _branches(
        self, steps: Sequence[OutlineStep], at: int, banned: int
    ) -> "zip[tuple[int, int]]":
        feature, _, children = steps[at]
        if not at % STEPS_PER_CHECK:
            check_deadline()
        if (
            banned >> feature & 1
            or len(children) != len(self.broken[feature])
            or max(children) >= at
        ):
            raise _Fault(
                f"step {at} repeats a feature, leaves its part, lacks a branch or leads back"
            )
        return zip(children, self.broken[feature], strict=True)

    def worst_path(self, outline: Outline, scope: int) -> int:
        """Each step is charged with the worst of its paths: all their rules and open features."""
        if outline.root < 0:
            return self.price_of(scope)
        live, unread, banned, spent = ([0] * (outline.root + 1) for _ in range(4))
        live[-1], unread[-1], banned[-1] = self.possible & self.rules_with(scope), scope, ~scope
        worst = 0
        for at in range(outline.root, -1, -1):
            feature = outline.steps[at].feature
            paid, others = spent[at] + self.prices[feature], unread[at] & ~(1 << feature)
            for child, broken in self._branches(outline.steps, at, banned[at]):
                rules = live[at] & ~broken
                features = self.features_of(rules) & others
                if child < 0:
                    worst = max(worst, paid + self.price_of(features))
                else:
                    live[child] |= rules
                    unread[child] |= features
                    banned[child] |= banned[at] | 1 << feature
                    spent[child] = max(spent[child], paid)
        return worst

    def longest_certificate(self, outline: Outline, scope: int) -> int:
        """At each end, features that are read must break all rules with an omitted feature."""
        longest = 0
        waiting: list[tuple[int, int, tuple[tuple[int, int], ...]]] = [(outline.root, ~scope, ())]
        while waiting:
            at, banned, path = waiting.pop()
            if at >= 0:
                bit, breaks = 1 << outline.steps[at].feature, dict[int, int]()
                for child, broken in self._branches(outline.steps, at, banned):
                    breaks[child] = breaks.get(child, broken) & broken
                waiting += [
                    (to, banned | bit, (*path, (bit, rules))) for to, rules in breaks.items()
                ]
                continue
            omitted = outline.omitted[~at]
            broken = reduce(or_, [rules for bit, rules in path if not bit & omitted], 0)
            if self.rules_with(omitted) & self.possible & ~broken:
                raise _Fault("a path omits a feature on which a rule still depends")
            longest = max(longest, (scope & ~omitted).bit_count())
        return longest
