"""``convert``: any input to a store, or a store to a file."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from bigex.conversion.export import file_format, write
from bigex.conversion.files import expand
from bigex.conversion.to_store import Conversion, first_and_last
from bigex.errors import BigexError
from bigex.formats.request import Request
from bigex.progress import doing, say
from bigex.store.location import Location, Where, locate
from bigex.store.schema import is_store
from bigex.store.source import Axis

if TYPE_CHECKING:
    import xarray as xr

_PATHS = (str, os.PathLike, Location)


def convert(
    source: Any,
    dest: Where,
    *,
    samples: Any = None,
    genes: Any = None,
    where: str | Iterable[str] = (),
    samples_in: Literal["rows", "columns"] | None = None,
    header: bool | None = None,
    id_column: str | Literal[False] | None = None,
    annotation_columns: str | Iterable[str] = (),
    value_column: str | None = None,
    decimal: Literal[".", ","] | None = None,
    member: str | None = None,
    layer: str | None = None,
    encoding: str | None = None,
    duplicates: Literal["keep", "sum", "mean", "first", "drop", "error"] = "keep",
    ignore_declared_size: bool = False,
    overwrite: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> "xr.DataArray":
    """Stream a matrix into a store, and open that. Says on stderr how the input was read.

    The content decides the format. One pass over the input is enough, unless a late value needs
    float64 or the sample table turns out to fit the rows: then it is read again.

    Parameters
    ----------
    source
        A path or URL of GCT, GCTX, delimited text, a GEO series matrix, xlsx, Parquet, a
        cBioPortal study, h5ad, AnnData's Zarr, loom, ARCHS4, Matrix Market, 10x Genomics or a
        store. Or files of one sample or 10x library each, as a list, pattern, folder or archive.
        Or a DataFrame, DataArray or AnnData.
    dest
        The store, which appears only when it is complete. If ``source`` is a store, this may be a
        file instead, named as for ``write``, and the source is what is returned.
    samples
        A sample table, CLS file or list of labels, as a path or a pandas object. Or several paths.
    genes
        A table of gene annotations, given and joined likewise. Ensembl versions are ignored.
    where
        Conditions that the samples or genes must meet, such as ``"tissue=Lung,Liver"``,
        ``"RIN>=6"`` or ``"title~liver"``, on the input's own annotations or the tables'.
    samples_in
        Which way round a table is. By default the sample table and the ids decide.
    header
        Whether a plain table has a header, where its first row does not show it.
    id_column
        The heading or number of the column of ids, or ``False`` if there is none.
    annotation_columns
        Columns of numbers that are not expression, beyond known ones such as ``Length``.
    value_column
        The quantity that is the expression, by name, prefix or suffix. Or a list or pattern of
        columns, or ``"*"`` for all.
    decimal
        The decimal mark. The other mark may then stand between thousands.
    member
        The file to read from an archive or folder, or the sheet of a workbook.
    layer
        The layer of an AnnData or loom file, or ``"raw"``. Of 10x Genomics, a type of feature or
        a genome. Of any other HDF5 file, the path of the matrix.
    encoding
        Python's name for the encoding of text that is not UTF-8, such as ``"cp1252"``.
    duplicates
        What becomes of repeated ids. ``"keep"`` numbers the repeats, ``"first"`` keeps one, and
        ``"drop"`` keeps none.
    ignore_declared_size
        Accept an excerpt of a file that declares its size.
    overwrite
        Whether to replace an earlier store.
    storage_options
        Passed to the file system of each URL.

    Examples
    --------
    >>> folder = getfixture("tmp_path")
    >>> _ = (folder / "counts.csv").write_text("gene,a,b\\nTP53,3,5.5\\nMYC,0,8\\n")
    >>> X = convert(folder / "counts.csv", folder / "counts.zarr", samples=["lung", "skin"])
    >>> X.sel(gene="TP53").to_numpy(), X["label"].to_numpy()
    (array([3. , 5.5], dtype=float32), array(['lung', 'skin'], dtype=object))
    """
    from bigex.store.reading import open_store

    named = [annotation_columns] if isinstance(annotation_columns, str) else annotation_columns
    request = Request(
        where=(where,) if isinstance(where, str) else tuple(where),
        samples_in=samples_in,
        header=header,
        id_column=id_column if id_column in (None, False) else str(id_column),
        annotation_columns=tuple(map(str, named)),
        value_column=None if value_column is None else str(value_column),
        decimal=decimal,
        member=member,
        layer=layer,
        encoding=encoding,
        duplicates=duplicates,
        ignore_declared_size=ignore_declared_size,
    )
    store = run_conversion(source, dest, samples, request, overwrite, storage_options, genes=genes)
    return open_store(store)


def run_conversion(
    source: Any,
    dest: Where,
    samples: Any,
    request: Request,
    overwrite: bool,
    storage_options: Mapping[str, Any] | None = None,
    *,
    genes: Any = None,
) -> Location:
    """Do what ``convert`` does, short of opening the store, and give where that is."""
    dest = locate(dest, storage_options)
    source = list(source) if isinstance(source, Iterator) else source
    if isinstance(source, list | tuple) and not source:
        raise BigexError("The list of files to convert is empty. Check the pattern that made it.")
    places = expand(_paths(source), storage_options)
    if len(places) > 1 and (store := next(filter(is_store, places), None)):
        raise BigexError(
            f"{store} is a store, which cannot be one sample among several files. To merge "
            "cohorts, open each and pass them to bigex.concat."
        )
    from_store = len(places) == 1 and is_store(places[0])
    if from_store:
        from bigex.store.reading import open_store

        source = open_store(places[0])
    if file_format(dest):
        is_annotated = samples is not None or genes is not None
        if not from_store or is_annotated or request != Request(request.samples_in):
            raise BigexError(
                f"Only a store converts to a file such as {dest.name}, and just as it is. Give the "
                "store a name that ends in .zarr first, and then convert that."
            )
        write(source, dest, overwrite=overwrite, samples_in=request.samples_in)
        for axis in source.dims:
            say(first_and_last(axis, source[axis].to_numpy()))
        return places[0]

    files = [] if from_store else places
    tables: dict[Axis, Sequence[Any]] = {
        "sample": _tables(samples, storage_options),
        "gene": _tables(genes, storage_options),
    }
    with doing("Converting"):
        conversion = Conversion(files, None if files else source, tables, request, dest, overwrite)
        header, notes = conversion.run()
    for note in notes:
        say(note)
    sizes = (f"{length:,} {axis}s" for length, axis in zip(header.shape, header.dims, strict=True))
    say(f"Wrote {dest}: {' × '.join(sizes)}, as {header.dtype}.")
    return dest


def _paths(given: Any) -> Sequence[Where]:
    listed = given if isinstance(given, list | tuple) else [given]
    return listed if all(isinstance(entry, _PATHS) for entry in listed) else []


def _tables(given: Any, storage_options: Mapping[str, Any] | None) -> Sequence[Any]:
    """A list of strings is a list of labels, unless its first names a file."""
    if given is None or isinstance(given, _PATHS):
        return [] if given is None else expand([given], storage_options)
    if (paths := _paths(given)) and (
        not isinstance(paths[0], str) or locate(paths[0], storage_options).kind() == "file"
    ):
        return expand(paths, storage_options)
    return [given]
