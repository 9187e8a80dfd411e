"""GenePattern's CLS: a class, or some numbers, for each sample in order."""

import re

import pandas as pd

from bigex.errors import BigexError, name_some
from bigex.formats.text.annotations import annotate
from bigex.formats.text.numbers import Notation
from bigex.formats.text.rows import Excerpt

FIRST_LINE = re.compile(r"\d{1,9}\s+\d+\s+1|#numeric")


def read_cls(excerpt: Excerpt) -> pd.DataFrame:
    cells = [row.cells()[: row.filled] for row in excerpt.rows("\t")]
    lines = [words for row in cells if (words := " ".join(row).split())]
    if len(lines) < 3 or not lines[1][0].startswith("#"):
        raise BigexError(
            f"{excerpt.name} is not a whole CLS file: it needs a line of counts, a line of class "
            "names that starts with #, and a line of labels."
        )
    if lines[0] == ["#numeric"]:
        return _read_numeric(excerpt, lines[1:])
    names, n_classes = " ".join(lines[1]).lstrip("# ").split(), lines[0][1]
    tabbed = [name for cell in cells[1] if (name := cell.lstrip("# "))]
    names = tabbed if str(len(tabbed)) == n_classes else names
    labels = [label for line in lines[2:] for label in line]
    found = list(dict.fromkeys(labels))
    if len(labels) != int(lines[0][0]) or len(found) > len(names):
        raise BigexError(
            f"{excerpt.name} declares {lines[0][0]} samples and names {len(names)} classes, but "
            f"has {len(labels):,} labels of {len(found):,} kinds. Correct its first two lines."
        )
    if set(found) <= set(names):
        return pd.DataFrame({"class": labels})
    if len(names) > len(found) and str(len(names)) != n_classes:
        raise BigexError(
            f"{excerpt.name} declares {n_classes} classes but names {len(names)}: "
            f"{name_some(names, 6)}. Write each name as one word, and correct the count."
        )
    meaning = _meaning(excerpt.name, found, names)
    return pd.DataFrame({"class": [meaning[label] for label in labels]})


def _meaning(where: object, found: list[str], names: list[str]) -> dict[str, str]:
    """GSEA gives the first name to the first label that it meets, and GenePattern to label 0."""
    spelt = {name.casefold(): name for name in names}
    if len(spelt) == len(names) and all(label.casefold() in spelt for label in found):
        return {label: spelt[label.casefold()] for label in found}
    by_order = dict(zip(found, names, strict=False))
    numbered = {str(number): name for number, name in enumerate(names)}
    reader = "GenePattern reads it as"
    if set(found) <= set(numbered):
        other = numbered
    elif all(map(str.isdecimal, found)):
        reader = "its number suggests"
        other = dict(zip(sorted(found, key=float), names, strict=False))
    else:
        reader = "its spelling suggests"
        other = {label: _abbreviated(label, names) or by_order[label] for label in found}
    for label, name in by_order.items():
        if other[label] != name:
            raise BigexError(
                f"{where} can be read in two ways: GSEA reads the label {label} as {name!r}, but "
                f"{reader} {other[label]!r}. On the third line, write each sample's class by its "
                f"name, such as {name}, in place of {name_some(found)}."
            )
    return by_order


def _abbreviated(label: str, names: list[str]) -> str | None:
    begun = [name for name in names if name.casefold().startswith(label.casefold())]
    return begun[0] if len(begun) == 1 else None


def _read_numeric(excerpt: Excerpt, lines: list[list[str]]) -> pd.DataFrame:
    names = [" ".join(line).lstrip("# ") for line in lines[::2]]
    if len(lines) % 2 or len({len(line) for line in lines[1::2]}) > 1:
        raise BigexError(f"{excerpt.name}: each #name must be followed by one number a sample.")
    return annotate(lines[1], zip(names, lines[1::2], strict=True), Notation())
