"""Many files of one sample each, merged by gene id."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.engine.streams import BYTES_PER_LABEL, rows_per_job, streamed
from bigex.errors import BigexError, name_some
from bigex.formats.columns.wording import preference
from bigex.formats.request import Request, StartOver, option
from bigex.formats.samples.join import FILE
from bigex.formats.text.annotations import annotate
from bigex.formats.text.body import PIECE_BYTES
from bigex.formats.text.numbers import Notation
from bigex.formats.text.single import Sample, read_sample
from bigex.progress import track
from bigex.store.location import Location
from bigex.store.source import Source

_SUFFIXES = re.compile(
    r"([._-]?ReadsPerGene\.out\.tab|[._](genes|isoforms)\.results|\.rna_seq\.\w+|\.htseq|\.featureCounts"
    r"|\.counts?"
    r"|(^|[._])(quant|abundance)|\.genes\.sf|\.(sf|tsv|txt|csv|tab|out|gz|bz2|xz|zst))+$"
)


@dataclass
class _FileInfo:
    """What there is to know of a file besides its values."""

    column: str
    summaries: dict[str, str]
    n_absent: int = 0
    differing: set[str] = field(default_factory=set)


@dataclass
class _Genes:
    """The genes that every file is put in the order of."""

    table: pd.DataFrame
    labels: bytes | None

    @classmethod
    def of(cls, sample: Sample) -> "_Genes":
        return cls(sample.state.row_labels(), b"".join(sample.state.labels))


def read_samples(files: Sequence[Location], request: Request) -> Source:
    samples = pd.DataFrame({FILE: [file.name for file in files]}, index=sample_names(files))
    first = read_sample(files[0], request)
    genes = _union(files, request) if request.genes_differ else _Genes.of(first)
    width = len(genes.table)
    infos: list[_FileInfo] = []

    def stream() -> Iterator[NDArray[Any]]:
        work = partial(_read_row, genes=genes, request=request)
        rows = streamed(work, iter(files), 4 * PIECE_BYTES + 2 * BYTES_PER_LABEL * width, width)
        with closing(rows), track() as report:
            for values, info in rows:
                infos.append(info)
                report(len(infos) / len(files))
                yield values[None]

    blocks: Any = stream()
    if request.on_cluster:
        from bigex.formats.on_workers import spread

        step = rows_per_job(len(files), 8 * width)
        batches = (files[start : start + step] for start in range(0, len(files), step))
        # Each task reads the genes for itself where it can, which keeps them out of the graph.
        order = genes if request.genes_differ else files[0]
        jobs = [partial(_read_rows, batch, order, request) for batch in batches]
        blocks, found = spread(jobs, width, request.dtype)
        infos += (info for batch in found for info in batch)

    notes = [
        f"Read one sample from each file, with genes in rows, taking the column "
        f"{repr(first.column) if first.column else 'of counts'}. To take another, pass "
        f"{option('value_column', 'NAME')}."
    ]
    labels = partial(_labels, files, samples, genes.table, infos, notes)
    origin = {"source": str(files[0]), "files": len(files), "format": "one sample a file"}
    origin["column"] = first.column
    return Source("sample", width, blocks, labels, len(files), origin, notes=notes, samples=samples)


def sample_names(files: Sequence[Location]) -> list[str]:
    """Each file's name without its suffixes or, where those do not tell them apart, its folder."""
    if repeats := [path for path, count in Counter(f.path for f in files).items() if count > 1]:
        raise BigexError(f"{next(f for f in files if f.path == repeats[0])} is given twice.")
    names = [_SUFFIXES.sub("", file.name) for file in files]
    if all(names) and len(set(names)) == len(names):
        return names
    paths = [re.split(r"[/\\]", file.shown) for file in files]
    if len(files) == 1:
        return paths[0][-2:-1] or [files[0].name]
    if len(set(names)) == 1 and len({tuple(path[:-1]) for path in paths}) == len(files):
        paths = [path[:-1] for path in paths]
    start, end = _n_shared(paths), _n_shared([path[::-1] for path in paths])
    return ["/".join(path[start : len(path) - end]) or path[-1] for path in paths]


def _n_shared(paths: list[list[str]]) -> int:
    levels = zip(*paths, strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def _keys(table: pd.DataFrame) -> pd.Index:
    """Ids that tell apart the first, second and later rows of a repeated gene."""
    if table.index.is_unique:
        return table.index
    ranks = table.groupby(level=0).cumcount()
    return pd.Index([f"{name}\0{rank}" if rank else name for name, rank in ranks.items()])


def _union(files: Sequence[Location], request: Request) -> _Genes:
    table, seen = pd.DataFrame(), set()
    for file in files:
        state = read_sample(file, request).state
        if (fingerprint := hash(b"".join(state.labels))) not in seen:
            seen.add(fingerprint)
            own = state.row_labels()
            new = own[~_keys(own).isin(_keys(table))]
            table = pd.concat([table, new]) if len(table) else new
    return _Genes(table, None)


def _read_rows(
    files: Sequence[Location], order: _Genes | Location, request: Request
) -> tuple[NDArray[Any], list[_FileInfo]]:
    genes = order if isinstance(order, _Genes) else _Genes.of(read_sample(order, request))
    rows = [_read_row(file, genes, request) for file in files]
    return np.stack([values for values, _ in rows]), [info for _, info in rows]


def _read_row(file: Location, genes: _Genes, request: Request) -> tuple[NDArray[Any], _FileInfo]:
    sample = read_sample(file, request)
    info = _FileInfo(sample.column, {name: cells[0] for name, cells in sample.state.summaries})
    if b"".join(sample.state.labels) == genes.labels:
        return sample.values, info
    own = sample.state.row_labels()
    positions = _keys(genes.table).get_indexer(_keys(own))
    if (positions < 0).all():
        raise BigexError(
            f"{file} has no gene in common with the first file: it has {name_some(own.index)} "
            f"where that has {name_some(genes.table.index)}. Merge files of one annotation."
        )
    if (positions < 0).any():
        raise StartOver({"genes_differ": True})
    values = np.full(len(genes.table), np.nan, sample.values.dtype)
    values[positions] = sample.values
    info.n_absent = len(values) - len(positions)
    shared = own.columns.intersection(genes.table.columns)
    info.differing = {n for n in shared if not genes.table[n].iloc[positions].equals(own[n])}
    return values, info


def _labels(
    files: Sequence[Location],
    samples: pd.DataFrame,
    genes: pd.DataFrame,
    infos: list[_FileInfo],
    notes: list[str],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    pairs = list(zip(files, infos, strict=True))
    if short := [str(file) for file, info in pairs if info.n_absent]:
        notes.append(
            f"{len(short):,} files lack up to {max(info.n_absent for info in infos):,} of "
            f"the {len(genes):,} genes, which are missing values there: {name_some(short)}."
        )
    columns = list(dict.fromkeys(info.column for info in infos))
    if len(set(filter(None, map(preference, columns)))) > 1:
        raise BigexError(
            f"The files give different quantities: {name_some(columns)}. Give a pattern that "
            "matches the files of only one."
        )
    if len(columns) > 1:
        notes.append(f"The files head that column differently: {name_some(columns)}.")
    if differing := sorted({name for info in infos for name in info.differing}):
        notes.append(f"Left out {name_some(differing)}, which differs from file to file.")
    names = dict.fromkeys(name for info in infos for name in info.summaries)
    summaries = ((name, [info.summaries.get(name, "") for info in infos]) for name in names)
    counted = annotate(list(samples.index), summaries, Notation())
    return counted.assign(**{FILE: samples[FILE].to_numpy()}), genes.drop(columns=differing)
