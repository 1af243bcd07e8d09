"""Rule systems: the reference files, random systems, reach per task, and algorithm U per input.

Usage: python benchmarks/rules.py DATA [PART…] [--limit SECONDS]
DATA holds rules/random-*.rules. The parts are files, random, reach, boofun and u.
"""

import json
import random
import signal
import statistics
import time

import exactree
from harness import print_header, print_row, require_agreement, run_command, run_parts

# For each task, the sizes at which its reach is tried.
LADDERS = {
    "all-rules": range(160, 400, 20),
    "conflicts": range(80, 400, 20),
    "any": range(70, 200, 10),
    "first": range(60, 200, 10),
    "decisions": range(60, 200, 10),
    "count": range(80, 400, 20),
    "majority": range(50, 200, 10),
}


def random_system(n, seed, rules=None):
    options = {"n": n, "rules": rules or n, "shortest": 3, "longest": 6, "seed": seed}
    return exactree.generate("random-rules", **options)


def within(limit, work):
    """The CPU seconds that some work took, and its result. At the limit it gets a Ctrl-C."""
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    started = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, limit)
    try:
        result = work()
    except KeyboardInterrupt:
        result = None
    signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - started, result


def proved(system, limit, **options):
    """The CPU seconds that a proof took, or None."""
    seconds, result = within(limit, lambda: exactree.solve(system, **options))
    return seconds if result and result.status == "optimal" else None


def files(data, limit):
    print_header("file", "h^d", "command, s", "h^a", "command, s")
    for path in sorted(data.glob("rules/random-*.rules")):
        cells = []
        for tree in ("ddt", "ndt"):
            seconds, printed = run_command(
                "solve", path, "--tree", tree, "--time-limit", limit, "--json"
            )
            result = json.loads(printed)
            cells += [result["value"] if result["status"] == "optimal" else "open", seconds]
        print_row(path.stem, *cells)


def random_systems(data, limit):
    print_header("features", "rules", "task", "tree", "proved of 10", "median, s", "most, s")
    cases = [(n, n, "all-rules", tree) for n in (40, 60, 100) for tree in ("ddt", "ndt")]
    cases += [(24, rules, task, "ddt") for rules in (24, 72) for task in ("any", "first")]
    for n, rules, task, tree in cases:
        runs = [proved(random_system(n, s, rules), limit, task=task, tree=tree) for s in range(10)]
        times = [seconds for seconds in runs if seconds is not None] or [limit]
        count = sum(seconds is not None for seconds in runs)
        print_row(n, rules, task, tree.upper(), count, statistics.median(times), max(times))


def largest(solver, sizes):
    """The largest size before the first that fails, with the seconds that it took."""
    best = ("none", "")
    for n in sizes:
        if (seconds := solver(n)) is None:
            break
        best = (n, seconds)
    return best


def reach(data, limit):
    print_header("task", f"largest n with h^d proved in {limit:g} s", "s")
    for task, sizes in LADDERS.items():
        found = largest(lambda n, task=task: proved(random_system(n, 1), limit, task=task), sizes)
        print_row(task, *found)


def boofun_depth(n):
    import boofun
    from boofun.analysis.complexity import decision_tree_depth

    from exactree_models.expansion import expand

    listing = expand(random_system(n, 1).with_task("any"))
    function = boofun.create([int(listing.choices[label][0]) for label in listing.labels])
    return lambda: decision_tree_depth(function)


def boofun_reach(data, limit):
    def solver(n):
        seconds, depth = within(limit, boofun_depth(n))
        if depth is not None:
            require_agreement(n, depth, exactree.solve(random_system(n, 1), task="any").value)
        return None if depth is None else seconds

    print_header("task", f"largest n with boofun's D(f) in {limit:g} s", "s")
    print_row("any", *largest(solver, range(13, 25)))


def algorithm_u(data, limit):
    print_header("task", "first input, ms", "later inputs, median ms", "features asked")
    base, rng = random_system(1000, 1, rules=10_000), random.Random(0)
    exactree.ask(random_system(12, 1), [0] * 12)  # The imports are not timed.
    for task in LADDERS:
        system, times, asked = base.with_task(task), [], []
        for _ in range(6):
            row = [rng.randrange(2) for _ in system.features]
            started = time.process_time()
            asked.append(len(exactree.ask(system, row).asked))
            times.append(1000 * (time.process_time() - started))
        print_row(task, times[0], statistics.median(times[1:]), round(statistics.mean(asked)))


PARTS = {
    "files": files,
    "random": random_systems,
    "reach": reach,
    "boofun": boofun_reach,
    "u": algorithm_u,
}

if __name__ == "__main__":
    run_parts(__doc__, PARTS, limit=60)
