"""Matching ids that two sources spell a little differently."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_NOT_IN_NAMES, _ADDED_X = re.compile(r"\W"), re.compile(r"x[\d._]")


def as_ids(index: pd.Index) -> NDArray[np.object_]:
    """Ids as text, in which 7157, 7157.0 and "7157" are the same.

    >>> as_ids(pd.Index([7157, 1956.0, "TP53", b"MYC"]))
    array(['7157', '1956', 'TP53', 'MYC'], dtype=object)
    """
    if index.inferred_type == "string":
        return np.asarray(index, dtype=object)
    return np.array([*map(str if index.dtype.kind in "iu" else as_text, index)], dtype=object)


def as_text(value: Any) -> str:
    """The same text for 2 and 2.0, since a gap in a column turns one into the other."""
    if isinstance(value, bytes):
        return value.decode()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def loosened(name: str) -> str:
    """An id without its letter case, and without what R's ``make.names`` changes.

    >>> loosened("X01.A") == loosened("01-a")
    True
    """
    if not (name := name.strip().casefold()).isalnum():
        name = _NOT_IN_NAMES.sub(".", name)
    return name[1:] if _ADDED_X.match(name) else name


def match_ids(ids: Sequence[str], keys: Sequence[str]) -> tuple[dict[str, list[int]], int]:
    """The positions in ``keys`` of each id that is there, and how many matched only loosely.

    >>> match_ids(["s1", "s-2", "s3"], ["S.2", "s1", "s1"])
    ({'s1': [1, 2], 's-2': [0]}, 1)
    """
    by_key: dict[str, list[int]] = defaultdict(list)
    for row, key in enumerate(keys):
        by_key[key].append(row)
    by_key.pop("", None)
    rows = {name: by_key.pop(name) for name in dict.fromkeys(ids) if name in by_key}
    n_exact = len(rows)

    spellings: dict[str, list[str]] = defaultdict(list)
    for key in by_key:
        spellings[loosened(key)].append(key)
    left = {name: loosened(name) for name in ids if name not in rows}
    claims = Counter(left.values())
    for name, loose in left.items():
        if claims[loose] == 1 == len(spellings[loose]) and _may_be_one(name, spellings[loose][0]):
            rows[name] = by_key[spellings[loose][0]]
    return rows, len(rows) - n_exact


def _may_be_one(name: str, key: str) -> bool:
    """R spells both ``CD4+`` and ``CD4-`` as ``CD4.``, but neither is the other."""
    pairs = zip(reversed(name.strip()), reversed(key.strip()), strict=False)
    return not any("+" in pair and set(pair) - {"+", "."} for pair in pairs)
