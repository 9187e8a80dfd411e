"""A table that lies among files of one sample each, with genes and numbers, but is no sample."""

from collections import Counter
from collections.abc import Mapping
from statistics import median_low
from typing import Any, NamedTuple

from bigex.errors import BigexError
from bigex.formats.request import Request, option
from bigex.store.location import Location
from bigex.vocabulary import names_annotation

#: Among fewer genes, zeros and fractions may be absent by chance.
_ENOUGH_GENES = 20
_MOST_NOTES = 3


class Traits(NamedTuple):
    ending: str
    column: str
    has_totals: bool
    has_zeros: bool
    is_whole: bool
    n_genes: int


def check_alike(files: Mapping[Location, Traits], request: Request, notes: list[str]) -> None:
    """Refuse a file that is unlike most in two ways, and point out one that is in a single way.

    Of two files, only one whose heading names an annotation can be told for the stray.
    """
    usual = Traits(*map(_majority, zip(*files.values(), strict=True)))
    usual = usual._replace(n_genes=median_low(own.n_genes for own in files.values()))
    are_all_annotations = all(_is_annotation(own) for own in files.values())
    remarks = []
    for file, own in files.items():
        ways = _differences(own, usual)
        is_annotation = _is_annotation(own) and not are_all_annotations
        if is_annotation and not ways:
            ways = [f"its column is headed {own.column!r}"]
        if (is_annotation or len(ways) > 1) and not request.value_column:
            raise BigexError(
                f"{file} does not look like a sample. Unlike the other files, {' and '.join(ways)}"
                ". Move it away, or give a pattern that matches only the samples. If it is one, "
                f"name the column of values, by heading or as {option('value_column', '2')}."
            )
        if ways:
            remarks.append(f"Check that {file} is a sample: {' and '.join(ways)}.")
    notes += remarks[:_MOST_NOTES]


def _is_annotation(own: Traits) -> bool:
    return bool(own.column) and names_annotation(own.column)


def _majority(values: tuple[Any, ...]) -> Any:
    """What two thirds of the files share, if anything."""
    value, count = Counter(values).most_common(1)[0]
    return value if 3 * count >= 2 * len(values) else None


def _differences(own: Traits, usual: Traits) -> list[str]:
    is_long = own.n_genes >= _ENOUGH_GENES
    heading = f"is headed {own.column!r}" if own.column else "has no heading"
    ways = {
        "its name ends differently": usual.ending not in (None, own.ending),
        f"its column {heading}": usual.column not in (None, own.column),
        "it has no rows of totals": usual.has_totals and not own.has_totals,
        "it has no zeros": is_long and usual.has_zeros and not own.has_zeros,
        "it has fractions": is_long and usual.is_whole and not own.is_whole,
        f"it lists only {own.n_genes:,} genes": 2 * own.n_genes < usual.n_genes,
    }
    return [way for way, is_so in ways.items() if is_so]
