"""Trials of `diff`: random edits of rules, trees and tables, against a look at every input."""

import operator
from functools import cache
from itertools import product
from typing import NamedTuple

import exactree
from exactree_models.conditions import meets
from exactree_models.features import Compare, OneOf
from exactree_models.hit_policies import (
    Agreeing,
    CollectCount,
    CollectSum,
    LogicFunction,
    Ordered,
    Priority,
    Unique,
    places_by,
)
from exactree_models.tree import TreeBuilder

# Each kind's declarations, with the values that they allow. The two sides may take different ones.
KINDS = [
    {"0, 1": ["0", "1"]},
    {"0, 1": ["0", "1"]},
    {"a, b, c": [*"abc"], "c, b, d": [*"cbd"]},
    {"a, b, (other)": ["a", "b", "(other)"], "b, c": [*"bc"]},
    {"p < q < r": [*"pqr"], "p < r": [*"pr"], "r, q, p": [*"rqp"]},
    {"integer in [0..4]": [0, 1, 2, 3, 4], "integer in [1..5]": [1, 2, 3, 4, 5]},
    {"number": [0, 1, 1.5, 2, 3], "number or missing": [0, 1, 1.5, 2, 3, "?"]},
]
SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TASKS = ["first", "first", "all-rules", "decisions", "majority", "count", "any", "unique"]
TASKS += ["agreeing", "priority", "collect", "rule-order", "sum", "collect-count", "function"]


class Side(NamedTuple):
    """`answers` gives the answers that will do for an input, or None for one that is not listed."""

    source: object
    values: dict
    answers: object


def random_condition(rng, name, declared, values):
    """Its text, and the test that it stands for."""
    if declared.startswith(("number", "integer")):
        sign, threshold = rng.choice(list(SIGNS)), rng.choice([1, 2])
        return f"{name} {sign} {threshold}", lambda x: x != "?" and SIGNS[sign](x, threshold)
    if "<" in declared and rng.random() < 0.5:
        above = values[rng.randrange(len(values)) :]
        return f"{name} >= {above[0]}", above.__contains__
    named = [value for value in values if value != "(other)"]
    chosen, negated = rng.sample(named, rng.randint(1, len(named) - 1)), rng.random() < 0.3
    text = f"{name} {'not ' * negated}in {{{', '.join(chosen)}}}"
    return text, lambda value: (value in chosen) != negated


def random_rule(rng, domains):
    names = rng.sample(list(domains), rng.randint(1, min(3, len(domains))))
    return {name: random_condition(rng, name, *domains[name]) for name in names}, rng.randint(1, 3)


def edited(rng, rules, domains):
    rules = list(rules)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 5])):
        conditions, decision = rules.pop(rng.randrange(len(rules)))
        edits = [[], [(conditions, decision)], [(conditions, rng.randint(1, 3))]]
        edits += [[random_rule(rng, domains)], [(conditions, decision)] * 2]
        at = rng.randint(0, len(rules))
        rules[at:at] = rng.choice(edits[not rules :])
    return rules


def task_and_meaning(name, decisions, default):
    """The task, and what it makes of the decisions of the rules that apply."""
    order, effects = tuple(range(len(decisions))), {1: (1, 0, 0), 2: (1, 0, 0), 3: (0, 0, 1)}

    def or_default(meaning, nothing=None):
        return lambda hits: [meaning(hits) if hits else nothing if default is None else default]

    def as_set(hits):
        return tuple(sorted(set(hits)))

    return {
        "first": (name, or_default(lambda hits: hits[0])),
        "all-rules": (name, lambda hits: [as_set(hits)]),
        "decisions": (name, lambda hits: [as_set(hits)]),
        "majority": (name, or_default(lambda hits: max(sorted(hits), key=hits.count), 0)),
        "count": (name, lambda hits: [len(hits)]),
        "any": (name, lambda hits: [str(bool(hits)).lower()]),
        "unique": (Unique(), or_default(as_set)),
        "agreeing": (Agreeing(), or_default(as_set)),
        "priority": (Priority(name, places_by(decisions)), or_default(min)),
        "collect": (Ordered(name, order), or_default(lambda hits: tuple(sorted(hits)))),
        "rule-order": (Ordered(name, order), or_default(tuple)),
        "sum": (CollectSum(), or_default(sum)),
        "collect-count": (CollectCount(), or_default(len, 0)),
        "function": (
            LogicFunction([effects[decision] for decision in decisions], 1, "0"),
            lambda hits: [0, 1] if 3 in hits else [int(bool(hits))],
        ),
    }[name]


def rules_side(rules, domains, task, default):
    lines = [f"feature {name}: {declared}" for name, (declared, _) in domains.items()]
    lines += [f"{' & '.join(text for text, _ in c.values())} -> {d}" for c, d in rules]
    lines += [] if default is None else [f"else -> {default}"]
    task, meaning = task_and_meaning(task, [decision for _, decision in rules], default)
    values = {name: values for name, (_, values) in domains.items()}

    def answers(row):
        if any("in [" in domains[name][0] and row[name] not in values[name] for name in domains):
            return [None]
        return meaning([d for c, d in rules if all(test(row[n]) for n, (_, test) in c.items())])

    return Side(exactree.parse_rules("\n".join(lines)).with_task(task), values, answers)


def tree_side(rng, side):
    """Asks every feature, each of which must be finite but for any other value."""
    builder = TreeBuilder(side.source.features)

    def grow(row):
        if not (left := [name for name in side.values if name not in row]):
            return builder.leaf(side.answers(row)[0])
        values = side.values[name := rng.choice(left)]
        if not (feature := side.source.features[side.source.positions[name]]).is_number:
            return builder.ask(name, [(OneOf((v,)), grow(row | {name: v})) for v in values])
        node = grow(row | {name: values[0]})
        for value in values[1:]:
            above = Compare(">=", feature.read(value)), grow(row | {name: value})
            node = builder.ask(name, [(Compare("<", feature.read(value)), node), above])
        return node

    def answers(row):
        known = {n: row[n] if row[n] in own else "(other)" for n, own in side.values.items()}
        is_known = all(known[name] in own for name, own in side.values.items())
        return side.answers(known)[:1] if is_known else [None]

    return Side(builder.tree(grow({})), side.values, answers)


def table_side(rng, side):
    every = list(product(*([v for v in own if v != "(other)"] for own in side.values.values())))
    rows = rng.sample(every, rng.randint(1, len(every)))
    listed = {row: side.answers(dict(zip(side.values, row, strict=True)))[:1] for row in rows}
    table = exactree.Table(rows, [listed[row][0] for row in rows], list(side.values))
    values = dict(zip(side.values, map(set, zip(*rows, strict=True)), strict=True))
    return Side(table, values, lambda row: listed.get(tuple(map(row.get, side.values))))


def random_sides(rng):
    kinds = {f"f{index}": rng.choice(KINDS) for index in range(rng.randint(1, 4))}
    domains = {name: rng.choice(list(kind.items())) for name, kind in kinds.items()}
    rules = [random_rule(rng, domains) for _ in range(rng.randint(1, 8))]
    task, default = rng.choice(TASKS), rng.choice([None, 1, 7])
    sides = [rules_side(rules, domains, task, default)]
    if rng.random() < 0.3:
        name = rng.choice([*kinds, "more"])
        rules = [({n: c for n, c in own.items() if n != name}, d) for own, d in rules]
        domains = {**domains, name: rng.choice(list(kinds.get(name, rng.choice(KINDS)).items()))}
        rules = [(own, d) if own else random_rule(rng, domains) for own, d in rules]
    task = rng.choice(TASKS) if rng.random() < 0.2 else task
    default = rng.choice([None, 1, 7]) if rng.random() < 0.2 else default
    sides.append(rules_side(edited(rng, rules, domains), domains, task, default))
    for at, side in enumerate(sides):
        has_reals = any(1.5 in values for values in side.values.values())
        if rng.random() < 0.4:
            form = rng.choice([table_side] if has_reals else [table_side, tree_side])
            sides[at] = form(rng, side)
    return rng.sample(sides, 2)


def plain(answer):
    if isinstance(answer, tuple) and len(answer) < 2:
        return answer[0] if answer else None
    return str(answer).lower() if isinstance(answer, bool) else answer


@cache
def passes(condition, value):
    _, sign, operand = condition.split(maxsplit=2)
    if sign in SIGNS and operand in "pqr":
        return SIGNS[sign](value, operand)
    (term,) = exactree.parse_rules(f"{condition} -> 1").rules[0].terms
    return any(meets(value, option) for option in term.options) != term.negated


def holds(conditions, row):
    return all(passes(condition, row[condition.split()[0]]) for condition in conditions)


def compare(trial):
    old, new = random_sides(trial.rng)
    trial.problem = next((s.source for s in (old, new) if hasattr(s.source, "describe")), None)
    result = exactree.diff(old.source, new.source)
    axes = {n: {*old.values.get(n, ()), *new.values.get(n, ())} for n in old.values | new.values}
    counts, witnessed = dict.fromkeys(range(len(result.changes)), 0), set()
    for values in product(*axes.values()):
        row = dict(zip(axes, values, strict=True))
        before, after = (side.answers(row) for side in (old, new))
        inside = [at for at, change in enumerate(result.changes) if holds(change.conditions, row)]
        # A don't-care allows no answer as well.
        these, those = (
            {*map(plain, a), *[None] * (a == [0, 1])} for a in (before or [], after or [])
        )
        if not (these and those) or these & those:
            assert not inside, f"{row} has not changed, and is in {result.changes[inside[0]]}"
            continue
        assert len(inside) == 1, f"{row} goes from {before} to {after}, and is in {inside}"
        change = result.changes[inside[0]]
        for given, right in ((change.old, before), (change.new, after)):
            assert plain(given) == plain(tuple(map(plain, right))), f"{row} is not as in {change}"
        counts[inside[0]] += 1
        witnessed.add(inside[0])
    assert result.same == (not witnessed) and len(witnessed) == len(result.changes)
    assert all(holds(change.conditions, change.input) for change in result.changes)
    tables = [side.values for side in (old, new) if isinstance(side.source, exactree.Table)]
    free = [values for name, values in axes.items() if not any(name in own for own in tables)]
    if witnessed and any(values & {1.5, "(other)"} for values in free):
        assert result.changed_inputs is None
    else:
        assert result.changed_inputs == sum(counts.values())
        sizes = [change.inputs for change in result.changes]
        assert sizes == list(counts.values()) == sorted(sizes, reverse=True)
