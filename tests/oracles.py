"""Plain brute force over all trees. It shares nothing with the engines, nor with the listing."""

from fractions import Fraction
from functools import cache
from itertools import product

from exactree_models.values import as_number

COSTS = ("depth", "nodes", "leaves", "average-depth", "cost", "average-cost")


def right_answers(table):
    """For each row, the set of answers that will do."""
    rows = table_rows(table)
    decisions = [table.decision.values[code] for code in table.decision.codes]
    answers = []
    for row in rows:
        votes = dict.fromkeys(table.decision.values)
        for other, decision, weight in zip(rows, decisions, table.weights.tolist(), strict=True):
            if other == row:
                votes[decision] = (votes[decision] or 0) + weight
        seen = [decision for decision, weight in votes.items() if weight is not None]
        if table.conflicts == "majority":
            seen = [max(seen, key=votes.get)]
        answers.append(set(seen) if len(seen) == 1 or table.conflicts == "any" else {tuple(seen)})
    return answers


def table_rows(table):
    """Rows of text, with floats (or None for missing) in the numeric columns."""
    return [
        tuple(
            as_number(text) if feature.is_number else text
            for feature, text in zip(table.features, table.row(index).values(), strict=True)
        )
        for index in range(len(table))
    ]


def table_questions(table):
    """(feature's index, each row's reply) for every question."""
    rows = table_rows(table)
    for index, feature in enumerate(table.features):
        cells = [row[index] for row in rows]
        if not feature.is_number:
            yield index, cells
            continue
        for threshold in set(cells) - {None}:
            yield index, [None if cell is None else cell <= threshold for cell in cells]


def front(table, names):
    """The least vectors of the named costs over all deterministic trees of a table."""
    answers, questions = right_answers(table), list(table_questions(table))
    weights = table.weights.tolist()
    priced = any("cost" in name for name in names)

    def join(name, price, share, parts):
        own = {"depth": 1, "nodes": 1, "leaves": 0, "cost": price}
        own |= {"average-depth": share, "average-cost": share * price}
        return own[name] + (max if name in ("depth", "cost") else sum)(parts)

    @cache
    def vectors(rows, paid):
        if set.intersection(*(answers[row] for row in rows)):
            return [tuple(int(name in ("nodes", "leaves")) for name in names)]
        share = Fraction(sum(weights[row] for row in rows), sum(weights))
        found = set()
        for feature, replies in questions:
            parts = {tuple(r for r in rows if replies[r] == replies[row]) for row in rows}
            if len(parts) > 1:
                price = 0 if feature in paid else table.features[feature].price
                now_paid = paid | {feature} if priced else paid
                for below in product(*(vectors(part, now_paid) for part in parts)):
                    columns = zip(names, zip(*below, strict=True), strict=True)
                    found.add(tuple(join(name, price, share, column) for name, column in columns))
        return [v for v in found if not any(w != v and _at_most(w, v) for w in found)]

    return sorted(vectors(tuple(range(len(table))), frozenset()))


def _at_most(first, second):
    return all(a <= b for a, b in zip(first, second, strict=True))


def optimum(table, minimize, caps=None):
    """The least tuple of the costs in "a" or "a,b" within `caps`, or None if no tree is within."""
    names, caps = minimize.split(","), caps or {}
    vectors = front(table, (*names, *caps))
    within = [v[: len(names)] for v in vectors if _at_most(v[len(names) :], caps.values())]
    return min(within, default=None)
