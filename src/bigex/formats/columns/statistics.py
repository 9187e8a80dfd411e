"""The rules for numbers that were computed from the samples, such as means and test results."""

from bigex.errors import BigexError
from bigex.formats.columns import evidence, wording
from bigex.formats.columns.model import ANNOTATION, EVERY_COLUMN, Columns
from bigex.formats.request import option
from bigex.vocabulary import NEAR_AN_END

_TRIED_AT_EACH_END = {"sample": 6, "gene": 3}
_MOST_STATISTICS = 12


def near_the_ends(columns: Columns) -> list[int]:
    """Deep in a wide table, a column is a sample or a gene like its neighbours."""
    values = columns.undecided
    if len(values) <= 2 * NEAR_AN_END:
        return values
    return values[:NEAR_AN_END] + values[-NEAR_AN_END:]


def named_statistics(columns: Columns) -> None:
    """Columns headed like ``padj``, ``log2FC`` or ``Average`` are annotations.

    A word that may name a sample too, such as ``B`` or ``SD``, counts only next to such a column.
    """
    names = {column: columns.names[column] for column in near_the_ends(columns)}
    if columns.are == "gene":  # where any word may be part of a name
        names = {at: name for at, name in names.items() if not wording.besides_quantity(name)}
    found = {column for column, name in names.items() if _is_named_truly(columns, column, name)}
    has_tests = any(wording.names_test(names[column]) for column in found)
    if len(found) == len(columns.values) and not has_tests:
        return  # a table of means, one for each tissue
    letters = {name for name in names.values() if len(name) == 1 and name.isupper()}
    hints = {
        column
        for column, name in names.items()
        if wording.hints_at_statistic(name) and not (name in letters and letters - {*"BFPQZT"})
    }
    groups = {
        wording.besides_quantity(names[at]) for at in found if wording.names_average(names[at])
    }
    hints |= {column for column, name in names.items() if wording.spread_of(name) in groups}
    beside = found | columns.statistics
    while joining := {at for at in hints - found if {at - 1, at + 1} & (beside | found)}:
        found |= joining
    _set_aside(columns, found)


def summaries_of_others(columns: Columns) -> None:
    """A column that is the sum, mean, median or spread of others is an annotation."""
    numbers, values = columns.sketch.numbers, columns.values
    ends = near_the_ends(columns)
    series = wording.Series([columns.names[column] for column in ends])
    unnumbered = [column for column in ends if not series.holds(columns.names[column])]
    half = _TRIED_AT_EACH_END[columns.are]
    tried = list(dict.fromkeys([*unnumbered[:half], *unnumbered[-half:]]))
    found: dict[int, str] = {}
    for column in [*tried, *reversed(tried)] if any(columns.names) else ():
        # A summary may stand beside further ones, which are no part of it.
        others = [at for at in values if at != column and at not in found]
        split = sum(at < column for at in others)
        sides = numbers[:, others[:split]], numbers[:, others[split:]]
        if column not in found and (name := evidence.summary_of(numbers[:, column], *sides)):
            found[column] = name
        elif not found and column == tried[-1]:
            break
    for column, name in found.items():
        columns.notes.append(f"{columns.called(column)!r} is the {name} of other {columns.are}s.")
    _set_aside(columns, set(found))


def results_only(columns: Columns) -> None:
    """A table of tests with no samples beside them is refused, and so is one with no numbers.

    Samples are numbered alike or agree with each other, and are not headed like ``coef``.
    """
    values = columns.values
    tests = [at for at in sorted(columns.statistics) if wording.names_test(columns.names[at])]
    is_lone = len(values) == 1 and not columns.certain
    if is_lone and any(wording.names_effect(columns.names[column]) for column in tests):
        values = []  # a comparison takes two samples
    if tests and not values:
        raise columns.refusal(
            f" is a table of test results, with no samples: {columns.some(tests)} compare groups. "
            "Convert the counts or the normalized values that the tests were made on. To store "
            f"these columns all the same, pass {option('value_column', EVERY_COLUMN)}."
        )
    if tests and not columns.certain and not _may_be_samples(columns, values):
        raise columns.refusal(
            f" seems to be a table of test results, with no samples: {columns.some(tests)} compare "
            f"groups, and {columns.some(values)} are not like samples. Convert the values "
            f"that the tests were made on. If these are samples, pass "
            f"{columns.naming('value_column', values)}."
        )
    if not values:
        some = [at for at in range(len(columns.names))[:NEAR_AN_END] if at != columns.id_column]
        cells = [cell for at in some for cell in columns.sketch.cells(at)[:1]]
        example = max(cells, key=lambda cell: cell[:1].isdigit(), default="")
        raise columns.refusal(
            f" has no column of numbers that could be expression: "
            f"{columns.some(some or [0])} hold text or annotations, such as "
            f"{example[:60]!r}. Check that it is the matrix, with one number in each cell."
        )


def stray_file(columns: Columns) -> None:
    """Among many files, one that has only tests or annotations is refused, to be left out."""
    try:
        results_only(columns)
    except BigexError:
        raise columns.refusal(
            f" has no sample's expression, only {columns.some(range(len(columns.names)))}. Leave "
            "it out: move it, or give a pattern that matches only the samples' files."
        ) from None


def _may_be_samples(columns: Columns, values: list[int]) -> bool:
    numbers = columns.sketch.numbers[:, values]
    names = [columns.names[column] for column in values]
    is_lettered = all(len(name) == 1 for name in names) and {"A", "B"} <= {*names}
    if 2 * sum(map(wording.may_name_result, names)) >= len(names) and not is_lettered:
        return False
    if len(values) == 2 and {values[0] - 1, values[1] + 1} <= columns.statistics:
        return False  # the two groups' estimates, as DEXSeq gives them
    if len(numbers) < 2 * evidence.MANY_ROWS or not 1 < len(values) <= _MOST_STATISTICS:
        return True
    if wording.Series(names).prevails:
        return True
    is_signed = (numbers < 0).mean() > 0.3  # as contrasts are, which share their control
    return evidence.agreement(numbers) > (0.8 if is_signed else 0.3)


def _is_named_truly(columns: Columns, column: int, name: str) -> bool:
    """``FDR_1`` with counts in it is a sample."""
    if not wording.names_side_quantity(name) and not wording.names_average(name):
        return False
    numbers = evidence.present(columns.sketch.numbers[:, column])
    if not wording.besides_quantity(name) or not len(numbers):
        return True
    if wording.names_p_value(name) and "log" not in name.lower():
        return bool(numbers.max() <= 1)
    return len(numbers) < evidence.MANY_ROWS or not evidence.are_counts(numbers)


def _set_aside(columns: Columns, statistics: set[int]) -> None:
    columns.statistics |= statistics
    columns.roles[list(statistics)] = ANNOTATION
