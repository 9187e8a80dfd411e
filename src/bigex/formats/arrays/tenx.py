"""Cell Ranger's HDF5: one group ``matrix`` since version 3, and before that one for each genome."""

from dataclasses import replace
from typing import Any

from bigex.errors import BigexError, name_some, suggest
from bigex.formats.arrays.compressed import Compressed, is_compressed
from bigex.formats.arrays.opening import opened
from bigex.formats.arrays.vectors import labelled, vectors_in, whole_vector
from bigex.formats.features import SYMBOL, of_one_type
from bigex.formats.indexed import Indexed
from bigex.formats.orientation import oriented_already
from bigex.formats.request import Request, option
from bigex.store.location import Location
from bigex.store.source import Source

_RENAMED = {"name": SYMBOL, "gene_names": SYMBOL, "genes": "id"}


def recognises(location: Location) -> bool:
    with opened(location) as file:
        return bool(_groups(file))


def read(location: Location, request: Request, _tables: object) -> Source:
    with opened(location) as file:
        groups = _groups(file)
        if is_current := "features" in file[groups[0]]:
            group = file[groups[0]]
            features = vectors_in(group["features"])
        else:
            group = file[_genome(location, groups, request.layer)]
            features = {name: group[name] for name in ("genes", "gene_names") if name in group}
        matrix = Compressed(location, group, "sample", group["shape"][()][::-1], request)
        matrix.check_labels(len(group["barcodes"]), len(features["id" if is_current else "genes"]))
        cells = vectors_in(group, matrix.shape[0])
        cells = {name: node for name, node in cells.items() if "barcodes" in name}
        samples = _table(cells, "barcodes", matrix.shape[0])
        genes = _table(features, "id", matrix.shape[1])
    source = Indexed.of(matrix, samples, genes, {"source": location, "format": "10x HDF5"})
    request = request if is_current else replace(request, layer=None)
    return oriented_already(of_one_type(source, request), request)


def _groups(file: Any) -> list[str]:
    groups = {name: group for name in file if is_compressed(group := file.get(name))}
    return [
        name
        for name, group in groups.items()
        if "barcodes" in group and "shape" in group and ("features" in group or "genes" in group)
    ]


def _genome(location: Location, genomes: list[str], wanted: str | None) -> str:
    if wanted is None and len(genomes) > 1:
        raise BigexError(
            f"{location} has a matrix for each of the genomes {name_some(genomes, 20)}. Choose "
            f"one, as with {option('layer', genomes[0])}."
        )
    if wanted is not None and wanted not in genomes:
        raise BigexError(f"{location} has no genome {wanted!r}. {suggest(wanted, genomes)}")
    return wanted or genomes[0]


def _table(vectors: dict[str, Any], ids: str, length: int) -> Any:
    columns = {
        _RENAMED.get(name, name): whole_vector(node)
        for name, node in vectors.items()
        if len(node) == length and not name.startswith("_")
    }
    return labelled(columns, [ids], length)
