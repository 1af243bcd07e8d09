"""Least depth beside pystreed, and fewest nodes beside imodels, on a folder of 0/1 tables.

python benchmarks/trees.py FOLDER [--minimize depth|nodes] [--only a,b] [--limit 60]

Each solver gets the table in memory and runs on one thread in a process of its own. A time-out
counts as the limit. The run fails if two solvers prove different values.
"""

import argparse
import copy
import sys
import warnings
from itertools import count
from pathlib import Path

import numpy as np

import exactree
from harness import geometric_mean, in_child, print_header, print_row

WARM_UP = exactree.Table([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0], [1, 1, 1]], [0, 1, 1, 0, 1])


def arrays(table):
    features = np.column_stack([column.codes for column in table.columns]).astype(int)
    if features.max() > 1:
        raise SystemExit("the peers take only tables of 0 and 1")
    return features, table.decision.codes.astype(int)


def with_exactree(path, minimize):
    table = exactree.read(path)
    exactree.solve(WARM_UP, minimize)

    def work():
        # A fresh copy, so that nothing that an earlier repeat worked out is kept.
        result = exactree.solve(copy.copy(table), minimize)
        return result.value if result.status == "optimal" else None

    return work


def with_pystreed(path, _):
    from pystreed import STreeDClassifier

    warnings.filterwarnings("ignore", "No feasible tree")
    features, decisions = arrays(exactree.read(path))

    def work():
        for depth in count(1):
            model = STreeDClassifier(max_depth=depth, upper_bound=0)
            model.fit(features, decisions)
            if model.is_fitted() and (model.predict(features) == decisions).all():
                return depth
        return None

    return work


def with_imodels(path, _):
    from imodels import FastSmallTreeClassifier

    def fewest_nodes(features, decisions, questions):
        # One error then costs more than all the questions of a perfect tree.
        penalty = 1 / ((questions + 1) * len(decisions))
        model = FastSmallTreeClassifier(regularization=penalty, time_limit=None)
        model.fit(features, decisions)
        assert (model.predict(features) == decisions).all()
        return 2 * model.n_leaves_ - 1

    table = exactree.read(path)
    questions = exactree.solve(table, "leaves", engine="greedy").value - 1
    features, decisions = arrays(table)
    fewest_nodes(*arrays(WARM_UP), 4)
    return lambda: fewest_nodes(features, decisions, questions)


PEERS = {"depth": ("pystreed", with_pystreed), "nodes": ("imodels", with_imodels)}


def compare(paths, minimize, limit):
    name, peer = PEERS[minimize]
    print_header("table", minimize, "exactree, s", f"{name}, s", "ratio")
    ratios, agreed = [], True
    for path in paths:
        ours, value = in_child(with_exactree, path, minimize, limit=limit)
        theirs, their_value = in_child(peer, path, minimize, limit=limit)
        if None not in (value, their_value) and value != their_value:
            agreed, value = False, f"{value}, but {name} has {their_value}"
        ratios.append(theirs / ours)
        shown = theirs if their_value is not None else f"> {limit:g}"
        print_row(path.stem, "unproved" if value is None else value, ours, shown, ratios[-1])
    print_row("geometric mean", "", "", "", geometric_mean(ratios))
    print()
    return agreed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minimize", choices=PEERS)
    parser.add_argument("--only", type=lambda names: names.split(","))
    parser.add_argument("--limit", type=float, default=60)
    options = parser.parse_args()
    paths = sorted(options.folder.glob("*.csv"))
    paths = [path for path in paths if not options.only or path.stem in options.only]
    costs = [options.minimize] if options.minimize else PEERS
    agreements = [compare(paths, minimize, options.limit) for minimize in costs]
    sys.exit(0 if all(agreements) else "the solvers disagree")


if __name__ == "__main__":
    main()
