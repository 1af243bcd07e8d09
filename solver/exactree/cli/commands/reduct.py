from typing import Any

import click
from click.core import ParameterSource

from exactree.cli import options
from exactree.cli.output import Report, emit, remark, status_line
from exactree.cli.preserving import preserve
from exactree.cli.reading import problem_options

# What `--check` goes with. The other options are about finding reducts.
CHECK_SETTINGS = ("preserve", "time_limit")
FILE_SETTINGS = ("out", "export", "proof")


@click.command()
@options.engine
@options.costs
@preserve
@click.option("--include", multiple=True, metavar="COLUMN,…", help="Force these attributes in.")
@click.option("--exclude", multiple=True, metavar="COLUMN,…", help="Force these attributes out.")
@click.option("--all", is_flag=True, help="List every reduct, up to the limit.")
@click.option(
    "--limit", type=click.IntRange(min=1), help="With --all, stop at so many. [default: 1,000,000]"
)
@click.option("--count", is_flag=True, help="Count the reducts without storing them.")
@click.option("--check", multiple=True, metavar="COLUMN,…", help="Only ask: is this a reduct?")
@options.output("--out", "Save the reduced table: .csv or .tsv, or .gz of them.")
@options.output("--export", "Save the model: .cnf, .wcnf or CP-SAT's .pbtxt.")
@options.output("--proof", "Save the answer and a DRAT proof that none is better.", "DIR")
@options.together(
    options.time_limit, options.workers, options.memory, options.seed, options.as_json
)
@problem_options
def command(
    problem: Any, file: str, check: tuple[str, ...], as_json: bool, **settings: Any
) -> None:
    """Find a table's core and a smallest reduct, and prove it smallest."""
    from exactree import is_reduct, reduct
    from exactree.api.reduct_results import listed
    from exactree.api.results import Status
    from exactree.io.text import located

    if settings["limit"] is None:
        del settings["limit"]
    elif not settings["all"]:
        raise click.UsageError("--limit goes with --all")
    if check:
        _refuse_beside_check(settings)
        with located(file):
            verdict = is_reduct(problem, check, **{name: settings[name] for name in CHECK_SETTINGS})
        emit(verdict, as_json, answered=verdict.valid is not None, failed=not verdict.valid)
        return
    lists = settings["all"] and not as_json
    # Where files are asked for, the list waits for them: its reader may leave at any line.
    streams = lists and not any(settings[option] for option in FILE_SETTINGS)
    with status_line() as show, located(file):
        if streams:
            result = reduct(problem, on_reduct=lambda names: print(listed(names)), **settings)
        else:
            result = reduct(problem, progress=show, **settings)
    if lists:
        remark(str(result))
    listing = Report(
        lambda: "\n".join(map(listed, result.reducts or ())), result.to_json, result.stopped
    )
    emit(
        listing if lists else result,
        as_json,
        unwritten=[settings[option] for option in FILE_SETTINGS if not result.files.get(option)],
        answered=result.status is not Status.UNKNOWN,
        failed=result.status is Status.INFEASIBLE,
    )


def _refuse_beside_check(settings: dict[str, Any]) -> None:
    context = click.get_current_context()
    for name in settings:
        is_given = context.get_parameter_source(name) is ParameterSource.COMMANDLINE
        if is_given and name not in CHECK_SETTINGS:
            raise click.UsageError(f"--check does not go with --{name}")
