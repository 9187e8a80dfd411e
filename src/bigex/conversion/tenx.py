"""Which files of a folder are matrices of 10x Genomics or in Matrix Market, and their lists."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bigex.errors import BigexError, name_some
from bigex.formats.market.lists import Listed
from bigex.formats.request import option
from bigex.store.location import Location

_PACKED = r"(\.(gz|bz2|xz|zst))?"
MATRIX_MARKET = re.compile(rf"\.mtx(\.txt)?{_PACKED}$", re.IGNORECASE)
_IN_HDF5 = re.compile(r"bc_matri(x|ces)[^/]*\.h5$", re.IGNORECASE)
_ENDING = rf"(\.(tsv|txt|csv))*{_PACKED}$"
#: The words for each file of a matrix. What is left of the names tells which belong together.
_MATRIX = re.compile(r"(sparse|count)?[._-]?matrix|counts?|umis?|dge", re.IGNORECASE)
_LISTS = (
    re.compile(r"barcodes?|cell(s|[._-]?(names|ids|metadata))|samples|col(s|names)", re.IGNORECASE),
    re.compile(r"features?|(all_)?gene(s|[._-]?(names|ids))|row(s|names)", re.IGNORECASE),
)
_FILTERED = re.compile(r"(?<!un)filtered", re.IGNORECASE)
#: Every droplet, of which most held no cell. And what STARsolo counts beside genes.
_RAW = re.compile(r"(?<![a-z])(raw|unfiltered)(?![a-z])", re.IGNORECASE)
_NOT_GENES = re.compile(r"/(GeneFull\w*|Velocyto|SJ)/")
_ACCESSION = re.compile(r"GSM\d+")


def is_library(file: Location) -> bool:
    """Whether a file is named as the matrix of a library of cells is."""
    return bool(MATRIX_MARKET.search(file.name) or _IN_HDF5.search(file.name))


def may_be_part(path: str) -> bool:
    """Whether a file of an archive may be a matrix or its list, which a member's name can need."""
    name = path.rpartition("/")[2]
    return any(words.search(name) for words in (*_LISTS, MATRIX_MARKET, _IN_HDF5))


def matrices_among(place: Location, files: Sequence[Location]) -> list[Location]:
    """One for each library: the filtered matrix before the raw, and text before its HDF5 twin."""
    found = list(filter(is_library, files))
    paths = {file: file.shown.removeprefix(place.shown) for file in found}
    found = [file for file in found if not _NOT_GENES.search(paths[file])] or found
    is_raw = {
        file: _RAW.search(path) and not _FILTERED.search(path) for file, path in paths.items()
    }
    filtered = {_accession(paths[file]) for file in found if _FILTERED.search(paths[file])}
    found = [file for file in found if not is_raw[file] or _accession(paths[file]) not in filtered]
    in_text = [file.shown for file in found if MATRIX_MARKET.search(file.name)]
    return [file for file in found if not _has_twin(file, in_text)]


def with_lists(matrices: Sequence[Location], neighbours: Sequence[Location]) -> list[Location]:
    """Tie to each Matrix Market file its lists of samples and genes, if it has them."""
    by_folder: dict[str, list[Location]] = {}
    for file in neighbours:
        by_folder.setdefault(_folder(file), []).append(file)
    tied = [
        _tied(file, by_folder.get(_folder(file), [])) if MATRIX_MARKET.search(file.name) else file
        for file in matrices
    ]
    users = Counter(file.samples for file in tied if isinstance(file, Listed))
    if layers := [
        file.shown for file in tied if isinstance(file, Listed) and users[file.samples] > 1
    ]:
        raise BigexError(
            f"{name_some(layers, 6)} are matrices of the same cells. Choose one with "
            f"{option('member', 'NAME')}."
        )
    return tied


def lists_of(matrices: Sequence[Location]) -> list[Location]:
    pairs = ((file.samples, file.genes) for file in matrices if isinstance(file, Listed))
    return [file for pair in pairs for file in pair if file]


def beside(file: Location) -> list[Location]:
    """The files in the folder of a matrix. A web server lists none, so names are tried."""
    if not MATRIX_MARKET.search(file.name):
        return []
    path, shown = (re.sub(r"[^/\\]*$", "", text) for text in (file.path, file.shown))
    names = replace(file, path=path.rstrip("/") or "/").names() if not file.is_web else []
    if file.is_web:
        usual = (f"{word}.tsv" for word in ("barcodes", "features", "genes"))
        names = [file.name.replace("matrix.mtx", name) for name in usual]
    near = (replace(file, path=path + name, shown=shown + name) for name in sorted(names))
    return [own for own in near if may_be_part(own.name) and own.kind() == "file"]


def _tied(matrix: Location, near: list[Location]) -> Location:
    is_alone = sum(bool(MATRIX_MARKET.search(file.name)) for file in near) <= 1
    samples = _list_of(matrix, near, _LISTS[0], takes_any=is_alone)
    genes = _list_of(matrix, near, _LISTS[1], takes_any=is_alone or samples is not None)
    if samples is None and genes is None:
        return matrix
    if samples is None or genes is None:
        lacking = "barcodes.tsv" if genes else "features.tsv"
        raise BigexError(
            f"{matrix} has {(samples or genes or matrix).name} beside it, but no file like "
            f"{lacking} whose name starts as its own does. Download that too, or rename it."
        )
    return Listed(matrix.path, matrix.shown, matrix.fs, matrix.secrets, samples, genes)


def _list_of(
    matrix: Location, near: list[Location], words: re.Pattern[str], *, takes_any: bool
) -> Location | None:
    """The list of the matrix's name, or else of its start, or else the only one that there is."""
    whole = MATRIX_MARKET.sub("", matrix.name)
    own = {_letters(whole), *_without(_MATRIX, whole)}
    stems = {
        file: _without(words, re.sub(rf"\.mtx(?=_)|{_ENDING}", "", file.name))
        for file in near
        if re.search(rf"(\.(tsv|txt|csv)|\.mtx_(rows|cols)){_PACKED}$", file.name, re.IGNORECASE)
    }
    stems = {file: names for file, names in stems.items() if names}
    if same := [file for file, names in stems.items() if names & own]:
        return min(
            same, key=lambda file: (not re.search("barcode|feature", file.name), len(file.name))
        )
    starting = [
        file
        for file, names in stems.items()
        if any(f"{_letters(whole)}_".startswith(f"{name}_") or not name for name in names)
    ]
    if starting:
        return max(starting, key=lambda file: max(map(len, stems[file])))
    return next(iter(stems)) if takes_any and len(stems) == 1 else None


def _without(words: re.Pattern[str], name: str) -> set[str]:
    """The name without any one of the words in it."""
    return {_letters(f"{name[: at.start()]}_{name[at.end() :]}") for at in words.finditer(name)}


def _letters(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", name)).casefold()


def _folder(file: Location) -> str:
    return file.shown.removesuffix(file.name)


def _accession(path: str) -> str:
    return found[0] if (found := _ACCESSION.search(path)) else ""


def _has_twin(file: Location, in_text: list[str]) -> bool:
    """Cell Ranger writes ``x.h5`` near ``x/matrix.mtx.gz``. In GEO, both have one accession."""
    if not _IN_HDF5.search(file.name):
        return False
    folder, accession = re.sub(r"(_h5)?\.h5$", "/", file.shown), _accession(file.name)
    return any(
        path.startswith(folder) or (accession and accession == _accession(path.rpartition("/")[2]))
        for path in in_text
    )
