"""The barcodes of TCGA, TARGET and GTEx, each of which begins with that of its patient."""

import re
from collections import defaultdict
from collections.abc import Sequence

#: Each group ends a coarser barcode: the patient's, then the sample's, the vial's and so on.
_SCHEMES = (
    re.compile(
        r"((?:TCGA|TARGET)-\w\w-\w{4,6})(?:(-\d\d)([A-Z])?(?:(-\d\d)([A-Z])?(-\w{4})?)?)?\b"
    ),
    # One tissue number covers all the regions of a brain, so the region is never cut off.
    re.compile(r"(GTEX-\w{4,5})(-\d{4}(?:-R\d+[A-Z]?)?(?=-SM-))?\b"),
)
#: A follow-up, drug or radiation record, which is no specimen.
_RECORD = re.compile(r"-[DFOR]\d+")


def lineage(name: str) -> list[str]:
    """The barcodes that a name falls under, from its patient's to its own. Empty for other names.

    >>> lineage("tcga.aa.0001.01a")
    ['TCGA-AA-0001', 'TCGA-AA-0001-01', 'TCGA-AA-0001-01A']
    """
    barcode = name.upper().replace(".", "-").replace("_", "-")
    for scheme in _SCHEMES:
        if match := scheme.match(barcode):
            ends = {end for _, end in map(match.span, range(1, scheme.groups + 1)) if end > 0}
            return [barcode[:end] for end in sorted({*ends, len(barcode)})]
    return []


def names_specimen(name: str) -> bool:
    """Whether a name is the barcode of something finer than a patient."""
    line = lineage(name)
    return len(line) > 1 and not _RECORD.fullmatch(line[-1].removeprefix(line[0]))


def match_barcodes(ids: Sequence[str], keys: Sequence[str]) -> dict[int, list[int]]:
    """The rows of the finest key that each id falls under, or else of all that fall under it.

    A barcode never matches a sibling, such as the normal tissue of the same patient.

    >>> match_barcodes(["TCGA-AA-0001-01A", "TCGA-AA-0001-11A"], ["TCGA-AA-0001-01"])
    {0: [0]}
    """
    at: dict[str, list[int]] = defaultdict(list)
    under: dict[str, list[int]] = defaultdict(list)
    for row, line in enumerate(map(lineage, keys)):
        for barcode in line:
            (at if barcode == line[-1] else under)[barcode].append(row)
    rows = {}
    for position, line in enumerate(map(lineage, ids)):
        if line:
            nearest = [at[line[-1]], under[line[-1]], *(at[barcode] for barcode in line[::-1])]
            if found := next(filter(None, nearest), None):
                rows[position] = found
    return rows
