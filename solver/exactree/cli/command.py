"""What every command has: `--json`, help with an example, and outputs that spare its inputs."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import click

import exactree
from exactree.cli import options
from exactree_models.errors import InputError

if TYPE_CHECKING:
    from exactree.io.options import ReadOptions

Action: TypeAlias = Callable[..., None]


class Command(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        self._require_separate_outputs(ctx)
        try:
            return super().invoke(ctx)
        except InputError as error:
            error.file = error.file or ctx.params.get("file") or ctx.params.get("tree_file")
            raise

    def _require_separate_outputs(self, ctx: click.Context) -> None:
        inputs = [path for _, path in self._paths(ctx, options.INPUT) if os.path.isfile(path)]
        writers: dict[str, click.Parameter] = {}
        for option, path in self._paths(ctx, options.OUTPUT):
            if not path:
                raise click.BadParameter("the path is empty", ctx, option)
            if os.path.exists(path) and any(os.path.samefile(path, read) for read in inputs):
                raise InputError("this is an input file; choose another name for the output", path)
            if (first := writers.setdefault(os.path.realpath(path), option)) is not option:
                raise click.BadParameter(f"{first.opts[0]} writes to {path} too", ctx, option)

    def _paths(self, ctx: click.Context, kind: click.Path) -> Iterator[tuple[click.Parameter, str]]:
        """The inputs or the outputs that were given, each with its parameter."""
        for parameter in self.params:
            if parameter.type is kind and (path := ctx.params[str(parameter.name)]) is not None:
                yield parameter, path

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The command's own options come first, and those that many share stand apart."""
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections[getattr(parameter, "section", options.Section.RUNNING)].append(record)
        for section in options.Section:
            if records := sections[section]:
                with formatter.section(section):
                    formatter.write_dl(records)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The example stays on one line, so that it can be pasted."""
        with formatter.section("Example"):
            formatter.write(f"  {self.epilog}\n")


def command(
    *parameters: click.Parameter, example: str, **attributes: Any
) -> Callable[[Action], Command]:
    """Makes a command of a function, with the function's name, and its docstring as the help."""
    return click.command(
        cls=Command, params=[*parameters, options.as_json], epilog=example, **attributes
    )


def problem_command(
    *parameters: click.Parameter, example: str, or_tree: bool = False, or_model: bool = False
) -> Callable[[Action], Command]:
    """As `command`, but it takes FILE and the reading options, and hands the function the problem.

    With `or_tree`, FILE may be a saved tree too. With `or_model`, it may be a whole DMN model.
    """

    def decorate(action: Action) -> Command:
        @command(options.file, *parameters, *options.READING, example=example)
        @wraps(action)
        def with_problem(file: str, **settings: Any) -> None:
            reading: dict[Any, Any] = {
                each.name: settings.pop(each.name) for each in options.READING
            }
            if or_tree:
                from exactree.io.files import is_tree_file

                if is_tree_file(file):
                    if typed := [each for each in options.READING if each.name in given(reading)]:
                        raise InputError(f"{typed[0].opts[0]} does not apply to a saved tree")
                    return action(exactree.load_tree(file), **settings)
            if or_model:
                from exactree.io.problems import read_tables

                return action(read_tables(file, cast("ReadOptions", reading)), **settings)
            return action(exactree.read(file, **reading), **settings)

        return with_problem

    return decorate


def given(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that the user typed, without those that are only defaults."""
    source = click.get_current_context().get_parameter_source
    typed = click.core.ParameterSource.COMMANDLINE
    return {name: value for name, value in settings.items() if source(name) is typed}
