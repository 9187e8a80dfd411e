"""An HDF5 file of no known layout: list its matrices, and read the one that the user names."""

import posixpath
from collections.abc import Sequence
from typing import Any

import pandas as pd

from bigex.errors import BigexError, name_some, suggest
from bigex.formats.arrays import annotated
from bigex.formats.arrays.compressed import Compressed, is_compressed
from bigex.formats.arrays.dense import Dense
from bigex.formats.arrays.opening import is_array, opened
from bigex.formats.arrays.stored import Stored
from bigex.formats.arrays.vectors import is_text, is_vector, labelled, whole_vector
from bigex.formats.indexed import Indexed
from bigex.formats.orientation import OTHER, orient
from bigex.formats.request import Request, option
from bigex.formats.samples.tables import SampleTable
from bigex.store.location import Location
from bigex.store.source import Source
from bigex.vocabulary import axis_of_heading, axis_of_ids, names_ids

_MOST_SHOWN = 20
#: What writers call the shape of a sparse matrix.
_SHAPES = ("shape", "h5sparse_shape", "dims")

Shape = tuple[int, ...]


def read(location: Location, request: Request, tables: Sequence[SampleTable]) -> Source:
    with opened(location) as file:
        nodes: dict[str, Any] = {}
        file.visititems(nodes.__setitem__)
        shapes = {path: shape for path, node in nodes.items() if (shape := _shape(node))}
        path = _choose(location, request.layer, shapes)
        for home, group in nodes.items():
            if path.startswith(f"{home}/") and annotated.is_annotated(group):
                for layer, inside in annotated.matrices(group).items():
                    if path == f"{home}/{inside}":
                        return annotated.read_group(location, group, layer, request)

        (rows, row_names), (columns, column_names) = _labels(nodes, path, shapes[path])
        ids = list(columns.index), list(rows.index)
        headings = [_last_word(name) for name in row_names[:1]]
        across = [_last_word(name) for name in column_names[:1]]
        way = orient(request, tables, *ids, headings, is_complete=True, headings_across=across)
        samples, genes = (rows, columns) if way.rows_are == "sample" else (columns, rows)
        matrix: Stored
        if is_array(node := nodes[path]):
            matrix = Dense(location, node, way.rows_are, request)
        else:
            major = way.rows_are if _is_by_row(node, shapes[path]) else OTHER[way.rows_are]
            matrix = Compressed(location, node, major, (len(samples), len(genes)), request)
    notes = [way.note]
    if named := [*row_names[:1], *column_names[:1]]:
        notes.append(f"Took the ids from {name_some(named)}.")
    origin = {"source": location, "format": "HDF5", "layer": path}
    return Indexed.of(matrix, samples, genes, origin, notes)


def _shape(node: Any) -> Shape | None:
    """The shape of a matrix of numbers."""
    if is_compressed(node):
        stated = (
            holder[name] for holder in (node.attrs, node) for name in _SHAPES if name in holder
        )
        shape, node = tuple(map(int, next(stated, ()))), node["data"]
    else:
        shape = node.shape if is_array(node) else ()
    return shape if len(shape) == 2 and node.dtype.kind in "biuf" else None


def _is_by_row(node: Any, shape: Shape) -> bool:
    """Where a square matrix does not say, it is by column, as R and 10x Genomics write them."""
    if shape[0] != shape[1]:
        return bool(len(node["indptr"]) == shape[0] + 1)
    return any("csr" in str(said).lower() for said in node.attrs.values())


def _choose(location: Location, layer: str | None, shapes: dict[str, Shape]) -> str:
    what = f"{location} is an HDF5 file, but not h5ad, 10x, loom, ARCHS4 or GCTX"
    if not shapes:
        raise BigexError(f"{what}, and holds no matrix. Check that it is the right file.")
    largest = sorted(shapes, key=lambda path: -shapes[path][0] * shapes[path][1])
    if layer is None:
        listed = [f"{path!r} ({shapes[path][0]:,} × {shapes[path][1]:,})" for path in largest]
        more = f" and {len(listed) - _MOST_SHOWN:,} more" * (len(listed) > _MOST_SHOWN)
        raise BigexError(
            f"{what}. Its matrices are {', '.join(listed[:_MOST_SHOWN])}{more}. Choose one, as "
            f"with {option('layer', largest[0])}."
        )
    if (path := layer.strip("/")) not in shapes:
        raise BigexError(f"{location} has no matrix {layer!r}. {suggest(path, largest)}")
    return path


def _labels(nodes: dict[str, Any], path: str, shape: Shape) -> list[tuple[pd.DataFrame, list[str]]]:
    """For each axis, the text that is as long as it and nearest to the matrix, and its paths.

    Lengths cannot tell the axes of a square matrix apart, so there only names can.
    """
    found = []
    for length, word in zip(shape, ("row", "col"), strict=True):
        fitting = [
            name
            for name, node in nodes.items()
            if is_vector(node) and is_text(node) and len(node) == length
            if shape[0] != shape[1] or posixpath.basename(name).lower().startswith(word)
        ]
        depth = {name: len(posixpath.commonpath([name, path])) for name in fitting}
        nearest = (name for name in fitting if depth[name] == max(depth.values()))
        columns = {name: whole_vector(nodes[name]) for name in nearest}
        names = sorted(columns, key=lambda name: -_claim(name, columns[name]))
        names = names if names and pd.Index(columns[names[0]]).nunique() > length / 2 else []
        found.append((labelled(columns, names[:1], length), names))
    return found


def _claim(path: str, values: Any) -> Any:
    """How much a vector looks like the ids."""
    is_named = names_ids(_last_word(path)) or names_ids(posixpath.basename(path))
    return 4.0 * pd.Index(values).is_unique + 2 * is_named + bool(axis_of_ids(list(values[:1000])))


def _last_word(path: str) -> str:
    """The part of a path that tells what it lists, as ``genes`` does in ``genes/name``."""
    parts = path.split("/")
    return next((part for part in reversed(parts) if axis_of_heading(part)), parts[-1])
