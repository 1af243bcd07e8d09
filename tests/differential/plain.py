"""Tables and rule systems alike as bare sets of inputs, and brute force over all their trees."""

from fractions import Fraction
from functools import cache
from itertools import product
from math import lcm
from operator import add, le
from typing import NamedTuple

from exactree import RuleSystem, Table
from exactree_models.tasks import Task
from tests.nondeterministic.oracles import fewest_replies
from tests.oracles import right_answers, table_questions
from tests.rules.brute import right_answer


class AnyDecision(Task):
    """A task with free choices: the decision of any applicable rule will do."""

    name = "any-decision"
    has_free_choices = True

    def answers(self, system, summary):
        return tuple(sorted({system.decisions[rule] for rule in summary})) or (0,)


class Plain(NamedTuple):
    #: Each input as `predict` takes it, with the answers that will do and its weight.
    rows: list
    answers: list
    weights: list
    prices: list
    #: (feature's index, each input's reply)
    questions: list

    @classmethod
    def of(cls, problem):
        prices = [feature.price for feature in problem.features]
        if isinstance(problem, Table):
            rows = [problem.row(index) for index in range(len(problem))]
            questions = list(table_questions(problem))
            return cls(rows, right_answers(problem), problem.weights.tolist(), prices, questions)
        axes = [_points(problem, index) for index in range(len(prices))]
        every = list(product(*axes))
        rows = [dict(zip(problem.positions, values, strict=True)) for values in every]
        return cls(
            rows,
            [_system_answers(problem, problem.codes(row)) for row in rows],
            [problem.samples.get(values, 0) if problem.samples else 1 for values in every],
            prices,
            list(_system_questions(problem, axes, every)),
        )

    def front(self, names):
        """The least vectors of the named costs over all deterministic trees, sorted."""
        # Whole numbers are many times faster than fractions, so the units come off at the end.
        unit = lcm(*(price.denominator for price in self.prices))
        prices = [int(price * unit) for price in self.prices]
        total = sum(self.weights)
        units = {"cost": unit, "average-depth": total, "average-cost": total * unit}
        joins = [max if name in ("depth", "cost") else add for name in names]
        is_priced = any("cost" in name for name in names)
        is_weighted = any("average" in name for name in names)
        allowed = [
            _bits(answer in own for own in self.answers) for answer in set().union(*self.answers)
        ]
        by_weight = _groups(self.weights).items()
        splits = {(f, frozenset(_groups(replies).values())) for f, replies in self.questions}
        leaf = [tuple(int(name in ("nodes", "leaves")) for name in names)]

        @cache
        def vectors(rows, paid):
            if any(rows & some == rows for some in allowed):
                return leaf
            weight = is_weighted and sum(w * (rows & some).bit_count() for w, some in by_weight)
            found = set()
            for feature, replies in splits:
                parts = [rows & reply for reply in replies if rows & reply]
                if len(parts) > 1:
                    price = 0 if paid >> feature & 1 else prices[feature]
                    now_paid = paid | (is_priced and len(splits_of[feature]) > 1) << feature
                    below = vectors(parts[0], now_paid)
                    for part in parts[1:]:
                        below = least(
                            {
                                tuple([join(a, b) for join, a, b in zip(joins, x, y, strict=True)])
                                for x in below
                                for y in vectors(part, now_paid)
                            }
                        )
                    own = {"leaves": 0, "cost": price, "average-depth": weight}
                    own["average-cost"] = weight * price
                    step = [own.get(name, 1) for name in names]
                    found.update(tuple(map(add, step, vector)) for vector in below)
            return least(found)

        splits_of = {f: [s for s in splits if s[0] == f] for f in range(len(prices))}
        return [
            tuple(Fraction(v, units.get(name, 1)) for name, v in zip(names, vector, strict=True))
            for vector in vectors(2 ** len(self.rows) - 1, 0)
        ]

    def certificate_size(self, row):
        replies = {
            frozenset(other for other, reply in enumerate(replies) if reply == replies[row])
            for _, replies in self.questions
        }
        return fewest_replies(replies, self.answers)

    def ndt_depth(self):
        return max(map(self.certificate_size, range(len(self.rows))))


def least(vectors):
    """Those that no other beats, sorted."""
    if len(vectors) == 1:
        return list(vectors)
    kept = []
    for vector in sorted(vectors):
        if not any(all(map(le, other, vector)) for other in kept):
            kept.append(vector)
    return kept


def as_table(system: RuleSystem) -> Table:
    """A system whose features are read whole, with a row for each input and each of its answers."""
    plain = Plain.of(system)
    pairs = [
        (list(row.values()), str(answer))
        for row, answers in zip(plain.rows, plain.answers, strict=True)
        for answer in answers
    ]
    return Table(*zip(*pairs, strict=True), conflicts="any")


def _bits(flags):
    return sum(flag << place for place, flag in enumerate(flags))


def _groups(values):
    groups = {}
    for place, value in enumerate(values):
        groups[value] = groups.get(value, 0) | 1 << place
    return groups


def _system_answers(system, codes):
    if system.task.name == "function":
        return {system.task.function(codes)}
    if system.task.name == AnyDecision.name:
        return set(right_answer(system.with_task("decisions"), codes)) or {0}
    return {right_answer(system, codes)}


def _points(system, index):
    """A feature's sampled values, and one more for each code that has none."""
    feature = system.features[index]
    sampled = {values[index] for values in system.samples or ()}
    unsampled = set(range(feature.size)) - set(map(feature.code, sampled))
    points = [*sampled, *map(feature.example, unsampled)]
    if feature.is_number and feature.values:
        # A question that looks for "missing" may cut beyond all the samples.
        codes = set(map(feature.code, sampled))
        points += [far for far in (-1000, 1000) if feature.code(far) in codes]
    return sorted(points, key=lambda point: (feature.code(point), point))


def _system_questions(system, axes, every):
    """A number is cut at every gap between its points."""
    for index, feature in enumerate(system.features):
        values = [each[index] for each in every]
        if not feature.is_number:
            yield index, values
            continue
        for cut in [point for point in axes[index] if point != "?"][:-1]:
            yield index, [value if value == "?" else value > cut for value in values]
