"""The one oracle: plain brute force from the definitions. It shares nothing with the engines."""

from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import combinations, product
from math import inf, lcm
from operator import add, le, mul
from typing import NamedTuple

from exactree import RuleSystem, Table
from exactree_models.costs import LeafRules
from exactree_models.tasks import Task
from exactree_models.values import as_number

COSTS = ("depth", "nodes", "leaves", "average-depth", "cost", "average-cost")
ERROR_COSTS = ("errors", "penalized-errors")
KINDS = ("discernibility", "positive-region", "generalized-decision")


# Tables


def table_rows(table):
    """Rows of text, with floats (or None for missing) in the numeric columns."""
    return [
        tuple(
            (feature.rank if feature.levels else as_number)(text) if feature.is_number else text
            for feature, text in zip(table.features, table.row(index).values(), strict=True)
        )
        for index in range(len(table))
    ]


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
        if table.conflicts == "any":
            answers.append(set().union(*(d if isinstance(d, frozenset) else {d} for d in seen)))
        else:
            answers.append(set(seen) if len(seen) == 1 else {tuple(seen)})
    return answers


def table_questions(table, binary=False, ordinal=()):
    """(feature's index, each row's reply) for every question.

    `ordinal` has the order of values for columns that the table itself holds as plain categories.
    """
    rows = table_rows(table)
    for index, feature in enumerate(table.features):
        cells = [row[index] for row in rows]
        if feature.name in ordinal:
            cells = [None if c == "?" else ordinal[feature.name].index(c) for c in cells]
        elif not feature.is_number:
            singled_out = ([cell == value for cell in cells] for value in set(cells))
            yield from ((index, replies) for replies in (singled_out if binary else [cells]))
            continue
        for threshold, missing in product(set(cells) - {None}, (True, False) if binary else [None]):
            yield index, [missing if cell is None else cell <= threshold for cell in cells]


# Rule systems


class AnyDecision(Task):
    """A task with free choices: the decision of any applicable rule will do."""

    name = "any-decision"
    has_free_choices = True

    def answers(self, system, summary):
        return tuple(sorted({system.decisions[rule] for rule in summary})) or (0,)


def inputs(system):
    return list(product(*(range(feature.size) for feature in system.features)))


def right_answer(system, codes):
    applies = [
        number
        for number, box in enumerate(system.masks, 1)
        if all(mask >> codes[feature] & 1 for feature, mask in box.items())
    ]
    decision = dict(enumerate(system.decisions, 1))
    votes = Counter(decision[number] for number in applies)
    subsets = (tuple(rule + 1 for rule in subset) for subset in system.subsets)
    return {
        "all-rules": lambda: tuple(applies),
        "first": lambda: decision[applies[0]] if applies else system.default,
        "any": lambda: bool(applies),
        "count": lambda: len(applies),
        "decisions": lambda: tuple(sorted(votes)),
        "majority": lambda: max(sorted(votes), key=votes.get, default=system.default or 0),
        "conflicts": lambda: tuple(
            (a, b) for a, b in combinations(applies, 2) if decision[a] != decision[b]
        ),
        "subsets": lambda: tuple(w for w in subsets if set(w) <= set(applies)),
    }[system.task.name]()


def answers(system):
    return {codes: right_answer(system, codes) for codes in inputs(system)}


def walked(system, strategy, codes):
    """A strategy's answer for an input, and the features that it read."""
    given, asked = system.example(codes), []
    return strategy.walk(lambda name: asked.append(name) or given[name]), asked


def as_table(system: RuleSystem) -> Table:
    """A system whose features are read whole, with a row for each input and each of its answers."""
    plain = Plain.of(system)
    pairs = [
        (list(row.values()), str(answer))
        for row, answers in zip(plain.rows, plain.answers, strict=True)
        for answer in answers
    ]
    return Table(*zip(*pairs, strict=True), conflicts="any")


def _system_answers(system, codes):
    if system.task.name == "function":
        return {system.task.function(codes)}
    if system.task.name == AnyDecision.name:
        return set(right_answer(system.with_task("decisions"), codes)) or {0}
    if system.task.name not in ("some-rule", "all-decisions"):
        return {right_answer(system, codes)}
    applies = right_answer(system.with_task("all-rules"), codes)
    if system.task.name == "some-rule":
        return {(number,) for number in applies} or {()}
    decisions = {system.decisions[number - 1] for number in applies}
    return {
        some
        for some in combinations(applies, len(decisions))
        if {system.decisions[number - 1] for number in some} == decisions
    }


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


def _system_questions(system, axes, every, binary=False):
    """A number is cut at every gap between its points."""
    for index, feature in enumerate(system.features):
        values = [each[index] for each in every]
        if not feature.is_number:
            singled_out = ([value == one for value in values] for one in axes[index])
            yield from ((index, replies) for replies in (singled_out if binary else [values]))
            continue
        cuts = [point for point in axes[index] if point != "?"][: None if binary else -1]
        for cut, missing in product(cuts, (True, False) if binary else "?"):
            yield index, [missing if value == "?" else value > cut for value in values]


# Deterministic trees


class Plain(NamedTuple):
    """A table or a rule system as a bare set of inputs."""

    #: Each input as `predict` takes it, with the answers that will do and its weight.
    rows: list
    answers: list
    weights: list
    prices: list
    #: (feature's index, each input's reply)
    questions: list
    #: A table's own decisions, whatever its conflicts, and what a weight of 1 stands for.
    decisions: list | None = None
    weight_unit: Fraction = Fraction(1)
    leaf_rules: LeafRules = LeafRules()
    #: Whether errors are allowed even where no cost counts them.
    allows_errors: bool = False
    #: Pairs of features' indices, the earlier first, and each setup's price with its features.
    before: tuple = ()
    setups: tuple = ()

    @classmethod
    def of(cls, problem, binary=False, ordinal=()):
        prices = [feature.price for feature in problem.features]
        if isinstance(problem, Table):
            rows = [problem.row(index) for index in range(len(problem))]
            questions = list(table_questions(problem, binary, ordinal))
            answers, weights = right_answers(problem), problem.weights.tolist()
            decisions = problem.decision.codes.tolist()
            return cls(rows, answers, weights, prices, questions, decisions, problem.weight_unit)
        axes = [_points(problem, index) for index in range(len(prices))]
        every = list(product(*axes))
        rows = [dict(zip(problem.positions, values, strict=True)) for values in every]
        return cls(
            rows,
            [_system_answers(problem, problem.codes(row)) for row in rows],
            [problem.samples.get(values, 0) if problem.samples else 1 for values in every],
            prices,
            list(_system_questions(problem, axes, every, binary)),
        )

    def with_leaves(self, leaf_price=0, min_leaf=1, uncertainty=None, alpha=0, errors=False):
        rules = LeafRules(Fraction(str(leaf_price)), min_leaf, uncertainty, Fraction(str(alpha)))
        return self._replace(leaf_rules=rules, allows_errors=errors or bool(uncertainty))

    def front(self, names):
        """The least vectors of the named costs over all deterministic trees, sorted."""
        # Whole numbers are many times faster than fractions, so the units come off at the end.
        unit = lcm(*(price.denominator for price in [*self.prices, *dict(self.setups)]))
        awaited = {first for first, _ in self.before}
        remembered = awaited.union(*(members for _, members in self.setups))
        prices = [int(price * unit) for price in self.prices]
        total = sum(self.weights)
        units = {"cost": unit, "average-depth": total, "average-cost": total * unit}
        units |= dict.fromkeys(ERROR_COSTS, 1 / self.weight_unit)
        joins = [max if name in ("depth", "cost") else add for name in names]
        is_priced = any("cost" in name for name in names)
        is_weighted = any("average" in name for name in names)
        by_weight = _groups(self.weights).items()
        splits = {(f, frozenset(_groups(replies).values())) for f, replies in self.questions}
        errors_of = self._leaf_errors(self.allows_errors or set(names) & set(ERROR_COSTS), splits)
        leaf_price = self.leaf_rules.price / self.weight_unit

        @cache
        def vectors(rows, paid):
            if rows.bit_count() < self.leaf_rules.least_rows:
                return []
            found = set()
            if (errors := errors_of(rows)) is not None:
                own = {"nodes": 1, "leaves": 1, "errors": errors}
                own["penalized-errors"] = errors + leaf_price
                found.add(tuple(own.get(name, 0) for name in names))
                if not errors:
                    return list(found)
            weight = is_weighted and sum(w * (rows & some).bit_count() for w, some in by_weight)
            for feature, replies in splits:
                parts = [rows & reply for reply in replies if rows & reply]
                if any(b == feature and not paid >> a & 1 for a, b in self.before):
                    continue
                if len(parts) > 1 or (feature in awaited and not paid >> feature & 1):
                    price = 0 if paid >> feature & 1 else prices[feature]
                    for setup, members in self.setups:
                        if feature in members and not any(paid >> f & 1 for f in members):
                            price += int(setup * unit)
                    matters = feature in remembered or (is_priced and len(splits_of[feature]) > 1)
                    now_paid = paid | matters << feature
                    below = vectors(parts[0], now_paid)
                    for part in parts[1:]:
                        below = undominated(
                            {
                                tuple([join(a, b) for join, a, b in zip(joins, x, y, strict=True)])
                                for x in below
                                for y in vectors(part, now_paid)
                            }
                        )
                    own = {"depth": 1, "nodes": 1, "cost": price, "average-depth": weight}
                    own["average-cost"] = weight * price
                    step = [own.get(name, 0) for name in names]
                    found.update(tuple(map(add, step, vector)) for vector in below)
            return undominated(found)

        splits_of = {f: [s for s in splits if s[0] == f] for f in range(len(prices))}
        return [
            tuple(
                Fraction(v, units[name]) if name in units else v
                for name, v in zip(names, vector, strict=True)
            )
            for vector in vectors(2 ** len(self.rows) - 1, 0)
        ]

    def optimum(self, minimize, caps=None):
        """The least tuple of the costs in "a" or "a,b" within `caps`, or None if there is none."""
        names, caps = minimize.split(","), caps or {}
        vectors = self.front((*names, *caps))
        within = [v[: len(names)] for v in vectors if _at_most(v[len(names) :], caps.values())]
        return min(within, default=None)

    def trees(self, counts_errors=False, most=inf):
        """Every tree with its costs by name, or None if a set of rows has more than `most`.

        A tree is the set of its questions, each as its feature and the sets of rows that it makes.
        """
        splits = {(f, frozenset(_groups(replies).values())) for f, replies in self.questions}
        errors_of = self._leaf_errors(self.allows_errors or counts_errors, splits)

        @cache
        def grown(rows):
            """Each tree as its questions and its leaves."""
            if rows.bit_count() < self.leaf_rules.least_rows:
                return []
            errors = errors_of(rows)
            found = [] if errors is None else [((), (rows,))]
            if found and not (errors and counts_errors):
                return found
            own = {(f, frozenset(rows & r for r in replies) - {0}) for f, replies in splits}
            for feature, parts in own:
                for below in product(*map(grown, parts)) if len(parts) > 1 else ():
                    questions, leaves = (sum(each, ()) for each in zip(*below, strict=True))
                    found.append((((feature, parts), *questions), leaves))
                    if len(found) > most:
                        raise OverflowError
            return found

        @cache
        def weight(rows):
            return sum(w for row, w in enumerate(self.weights) if rows >> row & 1)

        def costs(questions, leaves):
            paths = [[f for f, parts in questions if leaf & sum(parts)] for leaf in leaves]
            depths, prices = map(len, paths), [sum(self.prices[f] for f in set(p)) for p in paths]
            errors = sum(map(errors_of, leaves)) * self.weight_unit
            own = {"nodes": len(questions) + len(leaves), "leaves": len(leaves), "errors": errors}
            own["penalized-errors"] = errors + self.leaf_rules.price * len(leaves)
            for name, values in (("depth", list(depths)), ("cost", prices)):
                total = sum(map(mul, values, map(weight, leaves)))
                own |= {name: max(values), f"average-{name}": Fraction(total, sum(self.weights))}
            return own

        try:
            return {frozenset(tree[0]): costs(*tree) for tree in grown(2 ** len(self.rows) - 1)}
        except OverflowError:
            return None

    def _leaf_errors(self, allows_errors, splits):
        """From a set of rows to the weight of its errors as a leaf, or None if it may be none."""
        if not allows_errors:
            every = set().union(*self.answers)
            allowed = [_bits(answer in own for own in self.answers) for answer in every]
            return lambda rows: 0 if any(rows & some == rows for some in allowed) else None
        classes, by_weight = _groups(self.decisions).values(), _groups(self.weights).items()

        def uncertainty(rows):
            counts = [(rows & some).bit_count() for some in classes]
            if self.leaf_rules.uncertainty == "me":
                return sum(counts) - max(counts)
            return sum(a * b for a, b in combinations(counts, 2))

        def errors(rows):
            is_split = any(0 < rows & reply < rows for _, replies in splits for reply in replies)
            if self.leaf_rules.uncertainty and is_split and uncertainty(rows) > most:
                return None
            votes = [
                sum(w * (rows & c & some).bit_count() for w, some in by_weight) for c in classes
            ]
            return sum(votes) - max(votes)

        most = self.leaf_rules.alpha * uncertainty(2 ** len(self.rows) - 1)
        return errors

    def certificate_size(self, row):
        replies = {
            frozenset(other for other, reply in enumerate(replies) if reply == replies[row])
            for _, replies in self.questions
        }
        return fewest_replies(replies, self.answers)

    def certificate_cost(self, row):
        """A feature that is paid for may as well be asked every question."""
        features, costs = range(len(self.prices)), []
        for paid in (s for size in range(len(features) + 1) for s in combinations(features, size)):
            asked = [replies for feature, replies in self.questions if feature in paid]
            left = [at for at in range(len(self.rows)) if all(r[at] == r[row] for r in asked)]
            if set.intersection(*(self.answers[at] for at in left)):
                costs.append(sum(self.prices[feature] for feature in paid))
        return min(costs)

    def ndt_cost(self):
        return max(map(self.certificate_cost, range(len(self.rows))))

    def restricted(self, kept):
        """Only the inputs at these places."""

        def some(values):
            return [values[at] for at in kept]

        questions = [(feature, some(replies)) for feature, replies in self.questions]
        return Plain(
            some(self.rows), some(self.answers), some(self.weights), self.prices, questions
        )

    def ndt_depth(self):
        return max(map(self.certificate_size, range(len(self.rows))))


def front(problem, names):
    """The least vectors of the named costs over all deterministic trees, sorted."""
    return Plain.of(problem).front(names)


def front_of_function(features, answer, free=...):
    """The least (depth, leaves, nodes) over all trees. Inputs that answer `free` need no leaf."""
    answers = {codes: answer(codes) for codes in product(*(range(f.size) for f in features))}

    def splits(box):
        for at, (feature, codes) in enumerate(zip(features, box, strict=True)):
            for cut in range(len(feature.cuts)) if feature.is_number else [None]:
                masks = map(feature.mask, feature.tests(cut))
                parts = [tuple(code for code in codes if mask >> code & 1) for mask in masks]
                if len(parts := [part for part in parts if part]) > 1:
                    yield [(*box[:at], part, *box[at + 1 :]) for part in parts]

    @cache
    def vectors(box):
        found = {answers[codes] for codes in product(*box)}
        if len(found) == 1:
            return [(0, 0, 0) if found == {free} else (0, 1, 1)]
        options = []
        for parts in splits(box):
            sums = [(1, 0, 1)]
            for part in parts:
                pairs = product(sums, vectors(part))
                sums = undominated(
                    {(max(a[0], b[0] + 1), a[1] + b[1], a[2] + b[2]) for a, b in pairs}
                )
            options += sums
        return undominated(set(options))

    whole = tuple(tuple(range(feature.size)) for feature in features)
    return [dict(zip(("depth", "leaves", "nodes"), v, strict=True)) for v in vectors(whole)]


def optimum(problem, minimize, caps=None):
    return Plain.of(problem).optimum(minimize, caps)


def least(problem, cost):
    return optimum(problem, cost)[0]


def undominated(vectors):
    """Those that no other beats, sorted."""
    if len(vectors) == 1:
        return list(vectors)
    kept = []
    for vector in sorted(vectors):
        if not any(all(map(le, other, vector)) for other in kept):
            kept.append(vector)
    return kept


def _at_most(first, second):
    return all(a <= b for a, b in zip(first, second, strict=True))


def _bits(flags):
    return sum(flag << place for place, flag in enumerate(flags))


def _groups(values):
    groups = {}
    for place, value in enumerate(values):
        groups[value] = groups.get(value, 0) | 1 << place
    return groups


# Certificates and nondeterministic trees


def fewest_replies(replies, answers):
    """The fewest of these sets of rows whose common rows share an answer, or are none."""
    for size in range(len(replies) + 1):
        for some in combinations(replies, size):
            rows = set(range(len(answers))).intersection(*some)
            if not rows or set.intersection(*(answers[row] for row in rows)):
                return size
    raise AssertionError


def certificate_sizes(problem):
    plain = Plain.of(problem)
    return [plain.certificate_size(row) for row in range(len(plain.rows))]


def largest_certificate(system):
    """h^a, for whole-feature questions."""
    answer, count = answers(system), len(system.features)
    uncertified = set(answer)
    for size in range(count + 1):
        for kept in combinations(range(count), size):
            seen = {}
            for codes, given in answer.items():
                seen.setdefault(tuple(codes[f] for f in kept), set()).add(given)
            uncertified = {x for x in uncertified if len(seen[tuple(x[f] for f in kept)]) > 1}
        if not uncertified:
            break
    return size


def largest_over_all_tuples(table):
    """M, for a table of categorical columns."""
    columns, answers = list(zip(*table_rows(table), strict=True)), right_answers(table)
    choices = [[{r for r, x in enumerate(c) if x == value} for value in set(c)] for c in columns]
    return max(fewest_replies(replies, answers) for replies in product(*choices))


def ndt_front(table):
    """The least (depth, nodes, leaves) over all nondeterministic trees of a small table."""
    answers, questions = right_answers(table), [replies for _, replies in table_questions(table)]

    def beside(these, those):
        return {(max(a[0], b[0]), a[1] + b[1], a[2] + b[2]) for a in these for b in those}

    @cache
    def one_root(rows, owed):
        """Trees at a place with these rows, which must cover the owed ones."""
        if set.intersection(*(answers[row] for row in rows)):
            return {(0, 1, 1)}
        found = set()
        for replies in questions:
            parts = {tuple(r for r in rows if replies[r] == replies[row]) for row in owed}
            if rows not in parts:
                below = {(0, 0, 0)}
                for part in parts:
                    below = beside(below, forest(part, tuple(r for r in owed if r in part)))
                found |= {(depth + 1, nodes + 1, leaves) for depth, nodes, leaves in below}
        return undominated(found)

    @cache
    def forest(rows, owed):
        found = set(one_root(rows, owed))
        for size in range(1, len(owed)):
            for some in combinations(owed[1:], size):
                others = tuple(row for row in owed if row not in some)
                found |= beside(one_root(rows, others), forest(rows, some))
        return undominated(found)

    everything = tuple(range(len(table)))
    return [
        dict(zip(("depth", "nodes", "leaves"), v, strict=True))
        for v in forest(everything, everything)
    ]


# Reducts


def rows_of(table):
    return [tuple(table.row(row).values()) for row in range(len(table))]


def kept_by(table, columns, kind):
    """What these columns preserve."""
    rows = [tuple(row[column] for column in columns) for row in rows_of(table)]
    decisions = table.decision.codes.tolist()
    if table.conflicts == "any":
        answers = list(zip(rows, right_answers(table), strict=True))
        return all(set.intersection(*(a for other, a in answers if other == row)) for row in rows)
    if kind == "discernibility":
        pairs = combinations(range(len(rows)), 2)
        return {(i, j) for i, j in pairs if rows[i] != rows[j] and decisions[i] != decisions[j]}
    sets = [{d for other, d in zip(rows, decisions, strict=True) if other == row} for row in rows]
    return sets if kind == "generalized-decision" else [len(each) == 1 for each in sets]


def all_reducts(table, kind="discernibility", include=(), exclude=()):
    columns = range(len(table.names))
    whole, found = kept_by(table, columns, kind), []
    for size in range(len(columns) + 1):
        for chosen in combinations(columns, size):
            names = {table.names[column] for column in chosen}
            if not names >= set(include) or names & set(exclude):
                continue
            is_minimal = not any(names >= set(each) for each in found)
            if is_minimal and kept_by(table, chosen, kind) == whole:
                found.append(tuple(table.names[column] for column in chosen))
    return found


def papers_matrix(table, sort=False):
    """Algorithm 1 line by line, or with `sort` Algorithm 2: the rows as sets, and the columns."""
    labelled = zip(rows_of(table), table.decision.codes.tolist(), strict=True)
    rows = [
        {name for name, a, b in zip(table.names, x, y, strict=True) if a != b and d != e}
        for (x, d), (y, e) in combinations(labelled, 2)
    ]
    rows = [row for row in rows if row]
    if sort:
        rows.sort(key=len)
    rows = [p for p in rows if not any(p > q for q in rows)]
    ones = {name: {at for at, row in enumerate(rows) if name in row} for name in table.names}
    columns = [m for m in ones if ones[m] and not any(n > ones[m] for n in ones.values())]
    return rows, columns


# Rules


def decided_inputs(problem):
    """Each row or input as values, with the decisions that will do. None is no decision."""
    if isinstance(problem, Table):
        rows = [
            tuple(
                f.read(text)
                for f, text in zip(problem.features, problem.row(at).values(), strict=True)
            )
            for at in range(len(problem))
        ]
        return list(zip(rows, right_answers(problem), strict=True))
    if problem.task.name in ("all-rules", "some-rule", "all-decisions"):
        problem = problem.with_task("decisions")
    found = []
    for codes in inputs(problem):
        if problem.task.name == "outputs":
            right = set(problem.answers(codes))
            right |= {None} if len(right) == 2**problem.task.width else set()
        else:
            right = _system_answers(problem, codes)
        if problem.task.name == "decisions":
            right = {each if len(each) > 1 else next(iter(each), None) for each in right}
        found.append((tuple(problem.example(codes).values()), right))
    return found


def _conditions(feature, cells, equations):
    """The sets of rows that one condition on a feature can select."""
    values = set(cells)
    if equations:
        sets = [{value} for value in values]
    elif feature.is_number:
        numbers = values - {"?"}
        ranges = [{x for x in numbers if low <= x <= high} for low in numbers for high in numbers]
        sets = [{"?"}, *ranges, *(each | {"?"} for each in ranges)]
    else:
        sets = [some for size in range(1, len(values)) for some in combinations(values, size)]
    return {_bits([cell in allowed for cell in cells]) for allowed in sets}


def fewest_rules(problem, default=None, equations=False):
    """The least number of rules, and then of conditions, from every rule that there is."""
    rows, right = zip(*decided_inputs(problem), strict=True)
    lengths = {_bits([True] * len(rows)): 0}
    for feature, cells in zip(problem.features, zip(*rows, strict=True), strict=True):
        narrowed = product(list(lengths.items()), _conditions(feature, cells, equations))
        for (met, length), selected in narrowed:
            lengths[met & selected] = min(lengths.get(met & selected, length + 1), length + 1)
    allowing = [_bits([a in own for own in right]) for a in set().union(*right) - {None}]
    true = {met: n for met, n in lengths.items() if any(not met & ~own for own in allowing)}
    useful = [
        (met, length)
        for met, length in true.items()
        if not any(met != wider and not met & ~wider and n <= length for wider, n in true.items())
    ]

    @cache
    def least_for(left):
        if not left:
            return 0, 0
        rest = ((least_for(left & ~met), length) for met, length in useful if met & left & -left)
        return min((rules + 1, conditions + length) for (rules, conditions), length in rest)

    return least_for(_bits([default not in own for own in right]))


def best_rules(problem, each, default=None):
    """The length and the coverage of the best rule of each distinct row."""
    decided, found = decided_inputs(problem), []
    for row, own in dict(decided).items():
        sizes = []
        for kept in product((False, True), repeat=len(row)):
            alike = (
                a
                for other, a in decided
                if all(x == y or not k for x, y, k in zip(row, other, kept, strict=True))
            )
            if set.intersection(*(meeting := list(alike))) - {None}:
                sizes.append((sum(kept), len(meeting)))
        if default not in own:
            found.append(min(sizes, key=lambda s: (s[0], -s[1])[:: 1 if each == "length" else -1]))
    return found
