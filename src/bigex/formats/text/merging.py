"""Many files of one sample each, merged by gene id."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, compress, takewhile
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
from bigex.formats.text.single import Reading, is_whole, read_sample, sample_layout, value_heading
from bigex.formats.text.strays import Traits, check_alike
from bigex.formats.text.template import Template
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
    n_genes: int
    has_zeros: bool
    is_whole: bool
    differing: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, sample: Reading) -> "_FileInfo":
        values = sample.values
        return cls(sample.column, sample.summaries, len(values), not values.all(), is_whole(values))


@dataclass
class _Genes:
    """The genes that every file is put in the order of, and a file that lists just those."""

    table: pd.DataFrame
    labels: bytes | None = None
    template: Template | None = None

    @classmethod
    def of(cls, files: Sequence[Location], request: Request) -> "_Genes":
        """A second file shows which annotations are the sample's own, as RSEM's lengths are."""
        first = read_sample(files[0], request)
        genes = cls(first.state.row_labels(), b"".join(first.state.labels))
        if len(files) > 2:
            own = _read_row(files[1], genes, request)[1].differing
            genes.template = Template.of(files[0], first, own)
        return genes


def read_samples(files: Sequence[Location], request: Request) -> Source:
    samples = pd.DataFrame({FILE: [file.name for file in files]}, index=sample_names(files))
    column = value_heading(sample_layout(files[0], request))
    genes = _union(files, request) if request.genes_differ else _Genes.of(files, request)
    width = len(genes.table)
    # A file that no condition keeps is not read. Its row, which is dropped later, is the first's.
    needed = request.kept.samples if request.kept else np.ones(len(files), bool)
    infos: list[_FileInfo] = []

    def stream() -> Iterator[NDArray[Any]]:
        work = partial(_read_row, genes=genes, request=request)
        size = max(4 * PIECE_BYTES, genes.template.room if genes.template else 0)
        rows = streamed(work, compress(files, needed), size + 2 * BYTES_PER_LABEL * width, width)
        with closing(rows), track() as report:
            first = next(rows)
            read = chain([first], rows)
            for is_needed in needed:
                values, info = next(read) if is_needed else first
                infos.append(info)
                report(len(infos) / len(files))
                yield values[None]

    blocks: Any = stream()
    if request.on_cluster:
        from bigex.formats.on_workers import spread

        step = rows_per_job(len(files), 8 * width)
        batches = (files[start : start + step] for start in range(0, len(files), step))
        # Each task reads the genes for itself where it can, which keeps them out of the graph.
        order = genes if request.genes_differ else files[:3]
        jobs = [partial(_read_rows, batch, order, request) for batch in batches]
        blocks, found = spread(jobs, width, request.dtype)
        infos += (info for batch in found for info in batch)

    notes = [
        f"Read one sample from each file, with genes in rows, taking the column "
        f"{repr(column) if column else 'of counts'}. To take another, pass "
        f"{option('value_column', 'NAME')}."
    ]
    labels = partial(_labels, files, needed, samples, genes.table, infos, notes, request)
    origin = {"source": str(files[0]), "files": len(files), "format": "one sample a file"}
    origin["column"] = column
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


def gene_keys(table: pd.DataFrame) -> pd.Index:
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
            new = own[~gene_keys(own).isin(gene_keys(table))]
            table = pd.concat([table, new]) if len(table) else new
    return _Genes(table)


def _read_rows(
    files: Sequence[Location], order: _Genes | Sequence[Location], request: Request
) -> tuple[NDArray[Any], list[_FileInfo]]:
    genes = order if isinstance(order, _Genes) else _Genes.of(order, request)
    rows = [_read_row(file, genes, request) for file in files]
    return np.stack([values for values, _ in rows]), [info for _, info in rows]


def _read_row(file: Location, genes: _Genes, request: Request) -> tuple[NDArray[Any], _FileInfo]:
    if genes.template and (alike := genes.template.read(file, request)):
        return alike.values, replace(_FileInfo.of(alike), differing=genes.template.skipped)
    sample = read_sample(file, request)
    info = _FileInfo.of(sample)
    if b"".join(sample.state.labels) == genes.labels:
        return sample.values, info
    own = sample.state.row_labels()
    positions = gene_keys(genes.table).get_indexer(gene_keys(own))
    if (positions < 0).all():
        raise BigexError(
            f"{file} has no gene in common with the first file: it has {name_some(own.index)} "
            f"where that has {name_some(genes.table.index)}. Merge files of one annotation."
        )
    if (positions < 0).any():
        raise StartOver({"genes_differ": True})
    values = np.full(len(genes.table), np.nan, sample.values.dtype)
    values[positions] = sample.values
    shared = own.columns.intersection(genes.table.columns)
    info.differing = {n for n in shared if not genes.table[n].iloc[positions].equals(own[n])}
    return values, info


def _traits(file: Location, info: _FileInfo) -> Traits:
    ending = found[0] if (found := _SUFFIXES.search(file.name)) else ""
    has_totals = bool(info.summaries)
    return Traits(ending, info.column, has_totals, info.has_zeros, info.is_whole, info.n_genes)


def _labels(
    files: Sequence[Location],
    needed: NDArray[np.bool_],
    samples: pd.DataFrame,
    genes: pd.DataFrame,
    infos: list[_FileInfo],
    notes: list[str],
    request: Request,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    pairs = list(compress(zip(files, infos, strict=True), needed))
    if short := [str(file) for file, info in pairs if info.n_genes < len(genes)]:
        notes.append(
            f"{len(short):,} files lack up to {len(genes) - min(i.n_genes for i in infos):,} of "
            f"the {len(genes):,} genes, which are missing values there: {name_some(short)}."
        )
    columns = list(dict.fromkeys(info.column for info in infos))
    if len(set(filter(None, map(preference, columns)))) > 1:
        raise BigexError(
            f"The files give different quantities: {name_some(columns)}. Give a pattern that "
            "matches the files of only one."
        )
    check_alike({file: _traits(file, info) for file, info in pairs}, request, notes)
    if len(columns) > 1:
        notes.append(f"The files head that column differently: {name_some(columns)}.")
    if differing := sorted({name for info in infos for name in info.differing}):
        notes.append(f"Left out {name_some(differing)}, which differs from file to file.")
    names = dict.fromkeys(name for info in infos for name in info.summaries)
    summaries = ((name, [info.summaries.get(name, "") for info in infos]) for name in names)
    counted = annotate(list(samples.index), summaries, Notation())
    return counted.assign(**{FILE: samples[FILE].to_numpy()}), genes.drop(columns=differing)
