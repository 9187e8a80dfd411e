"""What to tell the user of the columns that were set aside, or that perhaps should be."""

from collections.abc import Collection

from bigex.errors import name_some
from bigex.formats.columns.model import Columns
from bigex.formats.request import option
from bigex.store.source import Axis
from bigex.vocabulary import unlike_the_rest


def report(columns: Columns, annotations: Collection[object], rows_are: Axis) -> list[str]:
    notes = []
    if len(annotations):
        notes.append(f"Kept {name_some(annotations, 12)} as {rows_are} annotations.")
    odd = unlike_the_rest([columns.names[column] for column in columns.values])
    odd = list(dict.fromkeys([*odd, *map(columns.called, sorted(columns.odd))]))
    if odd and not columns.certain:
        notes.append(
            f"Took {name_some(odd)} as expression, though named unlike the other columns. If "
            f"that is wrong, pass {option('annotation_columns', ','.join(odd))}."
        )
    return notes
