"""Choose the dialect by the file's content."""

from collections.abc import Sequence

from bigex.errors import BigexError
from bigex.formats.columns.rules import TABLE, Rule
from bigex.formats.request import Request
from bigex.formats.samples.tables import SampleTable
from bigex.formats.text.delimited import delimited_layout
from bigex.formats.text.gct import gct_layout, is_gct
from bigex.formats.text.geo import geo_layout, is_geo
from bigex.formats.text.layout import Head, Layout
from bigex.formats.text.rows import UNSPLIT

_NOT_TABLES = {
    (b"<!doctype", b"<html", b"<?xml"): "is a web page or XML, as a failed download often is",
    (
        b"version https://git-lfs",
    ): "is a Git LFS pointer, which `git lfs pull` replaces by the data",
    (b"%%matrixmarket",): "is in Matrix Market format, and so holds more than one sample",
    (b"<header>",): "is a NanoString RCC file. Export the counts from nSolver as one table",
    (b"^database", b"^series", b"^platform"): "is in GEO's SOFT format. Take the series matrix",
    (b"type\ttext\t", b"atf\t1"): "is an array scanner's output, which limma's read.maimages reads",
    (b"[cel]",): "is an Affymetrix CEL file, which RMA has yet to summarize by gene",
}


def find_layout(
    head: Head, request: Request, tables: Sequence[SampleTable] = (), rules: Sequence[Rule] = TABLE
) -> Layout:
    first = next(head.rows(UNSPLIT), None)
    if first is None:
        raise BigexError(f"{head.name} is empty. Download or copy it again.")
    for beginnings, what in _NOT_TABLES.items():
        if first.content[:30].lower().startswith(beginnings):
            raise BigexError(f"{head.name} is not a table. It {what}.")
    if is_gct(head):
        return gct_layout(head, request)
    if is_geo(head):
        return geo_layout(head, request)
    return delimited_layout(head, request, tables, rules)
