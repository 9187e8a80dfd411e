"""The ways in which a table may name a sample or a gene, from the surest to the least."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from bigex.formats.samples import barcodes, filenames
from bigex.formats.samples.tables import SampleTable
from bigex.formats.text.annotations import stands_for_nothing
from bigex.matching import as_text, match_ids
from bigex.vocabulary import axis_of_heading, names_ids

#: The rows of a table for each position along the matrix that has any.
Rows = dict[int, list[int]]

_PATIENT = re.compile(
    r"(.*[\W_])?(patient|subj(ect)?|donor|participant|individual|case)"
    r"[\W_]?(submitter_)?(id|name|barcode|identifier|number|no)?",
    re.IGNORECASE,
)
_SPECIMEN = re.compile(
    r"(.*[\W_])?(sample|samp|specimen|aliquot)[\W_]?(submitter_)?(id|name|barcode|type)|sample",
    re.IGNORECASE,
)
_VERSION = re.compile(r"^(ENS[A-Z]*\d{6,}|[NX][MR]_\d+)\.\d+|^(\d+)\.0$")
#: Firehose's ``TP53|7157``, DepMap's ``TP53 (7157)`` and RSEM's ``ENSG00000141510_TP53``.
_TWO_NAMES = re.compile(r"(ENS[A-Z]*\d{6,}(?:\.\d+)?(?=_(?!PAR_Y))|[^|]+?(?=\|| \())\W*_?([^|)]+)")
_DIGITS = re.compile(r"\d+")
_CELLS_EXAMINED = 200


@dataclass(frozen=True)
class Way:
    """
    Attributes
    ----------
    how
        Ends the sentence that says how many matched. Empty for the ids as they are.
    match
        Gives the rows, from the cells of one column.
    columns
        Those that are worth a try, the likeliest first.
    is_last_resort
        Whether to try it only if nothing else has matched.
    """

    how: str
    match: Callable[[Sequence[str]], Rows]
    columns: Sequence[int]
    is_last_resort: bool = False


def names_patients(heading: object) -> bool:
    return bool(_PATIENT.fullmatch(str(heading)))


def sample_ways(samples: pd.DataFrame, files: list[str], table: SampleTable) -> Iterator[Way]:
    """``files`` has the name of each sample's own file, or is empty."""
    ids = list(samples.index)
    yield Way("", partial(_rows, ids), _listing(ids, table))
    yield from _by_file_name(ids, files, table)
    yield from _by_barcode(ids, table)
    yield from _by_library(samples, table)
    headings = table.frame.columns
    for name in samples.columns:
        if not names_patients(name):
            if name in headings and axis_of_heading(str(name)):
                yield _through(samples[name], table, [name])
        elif not lists_specimens(table) and not _lists_the_like(ids, table):
            yield _through(samples[name], table, list(filter(names_patients, headings)))


def gene_ways(genes: pd.DataFrame, table: SampleTable) -> Iterator[Way]:
    # The fruit fly has a gene called nan.
    ids = ["" if name != "nan" and stands_for_nothing(name) else name for name in genes.index]
    yield Way("", partial(_rows, ids), _listing(ids, table))
    versioned = _columns_with(table, _VERSION.match)
    yield _without_versions(", ignoring versions", ids, table, versioned)
    if any(pairs := [_TWO_NAMES.match(name) for name in ids]):
        for part, which in enumerate(("first", "second"), start=1):
            names = [pair[part] if pair and pair[part] != "?" else "" for pair in pairs]
            yield _without_versions(f", by the {which} part of each id", names, table, versioned)
    for name in genes.columns:
        if axis_of_heading(str(name)) == "gene" or name == "Description":
            is_numbered = genes[name].dropna().astype(str).str.isdigit().all()  # as any count is
            yield _through(genes[name], table, [name] if is_numbered else table.frame.columns)


def _rows(ids: Sequence[str], keys: Sequence[str]) -> Rows:
    found = match_ids(ids, keys)[0]
    return {position: found[name] for position, name in enumerate(ids) if name in found}


def _listing(ids: Sequence[str], table: SampleTable) -> list[int]:
    """The columns that have some of the ids. Those headed as ids come first, then the fullest."""
    counts, headings = table.counts(ids), table.frame.columns
    listing = (column for column, count in enumerate(counts) if count)
    return sorted(listing, key=lambda at: (not names_ids(str(headings[at])), -counts[at]))


def _columns_with(table: SampleTable, test: Callable[[str], object]) -> list[int]:
    step = len(table.frame) // _CELLS_EXAMINED + 1
    return [column for column, keys in enumerate(table.keys) if any(map(test, keys[::step]))]


def _through(annotation: pd.Series, table: SampleTable, headings: Collection[object]) -> Way:
    """By an annotation that is there already, such as the patient from an earlier table."""
    ids = [as_text(cell) if pd.notna(cell) else "" for cell in annotation]
    columns = [at for at in _listing(ids, table) if table.frame.columns[at] in headings]
    how = f", through their {annotation.name!r}"
    return Way(how, partial(_rows, ids), columns, is_last_resort=True)


def _by_library(samples: pd.DataFrame, table: SampleTable) -> Iterator[Way]:
    """Cells whose ids start with their library's name take its row, also by its accession."""
    if "cohort" in samples and all(
        name.startswith(f"{library}_") for name, library in samples["cohort"].items()
    ):
        libraries = samples["cohort"]
        accessions = {name: filenames.accession(str(name)) for name in libraries.unique()}
        for names in (libraries, libraries.map(accessions)):
            yield _through(names, table, table.frame.columns)


def _without_versions(how: str, ids: list[str], table: SampleTable, versioned: list[int]) -> Way:
    """Also without the ``.0`` that pandas writes after an Entrez id in a column with gaps."""

    def bare(names: Sequence[str]) -> list[str]:
        return [_VERSION.sub(r"\1\2", name) if "." in name else name for name in names]

    names = bare(ids)
    columns = list(dict.fromkeys([*_listing(names, table), *versioned]))
    return Way(how, lambda keys: _rows(names, bare(keys)), columns)


def _by_file_name(ids: list[str], files: list[str], table: SampleTable) -> Iterator[Way]:
    def told_apart(names: list[str]) -> list[str]:
        """Two samples whose names come to the same have no claim to it."""
        claims = Counter(name for name, _ in set(zip(names, ids, strict=True)))
        return [name if claims[name] == 1 else "" for name in names]

    how, tried = ", by file name", [ids]
    named = [at for at, name in enumerate(table.frame.columns) if names_ids(str(name))] or [0]
    for paths in filter(None, (files, ids)):
        for names in filenames.sure_forms(paths):
            if any(names) and names not in tried:
                tried.append(names)
                is_numbered = all(map(str.isdigit, filter(None, names)))  # as replicates are
                columns = named if is_numbered else _listing(names, table)
                yield Way(how, partial(_rows, told_apart(names)), columns)

    plain = told_apart([filenames.plain_name(name) for name in ids])
    listing_files = _columns_with(table, filenames.is_file_name)
    for respell in (filenames.plain_name, filenames.accession):
        yield Way(how, partial(_rows_respelt, plain, respell), listing_files)

    # Part of a name may be a group, as ctl is of ctl_1, so it must be among the table's own ids.
    unique = {at for at in named if len(set(table.keys[at])) == len(table.frame)}
    if files or all(map(filenames.is_file_name, ids)):
        for names in filenames.likely_forms(ids):
            columns = sorted(unique.intersection(_listing(names, table)))
            yield Way(f"{how}, as {ids[0]!r} to {names[0]!r}", partial(_rows, names), columns)


def _rows_respelt(ids: list[str], respell: Callable[[str], str], keys: Sequence[str]) -> Rows:
    return _rows(ids, [respell(key) for key in keys])


def _by_barcode(ids: list[str], table: SampleTable) -> Iterator[Way]:
    """A table of specimens joins on those alone, or a normal would get its tumour's row."""
    names = [filenames.plain_name(name) for name in ids]
    if not any(map(barcodes.lineage, names)):
        return
    match = partial(barcodes.match_barcodes, names)
    if specimens := _columns_with(table, barcodes.names_specimen):
        yield Way(", by the part of the barcode that both have", match, specimens)
    elif not lists_specimens(table):
        how = ", by the patient or donor in each barcode"
        yield Way(how, match, _columns_with(table, barcodes.lineage))


def lists_specimens(table: SampleTable) -> bool:
    """Whether the rows are specimens, so that a patient's row may be that of another specimen."""
    patients = _columns_with(table, barcodes.lineage)
    return bool(_columns_with(table, barcodes.names_specimen)) or any(
        _SPECIMEN.fullmatch(str(heading)) and column not in patients
        for column, heading in enumerate(table.frame.columns)
    )


def _lists_the_like(ids: list[str], table: SampleTable) -> bool:
    """Whether the table has other samples of this series, which differ only in their numbers."""
    series = {_DIGITS.sub("0", name) for name in ids if not name.isdigit()} - {""}
    columns = _columns_with(table, lambda key: _DIGITS.sub("0", key) in series)
    return not all(names_patients(table.frame.columns[column]) for column in columns)
