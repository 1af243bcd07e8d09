"""Jobs and records for the tests of batches."""

import json
import time

import psutil

from exactree.experiments.jobs import Job

XOR = "a,b,class\n0,0,no\n0,1,yes\n1,0,yes\n1,1,no\n"


def job(instance="xor.csv", measure="depth", engine="auto", **changes):
    fields = {"sha256": "0" * 64, "group": "all", "task": None, "reading": {}, "seed": 0}
    fields |= {"time_limit": 60.0, "memory_limit": 4096, **changes}
    return Job(instance, measure=measure, engine=engine, **fields)


def solved(engine, lower, value, measure="depth", instance="xor.csv", **more):
    status = "optimal" if lower == value else "feasible"
    outcome = {"status": status, "lower_bound": lower, "value": value, "seconds": 0.5, **more}
    return job(instance, measure, engine).record(**outcome)


def bounded(instance, ndt, ddt, greedy, holds=True):
    checks = [{"name": "h^d <= (h^a)^2", "holds": holds, "left": ddt, "right": ndt**2}]
    depths = {"ndt_depth": ndt, "ddt_depth": ddt, "greedy_depth": greedy}
    depths["intervals"] = {key: [depth, depth] for key, depth in depths.items()}
    outcome = {"status": "optimal", "kind": "rules", "seconds": 0.1, "checks": checks, **depths}
    return job(instance, "bounds", None).record(**outcome)


def lines(folder):
    return [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]


def eventually(condition, seconds=300):
    give_up = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < give_up
        time.sleep(0.01)
    return found


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def runners(parent):
    """The living processes that do jobs for this process."""
    found = []
    for child in parent.children():
        try:
            found += [child] * ("exactree.experiments.runner" in child.cmdline())
        except psutil.NoSuchProcess:
            continue
    return found
