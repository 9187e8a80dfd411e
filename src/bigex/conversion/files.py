"""From the paths that a user gave to the files to read: patterns, folders, archives, workbooks."""

import glob
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from bigex.conversion.archives import unpack
from bigex.conversion.downloads import within_reach
from bigex.conversion.folders import Files, choose, is_bystander, is_named, passed_over
from bigex.conversion.studies import CLINICAL, META, OTHER_DATA, Study
from bigex.conversion.tenx import beside, lists_of, matrices_among, may_be_part, with_lists
from bigex.errors import BigexError, name_some, suggest
from bigex.formats.encodings import recoded
from bigex.formats.request import Request, option
from bigex.formats.table import ZARR_MARKS, is_zarr, kind_of
from bigex.formats.xlsx import Sheet, read_sheets
from bigex.store.location import Location, Where, locate
from bigex.store.temporary import clear_abandoned, scratch_folder

_HIDDEN = re.compile(r"/(\.[^/.][^/]*|__MACOSX)(/|$)")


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
        clear_abandoned()
        self._sheets: dict[str, list[Sheet]] = {}

    def matrix(
        self, places: Sequence[Location], request: Request, tables: Sequence[Location] = ()
    ) -> Files:
        """The matrix's files, as UTF-8 if they are text. A folder may hold the ``tables`` too."""
        member = request.member
        if len(places) == 1 and is_zarr(places[0]):
            return Files([places[0]])
        if len(places) == 1:
            places = [within_reach(places[0], self._folder)]
        if len(places) > 1:
            files = self._among(places, tables)
        elif (contents := self._contents(places[0], member)) is None:
            files = Files(with_lists(places, beside(places[0])))
        else:
            files, member = _choose(places[0], contents, member, tables), None
        if len(files.matrix) == 1 and (lists := lists_of(files.matrix)):
            files.notes.append(f"Took the samples from {lists[0]} and the genes from {lists[1]}.")
        if len(files.matrix) == 1 and kind_of(files.matrix[0]) == "xlsx":
            self._take_sheet(files, member if len(places) == 1 else None)
        elif request.encoding:
            files.matrix = self._recoded(files.matrix, request.encoding)
        return files

    def tables(self, place: Location, taken: Sequence[Location]) -> list[Location]:
        """The tables at a place. Of a workbook, the first sheet that is not ``taken`` already."""
        place = within_reach(place, self._folder)
        contents = self._contents(place, None)
        if contents is not None:
            if clinical := Study.among(contents).clinical():
                return clinical
            if len(contents := [file for file in contents if not is_bystander(file)]) != 1:
                raise BigexError(f"{place} holds {len(contents):,} files. Give the table itself.")
            place = contents[0]
        if kind_of(place) != "xlsx":
            return [place]
        sheets = [sheet for sheet in self._sheets_of(place) if sheet.file not in taken]
        if not sheets:
            raise BigexError(f"{place} has no sheet to read as a table of annotations.")
        return [max(sheets, key=lambda sheet: sheet.is_table).file]

    def _among(self, places: Sequence[Location], tables: Sequence[Location]) -> Files:
        """A pattern such as ``counts/*`` takes in the logs too."""
        kept = [place for place in _without(places, tables) if not is_bystander(place)] or places
        matrix, seen = [], []
        if libraries := matrices_among(Location("", ""), kept):
            kept = [place for place in kept if place in libraries or place.kind() == "directory"]
        for place in kept:
            if place.kind() == "directory" and not is_zarr(place):
                seen += (contents := _walk(place))
                matrix += choose(place, _without(contents, tables), None).matrix
            else:
                matrix.append(_regular(place))
        folders = {file.path.removesuffix(file.name): file for file in libraries}
        matrix = with_lists(
            matrix, [*seen, *(own for file in folders.values() for own in beside(file))]
        )
        return Files(matrix, notes=passed_over([*places, *seen], [*kept, *matrix]))

    def _take_sheet(self, files: Files, title: str | None) -> None:
        sheets = self._sheets_of(files.matrix[0])
        sheet = _choose_sheet(files.matrix[0], sheets, title)
        if others := [other.title for other in sheets if other != sheet and other.is_table]:
            files.notes.append(
                f"Read the sheet {sheet.title!r}, and not {name_some(others)}. To choose, pass "
                f"{option('member', 'NAME')}."
            )
        files.matrix = [sheet.file]

    def _recoded(self, files: list[Location], encoding: str) -> list[Location]:
        folder = self._folder()
        copies = {
            file.path: recoded(file, encoding, folder / str(number))
            for number, file in enumerate(files)
            if kind_of(file) in ("plain text", "compressed text")
        }
        return [
            replace(file, path=copy.path, fs=copy.fs) if (copy := copies.get(file.path)) else file
            for file in files
        ]

    def _contents(self, place: Location, member: str | None) -> list[Location] | None:
        if place.kind() == "directory":
            return _walk(place)
        if (kind := kind_of(_regular(place))) not in ("tar", "zip"):
            return None

        def unpacked(wanted: Callable[[str], object]) -> list[Location]:
            folder = self._folder()
            files = unpack(
                place, kind == "zip", folder, lambda n: bool(META.search(n) or wanted(n))
            )
            if any(file.name in ZARR_MARKS for file in files):
                raise BigexError(f"{place} holds a Zarr folder. Unpack it, and give that folder.")
            return [file for file in files if not _HIDDEN.search(file.shown, len(place.shown))]

        if not member:
            return unpacked(lambda name: not OTHER_DATA.search(name))
        files = unpacked(
            lambda name: is_named(name, member) or CLINICAL.search(name) or may_be_part(name)
        )
        clinical = {file.shown for file in Study.among(files).clinical()}
        if all(map(CLINICAL.search, clinical)):
            return files
        return unpacked(lambda name: is_named(name, member) or name in clinical)

    def _sheets_of(self, workbook: Location) -> list[Sheet]:
        if workbook.path not in self._sheets:
            self._sheets[workbook.path] = read_sheets(workbook, self._folder())
        return self._sheets[workbook.path]

    def _folder(self) -> Path:
        return self.enter_context(scratch_folder())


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


def _without(files: Sequence[Location], tables: Sequence[Location]) -> list[Location]:
    """A workbook may be both the matrix and its table, so the last files are never taken away."""
    given = {table.path for table in tables}
    return [file for file in files if file.path not in given] or list(files)


def _choose(
    place: Location, contents: list[Location], member: str | None, tables: Sequence[Location]
) -> Files:
    if member or Study.among(contents).exists():
        files = choose(place, contents, member)
        return replace(files, matrix=with_lists(files.matrix, contents))
    files = choose(place, others := _without(contents, tables), None)
    files.matrix = with_lists(files.matrix, contents)
    files.notes += passed_over(others, files.matrix)
    return files


def _choose_sheet(workbook: Location, sheets: list[Sheet], title: str | None) -> Sheet:
    titles = {sheet.title: sheet for sheet in sheets}
    if not sheets or (title and title not in titles):
        raise BigexError(
            f"{workbook} has no sheet {title or 'of cells'!r}. {suggest(title, titles)}"
        )
    return (
        titles[title] if title else max(sheets, key=lambda sheet: (sheet.n_numbers, sheet.is_table))
    )
