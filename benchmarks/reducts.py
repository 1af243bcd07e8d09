"""Reducts and the discernibility matrix, beside Hitman and graphillion.

python benchmarks/reducts.py FOLDER [PART…] [--limit 20]

FOLDER holds the tables. The parts are smallest, keel, untuned, count, matrix, planted and splice.
"""

import resource
from functools import partial

import numpy as np

import exactree
from harness import (
    WARM_UP,
    in_child,
    keel_file,
    print_comparison,
    print_header,
    print_row,
    run_parts,
)

# The limit of the parts that only exactree's fastest method finishes.
LONG_LIMIT = 600
PAIRS_PER_ROUND = (20, 200)
COUNTED_TABLES = ("dermatology", "lung-cancer", "promoters", "soybean-large")
KEEL_TABLES = (
    *("australian", "bands", "german", "housevotes", "ionosphere", "marketing", "movement_libras"),
    *("optdigits", "penbased", "satimage", "sonar", "spambase", "texture", "vehicle"),
)
# Nothing was tuned to these.
OTHER_KEEL_TABLES = (
    *("banana", "breast", "bupa", "contraceptive", "crx", "hayes-roth", "heart", "iris"),
    *("led7digit", "magic", "mammographic", "monk-2", "phoneme", "pima", "ring", "saheart"),
    *("segment", "tae", "tic-tac-toe", "titanic", "twonorm", "vowel", "wdbc", "wine", "wisconsin"),
)


def load(source):
    if isinstance(source, dict):
        return exactree.generate("planted-reduct", **source)
    if source.suffix != ".dat":
        return exactree.read(source)
    rows = [line.split(",") for line in source.read_text().splitlines() if line]
    return exactree.Table([row[:-1] for row in rows], [row[-1] for row in rows])


def ours(source, command, key, options):
    table, function = load(source), partial(getattr(exactree, command), **options)
    function(WARM_UP)
    function(table, time_limit=0.05)  # Loads whatever kernels only this table needs.
    return lambda: getattr(function(table), key)


def with_peak_memory(source):
    work = ours(source, "bdm", "rows", {})
    return lambda: (work(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)


def hitman(source, pairs_per_round):
    """Each round sorts the rows by a hash, and adds the closest pairs that the set confuses."""
    from pysat.examples.hitman import Hitman

    table = load(source)
    cells = np.array([column.codes for column in table.columns]).T.copy()
    factors = np.random.default_rng(0).integers(2**62, size=len(table.columns))

    def work():
        terms = np.multiply(cells.T, factors[:, None], order="C")
        labels = _labels(terms.sum(axis=0), table.decision.codes)
        with Hitman(htype="sorted") as solver:
            chosen = []
            while True:
                keys = terms[chosen].sum(axis=0)
                order = keys.argsort()
                keys, ordered = keys[order], labels[order]
                clashes = np.flatnonzero((keys[1:] == keys[:-1]) & (ordered[1:] != ordered[:-1]))
                if not len(clashes):
                    return len(chosen)
                entries = cells[order[clashes]] != cells[order[clashes + 1]]
                closest = entries[entries.sum(axis=1).argsort()[:pairs_per_round]]
                for entry in {tuple(entry.nonzero()[0].tolist()) for entry in closest}:
                    solver.hit(entry)
                chosen = solver.get()

    return work


def _labels(keys, decisions):
    """Equal rows with different decisions get a label of their own."""
    order = keys.argsort()
    a, b = order[:-1], order[1:]
    conflicting = keys[a][(keys[a] == keys[b]) & (decisions[a] != decisions[b])]
    return np.where(np.isin(keys, conflicting), keys, decisions) if len(conflicting) else decisions


def graphillion(source):
    """It is handed the simplified matrix, which our time includes building."""
    from graphillion import setset

    table = load(source)
    pairs = exactree.bdm(table).pairs - 1
    cells = np.array([column.codes for column in table.columns]).T
    entries = [set(np.flatnonzero(cells[a] != cells[b]).tolist()) for a, b in pairs]
    setset.set_universe(range(len(table.columns)))
    return lambda: setset(entries).hitting().minimal().len()


def tables_in(folder):
    return {path.name.split(".")[0]: path for path in sorted(folder.glob("*.csv*"))}


def smallest_runs(tables, limit):
    """Hitman runs with each number of pairs in a round, and its best time counts."""
    for name, path in tables.items():
        theirs = [in_child(hitman, path, pairs, limit=limit) for pairs in PAIRS_PER_ROUND]
        best = min(theirs, key=lambda run: run[0])
        yield name, in_child(ours, path, "reduct", "value", {}, limit=limit), best


def smallest(folder, limit):
    tables = {name: path for name, path in tables_in(folder).items() if name != "splice"}
    print_comparison("value", "Hitman", smallest_runs(tables, limit))


def keel(_, limit, names=KEEL_TABLES):
    tables = {name: keel_file(name) for name in names}
    print_comparison("value", "Hitman", smallest_runs(tables, limit))


def untuned(folder, limit):
    keel(folder, limit, OTHER_KEEL_TABLES)


def count(folder, limit):
    def runs():
        for name, path in tables_in(folder).items():
            if name in COUNTED_TABLES:
                counted = in_child(ours, path, "reduct", "count", {"count": True}, limit=limit)
                # A second run would hit graphillion's cache.
                yield name, counted, in_child(graphillion, path, limit=limit, repeat_for=0)

    print_comparison("count", "graphillion", runs())


def matrix(folder, _):
    algorithms = ("bdmr", "ibdmr", "dfa")
    print_header("table", "rows", "auto s", "peak MB", *(f"{each} s" for each in algorithms))
    for name, path in tables_in(folder).items():
        seconds, (rows, megabytes) = in_child(with_peak_memory, path, limit=LONG_LIMIT)
        cells = []
        for algorithm in algorithms:
            took, done = in_child(ours, path, "bdm", "rows", {"algorithm": algorithm}, limit=5)
            cells.append("> 5" if done is None else took)
        print_row(name, rows, seconds, megabytes, *cells)


def planted(_, limit):
    print_header("rows", "attributes", "values", "planted", "smallest", "seconds")
    for values, size in ((2, 12), (3, 10), (4, 8), (10, 5)):
        shape = {"rows": 1_000_000, "n": 30, "k": values, "size": size}
        seconds, value = in_child(ours, shape, "reduct", "value", {}, limit=limit)
        print_row(*shape.values(), value, seconds)


def splice(folder, _):
    print_header("table", "smallest", "seconds")
    if path := tables_in(folder).get("splice"):
        seconds, value = in_child(ours, path, "reduct", "value", {}, limit=LONG_LIMIT)
        print_row("splice", value, seconds)


PARTS = {part.__name__: part for part in (smallest, keel, untuned, count, matrix, planted, splice)}

if __name__ == "__main__":
    run_parts(__doc__, PARTS, limit=20)
