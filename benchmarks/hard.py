"""Optima that no peer proves, with one worker and with two.

python benchmarks/hard.py FOLDER [NAME…], where the folder has the CP4IM tables as CSV files.
"""

import sys
from pathlib import Path

import exactree
from harness import in_child, print_header, print_row, require_agreement, warm_up

SORTING = {"sorting 7 elements": 7, "sorting 8 elements": 8}
JOBS = [
    ("german-credit", "depth"),
    ("soybean", "nodes"),
    ("kr-vs-kp", "nodes"),
    ("breast-wisconsin", "nodes"),
    ("lymph", "average-depth"),
    ("hepatitis", "average-depth"),
    ("vote", "average-depth"),
    *((name, "average-depth") for name in SORTING),
]
LIMIT = 600


def with_workers(name, path, minimize, workers):
    table = exactree.read(path) if path else exactree.generate("sorting", n=SORTING[name])
    warm_up(table, minimize, workers=workers)

    def work():
        result = exactree.solve(table, minimize, workers=workers)
        assert result.status == "optimal"
        return result.total_path_length if minimize == "average-depth" else result.value

    return work


def main(folder, *names):
    print_header("table", "least", "value", "1 worker, s", "2 workers, s", "ratio")
    for name, cost in JOBS:
        if names and name not in names:
            continue
        path = None if name in SORTING else Path(folder, f"{name}.csv")
        if path and not path.exists():
            sys.exit(f"there is no {path}")
        one, value = in_child(with_workers, name, path, cost, 1, limit=LIMIT)
        two, other = in_child(with_workers, name, path, cost, 2, limit=LIMIT)
        require_agreement(name, value, other)
        shown = "total path length" if cost == "average-depth" else cost
        print_row(name, shown, value, one, two, one / two)


if __name__ == "__main__":
    main(*sys.argv[1:])
