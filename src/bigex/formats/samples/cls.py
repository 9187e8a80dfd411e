"""GenePattern's CLS: a class, or some numbers, for each sample in order."""

import re

import pandas as pd

from bigex.errors import BigexError
from bigex.formats.text.annotations import annotate
from bigex.formats.text.numbers import Notation
from bigex.formats.text.rows import Excerpt

FIRST_LINE = re.compile(r"\d{1,9}\s+\d+\s+1|#numeric")


def read_cls(excerpt: Excerpt) -> pd.DataFrame:
    lines = [words for row in excerpt.rows("\t") if (words := " ".join(row.cells()).split())]
    if len(lines) < 3 or not lines[1][0].startswith("#"):
        raise BigexError(
            f"{excerpt.name} is not a whole CLS file: it needs a line of counts, a line of class "
            "names that starts with #, and a line of labels."
        )
    if lines[0] == ["#numeric"]:
        return _read_numeric(excerpt, lines[1:])
    names = " ".join(lines[1]).lstrip("# ").split()
    labels = [label for line in lines[2:] for label in line]
    found = list(dict.fromkeys(labels))
    if len(labels) != int(lines[0][0]) or len(found) > len(names):
        raise BigexError(
            f"{excerpt.name} declares {lines[0][0]} samples and names {len(names)} classes, but "
            f"has {len(labels):,} labels of {len(found):,} kinds. Correct its first two lines."
        )
    numbered = {str(number): name for number, name in enumerate(names)}
    if not set(found) <= set(names):
        meaning = numbered if set(found) <= set(numbered) else dict(zip(found, names, strict=False))
        labels = [meaning[label] for label in labels]
    return pd.DataFrame({"class": labels})


def _read_numeric(excerpt: Excerpt, lines: list[list[str]]) -> pd.DataFrame:
    names = [" ".join(line).lstrip("# ") for line in lines[::2]]
    if len(lines) % 2 or len({len(line) for line in lines[1::2]}) > 1:
        raise BigexError(f"{excerpt.name}: each #name must be followed by one number a sample.")
    return annotate(lines[1], zip(names, lines[1::2], strict=True), Notation())
