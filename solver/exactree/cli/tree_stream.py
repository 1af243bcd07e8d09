"""`solve --all`: prints each tree as it is built, so that none is stored."""

import json
import signal
from collections.abc import Iterator

import click

from exactree.api.results import as_json
from exactree.api.set_reports import count_text, numbered_text
from exactree.api.solve_results import Result
from exactree.api.tree import Tree
from exactree.cli.output import Printable, wants_json
from exactree.runtime.deadline import Deadline, Stop


def print_with_trees(result: Result, time_limit: float, report: Printable) -> None:
    """Prints the report and the trees. What ends the list early is named after it."""
    deadline = Deadline(max(0.0, time_limit - result.seconds))
    is_json, listed = wants_json(), 0
    click.echo('{"trees": [' if is_json else f"{report}\n", nl=not is_json)
    # Ctrl-C takes effect between two trees, so that the output stays whole.
    on_interrupt = signal.signal(signal.SIGINT, lambda *_: deadline.stop(Stop.INTERRUPTED))
    try:
        for listed, tree in enumerate(_in_time(result, deadline), 1):
            if is_json:
                document = json.dumps(as_json({"tree": tree})["tree"], allow_nan=False)
                click.echo(f"{',' * (listed > 1)}\n{document}", nl=False)
            else:
                click.echo(numbered_text(listed, tree))
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
    was_cut = result.stopped is Stop.FINISHED and listed != result.count
    stopped = deadline.reason if was_cut else result.stopped
    if is_json:
        rest = {**report.to_json(), "listed": listed, "stopped": stopped}
        click.echo(f"\n], {json.dumps(rest, allow_nan=False).removeprefix('{')}")
    else:
        reason = "" if stopped is Stop.FINISHED else f", stopped: {stopped}"
        click.echo(f"listed: {listed:,} of {count_text(result)}{reason}")


def _in_time(result: Result, deadline: Deadline) -> Iterator[Tree]:
    for tree in result.trees or ():
        yield tree
        if deadline.expired or result.stopped is Stop.INTERRUPTED:
            return
