"""The names and documents of the store. ``docs/store.md`` specifies them.

Nothing heavy is imported here, because ``bigex info`` needs nothing else.
"""

import json
import math
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

from bigex.errors import BigexError
from bigex.store.atomic import current
from bigex.store.location import Location, Where, locate
from bigex.store.ownership import FolderKind

FORMAT_VERSIONS = (1, 2)
BLOSC_LEVEL, ZSTD_LEVEL = 5, 3
METADATA = "zarr.json"
VARIABLE = "expression"
CHUNKS = f"{VARIABLE}/c"
CHECKSUMS = f"{VARIABLE}/checksums"
#: While annotations change: the arrays that are coming and going, and the file being written.
JOURNAL, UNFINISHED = ".bigex-journal", ".bigex-unfinished"
DIMS = ("sample", "gene")
#: What tools such as RSEM, salmon and kallisto call their counts, which may have fractions.
_COUNTS = re.compile(r"((expected|est|raw|read)[\W_]?)?counts?|num[\W_]?reads", re.IGNORECASE)


class DamagedStore(BigexError):
    """A file of a store is missing, damaged or not the one that was written."""

    def __init__(self, store: object, fault: str) -> None:
        super().__init__(str(store), fault)
        self.fault = fault

    def __str__(self) -> str:
        return (
            f"{self.args[0]}: {self.fault}. `bigex verify {self.args[0]}` lists all the damage. "
            "Restore the store from a copy, or convert its source again."
        )


@dataclass(frozen=True)
class Column:
    """The ids of an axis, or one annotation: its real name, and the array that holds it."""

    name: str
    axis: str
    array: str
    dtype: str
    checksum: int

    @property
    def is_ids(self) -> bool:
        return self.name == self.axis

    @property
    def key(self) -> str:
        return f"{self.array}/c/0"


@dataclass(frozen=True)
class Header:
    """Everything about a store but its values and labels.

    ``size`` is the bytes that the chunks of values take, which only compression makes unknown.
    """

    id: str
    created: str
    created_by: str
    origin: dict[str, Any]
    dims: tuple[str, str]
    shape: tuple[int, int]
    chunks: tuple[int, int]
    dtype: str
    checksum: int
    columns: list[Column]
    encoding: str = "raw"
    size: int | None = None

    @property
    def is_compressed(self) -> bool:
        return self.encoding != "raw"

    @property
    def format_version(self) -> int:
        """The lowest that describes the store, so that as many releases as can do read it."""
        return 2 if self.is_compressed else 1

    @property
    def itemsize(self) -> int:
        return {"float32": 4, "float64": 8}[self.dtype]

    @property
    def n_chunks(self) -> int:
        return math.prod(grid_shape(self.shape, self.chunks))

    @property
    def scale(self) -> str | None:
        """The scale of the values, if it is known without reading them."""
        known = "counts" if calls_counts(self.origin) else None
        return self.origin.get("scale") or known

    def documents(self) -> dict[str, dict[str, Any]]:
        """The Zarr metadata of every array, by name."""
        arrays = {VARIABLE: self._values_document()}
        if annotations := [column.array for column in self.columns if not column.is_ids]:
            arrays[VARIABLE]["attributes"]["coordinates"] = " ".join(annotations)
        zstd = [_codec("zstd", level=ZSTD_LEVEL, checksum=False)] * self.is_compressed
        for column in self.columns:
            shape = (self.shape[self.dims.index(column.axis)],)
            arrays[column.array] = _array(shape, shape, column.dtype, (column.axis,), zstd)
            arrays[column.array]["attributes"]["long_name"] = column.name
        return arrays

    def root_document(self) -> dict[str, Any]:
        inline = {"kind": "inline", "must_understand": False, "metadata": self.documents()}
        own = {"format_version": self.format_version, **asdict(self)}
        if not self.is_compressed:
            del own["encoding"], own["size"]
        return {
            "zarr_format": 3,
            "node_type": "group",
            "attributes": {"bigex": own},
            "consolidated_metadata": inline,
        }

    def _values_document(self) -> dict[str, Any]:
        if self.encoding != "counts":
            after = {"raw": [], "sparse": [_blosc("noshuffle", self.itemsize)]}[self.encoding]
            return _array(self.shape, self.chunks, self.dtype, self.dims, after)
        document = _array(self.shape, self.chunks, "int32", self.dims, [_blosc("shuffle", 4)])
        document["codecs"].insert(0, _codec("transpose", order=[1, 0]))
        # With the attribute, xarray gives floats, which neither wrap around nor hide a gap.
        return document | {"fill_value": -(2**31), "attributes": {"_FillValue": -(2**31)}}


def calls_counts(origin: dict[str, Any]) -> bool:
    """Whether the values come from a column that its tool calls counts."""
    return bool(_COUNTS.fullmatch(str(origin.get("column"))))


def grid_shape(shape: tuple[int, ...], chunks: tuple[int, int]) -> tuple[int, int]:
    return math.ceil(shape[0] / chunks[0]), math.ceil(shape[1] / chunks[1])


def chunk_key(row: int, column: int) -> str:
    return f"{CHUNKS}/{row}/{column}"


def is_store(path: Where) -> bool:
    """Whether a path or URL is a bigex store, of any format version."""
    location = locate(path)
    if location.kind() == "file":
        return False
    return _attributes(read_json(current(location) / METADATA)) is not None


def journalled(folder: Location) -> list[str]:
    """The arrays that a change of annotations was adding or removing, if one was cut short."""
    listed = read_json(folder / JOURNAL)
    names = listed if isinstance(listed, list) else []
    return [name for name in names if str(name).replace("_", "").isalnum() and name != VARIABLE]


def _files(folder: Location) -> list[str]:
    stated: Any = _attributes(read_json(folder / METADATA))
    with suppress(KeyError, TypeError, ArithmeticError):
        arrays = [column["array"] for column in stated["columns"]] + journalled(folder)
        places = product(*map(range, grid_shape(stated["shape"], stated["chunks"])))
        return [
            *(METADATA, CHECKSUMS, f"{VARIABLE}/{METADATA}", JOURNAL, UNFINISHED),
            *(f"{array}/{name}" for array in arrays for name in (METADATA, "c/0")),
            *(chunk_key(*place) for place in places),
        ]
    return []


STORE = FolderKind("bigex store", METADATA, _files)


def read_header(store: Location) -> tuple[Location, Header]:
    """Find the folder that holds a store's contents, and read what describes them."""
    folder = current(store)
    document = read_json(folder / METADATA)
    if (attributes := _attributes(document)) is None:
        if (folder / CHECKSUMS).kind():
            raise DamagedStore(store, f"{METADATA} is missing or damaged")
        if folder.kind() is None:
            raise BigexError(f"There is no store at {store}. Make one with `bigex convert`.")
        raise BigexError(
            f"{store} is not a bigex store. Make one from it with "
            f"`bigex convert {store} NEW.zarr`, or with bx.convert."
        )
    if (version := attributes.pop("format_version", None)) not in FORMAT_VERSIONS:
        raise BigexError(
            f"{store} has format version {version}, but this bigex reads versions up to "
            f"{FORMAT_VERSIONS[-1]}. Upgrade bigex."
        )
    with suppress(KeyError, TypeError, ValueError):
        attributes["columns"] = [Column(**column) for column in attributes["columns"]]
        attributes |= {name: tuple(attributes[name]) for name in ("dims", "shape", "chunks")}
        header = Header(**attributes)
        # The document states each fact twice, once for bigex and once for Zarr.
        if document["consolidated_metadata"]["metadata"] == header.documents():
            return folder, header
    raise DamagedStore(store, f"{METADATA} is missing or damaged")


def read_json(file: Location) -> Any:
    """The document in a file, or None if there is none."""
    absent = suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError)
    with absent, suppress(UnicodeDecodeError, json.JSONDecodeError):
        return json.loads(file.read_bytes())
    return None


def _attributes(document: Any) -> dict[str, Any] | None:
    with suppress(KeyError, TypeError, ValueError):
        return dict(document["attributes"]["bigex"])
    return None


def _array(
    shape: tuple[int, ...],
    chunks: tuple[int, ...],
    dtype: str,
    dims: tuple[str, ...],
    compressors: list[dict[str, Any]],
) -> dict[str, Any]:
    is_time = dtype.startswith("datetime64")
    codec = _codec("vlen-utf8") if dtype == "string" else _codec("bytes", endian="little")
    fill_values = {"string": "", "bool": False, "float32": "NaN", "float64": "NaN"}
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": list(shape),
        "data_type": "int64" if is_time else dtype,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": list(chunks)}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "fill_value": fill_values.get(dtype, 0),
        "codecs": [codec, *compressors, {"name": "crc32c"}],
        "dimension_names": list(dims),
        "attributes": {"units": "nanoseconds since 1970-01-01"} if is_time else {},
    }


def _blosc(shuffle: str, itemsize: int) -> dict[str, Any]:
    how = {"cname": "lz4", "clevel": BLOSC_LEVEL, "shuffle": shuffle, "blocksize": 0}
    return _codec("blosc", typesize=itemsize, **how)


def _codec(name: str, **configuration: Any) -> dict[str, Any]:
    return {"name": name, "configuration": configuration}
