import math
import time
from typing import Any

import click

from exactree.cli import options
from exactree.cli.output import emit, remark, status_line

LOG_SECONDS = 5.0


class _ProgressLog:
    """Off a terminal, progress is a line every few seconds and one at the end."""

    written = -math.inf

    def __call__(self, progress: Any) -> None:
        if time.monotonic() - self.written >= LOG_SECONDS or progress.done == progress.total:
            self.written = time.monotonic()
            remark(str(progress))


@click.command()
@click.argument("paths", metavar="PATH…", nargs=-1, required=True)
@options.output("--out", "Where the results and the report go.", "DIR", required=True)
@click.option(
    "--measure",
    "--minimize",
    "measures",
    multiple=True,
    metavar="MEASURE",
    help="bounds (the default), heuristics, reduct, or what solve minimizes, such as nodes,"
    " the pair depth,nodes, ndt:depth or hypotheses:depth. Repeat it for more.",
)
@click.option(
    "--engine",
    "--engines",
    "engines",
    multiple=True,
    callback=options.names,
    metavar="ENGINE,…",
    help="auto (the default), search, sat, cpsat or greedy.",
)
@options.task
@click.option(
    "--time-limit", type=float, metavar="SECONDS", help="For each job. The default is 60."
)
@click.option("--memory", type=int, metavar="MB", help="For each job. The default is 4096.")
@click.option("--seed", type=int, help="Seeds the engines and the families. The default is 0.")
@click.option("--workers", type=int, help="Jobs to run at once. The default is one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this dask cluster.")
@options.as_json
def command(
    paths: tuple[str, ...],
    out: str,
    measures: tuple[str, ...],
    engines: tuple[str, ...],
    as_json: bool,
    **settings: Any,
) -> None:
    """Run many instances, cross-check the engines, and write a report.

    A PATH is an instance, a folder of instances, or a TOML suite. Run the same command again to
    resume.
    """
    from exactree.experiments.bench import DisagreementError, bench

    settings |= {"measures": measures or None, "engines": engines or None}
    with status_line() as draw:
        try:
            result = bench(paths, out, progress=draw or _ProgressLog(), **settings)
        except DisagreementError as error:
            result = error.result
    # A fault outranks Ctrl-C.
    answered = bool(result.faults) or result.stopped != "interrupted"
    emit(result, as_json, answered=answered, failed=bool(result.faults))
