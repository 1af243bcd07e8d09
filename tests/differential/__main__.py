"""Compares exactree with brute force on seeded random instances, and counts them by kind."""

import sys
import time
import traceback
from collections import Counter, defaultdict

import click

import exactree
from tests.differential.kinds import TRIALS, drawn

COUNTED = ("engine", "task", "queries", "tree", "preserve", "splits", "memory", "workers")


def shown(problem):
    if isinstance(problem, exactree.RuleSystem):
        return f"{exactree.rules_text(problem)}task {problem.task.name}, samples {problem.samples}"
    rows = [
        "".join(f"{cell}," for cell in problem.row(row).values()) for row in range(len(problem))
    ]
    decisions = [problem.decision.values[code] for code in problem.decision.codes]
    lines = [f"{row}{decision}" for row, decision in zip(rows, decisions, strict=True)]
    extras = f"weights {problem.weights.tolist()}, prices {problem.prices}"
    return "\n".join([*lines, str(problem.describe()), extras])


def labels(trial):
    facts = {"task": getattr(getattr(trial.problem, "task", None), "name", None), **trial.facts}
    yield from (f"{key} {facts[key]}" for key in COUNTED if facts.get(key))
    yield from (f"cost {name}" for name in facts.get("minimize", "").split(",") if name)
    yield from (f"{key} {how}" for key, how in facts.items() if how in ("proved", "bounded"))
    if "," in facts.get("minimize", ""):
        yield "cost pair"
    if facts.get("caps"):
        yield "capped"


@click.command(help=__doc__)
@click.option("--count", default=1000, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--first", default=0, help="The first instance. With --count 1 it is shown in full.")
@click.option("--kind", "kinds", multiple=True, type=click.Choice(TRIALS), help="Only these kinds.")
def main(count, seed, first, kinds):
    totals, uses = defaultdict(Counter), Counter()
    for index in range(first, first + count):
        kind, trial = drawn(seed, index, kinds or TRIALS)
        started, is_fault = time.process_time(), False
        try:
            TRIALS[kind][1](trial)
        except Exception:
            is_fault = True
            print(f"FAULT --seed {seed} --first {index} --count 1 --kind '{kind}'", trial.facts)
            print(traceback.format_exc(limit=None if count == 1 else -1), flush=True)
        seconds = time.process_time() - started
        totals[kind].update(n=1, unproved=int(not trial.is_proved), faults=int(is_fault), s=seconds)
        uses.update(labels(trial))
        if count == 1:
            print(shown(trial.problem), trial.facts, sep="\n")
        if (index + 1) % 10_000 == 0:
            print(f"{index + 1 - first:,} done", file=sys.stderr, flush=True)
    totals["all"] = sum(totals.values(), Counter())
    print("| kind | instances | stopped with true bounds | faults | CPU ms each |")
    print("|---" * 5 + "|")
    for kind in filter(totals.__contains__, [*TRIALS, "all"]):
        n, unproved, faults, seconds = (
            totals[kind][key] for key in ("n", "unproved", "faults", "s")
        )
        print(f"| {kind} | {n:,} | {unproved} | {faults} | {1000 * seconds / n:.1f} |")
    print("\n" + "; ".join(f"{label}: {number:,}" for label, number in sorted(uses.items())))
    sys.exit(totals["all"]["faults"] > 0)


main()
