"""Brute force for certificates and nondeterministic trees."""

from functools import cache
from itertools import combinations, product

from tests.oracles import right_answers, table_questions, table_rows


def fewest_replies(replies, answers):
    """The fewest of these sets of rows whose common rows share an answer, or are none."""
    for size in range(len(replies) + 1):
        for some in combinations(replies, size):
            rows = set(range(len(answers))).intersection(*some)
            if not rows or set.intersection(*(answers[row] for row in rows)):
                return size
    raise AssertionError


def certificate_sizes(table):
    answers, questions = right_answers(table), [replies for _, replies in table_questions(table)]
    return [
        fewest_replies(
            {frozenset(r for r, x in enumerate(q) if x == q[row]) for q in questions}, answers
        )
        for row in range(len(table))
    ]


def largest_over_all_tuples(table):
    """M, for a table of categorical columns."""
    columns, answers = list(zip(*table_rows(table), strict=True)), right_answers(table)
    choices = [[{r for r, x in enumerate(c) if x == value} for value in set(c)] for c in columns]
    return max(fewest_replies(replies, answers) for replies in product(*choices))


def ndt_front(table):
    """The least (depth, nodes, leaves) over all nondeterministic trees of a small table."""
    answers, questions = right_answers(table), [replies for _, replies in table_questions(table)]

    def least(vectors):
        return {
            v for v in vectors if not any(w != v and all(map(int.__le__, w, v)) for w in vectors)
        }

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
        return least(found)

    @cache
    def forest(rows, owed):
        found = set(one_root(rows, owed))
        for size in range(1, len(owed)):
            for some in combinations(owed[1:], size):
                others = tuple(row for row in owed if row not in some)
                found |= beside(one_root(rows, others), forest(rows, some))
        return least(found)

    everything = tuple(range(len(table)))
    return [
        dict(zip(("depth", "nodes", "leaves"), v, strict=True))
        for v in forest(everything, everything)
    ]
