"""``bigex info``."""

import json
import math
import textwrap
from typing import TYPE_CHECKING, Any

import click

from bigex.cli.selection import Selection, chooses, print_table
from bigex.cli.shared import plain_errors

if TYPE_CHECKING:
    from bigex.store.schema import Header


@click.command()
@click.argument("store")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
@click.option("--samples", is_flag=True, help="Print the samples' annotations, as TSV.")
@click.option("--genes", is_flag=True, help="Print the genes' annotations, as TSV.")
@click.option("--find-scale", is_flag=True, help="Read the values, if no scale is recorded.")
@chooses
@plain_errors
def info(
    store: str, as_json: bool, samples: bool, genes: bool, find_scale: bool, selection: Selection
) -> None:
    """Show a store's shape, scale, chunks, annotations and origin.

    \b
    Examples:
      bigex info gtex.zarr
      bigex info gtex.zarr --samples --where SMTS=Lung > lung.tsv
    """
    from bigex.store.location import locate
    from bigex.store.schema import read_header

    if as_json + samples + genes > 1:
        raise click.UsageError("Pass only one of --json, --samples and --genes.")
    if samples or genes:
        print_table(selection.open(store), "sample" if samples else "gene")
        return
    location = locate(store)
    facts = {"store": str(location), **_facts(read_header(location)[1])}
    if find_scale and not facts["scale"]:
        from bigex.stats import scale

        facts["scale"] = scale.find_scale(Selection().open(store))
    if selection:
        facts["selected"] = selection.open(store).shape
    click.echo(json.dumps(facts, indent=2) if as_json else _as_text(facts))


def _facts(header: "Header") -> dict[str, Any]:
    annotations = [column for column in header.columns if not column.is_ids]
    return {
        "format_version": header.format_version,
        "dims": header.dims,
        "shape": header.shape,
        "dtype": header.dtype,
        "scale": header.scale,
        "bytes": math.prod(header.shape) * header.itemsize,
        "encoding": header.encoding,
        "compressed_bytes": header.size,
        "chunks": header.chunks,
        "n_chunks": header.n_chunks,
        "annotations": {
            dim: {column.name: column.dtype for column in annotations if column.axis == dim}
            for dim in header.dims
        },
        "origin": {name: fact for name, fact in header.origin.items() if name != "scale"},
        "created": header.created,
        "created_by": header.created_by,
    }


def _as_text(facts: dict[str, Any]) -> str:
    from rich.filesize import decimal

    lengths = zip(facts["shape"], facts["dims"], strict=True)
    size = facts["compressed_bytes"]
    compressed = f", compressed to {decimal(size)}" if size else ""
    lines = {
        "store": f"{facts['store']}, format version {facts['format_version']}",
        "shape": " × ".join(f"{length:,} {dim}{'s' * (length > 1)}" for length, dim in lengths),
        **({"selected": "{:,} × {:,}".format(*facts["selected"])} if "selected" in facts else {}),
        "values": f"{facts['dtype']}, {decimal(facts['bytes'])}{compressed}",
        "scale": facts["scale"] or "not recorded; --find-scale finds it",
        "chunks": "{:,} of {:,} × {:,}".format(facts["n_chunks"], *facts["chunks"]),
        **{f"{dim} annotations": list(names) for dim, names in facts["annotations"].items()},
        "origin": "; ".join(f"{name}: {_listed(fact)}" for name, fact in facts["origin"].items()),
        "created": f"{facts['created']} by {facts['created_by']}",
    }
    indent = " " * (max(map(len, lines)) + 2)
    wrapper = textwrap.TextWrapper(
        100, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(
        wrapper.fill(name.ljust(len(indent)) + _listed(fact)) for name, fact in lines.items()
    )


def _listed(fact: object) -> str:
    """One line of text, in which no character can steer the terminal."""
    text = ", ".join(map(str, fact)) if isinstance(fact, list) else str(fact)
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text) or "none"
