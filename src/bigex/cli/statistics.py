"""The options of the rules that commands share."""

import click

scale_option = click.option(
    "--scale",
    type=click.Choice(["counts", "log", "linear"], case_sensitive=False),
    help="What the matrix holds.  [default: found from its values]",
)
