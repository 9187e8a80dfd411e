"""``bigex info``."""

import json
import math
import textwrap
from typing import TYPE_CHECKING, Any

import click

from bigex.cli.selection import Selection, print_table, selects
from bigex.cli.shared import plain_errors

if TYPE_CHECKING:
    from bigex.store.location import Location
    from bigex.store.schema import Header


@click.command()
@click.argument("store")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
@click.option("--samples", is_flag=True, help="Print the samples' annotations, as TSV.")
@click.option("--genes", is_flag=True, help="Print the genes' annotations, as TSV.")
@selects
@plain_errors
def info(store: str, as_json: bool, samples: bool, genes: bool, selection: Selection) -> None:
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
    facts = {"store": str(location), **_facts(*read_header(location))}
    if selection:
        facts["selected"] = selection.open(store).shape
    click.echo(json.dumps(facts, indent=2) if as_json else _as_text(facts))


def _facts(folder: "Location", header: "Header") -> dict[str, Any]:
    from bigex.store.schema import FORMAT_VERSION

    annotations = [column for column in header.columns if not column.is_ids]
    return {
        "format_version": FORMAT_VERSION,
        "dims": header.dims,
        "shape": header.shape,
        "dtype": header.dtype,
        **_scale(folder, header),
        "bytes": math.prod(header.shape) * header.itemsize,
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


def _scale(folder: "Location", header: "Header") -> dict[str, Any]:
    """A store that does not record its scale is judged by one row of chunks, to stay quick."""
    if header.scale:
        return {"scale": header.scale, "scale_from_samples": header.shape[0]}
    from bigex.kernels.scales import survey
    from bigex.store.chunks import open_grid
    from bigex.store.schema import DamagedStore

    rows = range(min(header.shape[0], header.chunks[0]))
    try:
        scale = survey(open_grid(folder, header).read(rows, range(header.shape[1]))).scale()
    except DamagedStore as damage:
        return {"scale": f"unknown, as {damage.fault}", "scale_from_samples": header.shape[0]}
    n_samples = header.shape[0] if scale == "linear" else len(rows)
    return {"scale": scale, "scale_from_samples": n_samples}


def _as_text(facts: dict[str, Any]) -> str:
    from rich.filesize import decimal

    lengths = zip(facts["shape"], facts["dims"], strict=True)
    judged = f", going by the first {facts['scale_from_samples']:,} samples"
    lines = {
        "store": f"{facts['store']}, format version {facts['format_version']}",
        "shape": " × ".join(f"{length:,} {dim}{'s' * (length > 1)}" for length, dim in lengths),
        **({"selected": "{:,} × {:,}".format(*facts["selected"])} if "selected" in facts else {}),
        "values": f"{facts['dtype']}, {decimal(facts['bytes'])}",
        "scale": facts["scale"] + judged * (facts["scale_from_samples"] < facts["shape"][0]),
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
