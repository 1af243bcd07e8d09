"""Optima that no peer proves, with one worker and with two.

python benchmarks/hard.py FOLDER, where the folder has the CP4IM tables as CSV files.
"""

import sys
from pathlib import Path

import exactree
from harness import in_child, print_header, print_row
from trees import WARM_UP

JOBS = [
    ("german-credit", "depth"),
    ("soybean", "nodes"),
    ("kr-vs-kp", "nodes"),
    ("breast-wisconsin", "nodes"),
    ("lymph", "average-depth"),
    ("hepatitis", "average-depth"),
    ("vote", "average-depth"),
    ("sorting 7 elements", "average-depth"),
]
LIMIT = 600


def with_workers(path, minimize, workers):
    table = exactree.read(path) if path.exists() else exactree.generate("sorting", n=7)
    exactree.solve(WARM_UP, minimize)

    def work():
        result = exactree.solve(table, minimize, workers=workers)
        assert result.status == "optimal"
        return result.total_path_length if minimize == "average-depth" else result.value

    return work


if __name__ == "__main__":
    print_header("table", "least", "value", "1 worker, s", "2 workers, s", "ratio")
    for name, cost in JOBS:
        file = Path(sys.argv[1], f"{name}.csv")
        if not file.exists() and not name.startswith("sorting"):
            sys.exit(f"there is no {file}")
        (one, value), (two, other) = (
            in_child(with_workers, file, cost, n, limit=LIMIT) for n in (1, 2)
        )
        assert value == other or None in (value, other)
        shown = "total path length" if cost == "average-depth" else cost
        print_row(name, shown, value, one, two, one / two)
