"""The fewest nodes of a tree with no errors on raw numbers: the bounds, and the seconds to them.

python benchmarks/sizes.py DATA [tuned] [untuned] [--limit 10]

DATA has the folders small and numeric. The untuned tables are samples of those in numeric.
"""

import copy

import numpy as np

import exactree
from harness import print_header, print_row, run_parts, warm_up

SAMPLED_ROWS = {
    "bank": 1000,
    "raisin": 120,
    "rice": 250,
    "occupancy": 900,
    "page": 300,
    "segment": 100,
    "magic": 90,
    "htru": 700,
    "eeg": 50,
    "fault": 150,
}


def sample(folder, name):
    rows = np.loadtxt(folder / "numeric" / f"{name}.csv.gz", delimiter=",", skiprows=1)
    rows = np.random.default_rng(0).permutation(rows)[: SAMPLED_ROWS[name]]
    return exactree.Table(rows[:, :-1], rows[:, -1].astype(int))


def print_bounds(tables, limit):
    print_header("table", "rows", "lower bound", "nodes", "seconds")
    for name, table in tables:
        warm_up(table, "nodes")
        result = exactree.solve(copy.copy(table), "nodes", time_limit=limit)
        print_row(name, len(table), result.lower_bound, result.value, result.seconds)


def tuned(folder, limit):
    paths = [*sorted(folder.glob("small/*.csv")), folder / "numeric" / "wilt.csv.gz"]
    print_bounds(((path.name.split(".")[0], exactree.read(path)) for path in paths), limit)


def untuned(folder, limit):
    print_bounds(((name, sample(folder, name)) for name in SAMPLED_ROWS), limit)


if __name__ == "__main__":
    run_parts(__doc__, {"tuned": tuned, "untuned": untuned}, limit=10)
