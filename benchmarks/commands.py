"""Every command from its file to its printed answer: python benchmarks/commands.py [WORD]

Each runs on a small input and on a large one, through the command line and through Python. Figures
are CPU seconds. The command line's include starting Python and loading kernels, and Python's do
not. With WORD, only the commands that hold it are run.
"""

import contextlib
import os
import random
import resource
import shlex
import sys
import tempfile
import time

import numpy as np

import exactree as xt
from exactree.io.tables.delimited import save_rows
from harness import print_header, print_row, run_command

LIMIT = {"time_limit": 5}
#: The large ones are ten times mushroom's rows, a usual rule file's rules and a usual tree's nodes.
SIZES = {
    "small": {"rows": 100, "n": 8, "depth": 3, "rules": 8, "noise": 30},
    "large": {"rows": 80_000, "n": 30, "depth": 6, "rules": 600, "noise": 20_000},
}


def make_inputs(rows, n, depth, rules, noise):
    xt.generate("planted-tree", rows=rows, n=n, depth=depth, decisions=8, out="table.csv")
    xt.generate("planted-reduct", rows=rows, n=n, size=depth, out="reduct.csv")
    xt.generate("planted-tree", rows=rows // 4, n=n // 3 + 1, k=4, depth=2, out="narrow.csv")
    xt.generate("random-rules", n=rules // 2, rules=rules, out="random.rules")
    xt.generate("s-m", m=rules.bit_length() - 1, out="paths.rules")
    table = xt.generate("random-table", rows=noise, n=n, out="noise.csv")
    xt.solve(table, engine="greedy").tree.save("tree.json")
    xt.solve("table.csv", engine="greedy").tree.save("planted.json")
    numbers = np.random.default_rng(0).random((rows // 4, 10)).round(3)
    labels = np.where(numbers[:, 0] < 0.4, numbers[:, 1] < 0.7, 2 + (numbers[:, 2] < 0.2))
    header = ",".join([*(f"x{index}" for index in range(10)), "class"])
    np.savetxt("numbers.csv", np.c_[numbers, labels], "%g", ",", header=header, comments="")
    xt.generate("random-rules", n=rules // 2, rules=rules, seed=1, out="other.rules")
    save_rows("key.csv", key_rows(rules // 2, n))


def key_rows(candidates, features):
    """A tenth of the cells allow two of the four values."""
    choose = random.Random(0)
    yield [*(f"f{index}" for index in range(features)), "species"]
    for index in range(candidates):
        cells = (choose.sample("abcd", 1 + (choose.random() < 0.1)) for _ in range(features))
        yield [*map(", ".join, cells), f"s{index}"]


def commands(size):
    """Each command line, and the same in Python."""
    zeros = {feature.name: 0 for feature in xt.read("random.rules").features}
    given = ",".join(f"{name}=0" for name in zeros)
    rows, n, tries = size["rows"], size["n"], 5 * size["rules"]

    def solve(*arguments, **options):
        return lambda: xt.solve(*arguments, **options, **LIMIT)

    def export(tree, ending):
        out = f"tree.{ending}"
        return f"export {tree} --out {out}", lambda: xt.load_tree(tree).save(out)

    return {
        "solve table.csv": solve("table.csv"),
        "solve table.csv --minimize nodes": solve("table.csv", "nodes"),
        "solve narrow.csv --engine sat": solve("narrow.csv", engine="sat"),
        "solve narrow.csv --engine cpsat": solve("narrow.csv", engine="cpsat"),
        "solve narrow.csv --tree ndt": solve("narrow.csv", tree="ndt"),
        "solve narrow.csv --queries both": solve("narrow.csv", queries="both"),
        "solve numbers.csv": solve("numbers.csv"),
        "solve noise.csv --engine greedy --json": lambda: solve(
            "noise.csv", engine="greedy"
        )().to_json(),
        "solve paths.rules": solve("paths.rules"),
        "solve table.csv --minimize errors --max-depth 2": solve(
            "table.csv", "errors", max_depth=2
        ),
        "solve narrow.csv --minimize cost --setup lab=3:f1,f2 --before f1:f2": solve(
            "narrow.csv", "cost", setup="lab=3:f1,f2", before="f1:f2"
        ),
        "solve key.csv --as key": lambda: solve(xt.read("key.csv", read_as="key"))(),
        "worth narrow.csv": lambda: xt.worth("narrow.csv", **LIMIT),
        "rules table.csv": lambda: xt.rules("table.csv", **LIMIT),
        "rules narrow.csv --each length": lambda: xt.rules("narrow.csv", each="length", **LIMIT),
        "rules paths.rules --task first --out out.dmn": lambda: xt.rules(
            "paths.rules", task="first", out="out.dmn", **LIMIT
        ),
        "diff random.rules other.rules": lambda: xt.diff("random.rules", "other.rules", **LIMIT),
        "diff table.csv planted.json": lambda: xt.diff("table.csv", "planted.json", **LIMIT),
        "bounds narrow.csv": lambda: xt.bounds("narrow.csv", **LIMIT),
        "bounds paths.rules": lambda: xt.bounds("paths.rules", **LIMIT),
        f"ask random.rules --input {given}": lambda: xt.ask("random.rules", zeros),
        f"certificate random.rules --input {given}": lambda: xt.certificate(
            "random.rules", zeros, **LIMIT
        ),
        "check random.rules": lambda: xt.check("random.rules", **LIMIT),
        "pareto narrow.csv": lambda: xt.pareto("narrow.csv", **LIMIT),
        "reduct reduct.csv": lambda: xt.reduct("reduct.csv", **LIMIT),
        "reduct reduct.csv --conflicts any": lambda: xt.reduct(
            xt.read("reduct.csv", conflicts="any"), **LIMIT
        ),
        "reduct narrow.csv --count": lambda: xt.reduct("narrow.csv", count=True, **LIMIT),
        "bdm narrow.csv": lambda: xt.bdm("narrow.csv", **LIMIT),
        "verify noise.csv tree.json": lambda: xt.verify("noise.csv", "tree.json", **LIMIT),
        "simplify tree.json": lambda: xt.simplify("tree.json", **LIMIT),
        **dict(export("tree.json", ending) for ending in ("py", "js", "sql", "html", "md")),
        **dict([export("planted.json", "svg")]),
        "predict tree.json table.csv --out out.csv": lambda: xt.predict(
            "tree.json", "table.csv", out="out.csv"
        ),
        "encode narrow.csv --max-depth 2 --out out.cnf": lambda: xt.encode(
            "narrow.csv", "out.cnf", max_depth=2, **LIMIT
        ),
        f"generate random-table --rows {rows} --n {n} --out out.csv": lambda: xt.generate(
            "random-table", rows=rows, n=n, out="out.csv"
        ),
        f"hunt --tries {tries}": lambda: xt.hunt(tries=tries, **LIMIT),
        "bench narrow.csv paths.rules --workers 1 --out batch": lambda: xt.bench(
            ["narrow.csv", "paths.rules"], tempfile.mkdtemp(dir="."), workers=1, **LIMIT
        ),
    }


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def through_shell(line):
    arguments = shlex.split(line)
    if arguments[0] not in ("export", "predict", "generate"):
        arguments += ["--time-limit", str(LIMIT["time_limit"])]
    started = cpu_seconds()
    run_command(*arguments)
    return cpu_seconds() - started


def through_python(function):
    str(function())  # Imports, and loads or compiles the kernels.
    started = cpu_seconds()
    str(result := function())
    return cpu_seconds() - started, getattr(result, "stopped", "finished")


def main(word=""):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        by_size = {}
        for name, size in SIZES.items():
            os.mkdir(name)
            with contextlib.chdir(name):
                make_inputs(**size)
                by_size[name] = commands(size).items()
        ways = ("command line", "Python")
        print_header("command", *(f"{size}, {way}" for size in SIZES for way in ways), "large run")
        for small, large in zip(*by_size.values(), strict=True):
            if word in small[0]:
                cells = []
                for name, (line, function) in zip(SIZES, (small, large), strict=True):
                    with contextlib.chdir(name):
                        seconds, stopped = through_python(function)
                        cells += [through_shell(line), seconds]
                print_row(f"`{large[0].split(' --input')[0]}`", *cells, stopped)


if __name__ == "__main__":
    main(*sys.argv[1:])
