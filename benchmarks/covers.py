"""The fewest rules, and the best rule of each row.

python benchmarks/covers.py FOLDER espresso   each output of each PLA file, beside Espresso
python benchmarks/covers.py FOLDER random     random functions of 8 to 12 bits, beside Espresso
python benchmarks/covers.py FOLDER tables     each CSV file: the fewest rules, and each row's best
python benchmarks/covers.py FOLDER tiled      generated tables of 1,000 rules over 10 features

Espresso comes with pyeda. The run ends if it ever finds fewer rules.
"""

from random import Random
from tempfile import TemporaryDirectory

import exactree
from harness import WARM_UP, in_child, print_header, print_row, run_parts


def ours(path, output, options):
    system = exactree.read(path, decision=output) if output else exactree.read(path)
    exactree.rules(system, default=0, **options | {"time_limit": 2})

    def work():
        result = exactree.rules(system, default=0, **options)
        return result.value, result.lower_bound

    return work


def espresso(path, output):
    from pyeda.boolalg import espresso, minimization

    system = exactree.read(path, decision=output) if output else exactree.read(path)
    assert system.task.unlisted == "0", "only the types f and fd are handed to Espresso"
    inputs = range(len(system.features))
    cubes = [
        (tuple(box.get(at, 3) for at in inputs), (2 if free else 1,))
        for box, (ones, _, free) in zip(system.masks, system.task.effects, strict=True)
        if ones or free
    ]
    espresso.set_config(**minimization.CONFIG)
    kinds = espresso.FTYPE | espresso.DTYPE
    return lambda: len(espresso.espresso(len(inputs), 1, cubes, intype=kinds))


def beside_espresso(functions, limit):
    print_header("function", "rules", "s", "greedy: rules", "s", "Espresso: rules", "s")
    for name, path, outputs in functions:
        totals = [0] * 7
        for output in outputs:
            exact, (value, lower) = in_child(
                ours, path, output, {"time_limit": limit}, limit=2 * limit
            )
            quick, (rough, _) = in_child(ours, path, output, {"engine": "greedy"}, limit=limit)
            theirs, count = in_child(espresso, path, output, limit=limit)
            if count is not None and count < value:
                raise SystemExit(f"{name}, {output}: Espresso has {count} rules, and we {value}")
            row = lower, value, exact, rough, quick, count or 0, theirs
            totals = [total + cell for total, cell in zip(totals, row, strict=True)]
        print_row(name, shown(*totals[:2]), *totals[2:])


def shown(lower, value):
    return value if lower == value else f"{lower}..{value}"


def plas(folder, limit):
    paths = sorted(folder.glob("*.pla"))
    beside_espresso([(p.stem, p, exactree.read(p).reading["outputs"]) for p in paths], limit)


def random_functions(_, limit):
    with TemporaryDirectory() as folder:
        functions = []
        for bits in range(8, 13):
            with open(path := f"{folder}/{bits}.tt", "w") as file:
                file.writelines(Random(bits).choices("01", k=2**bits))
            functions.append((f"{bits} bits", path, [None]))
        beside_espresso(functions, limit)


def cell(result):
    return f"{shown(result.lower_bound, result.value)} in {result.seconds:.2g} s"


def tables(folder, limit):
    exactree.rules(WARM_UP)
    print_header("table", "rows", "fewest rules", "each, length, s", "each, coverage, s")
    for path in sorted(folder.glob("*.csv")):
        table = exactree.read(path)
        runs = [exactree.rules(table, each=e, time_limit=limit) for e in ("length", "coverage")]
        times = [run.seconds if run.status == "optimal" else "unproved" for run in runs]
        print_row(path.stem, len(table), cell(exactree.rules(table, time_limit=limit)), *times)


def tiling(values, decisions, rng):
    """The leaves of a random tree: rules that never overlap and leave no gap."""
    leaves = [{}]
    while len(leaves) < 1000:
        leaf = rng.choice([leaf for leaf in leaves if len(leaf) < 10])
        name = rng.choice([f"f{at}" for at in range(10) if f"f{at}" not in leaf])
        leaves.remove(leaf)
        leaves += [{**leaf, name: value} for value in range(values)]
    rules = [(leaf, rng.randrange(decisions)) for leaf in leaves]
    return exactree.RuleSystem(rules, k=values, task="first")


def tiled(_, limit):
    print_header("values of a feature", "decisions", "fewest rules")
    for values, decisions in [(3, 2), (3, 5), (4, 2), (4, 5), (5, 2), (5, 5)]:
        system = tiling(values, decisions, Random(0))
        print_row(values, decisions, cell(exactree.rules(system, time_limit=limit)))


if __name__ == "__main__":
    parts = {"espresso": plas, "random": random_functions, "tables": tables, "tiled": tiled}
    run_parts(__doc__, parts, 60)
