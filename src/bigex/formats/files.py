"""From the paths that a user gave to the files to read: patterns, folders, archives, workbooks."""

import glob
import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bigex.errors import BigexError, name_some, suggest
from bigex.formats.archives import unpack
from bigex.formats.detection import kind_of
from bigex.formats.request import option
from bigex.formats.xlsx import Sheet, read_sheets
from bigex.options import get_options
from bigex.store.location import Location, Where, locate

_HIDDEN = re.compile(r"/(\.[^/.][^/]*|__MACOSX)(/|$)")
_STUDY_MATRIX = re.compile(r"(^|/)data_(mrna|expression|rna_seq)[^/]*$", re.IGNORECASE)
_CLINICAL = re.compile(r"(^|/)data_clinical(_samples?|_patients?)?\.txt(\.gz)?$")
_OTHER_STUDY_DATA = re.compile(
    r"/data_(cna|linear_cna|log2_cna|methylation|mutations|sv|.*z_?scores)[^/]*$", re.IGNORECASE
)
#: What each counting tool leaves among its logs, with genes before transcripts.
_QUANTIFICATIONS = (
    r"star_gene_counts\.tsv|ReadsPerGene\.out\.tab|\.genes\.results|quant\.genes\.sf",
    r"quant\.sf|abundance\.tsv|\.isoforms\.results",
)


@dataclass
class Files:
    """The files of a matrix, and the sample tables that came with it."""

    matrix: list[Location]
    tables: list[Location] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def expand(sources: Sequence[Where], storage_options: Mapping[str, Any] | None) -> list[Location]:
    """Locate paths and URLs, and match patterns such as ``counts/*.tsv``."""
    found: list[Location] = []
    for source in sources:
        place = locate(source, storage_options)
        if place.kind() is not None:
            found.append(place)
        elif matches := glob.has_magic(place.path) and _matching(place):
            found += matches
        else:
            raise BigexError(f"{place} does not exist. Check the path.")
    return found


def _matching(pattern: Location) -> list[Location]:
    if pattern.is_local:
        paths = glob.glob(str(Path(pattern.shown).expanduser()), recursive=True)  # noqa: PTH207
        return [locate(path) for path in sorted(paths)]
    with pattern.explained():
        paths = sorted(pattern.fs.glob(pattern.path))
    return [replace(pattern, path=path, shown=pattern.fs.unstrip_protocol(path)) for path in paths]


class Finder(ExitStack):
    """Opens containers into scratch, which is cleared on leaving the ``with`` block."""

    def __init__(self) -> None:
        super().__init__()
        self._sheets: dict[str, list[Sheet]] = {}

    def matrix(self, places: Sequence[Location], member: str | None) -> Files:
        if len(places) > 1:
            inside = (self._samples_in(place) for place in places)
            return Files([file for files in inside for file in files])
        place = places[0]
        contents = self._contents(place, member)
        files = Files([place]) if contents is None else _choose(place, contents, member)
        if len(files.matrix) == 1 and kind_of(files.matrix[0]) == "xlsx":
            sheets = self._sheets_of(files.matrix[0])
            sheet = _choose_sheet(files.matrix[0], sheets, member if contents is None else None)
            if others := [other.title for other in sheets if other != sheet and other.is_table]:
                files.notes.append(
                    f"Read the sheet {sheet.title!r}, and not {name_some(others)}. To choose, pass "
                    f"{option('member', 'NAME')}."
                )
            files.matrix = [sheet.file]
        return files

    def tables(self, place: Location, matrix: Sequence[Location]) -> list[Location]:
        contents = self._contents(place, None)
        if contents is not None:
            tables = _clinical(contents) or contents
            if len(tables) > 1 and not _clinical(contents):
                raise BigexError(f"{place} holds several files. Give the sample table itself.")
            return tables
        if kind_of(place) != "xlsx":
            return [place]
        sheets = [sheet for sheet in self._sheets_of(place) if sheet.file not in matrix]
        if not sheets:
            raise BigexError(f"{place} has no sheet to read as a sample table.")
        return [max(sheets, key=lambda sheet: sheet.is_table).file]

    def _samples_in(self, place: Location) -> list[Location]:
        if place.kind() != "directory":
            return [_regular(place)]
        return _choose(place, _walk(place), None).matrix

    def _contents(self, place: Location, member: str | None) -> list[Location] | None:
        if place.kind() == "directory":
            return _walk(place)
        if (kind := kind_of(_regular(place))) not in ("tar", "zip"):
            return None

        def wanted(name: str) -> bool:
            if member:
                return _is_named(name, member) or bool(_CLINICAL.search(name))
            return not _OTHER_STUDY_DATA.search(name)

        files = unpack(place, kind == "zip", self._folder(), wanted)
        return [file for file in files if not _HIDDEN.search(file.shown, len(place.shown))]

    def _sheets_of(self, workbook: Location) -> list[Sheet]:
        if workbook.path not in self._sheets:
            self._sheets[workbook.path] = read_sheets(workbook, self._folder())
        return self._sheets[workbook.path]

    def _folder(self) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="bigex-", dir=get_options().scratch)
        return Path(self.enter_context(folder))


def _regular(place: Location) -> Location:
    if place.kind() == "other":
        raise BigexError(
            f"{place} is a pipe or a device, which cannot be read twice. Give the file itself: "
            "compressed files are read directly."
        )
    return place


def _walk(folder: Location) -> list[Location]:
    files: list[Location] = []
    for name in sorted(folder.names()):
        if not _HIDDEN.search(f"/{name}"):
            kind = (folder / name).kind()
            files += (
                _walk(folder / name) if kind == "directory" else [folder / name] * (kind == "file")
            )
    return files


def _is_named(path: str, member: str) -> bool:
    return path.endswith(f"/{member}")


def _clinical(files: Sequence[Location]) -> list[Location]:
    """A study's sample table, and then its patient table, which joins through it."""
    found = [file for file in files if _CLINICAL.search(file.shown)]
    return sorted(found, key=lambda file: "patient" in file.name)


def _choose(place: Location, files: list[Location], member: str | None) -> Files:
    if member:
        if not (named := [file for file in files if _is_named(file.shown, member)]):
            names = (file.name for file in files)
            raise BigexError(f"{place} has no file {member!r}. {suggest(member, names)}")
        return Files(named, _clinical(files))
    if not files:
        raise BigexError(f"{place} holds no files.")
    if matrices := [file for file in files if _STUDY_MATRIX.search(file.shown)]:
        measured = [file for file in matrices if not _OTHER_STUDY_DATA.search(file.shown)]
        sequenced = [file for file in measured if "seq" in file.name.lower()]
        if len(best := sequenced or measured) != 1:
            raise BigexError(
                f"{place} offers {name_some([file.name for file in matrices], 12)}. Choose one "
                f"with {option('member', 'NAME')}."
            )
        note = f"Read {best[0].name} of the study. For another, pass {option('member', 'NAME')}."
        return Files(best, _clinical(files), [note])
    if _clinical(files) or any(_OTHER_STUDY_DATA.search(file.shown) for file in files):
        raise BigexError(f"Found no expression in {place}. Pass {option('member', 'NAME')}.")
    for pattern in _QUANTIFICATIONS:
        if known := [file for file in files if re.search(rf"({pattern})(\.\w+)?$", file.name)]:
            return Files(known)
    return Files(files)


def _choose_sheet(workbook: Location, sheets: list[Sheet], title: str | None) -> Sheet:
    titles = {sheet.title: sheet for sheet in sheets}
    if not sheets or (title and title not in titles):
        raise BigexError(
            f"{workbook} has no sheet {title or 'of cells'!r}. {suggest(title, titles)}"
        )
    return (
        titles[title] if title else max(sheets, key=lambda sheet: (sheet.n_numbers, sheet.is_table))
    )
