from typing import Any

import click

from exactree.cli import options
from exactree.cli.output import Report, emit, remark
from exactree.cli.reading import layout_options


@click.command()
@click.argument("tree_file", metavar="TREE")
@click.argument("file")
@options.output("--out", "Write the table there, as CSV or TSV.")
@layout_options
@options.as_json
def command(tree_file: str, file: str, out: str | None, as_json: bool, **layout: Any) -> None:
    """Print a table with a saved tree's answer for each row.

    A row for which the tree has no branch gets an empty cell, and the exit code is then 1.
    """
    from exactree import predict
    from exactree_models.values import printable

    predictions = predict(tree_file, file, out=out, **layout)
    if predictions.unanswered:
        row, reason = predictions.unanswered[0]
        count = f"{len(predictions.unanswered):,} of {len(predictions.answers):,} rows"
        remark(f"no answer for {count}; row {row}: {printable(reason)}")
    report = Report(lambda: "" if out else str(predictions), predictions.to_json)
    emit(report, as_json, failed=bool(predictions.unanswered))
