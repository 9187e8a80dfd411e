"""ARCHS4's counts of genes or transcripts, with what GEO says of each sample.

Up to version 8, the rows are samples and ``meta`` has ``Sample_title``, ``genes`` and so on. Since
version 9, the rows are genes, and ``meta`` has a group for the samples and one for the genes.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bigex.errors import name_some
from bigex.formats import limits
from bigex.formats.arrays.dense import Dense
from bigex.formats.arrays.opening import is_group, opened
from bigex.formats.arrays.vectors import labelled, read_vector, vectors_in, whole_vector
from bigex.formats.indexed import Indexed, Indices
from bigex.formats.orientation import OTHER, oriented_already
from bigex.formats.request import Request, option
from bigex.formats.samples.tables import SampleTable
from bigex.store.location import Location
from bigex.store.source import Axis, Source

_MATRIX, _ACCESSION, _OLD_PREFIX = "data/expression", "geo_accession", "Sample_"
_GENE_IDS = {
    "genes": ("genes", "gene", "ensembl_gene", "ensembl_gene_id", "gene_symbol", "symbol"),
    "transcripts": ("transcripts", "ensembl_transcript_id", "ensembl_id"),
}
#: A million samples come with gigabytes of protocols. These have the first claim to the room.
_FIRST = ("series_id", "source_name_ch1", "characteristics_ch1", "title")
_LONGEST_COLUMN = limits.LABEL_BYTES // 2
_BYTES_LITERAL = re.compile(r"b'(.*)'")


def recognises(location: Location) -> bool:
    with opened(location) as file:
        return _MATRIX in file and "meta" in file and all(_vectors(file["meta"]))


def read(location: Location, request: Request, tables: Sequence[SampleTable]) -> Source:
    with opened(location) as file:
        of_samples, of_genes = _vectors(file["meta"])
        ids = whole_vector(of_samples.pop(_ACCESSION), str.strip)
        genes = _genes(of_genes)
        rows_are: Axis = "gene" if "samples" in file["meta"] else "sample"
        lengths = (len(ids), len(genes)) if rows_are == "sample" else (len(genes), len(ids))
        if file[_MATRIX].shape == lengths[::-1] != lengths:  # as excerpts made in R are
            rows_are = OTHER[rows_are]
        matrix = Dense(location, file[_MATRIX], rows_are, request)
        matrix.check_labels(len(ids), len(genes))
        is_put_off = bool(request.where) and request.duplicates in ("keep", "error")
        asked = [name for name in of_samples if _is_asked_for(name, request, tables)]
        columns = {name: whole_vector(of_samples[name], _cell) for name in asked if request.where}
    samples = pd.DataFrame(columns, pd.Index(ids, dtype=object))
    origin = {"source": location, "format": "ARCHS4"}
    notes: list[str] = []
    describe = partial(_described, location, notes)
    if not is_put_off:
        samples = describe(samples, np.arange(len(samples)))
    if any(re.match(r"\s*series_id\s*(==?|!=)", condition) for condition in request.where):
        notes.append("A sample of several series lists them all. series_id~GSE… finds those too.")
    source = Indexed.of(matrix, samples, genes, origin, notes)
    if is_put_off:
        source = replace(source, unread=list(of_samples), describe=describe)
    return oriented_already(source, request)


def _vectors(meta: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The vectors about the samples and about the genes, or none if the ids are not among them."""
    if is_group(meta.get("samples")):
        samples = vectors_in(meta["samples"])
    else:
        samples = {name.removeprefix(_OLD_PREFIX): node for name, node in vectors_in(meta).items()}
    kind = next((kind for kind in reversed(_GENE_IDS) if kind in meta), None)
    if kind is None or _ACCESSION not in samples:
        return {}, {}
    if is_group(meta[kind]):
        genes = vectors_in(meta[kind])
    else:
        genes = {
            name: node
            for name, node in vectors_in(meta, len(meta[kind])).items()
            if name.startswith(("gene", "transcript"))
        }
    ids = {name: genes[name] for name in _GENE_IDS[kind] if name in genes}
    length = len(samples[_ACCESSION])
    samples = {name: own for name, own in samples.items() if len(own) == length}
    return {name: own for name, own in samples.items() if name not in genes}, ids and ids | genes


def _genes(vectors: dict[str, Any]) -> pd.DataFrame:
    """The vectors that may be the ids come first."""
    length = len(next(iter(vectors.values())))
    columns = {
        name: whole_vector(own, _name) for name, own in vectors.items() if len(own) == length
    }
    table = labelled(columns, list(columns)[:1], length)
    return table.dropna(axis="columns", how="all")


def _is_asked_for(name: str, request: Request, tables: Sequence[SampleTable]) -> bool:
    headings = (str(heading).casefold() for table in tables for heading in table.frame.columns)
    is_named = any(condition.lstrip().startswith(name) for condition in request.where)
    return is_named or name.casefold() in headings


def _described(
    location: Location, notes: list[str], known: pd.DataFrame, rows: Indices
) -> pd.DataFrame:
    """Add the annotations of some samples, as many as the limit on labels allows."""
    columns, too_long, room = {}, [], limits.LABEL_BYTES
    with opened(location) as file:
        vectors, _ = _vectors(file["meta"])
        del vectors[_ACCESSION]
        are_text = {name: node.dtype.kind in "SO" for name, node in vectors.items()}
        order = [*(name for name in vectors if not are_text[name]), *_FIRST, *vectors]
        for name in dict.fromkeys(name for name in order if name in vectors):
            most = min(room, _LONGEST_COLUMN)
            values, size = read_vector(vectors[name], rows, clean=_cell, most_bytes=most)
            if values is None:
                too_long.append(name)
            else:
                columns[name], room = values, room - size
    if too_long:
        notes.append(
            f"Left out {name_some(too_long, 40)}, which would take the annotations of "
            f"{len(rows):,} samples past {limits.LABEL_BYTES // 2**20} MiB. Fewer samples keep "
            f"more, and any column chooses them, as in {option('where', f'{too_long[0]}~liver')}."
        )
    columns |= {name: own.to_numpy() for name, own in known.items() if name not in too_long}
    return pd.DataFrame(columns, known.index, copy=False)


def _cell(text: str) -> Any:
    return text.strip() or np.nan


def _name(text: str) -> Any:
    """Version 9 has ``missing`` for a gap, and symbols as Python prints bytes."""
    literal = _BYTES_LITERAL.fullmatch(text := text.strip())
    return np.nan if text in ("", "missing") else literal[1] if literal else text
