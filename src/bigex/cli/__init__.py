"""The command line. Commands import the library late, so that ``--help`` is quick."""

import atexit
import gc

import click

from bigex import __version__
from bigex.cli.aggregate import aggregate
from bigex.cli.annotate import annotate
from bigex.cli.classify import classify
from bigex.cli.compare import compare
from bigex.cli.convert import convert
from bigex.cli.demo import demo
from bigex.cli.info import info
from bigex.cli.predict import predict
from bigex.cli.qc import qc
from bigex.cli.transform import transform
from bigex.cli.verify import verify


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Filter, normalize and classify gene-expression matrices too big for RAM.

    \b
    Example:
      bigex convert gtex.gct.gz gtex.zarr --samples attributes.txt
      bigex classify gtex.zarr --label SMTSD --recipe gtex --out results
    """


def run() -> None:
    """The program. Collecting garbage less often spares half a second of imports and of exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    main(prog_name="bigex")


main.add_command(aggregate)
main.add_command(annotate)
main.add_command(classify)
main.add_command(compare)
main.add_command(convert)
main.add_command(demo)
main.add_command(predict)
main.add_command(qc)
main.add_command(transform)
main.add_command(info)
main.add_command(verify)
