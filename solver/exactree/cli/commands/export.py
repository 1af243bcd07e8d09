import click

from exactree.cli import options
from exactree.cli.output import Report, emit


@click.command()
@click.argument("tree_file", metavar="TREE")
@options.output(
    "--out", "The suffix chooses the format: .json, .txt, .dot, .svg, .png, .rules or .py."
)
@options.as_json
def command(tree_file: str, out: str | None, as_json: bool) -> None:
    """Print a saved tree, or write it as a picture, rules or code."""
    from exactree import load_tree, save_tree

    tree = load_tree(tree_file)
    if out:
        save_tree(tree, out, source=tree_file)
    shape = {"depth": tree.depth, "nodes": tree.nodes, "leaves": tree.leaves, "out": out}
    emit(
        Report(lambda: "" if out else str(tree), lambda: shape | {"tree": tree.to_json()}), as_json
    )
