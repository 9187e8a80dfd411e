"""One summary for each group of samples, or of genes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bigex.engine.bands import in_pieces
from bigex.engine.deferred import reduce_groups
from bigex.engine.graphs import Band
from bigex.errors import BigexError, name_some, suggest
from bigex.kernels.groups import STATISTICS
from bigex.kernels.values import refuse_infinite
from bigex.matching import as_text
from bigex.progress import say
from bigex.steps.ids import Rows
from bigex.steps.labelled import Labelled, unwrap
from bigex.steps.tables import annotations_of, ids_of, with_new_axis
from bigex.store.chunks import recorded_scale
from bigex.store.source import Axis
from bigex.store.stacking import stacked

#: Stands between a group's values in its id, where it has several.
JOINER = "_"

Columns = dict[Any, Any]


def aggregate(X: Any, by: str | Sequence[str], how: str = "mean") -> xr.DataArray:
    """Summarize groups of samples, as for tissue medians, or of genes, as for probes to symbols.

    Missing values are skipped, as pandas skips them. A lazy matrix gives a lazy result, which takes
    one pass. Samples or genes that lack the annotation are left out and counted.

    Parameters
    ----------
    X
        A DataArray, or a DataFrame with samples in rows.
    by
        One or several annotations, all of the samples or all of the genes.
    how
        ``"mean"``, ``"sum"``, ``"median"``, ``"var"`` (over n − 1), or the ``"count"`` of values.

    Returns
    -------
    A matrix with dims ``("sample", "gene")``, with the sorted groups in place of the samples or the
    genes. A group's id is its value, or its values joined by ``_``. It has the annotation
    ``n_samples`` or ``n_genes``, and every other that is the same throughout each group.

    Examples
    --------
    >>> X = pd.DataFrame({"TP53": [1, 2, 9, 4], "tissue": ["lung", "lung", "lung", "skin"]})
    >>> aggregate(X, "tissue", "median").to_pandas()
    gene    TP53
    sample
    lung     2.0
    skin     4.0
    """
    how = "var" if how == "variance" else how
    if not isinstance(how, str) or how not in STATISTICS:
        raise BigexError(f"There is no summary called {how!r}. {suggest(how, STATISTICS)}")
    given: list[Any] = list(by) if isinstance(by, list | tuple) else [by]
    if not given or not all(isinstance(name, str) for name in given):
        raise BigexError(
            "by must name one or several annotations. To group by other values, add them first: "
            "X.assign_coords(group=('sample', values))."
        )
    names = list(dict.fromkeys(given))
    data = unwrap(X, names)
    axis = _axis_of(names, data)
    columns = annotations_of(data, axis)
    keys = [columns[name] if name in columns else ids_of(data, axis).to_numpy() for name in names]
    codes, groups = _groups(dict(zip(names, keys, strict=True)), columns, axis)

    scale = recorded_scale(data.values)
    if how == "sum" and scale == "log":
        say(
            "The matrix holds log values, whose sum is no total of expression. Take their mean, or "
            "add up the counts."
        )
    if how in ("mean", "median", "var") and (scale, axis) == ("counts", "sample"):
        say(
            f"The matrix holds counts, so each {how} depends on how deep its samples are. To "
            "compare groups, normalize first, as `bigex transform --recipe tmm` does."
        )
    # Sums of counts soon pass the whole numbers that float32 holds.
    dtype = np.float64 if how in ("sum", "var") else data.values.dtype
    if axis == "sample":
        ids = {"samples": data.samples, "genes": data.gene_names}
        values = reduce_groups(STATISTICS[how], data.values, codes, dtype, **ids)
    else:
        width = len(groups[axis])
        values = data.map(_across_genes, width=width, dtype=dtype, codes=codes, how=(how, dtype))
    if scale := _scale_after(scale, how, axis):
        values = stacked([values], [np.arange(values.shape[1])], scale)
    return with_new_axis(data, values, axis, groups)


def _scale_after(scale: str | None, how: str, axis: Axis) -> str | None:
    """The values alone would not tell: estimated counts have fractions, and means may be small."""
    if how in ("mean", "median"):
        return "linear" if (scale, axis) == ("counts", "sample") else scale
    return scale if how == "sum" and scale != "log" else None


def _across_genes(band: Band, codes: Rows, how: tuple[str, Any]) -> Band:
    reduction = STATISTICS[how[0]].by_group(int(codes.max()) + 1)
    if how[0] == "var":
        refuse_infinite(band)  # while rows are still samples
    work = band.shape[1] + reduction.bytes_per_gene // 8
    return in_pieces(lambda rows: reduction.of_all(rows.T, codes).T.astype(how[1], "C"), work, band)


def _axis_of(names: list[str], data: Labelled) -> Axis:
    axes: tuple[Axis, Axis] = "sample", "gene"
    known = {axis: [axis, *annotations_of(data, axis)] for axis in axes}
    for name in names:
        if name not in (choices := [*known["sample"], *known["gene"]]):
            raise BigexError(
                f"Neither the samples nor the genes have a column {name!r}. "
                f"{suggest(name, choices)}"
            )
    if all(name in known["sample"] for name in names):
        return "sample"
    if all(name in known["gene"] for name in names):
        return "gene"
    raise BigexError(
        f"Some of {name_some(names)} describe the samples and some the genes. Aggregate twice, "
        "once by each."
    )


def _groups(keys: Columns, annotations: Columns, axis: Axis) -> tuple[Rows, Columns]:
    """Each sample's or gene's group, or -1, and the groups' ids and annotations."""
    each = [_sorted_codes(values) for values in keys.values()]
    known, wording = np.min(each, axis=0) >= 0, " or no ".join(keys)
    if not known.any():
        raise BigexError(f"Every {axis} has no {wording}, so there are no groups. Choose another.")
    if not known.all():
        say(f"Left out {(~known).sum():,} of {len(known):,} {axis}s, which have no {wording}.")
    codes = np.where(known, 0, -1)
    for own in each:
        pairs = (codes * len(own) + own)[known]
        _, first, codes[known] = np.unique(pairs, return_index=True, return_inverse=True)
    first = np.flatnonzero(known)[first]

    parts = zip(*(map(as_text, values[first].tolist()) for values in _plain(keys)), strict=True)
    ids = np.array(list(map(JOINER.join, parts)), object)
    if len(set(ids)) < len(ids):
        raise BigexError(
            f"Different groups would share the id {name_some(ids[pd.Index(ids).duplicated()])}, "
            f"since their values have {JOINER!r} in them. Give {name_some(keys)} in another order, "
            "or rename a value."
        )
    groups = {axis: ids}
    for name, values in annotations.items():
        own = codes if name in keys else pd.factorize(values)[0]
        if (own == own[first][codes])[known].all():
            groups[name] = values[first]
    return codes, groups | {axis: ids, f"n_{axis}s": np.bincount(codes[known])}


def _sorted_codes(values: Any) -> Rows:
    """Numbers come in their order and before text. A missing or empty value is -1."""
    codes, distinct = pd.factorize(values, sort=True)
    is_empty = [isinstance(value, str) and not value for value in distinct]
    return np.where(np.append(is_empty, True).astype(bool)[codes], -1, codes)


def _plain(keys: Columns) -> list[Any]:
    """Times as they are written, and not as their nanoseconds."""
    return [pd.Index(own).astype(str) if own.dtype.kind in "mM" else own for own in keys.values()]
