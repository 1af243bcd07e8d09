"""Average depth, fronts and hypotheses against a plain memoized recursion over all subtables.

    python benchmarks/subtables.py DATA_FOLDER [NAME…]

The recursion has row sets as Python integers and returns only values. exactree's time also covers
building the trees as arrays and checking them. Neither covers reading the file, or making the
Python nodes of those trees.
"""

import sys
from functools import cache, reduce
from pathlib import Path
from statistics import geometric_mean

import exactree
from harness import in_child, print_header, print_row, require_agreement

LIMIT = 120
TABLES = ("house-votes", "lymphography", "mushroom", "nursery")
JOBS = (
    "average-depth",
    "pareto",
    *(f"{kind} {cost}" for kind in ("hypotheses", "both", "proper") for cost in ("depth", "nodes")),
)


class Recursion:
    def __init__(self, table):
        def row_sets(column):
            sets = [0] * len(column.values)
            for row, code in enumerate(column.codes.tolist()):
                sets[code] |= 1 << row
            return sets

        self.all_rows = (1 << len(table)) - 1
        self.columns = [row_sets(column) for column in table.columns]
        decisions = row_sets(table.decision)
        self.same_decision = [decisions[code] for code in table.decision.codes.tolist()]

    def is_pure(self, rows):
        return rows & self.same_decision[rows.bit_length() - 1] == rows

    def splits(self, rows):
        for column in self.columns:
            if len(parts := [part for holding in column if (part := rows & holding)]) > 1:
                yield parts

    def total_path_length(self):
        @cache
        def least(rows):
            if self.is_pure(rows):
                return 0
            return rows.bit_count() + min(sum(map(least, parts)) for parts in self.splits(rows))

        return least(self.all_rows)

    def front(self):
        def undominated(points):
            kept = []
            for point in sorted(points):
                if not kept or point[1] < kept[-1][1]:
                    kept.append(point)
            return kept

        def added(first, second):
            return undominated((a + c, b + d) for a, b in first for c, d in second)

        @cache
        def front(rows):
            if self.is_pure(rows):
                return [(1, 0)]
            root = [(1, rows.bit_count())]
            return undominated(
                point
                for parts in self.splits(rows)
                for point in reduce(added, map(front, parts), root)
            )

        return front(self.all_rows)

    def with_hypotheses(self, kind, cost):
        join, leaf = (max, 0) if cost == "depth" else (sum, 1)

        def best_guess(rows, refutations):
            lows = [min(cost for _, cost in options) for options in refutations]
            guesses = 1
            for options, low in zip(refutations, lows, strict=True) if leaf else ():
                best = [part for part, cost in options if cost == low]
                rows, guesses = rows & sum(best), guesses * len(best)
            return join(lows) + leaf * (rows.bit_count() == guesses)

        def best_row(rows, refutations):
            # The rows, grouped by what guessing them costs so far.
            groups = {0: rows}
            for options in refutations:
                before, groups = groups, {}
                for so_far, group in before.items():
                    for part, cost in options:
                        if both := group & part:
                            total = join((so_far, cost))
                            groups[total] = groups.get(total, 0) | both
            return min(groups) + leaf

        @cache
        def least(rows):
            if self.is_pure(rows):
                return leaf
            asking, refutations = [], []
            for parts in self.splits(rows):
                costs = list(map(least, parts))
                asking.append(join(costs))
                others = (join(costs[:at] + costs[at + 1 :]) for at in range(len(parts)))
                refutations.append(list(zip(parts, others, strict=True)))
            guessing = (best_row if kind == "proper" else best_guess)(rows, refutations)
            return 1 + (min(guessing, *asking) if kind == "both" else guessing)

        return least(self.all_rows)


def load(folder, name):
    if name == "sorting-6":
        return exactree.generate("sorting", n=6)
    return exactree.read(Path(folder) / "tables" / f"{name}.csv")


def by_recursion(folder, name, job):
    table = load(folder, name)
    if job == "average-depth":
        return lambda: Recursion(table).total_path_length()
    if job == "pareto":
        return lambda: Recursion(table).front()
    return lambda: Recursion(table).with_hypotheses(*job.split())


def by_exactree(folder, name, job):
    def work(table):
        if job == "pareto":
            result = exactree.pareto(table)
            value = [(point.costs["nodes"], point.total_path_length) for point in result.points]
        elif job == "average-depth":
            value = (result := exactree.solve(table, job)).total_path_length
        else:
            kind, cost = job.split()
            value = (result := exactree.solve(table, cost, queries=kind)).value
        return value if result.status == "optimal" else None

    work(exactree.generate("sorting", n=5))
    table = load(folder, name)
    return lambda: work(table)


def main(folder, *names):
    print_header("table", "job", "recursion, s", "exactree, s", "times faster")
    ratios = []
    for name in names or (*TABLES, "sorting-6"):
        for job in JOBS:
            plain, expected = in_child(by_recursion, folder, name, job, limit=LIMIT)
            ours, value = in_child(by_exactree, folder, name, job, limit=LIMIT, repeat_for=0.8)
            if value is None:
                raise SystemExit(f"{name}, {job}: exactree has no proof")
            require_agreement(f"{name}, {job}", expected, value)
            print_row(name, job, plain, ours, plain / ours)
            ratios += [plain / ours] * (plain > 1)
    if ratios:
        mean = geometric_mean(ratios)
        print(
            f"\nWhere the recursion takes over a second: {mean:.0f}×, at least {min(ratios):.0f}×"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
