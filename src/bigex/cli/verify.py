"""``bigex verify``."""

import click

from bigex.cli.shared import plain_errors
from bigex.errors import BigexError
from bigex.progress import doing


@click.command()
@click.argument("store")
@plain_errors
def verify(store: str) -> None:
    """Check that every chunk of a store is there and intact.

    Each fault is printed on a line of its own, and any fault makes the exit code 1.

    \b
    Example:
      bigex verify gtex.zarr
    """
    from bigex.store.location import locate
    from bigex.store.schema import read_header
    from bigex.store.verifying import find_faults

    location = locate(store)
    folder, header = read_header(location)
    with doing("Verifying"):
        faults = list(find_faults(folder, header))
    if faults:
        click.echo("\n".join(faults))
        raise BigexError(
            f"{location} has {len(faults):,} faulty file{'s' * (len(faults) > 1)}. "
            "Restore it from a copy, or convert its source again."
        )
    click.echo(f"{location} is intact: all {header.n_chunks:,} chunks match their checksums.")
