"""The rules that decide what each column is, in the order in which they apply.

A reader makes a ``Sketch`` of its table and calls ``find_columns``. Each rule's docstring says
what it does, and a later rule never overturns the user or the sample table.
"""

from collections.abc import Callable, Sequence

from bigex.formats.columns import labels, long, quantities, statistics, strangers
from bigex.formats.columns.model import ANNOTATION, Columns, no_such_column
from bigex.formats.columns.sketch import Sketch
from bigex.formats.orientation import OTHER, orient
from bigex.formats.request import Request
from bigex.formats.samples.tables import SampleTable

Rule = Callable[[Columns], None]


def which_way_round(columns: Columns) -> None:
    """Samples resemble each other and genes do not, so the later rules need a first guess."""
    described = sorted(columns.having(ANNOTATION), key=lambda at: at != columns.id_column)
    evidence = [[columns.names[at] for at in some] for some in (columns.values, described)]
    found = orient(
        columns.request,
        columns.tables,
        evidence[0],
        columns.row_ids,
        evidence[1],
        is_complete=False,
    )
    columns.are = OTHER[found.rows_are]


def two_header_rows(columns: Columns) -> None:
    """Where two rows are not samples and quantities, they name a column together."""
    if (above := columns.sketch.above) and columns.quantity is None:
        for column in columns.values:
            columns.names[column] = "_".join(filter(None, [above[column], columns.names[column]]))


def unknown_names(columns: Columns) -> None:
    """An option that names no column is refused, unless it may name a row."""
    if columns.are == "sample" and columns.request.value_column in columns.unfound:
        unknown_columns(columns)


def unknown_columns(columns: Columns) -> None:
    if columns.unfound:
        raise no_such_column(columns.sketch.where, columns.sketch.headings, columns.unfound[0])


_LABELS = (
    labels.empty_columns,
    labels.text,
    labels.known_headings,
    labels.ids,
    labels.named_annotations,
)
_STRANGERS = (
    statistics.summaries_of_others,
    statistics.named_statistics,
    statistics.results_only,
    strangers.unlike_neighbours,
)

TABLE: Sequence[Rule] = (
    *_LABELS,
    long.crossed_keys,
    which_way_round,
    labels.listed_samples,
    quantities.chosen_values,
    unknown_names,
    quantities.several_quantities,
    two_header_rows,
    quantities.one_sample,
    labels.named_traits,
    *_STRANGERS,
)
#: Among many files, each must be read alike, so only the headings count.
FILE_OF_ONE_SAMPLE: Sequence[Rule] = (
    *_LABELS,
    quantities.chosen_values,
    unknown_columns,
    quantities.one_sample,
    statistics.named_statistics,
    statistics.stray_file,
)
#: These two are for the rows of a table, once its columns are settled.
ROWS_OF_SAMPLES: Sequence[Rule] = (
    labels.named_annotations,
    labels.listed_samples,
    quantities.chosen_values,
    unknown_columns,
    quantities.several_quantities,
    *_STRANGERS,
)
ROWS_OF_GENES: Sequence[Rule] = (statistics.summaries_of_others, strangers.unlike_neighbours)


def find_columns(
    sketch: Sketch,
    request: Request,
    tables: Sequence[SampleTable] = (),
    rules: Sequence[Rule] = TABLE,
) -> Columns:
    return applied(rules, Columns(sketch, request, tables))


def applied(rules: Sequence[Rule], columns: Columns) -> Columns:
    for rule in rules:
        rule(columns)
        if columns.long:
            unknown_columns(columns)
            break
    return columns
