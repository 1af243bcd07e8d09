"""Least depth beside pystreed, and fewest nodes beside imodels, on a folder of 0/1 tables.

python benchmarks/trees.py FOLDER [--minimize depth|nodes] [--only a,b] [--limit 60]

Each solver gets the table in memory and runs on one thread in a process of its own. A time-out
counts as the limit. The run fails if two solvers prove different values.
"""

import argparse
import copy
import warnings
from itertools import count
from pathlib import Path

import numpy as np

import exactree
from harness import WARM_UP, in_child, print_comparison, proved_value, warm_up


def arrays(table):
    features = np.column_stack([column.codes for column in table.columns]).astype(int)
    if features.max() > 1:
        raise SystemExit("the peers take only tables of 0 and 1")
    return features, table.decision.codes.astype(int)


def with_exactree(path, minimize):
    table = exactree.read(path)
    warm_up(table, minimize)
    # A fresh copy, so that nothing that an earlier repeat worked out is kept.
    return lambda: proved_value(exactree.solve(copy.copy(table), minimize))


def with_pystreed(path):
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


def with_imodels(path):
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


def runs(paths, minimize, peer, limit):
    for path in paths:
        ours = in_child(with_exactree, path, minimize, limit=limit)
        yield path.stem, ours, in_child(peer, path, limit=limit)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minimize", choices=PEERS)
    parser.add_argument("--only", type=lambda names: names.split(","))
    parser.add_argument("--limit", type=float, default=60)
    options = parser.parse_args()
    paths = sorted(options.folder.glob("*.csv"))
    paths = [path for path in paths if not options.only or path.stem in options.only]
    for minimize in [options.minimize] if options.minimize else PEERS:
        name, peer = PEERS[minimize]
        print_comparison(minimize, name, runs(paths, minimize, peer, options.limit))
        print()


if __name__ == "__main__":
    main()
