"""The SAT and CP-SAT engines, and nondeterministic trees.

python benchmarks/logic.py trees FOLDER       depth and nodes of each table, by sat and cpsat
python benchmarks/logic.py ndt-depth FOLDER   h^a of each table or rule system, by each engine
python benchmarks/logic.py ndt-nodes          fewest nodes on generated systems of 8 binary features
"""

import argparse
from pathlib import Path

import exactree
from harness import print_header, print_row

NDT_TASKS = ("any", "first", "all-rules", "decisions", "majority")


def cell(problem, limit, minimize="depth", **options):
    """The seconds that a proof took, or the bounds at the limit."""
    result = exactree.solve(problem, minimize, time_limit=limit, **options)
    if result.status == "optimal":
        return f"{result.value} in {float(f'{result.seconds:.2g}'):g} s"
    return f"{result.lower_bound}..{result.value} ({result.stopped})"


def trees(paths, limit):
    runs = [(cost, engine) for cost in ("depth", "nodes") for engine in ("sat", "cpsat")]
    print_header("table", *(f"{cost}, {engine}" for cost, engine in runs))
    for path in paths:
        table = exactree.read(path)
        print_row(path.stem, *(cell(table, limit, cost, engine=engine) for cost, engine in runs))


def ndt_depth(paths, limit):
    engines = ("search", "sat", "cpsat")
    print_header("problem", *engines)
    for path in paths:
        problem = exactree.read(path)
        print_row(path.stem, *(cell(problem, limit, tree="ndt", engine=each) for each in engines))


def ndt_nodes(_, limit):
    print_header("task", "seed", "DDT", "NDT")
    for seed, task in enumerate(NDT_TASKS * 2, 10):
        shape = {"n": 8, "rules": 8, "shortest": 2, "longest": 4}
        system = exactree.generate("random-rules", seed=seed, **shape).with_task(task)
        ddt = exactree.solve(system, "nodes").value
        print_row(task, seed, ddt, cell(system, limit, "nodes", tree="ndt", engine="cpsat"))


if __name__ == "__main__":
    parts = {"trees": trees, "ndt-depth": ndt_depth, "ndt-nodes": ndt_nodes}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("paths", nargs="*", type=Path, help="a folder, or files")
    parser.add_argument("--limit", type=float, default=60)
    given = parser.parse_args()
    files = [
        file
        for path in given.paths
        for file in (sorted(path.iterdir()) if path.is_dir() else [path])
    ]
    parts[given.part](files, given.limit)
