"""The rule for long tables, which give each gene in each sample a row."""

from contextlib import closing
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.formats.columns import evidence, wording
from bigex.formats.columns.model import ANNOTATION, EVERY_COLUMN, LEFT_OUT, Columns
from bigex.formats.columns.sketch import Scan
from bigex.formats.interning import Interner
from bigex.formats.request import option
from bigex.vocabulary import axis_described, axis_of_heading, axis_of_ids, names_ids

SURVEY_BYTES = 24 * 2**20
_MOST_COLUMNS = 40
_MOST_QUANTITIES = 8
#: The share of rows that may repeat a pair of keys, as symbols that two genes share do.
_REPEATS = 0.1
_FULL = 0.9
_MOST_REPLICATES = 12


@dataclass(frozen=True)
class Side:
    """The columns that describe a gene, or those that describe a sample.

    ``keys`` name it together. ``others`` had one value for each key in the rows surveyed.
    """

    keys: tuple[int, ...]
    others: tuple[int, ...]


@dataclass(frozen=True)
class Keys:
    sides: tuple[Side, Side]
    value: int


class _Survey:
    """The first megabytes of a table, with each cell as a number that stands for its text."""

    def __init__(self, scan: Scan, columns: list[int]) -> None:
        interners = [Interner([at], len(columns)) for at in range(len(columns))]
        batches, size = [], 0
        self.is_complete = True
        with closing(scan(columns, [])) as scanned:
            for cells, _ in scanned:
                if size > SURVEY_BYTES:
                    self.is_complete = False
                    break
                batches.append([interner.codes(cells) for interner in interners])
                size += len(cells)
        parts = zip(*batches, strict=True)
        self._codes = dict(zip(columns, map(np.concatenate, parts), strict=False))
        self._counts: dict[tuple[int, ...], int] = {
            (at,): len(found) for at, found in zip(columns, interners, strict=True)
        }
        self.n_rows = sum(len(batch[0]) for batch in batches)

    def count(self, *columns: int) -> int:
        """How many different combinations these columns have."""
        if (key := tuple(sorted(set(columns)))) not in self._counts:
            codes: NDArray[Any] = self._codes[key[0]]
            for column in key[1:]:
                codes = pd.factorize(codes.astype(np.int64) << 32 | self._codes[column])[0]
            self._counts[key] = int(codes.max()) + 1
        return self._counts[key]

    def follows(self, column: int, keys: tuple[int, ...]) -> bool:
        n_keys = self.count(*keys)
        return self.count(column) <= n_keys and self.count(column, *keys) == n_keys


def crossed_keys(columns: Columns) -> None:
    """A table is long if two columns repeat, and together tell its rows apart.

    A sample may take two columns, such as a tissue and a replicate. Other columns describe the gene
    or the sample that they follow, and what follows neither is a quantity.
    """
    sketch, used = columns.sketch, np.flatnonzero(columns.roles != LEFT_OUT).tolist()
    if not sketch.scan or sketch.above or not 2 < len(used) <= _MOST_COLUMNS:
        return
    candidates = _possible_keys(columns, used)
    if len(candidates) < 2 or columns.request.value_column == EVERY_COLUMN:
        return
    if not columns.request.value_column and _hold_a_matrix(columns, candidates):
        return
    survey = _Survey(sketch.scan, used)
    if not (keys := survey.n_rows and _crossing(columns, survey, candidates)):
        return
    if all(len(key) == 1 for key in keys) and not columns.request.id_column:
        gene = _gene_among(columns, survey, (*keys[0], *keys[1]))
        keys = keys if gene in keys[0] else (keys[1], keys[0])
    rest = [column for column in used if not any(column in key for key in keys)]
    numeric = [column for column in _numeric(columns) if column in rest]
    # A column that never changed in the survey goes with the key that changes more slowly.
    slow, fast = sorted(keys, key=lambda key: survey.count(*key))
    of_slow = [column for column in rest if survey.follows(column, slow)]
    of_fast = [at for at in rest if at not in of_slow and survey.follows(at, fast)]
    varying = [column for column in rest if column not in of_slow + of_fast]
    value = _value(columns, [at for at in numeric if at in varying] or numeric, keys)
    if value is None:
        return
    if survey.count(*slow) == 1:  # with one sample seen, anything seems to follow the gene
        of_fast = [column for column in of_fast if column not in numeric]
    others = {slow: of_slow, fast: of_fast}
    first, second = (Side(key, tuple(at for at in others[key] if at != value)) for key in keys)
    columns.long = Keys((first, second), value)
    columns.notes.clear()
    if unused := [at for at in rest if at not in (value, *first.others, *second.others)]:
        columns.notes.append(f"Left out {columns.some(unused)}, of which each row has its own.")


def _possible_keys(columns: Columns, used: list[int]) -> list[int]:
    """Text, or numbers where nothing else could be a key. The likeliest come first."""
    sketch, names = columns.sketch, columns.names
    barred = columns.find_all(columns.request.annotation_columns)
    found = [
        at for at in columns.having(ANNOTATION) if sketch.is_text[at] or _are_codes(columns, at)
    ]
    series, is_short_of_keys = _series(names), len(found) < 2 and len(used) <= 4
    # One column must be left for the values: the last with fractions, or else the last.
    for column in sorted(columns.values, key=lambda at: not _are_codes(columns, at))[:-1]:
        is_named_otherwise = series.holds(names[column]) or wording.quantity_in(names[column])
        counts_replicates = len(found) > 1 and len(set(sketch.cells(column))) <= _MOST_REPLICATES
        if (is_short_of_keys or counts_replicates) and not is_named_otherwise:
            repeats = 2 * len(set(sketch.cells(column))) <= len(sketch.numbers)
            found += [column] * (repeats or _are_codes(columns, column))
    asked = columns.id_column if columns.request.id_column else None
    return sorted(
        (column for column in found if column not in barred),
        key=lambda at: (at != asked, not _names_a_key(names[at]), at),
    )


def _series(names: list[str]) -> wording.Series:
    """Letters may as well stand for the gene, the sample and the value."""
    return wording.Series([name for name in names if not (len(name) == 1 and name.isalpha())])


def _numeric(columns: Columns) -> list[int]:
    """The values, and a first column of numbers that was only guessed to be the ids."""
    first, request = columns.id_column, columns.request
    is_guess = first == 0 and not (columns.sketch.is_text[0] or names_ids(columns.names[0]))
    return [0] * (is_guess and not request.id_column) + columns.values


def _are_codes(columns: Columns, column: int) -> bool:
    return evidence.are_counts(columns.sketch.numbers[:, column])


def _names_a_key(heading: str) -> bool:
    return bool(heading) and names_ids(heading)


def _hold_a_matrix(columns: Columns, candidates: list[int]) -> bool:
    """Whether the numbers are headed like samples or genes, and not like quantities."""
    names = [columns.names[column] for column in _numeric(columns) if column not in candidates]
    if axis_of_ids([columns.names[at] for at in _numeric(columns)]):
        return True
    if len(names) < 2:
        return not _numeric(columns)
    if any(wording.preference(name) and not wording.besides_quantity(name) for name in names):
        return False
    return len(names) > _MOST_QUANTITIES or wording.Series(names).prevails


def _crossing(
    columns: Columns, survey: _Survey, candidates: list[int]
) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """The keys that leave the fewest rows alike, and of those the simplest and likeliest."""
    n_rows, is_text = survey.n_rows, columns.sketch.is_text
    repeating = [column for column in candidates if survey.count(column) < _FULL * n_rows][:8]
    crossings = []
    for size in (2, 3):
        for group in combinations(repeating, size):
            main = group[0] if size == 2 else _gene_among(columns, survey, group)
            others = tuple(sorted(column for column in group if column != main))
            sizes, n_pairs = (survey.count(main), survey.count(*others)), survey.count(*group)
            is_full = n_pairs >= _FULL * sizes[0] * sizes[1]
            is_named = all(is_text[at] or _names_a_key(columns.names[at]) for at in group)
            repeats = 1 - n_pairs / n_rows
            is_crossed = max(sizes) <= (0.75 if is_full else 0.6) * n_pairs
            is_crossed |= not survey.is_complete and is_full and min(sizes) > 1
            if is_crossed and (is_full or is_named):
                crossings.append((repeats, ((main,), others)))
        if any(repeats == 0 for repeats, _ in crossings):
            break
    if crossings:
        repeats, keys = min(crossings, key=lambda crossing: crossing[0])
        is_named = all(_is_of_an_axis(columns, key[0]) for key in keys) and any(
            axis_of_heading(columns.names[key[0]]) == "gene" for key in keys
        )
        unique = [at for at in candidates if is_text[at] and survey.count(at) == n_rows]
        has_row_ids = bool(unique) and (
            any(names_ids(columns.names[at]) for at in unique)
            or not any(axis_of_heading(columns.names[key[0]]) for key in keys)
        )
        return keys if is_named or (repeats <= _REPEATS and not has_row_ids) else None
    headed = {axis_of_heading(columns.names[at]): at for at in reversed(candidates)}
    if "gene" in headed and "sample" in headed and len(_numeric(columns)) == 1:
        gene, sample = headed["gene"], headed["sample"]
        if survey.count(gene, sample) == n_rows > min(survey.count(gene), survey.count(sample)):
            return (gene,), (sample,)
    if survey.is_complete:
        return None
    # The survey may have ended within the first sample or two, if those have very many genes.
    rare = [column for column in repeating if survey.count(column) <= 2 and is_text[column]]
    for first in (column for column in candidates if column not in rare):
        for second in rare:
            if survey.count(first, second) == n_rows and len(columns.values) == 1:
                return (first,), (second,)
    return None


def _is_of_an_axis(columns: Columns, column: int) -> bool:
    return bool(axis_of_heading(columns.names[column]) or axis_described(columns.names[column]))


def _gene_among(columns: Columns, survey: _Survey, group: tuple[int, ...]) -> int:
    return max(
        group, key=lambda at: (axis_of_heading(columns.names[at]) == "gene", survey.count(at))
    )


def _value(
    columns: Columns, numeric: list[int], keys: tuple[tuple[int, ...], tuple[int, ...]]
) -> int | None:
    """The quantity that was asked for, the measure that is preferred, or the only one."""
    if asked := columns.request.value_column:
        chosen = set(columns.find_all([asked])) - {*keys[0], *keys[1]}
        return chosen.pop() if len(chosen) == 1 else None
    names = {column: columns.names[column] for column in numeric}
    if any(map(wording.names_effect, names.values())) and not any(
        map(wording.preference, names.values())
    ):
        return None  # the results of several comparisons, which a later rule refuses
    ranks = {at: rank for at, name in names.items() if (rank := wording.preference(name))}
    likely = [column for column in ranks if ranks[column] == min(ranks.values())] or [
        column
        for column, name in names.items()
        if not wording.names_side_quantity(name) and not wording.hints_at_statistic(name)
    ]
    numbers = columns.sketch.numbers
    likely = [at for at in likely if not evidence.look_like_p_values(numbers[:, at])] or likely
    if len(likely := likely or numeric) > 1:
        raise columns.refusal(
            f" seems to be a long table, with a row for each pair of {columns.some(keys[0])} and "
            f"{columns.some(keys[1])}, but has several quantities: {columns.some(likely)}. Choose "
            f"the expression, as with {columns.naming('value_column', likely[:1])}. If those "
            f"are samples or genes, pass {option('value_column', EVERY_COLUMN)}."
        )
    return likely[0] if likely else None
