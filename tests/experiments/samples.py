"""Jobs and records for the tests of batches."""

import json

import psutil

from exactree.experiments.batch.jobs import BatchJob

XOR = "a,b,class\n0,0,no\n0,1,yes\n1,0,yes\n1,1,no\n"


def job(instance="xor.csv", measure="depth", engine="auto", **changes):
    fields = {"sha256": "0" * 64, "group": "all", "task": None, "reading": {}, "seed": 0}
    fields |= {"time_limit": 60.0, "memory_limit": 4096, **changes}
    return BatchJob(instance, measure=measure, engine=engine, **fields)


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


def runners(parent=None):
    """The processes that do jobs for a process, by default for this one."""
    children = (parent or psutil.Process()).children()
    living = (child for child in children if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in living if "exactree.experiments.batch.runner" in child.cmdline()]
