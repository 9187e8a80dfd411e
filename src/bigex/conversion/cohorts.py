"""Whether several sources are cohorts, each a matrix, or files of one sample each."""

from collections.abc import Sequence
from contextlib import suppress

from bigex.conversion.files import expand
from bigex.conversion.folders import is_bystander
from bigex.conversion.tenx import is_library
from bigex.errors import BigexError
from bigex.formats.request import Request
from bigex.formats.table import is_zarr, kind_of
from bigex.formats.text.dialects import find_layout
from bigex.formats.text.layout import Head
from bigex.formats.text.single import holds_one_sample
from bigex.kernels.cells import NUMBER
from bigex.store.location import Location
from bigex.store.schema import is_store

#: This many files with the same few headings have quantities as columns, and not samples.
_ALIKE, _FEW = 3, 12


def without_tables(places: list[Location], tables: Sequence[Sequence[str]]) -> list[Location]:
    """A pattern may match the sample sheet too."""
    given = {place.path for paths in tables for place in expand(paths, None)}
    return [place for place in places if place.path not in given] or places


def are_cohorts(places: Sequence[Location], request: Request) -> bool:
    """Any store, or a matrix among the first files, makes them so. A 10x library does not."""
    if len(places) < 2:
        return False
    if any(map(is_store, places)) or is_zarr(places[0]):
        return True
    if any(is_library(place) for place in places[: 10 * _ALIKE]):
        return False
    first = [place for place in places[: 10 * _ALIKE] if not is_bystander(place)][:_ALIKE]
    if request.value_column or len(first) < 2 or any(place.kind() != "file" for place in first):
        return False
    if any(kind_of(file) not in ("plain text", "compressed text") for file in first):
        return True
    headings = [_headings_of_numbers(file, request) for file in first]
    are_alike = headings.count(headings[0]) == _ALIKE and len(headings[0]) <= _FEW
    return any(len(own) > 1 for own in headings) and (not are_alike or bool(request.samples_in))


def _headings_of_numbers(file: Location, request: Request) -> list[str]:
    """None for a file of one sample, nor for one whose own reader will say what is wrong."""
    with suppress(BigexError):
        layout = find_layout(Head(file), request)
        if layout.columns and layout.columns.long:
            return [str(file), *layout.headings]
        if not holds_one_sample(layout, request):
            return [layout.headings[column] for column in layout.grammar.columns(NUMBER)]
    return []
