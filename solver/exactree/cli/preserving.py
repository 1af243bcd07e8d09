"""The option that `reduct` and `bdm` share."""

import click

preserve = click.option(
    "--preserve",
    type=click.Choice(["discernibility", "positive-region", "generalized-decision"]),
    default="discernibility",
    show_default=True,
    help="What is kept where equal rows have different decisions.",
)
