from functools import partial
from typing import Any

import click

from exactree.cli import options
from exactree.cli.output import emit


def _ranges(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, tuple[str | None, str | None]]:
    ranges = {}
    for name, text in options.assignments(ctx, param, given).items():
        low, dots, high = text.partition("..")
        if not dots or high.startswith("."):  # 0...5 could end at 5 or at .5
            raise click.BadParameter(f"{name}={text} is not NAME=LEAST..GREATEST")
        ranges[name] = low or None, high or None
    return ranges


@click.command()
@click.argument("tree_file", metavar="TREE")
@click.option(
    "--range",
    "ranges",
    multiple=True,
    callback=_ranges,
    metavar="NAME=LEAST..GREATEST,…",
    help="The values that a number can take. Either end may be left out.",
)
@click.option("--exact", is_flag=True, help="Find the best equivalent tree, and prove it best.")
@click.option(
    "--minimize",
    metavar="COST[,COST]",
    help="For --exact, which it implies: nodes (the default), leaves or depth.",
)
@options.tree_out
@options.together(options.time_limit, options.memory, options.as_json)
def command(tree_file: str, out: str | None, as_json: bool, **settings: Any) -> None:
    """Remove a saved tree's dead branches and needless questions."""
    from exactree import save_tree, simplify
    from exactree.io.text import located
    from exactree.io.trees.files import require_tree_path

    if out:
        require_tree_path(out, tree_file)
    with located(tree_file):
        result = simplify(tree_file, **settings)
    save = partial(save_tree, result.tree, out, source=tree_file) if out else None
    emit(result, as_json, save=save)
