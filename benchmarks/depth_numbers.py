"""Least depth on raw numbers, beside pycontree.

python benchmarks/depth_numbers.py DATA [whole samples public] [--limit 20]

DATA has the folder numeric. pycontree tries the depths 1, 2 and so on until it makes no error. Of
equal rows, only the first is kept. A time-out counts as the limit, and a table on which pycontree
takes under 0.1 s is left out. The run fails if the two prove different depths.
"""

import copy
from itertools import count

import numpy as np

import exactree
from harness import (
    in_child,
    keel_file,
    numeric_arrays,
    numeric_table,
    print_comparison,
    proved_value,
    run_parts,
    warm_up,
)

WHOLE = "bank wilt bidding occupancy"
SAMPLES = {
    250: "avila bean eeg fault magic raisin segment",
    600: "bidding htru page rice",
    1500: "occupancy room wilt",
}
PUBLIC = "bupa heart ionosphere sonar wdbc wisconsin"
SHORTEST_PEER_SECONDS = 0.1


def arrays(path, size):
    """The numbers and the classes of the distinct rows among `size` random ones, or among all."""
    numbers, classes = numeric_arrays(path)
    chosen = np.random.default_rng(1).permutation(len(classes))[:size]
    numbers, firsts = np.unique(numbers[chosen], axis=0, return_index=True)
    return numbers, np.unique(classes[chosen][firsts], return_inverse=True)[1]


def with_exactree(path, size):
    table = numeric_table(*arrays(path, size))
    warm_up(table, "depth")
    # A fresh copy, so that nothing that an earlier repeat worked out is kept.
    return lambda: proved_value(exactree.solve(copy.copy(table)))


def with_pycontree(path, size):
    from pycontree import ConTree

    numbers, classes = arrays(path, size)

    def is_enough(depth):
        model = ConTree(max_depth=depth, time_limit=10**6)
        model.fit(numbers, classes)
        return (model.predict(numbers) == classes).all()

    return lambda: next(filter(is_enough, count(1)))


def compare(tables, limit):
    def runs():
        for name, path, size in tables:
            theirs = in_child(with_pycontree, path, size, limit=limit)
            if theirs[0] >= SHORTEST_PEER_SECONDS:
                yield name, in_child(with_exactree, path, size, limit=limit), theirs

    print_comparison("depth", "pycontree", runs())


def whole(folder, limit):
    compare([(name, folder / "numeric" / f"{name}.csv.gz", None) for name in WHOLE.split()], limit)


def samples(folder, limit):
    tables = [
        (f"{name}, {size} rows", folder / "numeric" / f"{name}.csv.gz", size)
        for size, names in SAMPLES.items()
        for name in names.split()
    ]
    compare(tables, limit)


def public(_, limit):
    compare([(name, keel_file(name), None) for name in PUBLIC.split()], limit)


if __name__ == "__main__":
    run_parts(__doc__, {"whole": whole, "samples": samples, "public": public}, limit=20)
