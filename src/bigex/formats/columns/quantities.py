"""The rules for samples that have several columns each, of which one is the expression."""

from fnmatch import fnmatchcase

import numpy as np

from bigex.errors import name_some
from bigex.formats.columns import evidence, wording
from bigex.formats.columns.grids import Grid, grids, two_rows, with_affix
from bigex.formats.columns.model import (
    ANNOTATION,
    EVERY_COLUMN,
    LEFT_OUT,
    VALUES,
    Columns,
)
from bigex.formats.request import option

#: Unstranded or estimated counts, as the tools that write one file a sample head them.
_COUNTS = ("unstranded", "NumReads", "expected_count", "est_counts")
#: Either word alone may name a sample, as it does the cell line RAW.
_GENESPRING = {"raw", "normalized"}
_COMPARED = 20
_ANOTHER_SCALE = 10


def chosen_values(columns: Columns) -> None:
    """``--value-column`` gives the values by quantity, prefix, suffix, heading, list or pattern."""
    name = columns.request.value_column
    if name and name != EVERY_COLUMN:
        if found := _quantity_named(columns, name):
            _take(columns, *found)
            return
        matching = [at for at, heading in _headings(columns).items() if fnmatchcase(heading, name)]
        if not (chosen := matching if "*" in name and matching else columns.find_all([name])):
            return
        if columns.id_column in chosen:
            raise columns.refusal(f": the column {name!r} holds the ids.")
        columns.is_one_sample = len(set(chosen)) == 1
        columns.roles[columns.values] = LEFT_OUT if columns.is_one_sample else ANNOTATION
        columns.roles[chosen] = VALUES
    if name:
        columns.certain = set(columns.values)


def several_quantities(columns: Columns) -> None:
    """Headings that repeat or cycle give each sample several quantities, if those differ in kind.

    ``WT_1, WT_2, KO_1, KO_2`` cycle too, so the cycle alone says nothing. The parts must be named
    as different quantities, or hold different kinds of number.
    """
    if not columns.undecided:
        return None
    found = [grid for grid in _grids(columns) if not _are_gene_families(columns, grid)]
    found = [grid for grid in found if not _parts_are_samples(columns, grid)]
    of_samples = [grid for grid in found if all(map(_name_samples, grid.values()))]
    for differ in (_differ_in_name, _differ_in_values):
        for grid in of_samples:
            if differ(columns, grid) and (parts := _could_be_expression(columns, grid)):
                return _take(columns, grid, _expression(columns, grid, parts))
    if columns.sketch.above and found and not columns.certain:
        lower = list(dict.fromkeys(columns.names[column] for column in columns.values))
        if not wording.Series(lower).prevails:
            raise _undecided(columns, list(found[0]))
    return None


def one_sample(columns: Columns) -> None:
    """Headings that name only quantities, as ``TPM`` and ``NumReads`` do, are of one sample."""
    values = columns.undecided
    if not values or len(values) > _COMPARED or columns.certain or columns.are == "gene":
        return
    names = {column: columns.names[column] for column in values}
    counts = [column for column, name in names.items() if name in _COUNTS]
    strays = [at for at in values if wording.besides_quantity(names[at])]
    if 2 * len(strays) < len(values) and not any(map(wording.names_test, names.values())):
        names = {at: name for at, name in names.items() if at not in strays}  # as an exon count is
    samples = {wording.besides_quantity(name) for name in names.values()}
    quantities = {wording.quantity_in(name) for name in names.values()}
    ranks = {at: rank for at, name in names.items() if (rank := wording.preference(name))}
    if len(values) == 1:
        columns.is_one_sample = bool(counts) or names[values[0]] in ("", "count", "counts")
    elif counts or (ranks and len(samples) == 1 and len(quantities) > 1):
        if not counts and any(map(wording.names_effect, names.values())):
            return
        chosen = counts[0] if counts else min(ranks, key=ranks.__getitem__)
        others = [column for column in values if column != chosen]
        columns.roles[others], columns.is_one_sample = LEFT_OUT, True
        columns.notes.append(f"Left out {columns.some(others)}, the sample's other quantities.")


def _headings(columns: Columns) -> dict[int, str]:
    kept = np.flatnonzero(columns.roles != LEFT_OUT).tolist()
    return {column: columns.names[column] for column in kept if column != columns.id_column}


def _grids(columns: Columns) -> list[Grid]:
    sketch, headings = columns.sketch, _headings(columns)
    if sketch.above is None:
        return grids(headings)
    upper = {column: sketch.above[column] for column in headings if sketch.above[column]}
    return two_rows(upper, {column: sketch.headings[column] for column in upper})


def _quantity_named(columns: Columns, name: str) -> tuple[Grid, str] | None:
    if "*" in name:
        return None
    for grid in _grids(columns):
        for part, cells in grid.items():
            if part and wording.in_words(part) == wording.in_words(name) and _name_samples(cells):
                return grid, part
    cells = with_affix(_headings(columns), name)
    is_affix = _name_samples(cells) and (len(cells) > 1 or columns.find(name) is None)
    return ({name: cells}, name) if is_affix else None


def _name_samples(cells: dict[int, str]) -> bool:
    """Whether these are samples, unlike ``conf_lo`` in ``FPKM_conf_lo``."""
    return any(
        not wording.quantity_in(name) or wording.besides_quantity(name) for name in cells.values()
    )


def _parts_are_samples(columns: Columns, grid: Grid) -> bool:
    """Whether several parts are listed as samples, are replicates, or are compared by another."""
    if sum(not columns.certain.isdisjoint(cells) for cells in grid.values()) > 1:
        return True
    if sum(map(str.isdigit, grid)) > 1:
        return True
    plain = [part for part in grid if not wording.quantity_in(part)]
    if not any(map(wording.names_effect, grid)):
        plain = list(filter(wording.Series(plain).holds, plain))
    kinds = {_kind(columns, grid[part]) for part in plain[:_COMPARED]} - {"empty", "mixed"}
    return len(plain) > 1 and len(kinds) < 2


def _are_gene_families(columns: Columns, grid: Grid) -> bool:
    """``TPM1, TPM2`` cycle with ``TOP1, TOP2``, but small numbers are not the ids of genes."""
    stems = (stem for cells in grid.values() for stem in cells.values())
    are_small = all(stem.isdigit() and len(stem) < 4 for stem in stems)
    return columns.are == "gene" and (are_small or not _has_most_values(columns, grid))


def _has_most_values(columns: Columns, grid: Grid) -> bool:
    n_inside = sum(columns.roles[at] == VALUES for cells in grid.values() for at in cells)
    return bool(2 * n_inside > len(columns.values))


def _differ_in_name(columns: Columns, grid: Grid) -> bool:
    return len(set(map(wording.quantity_in, grid))) > 1 or {*map(str.lower, grid)} == _GENESPRING


def _differ_in_values(columns: Columns, grid: Grid) -> bool:
    if not _has_most_values(columns, grid) or not 1 < len(grid) <= _COMPARED:
        return False
    kinds = [_kind(columns, cells) for cells in grid.values()]
    if "mixed" in kinds:
        return False
    if len(set(kinds) - {"empty"}) > 1:
        return True
    first, second = (_numbers(columns, cells).T for cells in list(grid.values())[:2])
    if columns.are == "sample" and all(map(evidence.is_rescaled, first, second)):
        return True
    if set(kinds) != {"fractions"} or columns.are == "gene":
        return False
    sizes = [[*map(evidence.size, _numbers(columns, cells).T)] for cells in grid.values()]
    return bool(max(map(min, sizes)) > _ANOTHER_SCALE * min(map(max, sizes)))


def _numbers(columns: Columns, cells: dict[int, str]) -> evidence.Numbers:
    return columns.sketch.numbers[:, list(cells)[:_COMPARED]]


def _kind(columns: Columns, cells: dict[int, str]) -> str:
    """What every column of one part of a grid holds."""
    is_text, numbers = columns.sketch.is_text[list(cells)], _numbers(columns, cells)
    if is_text.any():
        return "text" if np.isnan(numbers[:, ~is_text[:_COMPARED]]).all() else "mixed"
    shares = evidence.present(np.array([evidence.fractions(column) for column in numbers.T]))
    if len(shares) < 2 or len(numbers) < 2:
        return "empty"
    if not shares.any():
        return "whole"
    if evidence.lie_in_unit_range(numbers) and numbers[np.isfinite(numbers)].max() > 0.3:
        others = [column for column in columns.values[: 4 * _COMPARED] if column not in cells]
        rest = columns.sketch.numbers[:, others]
        if evidence.size(rest) > 2 and not evidence.tracks(numbers[:, 0], rest):
            return "probabilities"
    return "fractions" if shares.min() >= 0.5 else "mixed"


def _could_be_expression(columns: Columns, grid: Grid) -> list[str]:
    """Averages count only in a table that has neither samples beside them nor tests."""
    inside = {column for cells in grid.values() for column in cells}
    outside = [columns.names[column] for column in columns.values if column not in inside]
    has_more = len(outside) > 1 or any(map(wording.names_test, [*grid, *outside]))
    return [
        part
        for part, cells in grid.items()
        if columns.roles[min(cells)] == VALUES
        and _kind(columns, cells) != "text"
        and not wording.names_side_quantity(part)
        and not (has_more and (wording.hints_at_statistic(part) or wording.may_name_result(part)))
    ]


def _expression(columns: Columns, grid: Grid, parts: list[str]) -> str:
    """The part that a sample table lists, the measure that is preferred, or the only likely one."""
    if listed := [part for part in parts if not columns.certain.isdisjoint(grid[part])]:
        return listed[0]
    if {*map(str.lower, parts)} == _GENESPRING:
        return next(part for part in parts if part.lower() == "raw")
    if "" in parts and _kind(columns, grid[""]) == "whole":
        return ""
    if ranks := {part: rank for part in parts if (rank := wording.preference(part))}:
        likely = [part for part in ranks if ranks[part] == min(ranks.values())]
    else:
        likely = [part for part in parts if _kind(columns, grid[part]) != "probabilities"]
        likely = [part for part in likely if not wording.hints_at_statistic(part)]
        likely = [""] if "" in likely else likely
    if len(likely or parts) > 1:
        raise _undecided(columns, [part for part in parts if part])
    return (likely or parts)[0]


def _undecided(columns: Columns, parts: list[str]) -> Exception:
    return columns.refusal(
        f" seems to have several quantities for each {columns.are}: {name_some(parts, 8)}. Choose "
        f"the expression, as with {option('value_column', parts[0])}. If each column is a "
        f"{columns.are} of its own, pass {option('value_column', EVERY_COLUMN)}."
    )


def _take(columns: Columns, grid: Grid, part: str) -> None:
    """Keep one part as the values. Numbers outside the grid describe the rows."""
    cells = dict(grid[part])
    inside = {column for others in grid.values() for column in others}
    outside = [column for column in columns.values if column not in inside]
    if not part:  # a sample may lack the other quantities
        series = wording.Series([*cells.values(), *(columns.names[at] for at in outside)])
        alike = (at for at in outside if at in columns.certain or series.holds(columns.names[at]))
        cells |= {column: columns.names[column] for column in alike}
    columns.roles[outside] = ANNOTATION
    columns.roles[list(inside)] = LEFT_OUT
    for column, name in cells.items():
        is_statistic = wording.names_average(name) or name.lower() == "total"
        columns.roles[column] = ANNOTATION if is_statistic else VALUES
        columns.names[column] = columns.names[column] if is_statistic else name
    columns.certain, columns.quantity = set(columns.values), part
    if others := [other or "the plain columns" for other in grid if other != part]:
        columns.notes.append(
            f"Took {repr(part) if part else 'the plain column'} of each {columns.are}, and left "
            f"out {name_some(others, 8)}. To take another, pass {option('value_column', 'NAME')}."
        )
