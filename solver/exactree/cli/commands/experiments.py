"""The commands that make instances, run batches of them, and search for worst cases."""

from typing import TYPE_CHECKING, Any

import click

import exactree
from exactree.cli import options
from exactree.cli.command import Command, command, given
from exactree.cli.options import CliOption, one_of
from exactree.cli.output import ProgressLog, Report, despite_failed_save, emit, status_line
from exactree_models.limits import DEFAULT_MEMORY_MB

if TYPE_CHECKING:
    from exactree.experiments.families.family import Family

_OF_SOLVE = (options.splits, *options.CAPS, *options.TOLERANCE, options.leaf_price)
_GAMMA = CliOption(
    "--gamma",
    metavar="NAME",
    help="The measure of algorithm U: gamma-w, pairs, or your own MODULE:FUNCTION of a rule system"
    " and the equations known so far. Its logarithmic bound is checked where it applies.",
)


class _Families(click.Group, Command):
    """A subcommand for each family, with its parameters as options."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        from exactree.experiments.generate import FAMILIES

        return list(FAMILIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        from exactree.experiments.generate import family_named

        return _family_command(family_named(cmd_name))


@click.group(
    cls=_Families,
    subcommand_metavar="FAMILY [OPTIONS]",
    epilog="exactree generate random-rules --n 8 --rules 12 --seed 1 --out random.rules",
)
def generate() -> None:
    """Write a problem of a seeded family, as CSV or as rules.

    The same options always give the same problem. exactree generate FAMILY --help lists a family's
    own options.
    """


def _family_command(family: "Family") -> click.Command:
    from exactree.experiments.generate import problem_text

    parameters = [
        CliOption(
            f"--{name}", default=default, metavar="N", help=f"{meaning} From {least:,} to {most:,}."
        )
        for name, ((meaning, least, most), default) in family.parameters.items()
    ]

    @command(
        *parameters,
        options.output("--out", "Write it there: a table as .csv or .tsv, and rules as .rules."),
        options.seed,
        name=family.name,
        help=family.summary,
        example=f"exactree generate {family.name}",
    )
    def write(seed: int, out: str | None, **sizes: Any) -> None:
        problem = exactree.generate(family.name, seed=seed, out=out, **sizes)
        text = None if out else problem_text(problem)
        fields = {"family": family.name, "parameters": family.arguments(sizes), "seed": seed}
        fields |= {"problem": problem.describe(), "out": out, "text": text}
        shown = text.removesuffix("\n") if text else f"wrote {out}"
        emit(Report(lambda: shown, lambda: fields))

    return write


@command(
    click.Argument(["paths"], metavar="PATH…", nargs=-1, required=True),
    options.output("--out", "The folder for results.jsonl and the report.", "DIR", required=True),
    CliOption(
        "--measure",
        "--minimize",
        "measures",
        multiple=True,
        metavar="MEASURE",
        help="What a job computes: bounds (the default), heuristics, reduct, or what solve"
        " minimizes, such as errors, depth,nodes, ndt:depth or hypotheses:depth. Repeat it"
        " for more.",
    ),
    CliOption(
        "--engine",
        "--engines",
        "engines",
        multiple=True,
        callback=options.names,
        metavar="ENGINE,…",
        help="Any of auto (the default), search, sat, cpsat and greedy. With no --measure, they"
        " run on depth and ndt:depth, beside bounds.",
    ),
    options.heuristic.but(
        multiple=True,
        callback=options.names,
        metavar="NAME,…",
        help="Add a greedy job for each of entropy, gini, me, rt, pairs or MODULE:FUNCTION, as in"
        " solve. The default measure is then depth.",
    ),
    _GAMMA.but(multiple=True, callback=options.names, metavar="NAME,…"),
    options.task,
    options.read_as,
    *_OF_SOLVE,
    CliOption(
        "--certify", is_flag=True, help="Have each job's lower bound checked, and record it."
    ),
    options.time_limit.but(help="The time for each job, reading included. inf lifts the limit."),
    options.memory.but(default=2 * DEFAULT_MEMORY_MB, help="The cap on each job's whole process."),
    options.seed.but(help="Seeds the engines, and is the first seed of a family."),
    options.workers.but(
        type=int, default=None, help="Jobs to run at once. The default is one for each core."
    ),
    CliOption(
        "--scheduler",
        metavar="ADDRESS",
        help="Run on this dask cluster, and not on this machine.",
        section=options.Section.RUNNING,
    ),
    example="exactree bench instances/reducts --measure depth --engine search,sat --out results",
)
def bench(**settings: Any) -> None:
    """Run many instances, cross-check them, and write a report.

    A PATH is an instance, a folder of instances, or a TOML suite, whose settings the options
    override. Run the same command again to resume. The exit code is 1 if two results contradict
    each other. A job that fails for any other reason costs only its own line.
    """
    of_solve = given({str(each.name): settings.pop(str(each.name)) for each in _OF_SOLVE})
    reading = given({"read_as": settings.pop("read_as")}) or None
    with status_line() as draw:
        try:
            progress = draw or ProgressLog()
            result = exactree.bench(
                options=of_solve, reading=reading, progress=progress, **given(settings)
            )
        except exactree.DisagreementError as error:
            result = error.result
    # A fault outranks Ctrl-C.
    answered = bool(result.faults) or result.stopped != "interrupted"
    emit(result, answered=answered, failed=bool(result.faults))


@command(
    CliOption(
        "--gap",
        type=one_of("greedy", "ndt"),
        default="greedy",
        help="The ratio to make large: the greedy depth over h^d, or h^d over h^a.",
    ),
    options.heuristic,
    _GAMMA,
    CliOption("--n", default=6, metavar="N", help="The most features of a system."),
    CliOption("--rules", default=6, metavar="N", help="The most rules of a system."),
    CliOption("--k", default=2, metavar="K", help="How many values each feature has."),
    options.task.but(default="all-rules", help="What the systems answer, as in solve."),
    CliOption("--tries", default=3000, metavar="N", help="How many systems to try."),
    options.output("--out", "Save the worst system as a .rules file."),
    options.time_limit,
    options.seed,
    example="exactree hunt --gap ndt --n 4 --rules 3 --task any --tries 60",
)
def hunt(**settings: Any) -> None:
    """Search small rule systems for a worst case, and shrink it.

    It prints the system with the largest ratio that it finds, as a .rules file. h^d is the least
    depth of a deterministic tree, and h^a that of a nondeterministic one.
    """
    with despite_failed_save(), status_line() as draw:
        result = exactree.hunt(progress=draw, **settings)
    answered = result.system is not None
    emit(result, unwritten=[None if answered else settings["out"]], answered=answered)
