"""Trees with errors on 0/1 tables, beside pystreed.

python benchmarks/errors_binary.py DATA [--parts tuned,untuned,classes,nodes,workers]
    [--only a,b] [--depths 4,5] [--limit 60]

DATA has the folders noisy, binary and numeric. Each solver gets the table in memory and runs in a
process of its own. A time-out counts as the limit, and a case in which pystreed takes under 0.1 s
is left out. The run fails if the two prove different values.
"""

import argparse
import copy
import warnings
from itertools import count
from pathlib import Path

import numpy as np

import exactree
from harness import in_child, print_comparison, print_header, print_row, proved_value, warm_up
from trees import arrays

TUNED = ["anneal", "diabetes", "german-credit", "heart-cleveland", "hypothyroid", "kr-vs-kp"]
UNTUNED = {
    "noisy": ["australian-credit", "breast-wisconsin"],
    "binary": ["ionosphere", "soybean", "splice-1", "tic-tac-toe", "vehicle", "vote", "yeast"],
}
#: Tables of numbers with many classes. Each number is asked at its quintiles.
MANY_CLASSES = ["avila", "bean", "fault", "page", "segment"]
#: The errors allowed in the part on fewest nodes, whose trees have depth at most 5.
FEW_ERRORS = {"audiology": 2, "breast-wisconsin": 8, "hepatitis": 3, "lymph": 3, "vote": 5}
SHORTEST_PEER_SECONDS = 0.1


def table_at(path):
    if path.parent.name != "numeric":
        return exactree.read(path)
    *numbers, classes = np.loadtxt(path, delimiter=",", skiprows=1).T
    cuts = [np.unique(np.quantile(column, [0.2, 0.4, 0.6, 0.8])) for column in numbers]
    bits = [column > cut for column, own in zip(numbers, cuts, strict=True) for cut in own]
    return exactree.Table(np.array(bits, int).T, classes.astype(int))


def with_exactree(path, minimize, options):
    table = table_at(path)
    warm_up(table, minimize, **options)
    # A fresh copy, so that nothing that an earlier repeat worked out is kept.
    return lambda: proved_value(exactree.solve(copy.copy(table), minimize, **options))


def with_pystreed(path, minimize, options):
    from pystreed import STreeDClassifier

    warnings.filterwarnings("ignore", "No feasible tree")
    features, decisions = arrays(table_at(path))

    def fewest_errors():
        model = STreeDClassifier(max_depth=options["max_depth"], time_limit=10**6)
        return int((model.fit(features, decisions).predict(features) != decisions).sum())

    def fewest_nodes():
        for size in count(1):
            depth, most = min(size, options["max_depth"]), options["max_errors"]
            model = STreeDClassifier(
                max_depth=depth, max_num_nodes=size, upper_bound=most, time_limit=10**6
            )
            model.fit(features, decisions)
            if model.is_fitted() and (model.predict(features) != decisions).sum() <= most:
                return 2 * size + 1
        return None

    return fewest_errors if minimize == "errors" else fewest_nodes


def compare(cases, minimize, limit):
    def runs():
        for name, path, options in cases:
            theirs = in_child(with_pystreed, path, minimize, options, limit=limit)
            if theirs[0] >= SHORTEST_PEER_SECONDS:
                yield name, in_child(with_exactree, path, minimize, options, limit=limit), theirs

    print_comparison(minimize, "pystreed", runs())


def compare_workers(paths, depth, limit):
    print_header("table", "depth", "one worker, s", "two workers, s", "ratio")
    for name, path in paths.items():
        options = [{"max_depth": depth, "workers": workers} for workers in (1, 2)]
        one, two = (in_child(with_exactree, path, "errors", o, limit=limit)[0] for o in options)
        print_row(name, depth, float(one), float(two), one / two)


def main():
    def names(text):
        return text.split(",")

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", type=names, default="tuned,untuned,classes,nodes,workers")
    parser.add_argument("--only", type=names)
    parser.add_argument("--depths", type=lambda text: [*map(int, names(text))], default="4,5")
    parser.add_argument("--limit", type=float, default=60)
    options = parser.parse_args()

    def paths(folder, tables):
        chosen = [name for name in tables if not options.only or name in options.only]
        return {name: next((options.data / folder).glob(f"{name}.csv*")) for name in chosen}

    parts = {
        "tuned": paths("noisy", TUNED),
        "untuned": paths("noisy", UNTUNED["noisy"]) | paths("binary", UNTUNED["binary"]),
        "classes": paths("numeric", MANY_CLASSES),
        "nodes": paths("binary", FEW_ERRORS),
        "workers": paths("noisy", ["australian-credit", "diabetes", "german-credit"]),
    }
    for part in filter(parts.__getitem__, options.parts):
        print(f"\n## {part}\n")
        if part == "workers":
            compare_workers(parts[part], max(options.depths), options.limit)
        elif part == "nodes":
            cases = [
                (name, path, {"max_depth": 5, "max_errors": FEW_ERRORS[name]})
                for name, path in parts[part].items()
            ]
            compare(cases, "nodes", options.limit)
        else:
            cases = [
                (f"{name}, depth {depth}", path, {"max_depth": depth})
                for depth in options.depths
                for name, path in parts[part].items()
            ]
            compare(cases, "errors", options.limit)


if __name__ == "__main__":
    main()
