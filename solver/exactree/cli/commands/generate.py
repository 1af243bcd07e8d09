"""`exactree generate`: a subcommand for each family, with its parameters as options."""

from typing import TYPE_CHECKING, Any

import click

from exactree.cli import options
from exactree.cli.output import Report, emit

if TYPE_CHECKING:
    from exactree.experiments.families.family import Family


class _Families(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from exactree.experiments.generate import FAMILIES

        return list(FAMILIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        from exactree.experiments.generate import family_named

        return _command_for(family_named(cmd_name))


@click.group(cls=_Families, subcommand_metavar="FAMILY [OPTIONS]")
def command() -> None:
    """Write a problem of a seeded family, as CSV or as rules."""


def _command_for(family: "Family") -> click.Command:
    from exactree.experiments.generate import generate, problem_text

    parameters = [
        click.option(
            f"--{name}",
            type=int,
            default=default,
            show_default=True,
            help=f"{meaning} From {least:,} to {most:,}.",
        )
        for name, ((meaning, least, most), default) in family.parameters.items()
    ]

    @click.command(family.name, help=family.summary)
    @options.together(*parameters)
    @options.seed
    @options.output("--out", "Write it there, and not to standard output.")
    @options.as_json
    def write(seed: int, out: str | None, as_json: bool, **given: Any) -> None:
        problem = generate(family.name, seed=seed, out=out, **given)
        text = problem_text(problem) if out is None else None
        fields = {"family": family.name, "parameters": family.arguments(given), "seed": seed}
        fields |= {"problem": problem.describe(), "out": out, "text": text}
        shown = text.removesuffix("\n") if text else f"wrote {out}"
        emit(Report(lambda: shown, lambda: fields), as_json)

    return write
