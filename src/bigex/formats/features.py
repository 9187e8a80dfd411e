"""Genes apart from the antibodies, guides and peaks that 10x Genomics counts beside them."""

import numpy as np
import pandas as pd

from bigex.errors import BigexError, suggest
from bigex.formats.indexed import Indexed
from bigex.formats.request import Request, option

#: The annotations that both of Cell Ranger's formats give.
SYMBOL, FEATURE_TYPE = "symbol", "feature_type"
GENES, ALL = "Gene Expression", "all"
_OTHERS = (
    *("Antibody Capture", "Antigen Capture", "CRISPR Guide Capture", "Multiplexing Capture"),
    *("Protein Expression", "Custom", "Peaks"),
)


def lists_types(column: pd.Series) -> bool:
    return any(_loosely(kind) in map(_loosely, (GENES, *_OTHERS)) for kind in column.unique())


def of_one_type(source: Indexed, request: Request) -> Indexed:
    """The genes, or the type of feature that ``request.layer`` names."""
    (samples, features), where = source.labels(), source.origin["source"]
    types = features.get(FEATURE_TYPE, pd.Series(GENES, features.index)).fillna(GENES)
    offered = {_loosely(kind): kind for kind in types.unique()}
    if request.layer and _loosely(request.layer) == ALL:
        return source
    wanted = request.layer or (GENES if len(offered) > 1 else types.iloc[0])
    if _loosely(wanted) not in offered:
        advice = suggest(wanted, [*offered.values(), ALL])
        raise BigexError(
            f"{where} has no features of the type {wanted!r}, so pass another with "
            f"{option('layer', 'TYPE')}. {advice}"
        )
    kept = types.isin(
        [own for own in types.unique() if _loosely(own) == _loosely(wanted)]
    ).to_numpy()
    if _loosely(wanted) != _loosely(GENES):
        source.notes.append(f"The features that are read are no genes, but {wanted!r}.")
    if kept.all():
        return source
    source.notes.append(
        f"Left out {_counted(types[~kept])} features. To read those instead, pass "
        f"{option('layer', types[~kept].iloc[0])}, or --layer {ALL} for every feature."
    )
    return source.part(np.arange(len(samples)), np.flatnonzero(kept))


def note_mixture(genes: pd.DataFrame) -> list[str]:
    """For a file that its user put together, and which is therefore read as it is."""
    for name in genes.columns.intersection([FEATURE_TYPE, f"{FEATURE_TYPE}s"]):
        if lists_types(genes[name]) and genes[name].nunique() > 1:
            return [
                f"Not all features are genes: there are {_counted(genes[name].astype(object))}. "
                f"To keep one type, pass {option('where', f'{name}={GENES}')}."
            ]
    return []


def _counted(types: pd.Series) -> str:
    counts = types.value_counts(sort=False)
    return " and ".join(f"{count:,} {kind!r}" for kind, count in counts.items())


def _loosely(kind: object) -> str:
    return "".join(filter(str.isalnum, str(kind))).casefold()
