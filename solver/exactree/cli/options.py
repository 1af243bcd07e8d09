"""Options that several commands share."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from exactree_models.limits import DEFAULT_MEMORY_MB

F = TypeVar("F", bound=Callable[..., Any])

DEFAULT_TIME_LIMIT = 60.0


def together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def names(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    """Parses a repeatable `a,b,c`."""
    return tuple(name.strip() for group in given for name in group.split(",") if name.strip())


def assignments(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    """Parses a repeatable `a=1,b=2`."""
    pairs: dict[str, str] = {}
    for pair in names(ctx, param, given):
        name, sign, value = (part.strip() for part in pair.rpartition("="))
        if not sign:
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE")
        if pairs.setdefault(name, value) != value:
            raise click.BadParameter(f"{name} is given twice")
    return pairs


def output(flag: str, purpose: str, metavar: str = "FILE", **more: Any) -> Callable[[F], F]:
    """An option that names where to write."""
    return click.option(flag, metavar=metavar, help=purpose, callback=_own_path, **more)


def _own_path(ctx: click.Context, param: click.Parameter, path: str | None) -> str | None:
    if path is None:
        return None
    if not path:
        raise click.BadParameter("the path is empty")
    owner = ctx.meta.setdefault("outputs", {}).setdefault(os.path.realpath(path), param)
    if owner is not param:
        raise click.BadParameter(f"{owner.opts[0]} writes to {path} too")
    return path


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
time_limit = click.option(
    "--time-limit",
    type=click.FloatRange(min=0),
    default=DEFAULT_TIME_LIMIT,
    show_default=True,
    metavar="SECONDS",
    help="Stop then, with the bounds found so far. `inf` lifts the limit.",
)
task = click.option(
    "--task",
    metavar="TASK",
    help="For rules: all-rules, first, any, count, decisions, majority, conflicts or subsets.",
)
tree = click.option(
    "--tree",
    type=click.Choice(["ddt", "ndt"], case_sensitive=False),
    default="ddt",
    show_default=True,
    help="Deterministic or nondeterministic.",
)
engine = click.option(
    "--engine",
    type=click.Choice(["auto", "search", "sat", "cpsat", "greedy"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="What does the work. All but greedy are exact.",
)
measure = click.option(
    "--measure",
    type=click.Choice(["gamma-w", "pairs", "heuristic"], case_sensitive=False),
    help="The uncertainty measure of algorithm U, for rules.",
)
max_depth = click.option("--max-depth", type=click.IntRange(min=0), help="Allow no deeper tree.")
max_nodes = click.option(
    "--max-nodes", type=click.IntRange(min=0), help="Allow no tree with more nodes."
)
tree_out = output("--out", "Save the tree: .json, .svg, .png, .dot, .rules or .py.")
costs = click.option(
    "--costs",
    multiple=True,
    callback=assignments,
    metavar="NAME=PRICE,…",
    help="The price of reading each feature. The default is 1.",
)
workers = click.option("--workers", type=int, default=1, show_default=True, help="Threads to use.")
seed = click.option("--seed", type=int, default=0, show_default=True, help="Seeds every choice.")
memory = click.option(
    "--memory",
    type=int,
    default=DEFAULT_MEMORY_MB,
    show_default=True,
    metavar="MB",
    help="The cap on an engine's working memory.",
)
