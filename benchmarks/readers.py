"""Times reading and `check`.

python benchmarks/readers.py DATA_FOLDER [read] [check] [--limit 60]
"""

import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import exactree
from harness import in_child, print_header, print_row, run_parts

# Prints the CPU seconds of a first read, imports included, and the peak memory in MB.
FIRST_READ = """
import sys, time
start = time.process_time()
import exactree
exactree.read(sys.argv[1])
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.process_time() - start, int(peak.split()[1]) // 1024)
"""


def first_read(path, repeats, limit):
    command = [sys.executable, "-c", FIRST_READ, path]
    runs = [subprocess.check_output(command, timeout=limit).split() for _ in range(repeats)]
    return statistics.median(float(seconds) for seconds, _ in runs), int(runs[0][1])


def million_rows(folder):
    choose, words = random.Random(0), ["low", "medium", "high", "0", "1", "?"]
    block = "".join(",".join(choose.choices(words, k=31)) + "\n" for _ in range(10_000))
    path = Path(folder, "million.csv")
    path.write_text(",".join(f"c{index}" for index in range(31)) + "\n" + block * 100)
    return path


def partition(count, choose):
    """Boxes over 8 numbers that cover everything once, as a sound DMN table does."""
    boxes = [{}]
    while len(boxes) < count:
        box, name = boxes.pop(choose.randrange(len(boxes))), f"x{choose.randrange(8)}"
        low, high = box.get(name, (0, 10**6))
        if high - low < 2:
            boxes.append(box)
        else:
            cut = choose.randrange(low + 1, high)
            boxes += [{**box, name: (low, cut)}, {**box, name: (cut, high)}]
    for box in boxes:
        above = [(name, ">", low) for name, (low, _) in box.items() if low]
        yield above + [(name, "<=", high) for name, (_, high) in box.items() if high < 10**6]


def scattered(count, choose):
    """Each rule gives 4 of 30 features one of 4 values."""
    for _ in range(count):
        yield {f"f{index}": choose.randrange(4) for index in choose.sample(range(30), 4)}


def crowded(count, choose):
    """Each rule gives 3 of 20 features one of 3 values. A few hundred cover everything."""
    for _ in range(count):
        yield {f"f{index}": choose.randrange(3) for index in choose.sample(range(20), 3)}


def ranges(count, choose):
    """Each rule bounds 3 of 6 numbers, anywhere."""
    for _ in range(count):
        ends = (
            (f"x{at}", sorted(choose.sample(range(10**4), 2))) for at in choose.sample(range(6), 3)
        )
        yield [test for x, (low, high) in ends for test in ((x, ">", low), (x, "<=", high))]


def prepare_check(family, count, task, limit):
    check, choose = exactree.check, random.Random(0)  # Naming it imports it, which is not timed.
    rules = [(conditions, choose.randrange(3)) for conditions in family(count, choose)]
    system = exactree.RuleSystem(rules, task=task)
    return lambda: check(system, time_limit=limit / 3)


def reading(data, limit):
    print_header("file", "CPU seconds, imports included", "peak MB")
    with tempfile.TemporaryDirectory() as folder:
        for path, repeats in (
            (data / "tables" / "zoo.csv", 7),
            (data / "reducts" / "connect-4.csv.gz", 3),
            (million_rows(folder), 1),
        ):
            print_row(path.name, *first_read(path, repeats, limit))


def checking(_, limit):
    print_header("rules", "task", "seconds", "overlaps", "dead rules", "undecided")
    for family, count, task in (
        (partition, 1000, "first"),
        (partition, 5000, "first"),
        (scattered, 1000, "first"),
        (crowded, 1000, "first"),
        (ranges, 1000, "first"),
        (scattered, 5000, "all-rules"),
    ):
        seconds, audit = in_child(prepare_check, family, count, task, limit, limit=limit)
        found = audit.overlap_count, len(audit.dead_rules), ", ".join(audit.undecided) or "nothing"
        print_row(f"{count:,} {family.__name__}", task, seconds, *found)


if __name__ == "__main__":
    run_parts(__doc__, {"read": reading, "check": checking}, limit=60)
