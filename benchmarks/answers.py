"""The JSON of every command on instances/, to show that a change leaves the answers alone.

    python benchmarks/answers.py before.json              records them
    python benchmarks/answers.py after.json before.json   records them, and prints what differs

Times are left out. A run that reaches its time limit keeps only that fact.
"""

import contextlib
import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from click.testing import CliRunner

from exactree.cli.main import cli

INSTANCES = Path(__file__).resolve().parent.parent / "instances"
LIMIT = "--time-limit 20"
COSTS = ["depth", "nodes", "leaves", "average-depth", "cost", "average-cost", "depth,nodes"]
TASKS = ["first", "any", "count", "decisions", "majority", "conflicts"]
# Only their depth is proved within the limit.
HARD = {"random-60.rules", "house-votes.csv", "mushroom.csv", "tic-tac-toe.csv"}


def problem_commands(path):
    file = f"{path} --as rules" if path.name == "shipping.csv" else path
    yield f"solve {file} {LIMIT}"
    yield f"solve {file} --engine greedy --out tree.json {LIMIT}"
    yield f"verify {file} tree.json {LIMIT}"
    yield f"predict tree.json {path}"
    yield f"check {file} {LIMIT}"
    yield f"reduct {file} --count {LIMIT}"
    yield f"bdm {file} {LIMIT}"
    if path.name in HARD:
        return
    yield from (f"solve {file} --minimize {cost} {LIMIT}" for cost in COSTS[1:])
    yield from (f"solve {file} --task {task} {LIMIT}" for task in TASKS)
    yield from (f"solve {file} --engine {engine} {LIMIT}" for engine in ("sat", "cpsat"))
    yield f"solve {file} --max-depth 1 {LIMIT}"
    yield f"solve {file} --tree ndt {LIMIT}"
    yield f"solve {file} --queries both {LIMIT}"
    yield f"bounds {file} {LIMIT}"
    yield f"pareto {file} {LIMIT}"
    yield f"encode {file} --max-depth 2 --out model.cnf {LIMIT}"


def commands():
    for path in sorted(Path("instances").glob("*/*")):
        if path.parent.name == "trees":
            yield f"simplify {path} {LIMIT}"
            yield from (f"export {path} --out out{suffix}" for suffix in (".rules", ".py", ".dot"))
        else:
            yield from problem_commands(path)
    for command in ("ask", "certificate"):
        yield f"{command} instances/rules/paper-figure-1.rules --input a1=0,a2=1"
    yield "generate random-rules --n 6 --rules 5 --out random.rules"
    yield "generate planted-tree --rows 50 --n 6 --out planted.csv"
    yield "hunt --tries 30"
    yield "bench instances/reducts --out batch"


def without_times(fields):
    if isinstance(fields, dict):
        return {key: without_times(x) for key, x in fields.items() if "seconds" not in key}
    return list(map(without_times, fields)) if isinstance(fields, list) else fields


def answer(command):
    outcome = CliRunner().invoke(cli, [*shlex.split(command), "--json"], catch_exceptions=False)
    fields = json.loads(outcome.stdout) if outcome.stdout else {"error": outcome.stderr}
    if fields.get("stopped") == "time-limit":
        return {"stopped": "time-limit"}
    return {"exit": outcome.exit_code, **without_times(fields)}


def print_differences(before, after):
    for command in sorted(before.keys() & after.keys()):
        old, new = before[command], after[command]
        for key in old:
            if old[key] != new.get(key):
                print(f"{command}\n  {key}: {old[key]!s:.200} → {new.get(key)!s:.200}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copytree(INSTANCES, "instances")
        answers = {command: answer(command) for command in commands()}
    Path(sys.argv[1]).write_text(json.dumps(answers, indent=1))
    if len(sys.argv) > 2:
        print_differences(json.loads(Path(sys.argv[2]).read_text()), answers)
