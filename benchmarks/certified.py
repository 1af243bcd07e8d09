"""python benchmarks/certified.py FOLDER [PART…] [--limit SECONDS]

Certifies the optima of FOLDER's binary tables, and compares the CPU time with the plain search's.
"""

import statistics
import tempfile
import time
from pathlib import Path

import exactree
from harness import print_header, print_row, run_parts

UNKNOWN_DEPTHS = ("splice-1",)
NODES = (
    *("audiology", "hepatitis", "lymph", "mushroom", "primary-tumor", "segment", "tic-tac-toe"),
    *("vote", "soybean", "kr-vs-kp"),
)
AVERAGES = ("hepatitis", "lymph", "vote")
SLOW_REDUCTS = ("german-credit", "ionosphere", "splice-1")
REPEAT_FOR = 0.2
# A run that spends longer on imports and compiling is made again.
MOST_LOADING = 0.05


def timed(work):
    """The median CPU seconds of a function, and its result. A quick one runs several times."""
    times = []
    while sum(times) < REPEAT_FOR:
        started = time.process_time()
        result = work()
        if getattr(result, "loading_seconds", 0) < MOST_LOADING:
            times.append(time.process_time() - started)
    return statistics.median(times), result


def compare(paths, find, limit):
    """`find` is called with a table, and options that `solve` and `reduct` share."""
    print_header("table", "value", "plain, s", "certified, s", "ratio", "verify, s", "file, kB")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "bound.proof")
        for path in paths:
            table = exactree.read(path)
            if not ratios:  # Loads the kernels.
                find(table, certify=file, time_limit=limit)
                exactree.verify(table, file)
            plain, _ = timed(lambda table=table: find(table, time_limit=limit))
            both, result = timed(lambda table=table: find(table, certify=file, time_limit=limit))
            if not (result.certified and result.status == "optimal"):
                print_row(path.stem, result.uncertified or result.status, plain, both, "", "", "")
                continue
            again, verdict = timed(lambda table=table: exactree.verify(table, file))
            if not verdict.valid or verdict.lower_bound != result.value:
                raise SystemExit(f"{path.stem}: the saved certificate is refused: {verdict}")
            ratios.append(both / plain)
            size = file.stat().st_size / 1000
            print_row(path.stem, result.value, plain, both, ratios[-1], again, size)
    print_row("geometric mean", "", "", "", statistics.geometric_mean(ratios), "", "")


def tables(folder, names=None):
    paths = sorted((folder / "binary").glob("*.csv"))
    return [p for p in paths if (p.stem in names if names else p.stem not in UNKNOWN_DEPTHS)]


def trees(minimize, names=None):
    def find(table, **options):
        return exactree.solve(table, minimize, **options)

    return lambda folder, limit: compare(tables(folder, names), find, limit)


def reducts(folder, limit):
    paths = [path for path in tables(folder) if path.stem not in SLOW_REDUCTS]
    compare(paths, exactree.reduct, limit)


PARTS = {
    "depth": trees("depth"),
    "nodes": trees("nodes", NODES),
    "average-depth": trees("average-depth", AVERAGES),
    "reduct": reducts,
}

if __name__ == "__main__":
    run_parts(__doc__, PARTS, limit=120)
