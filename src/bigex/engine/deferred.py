"""Reductions whose result is itself a matrix, such as the mean of each group, and may be lazy."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize
from numpy.typing import DTypeLike

from bigex.engine import budget
from bigex.engine.genes import PerGene, map_genes
from bigex.engine.graphs import Band, Call, Graph, Matrix, banded, even_heights, from_graph, spans
from bigex.engine.reductions import COPIES, add_total
from bigex.engine.threads import threaded
from bigex.errors import naming
from bigex.kernels.reductions import Reduction


def adds_up(reduction: Reduction, x: Matrix) -> bool:
    """Whether each band of samples can afford a summary of its own, of every gene."""
    most = budget.band_rows(reduction.bytes_per_gene, budget.LARGEST_BAND)
    return reduction.combine is not None and x.shape[1] <= most


def reduce_groups(
    each: Reduction, x: Matrix, codes: Any, dtype: DTypeLike, *, samples: Any, genes: Any
) -> Matrix:
    """A finished row for each group. A lazy matrix gives a lazy one, and is not read.

    The grouped kernel must take a block in any memory order, and pass over codes out of its range.
    ``samples`` and ``genes`` are the ids for its complaints.
    """
    reduction = each.by_group(height := int(codes.max()) + 1)
    if not isinstance(x, da.Array) and each.combine and x.flags.c_contiguous and height > 1:
        return _a_few_groups_at_a_time(each, x, codes, dtype, samples, genes)
    if not (isinstance(x, da.Array) and adds_up(reduction, x)):
        whole = partial(naming, reduction.of_all)
        return map_genes(whole, x, samples, codes, genes=PerGene(genes), height=height, dtype=dtype)
    assert reduction.combine is not None
    x, call = banded(x), partial(naming, reduction.summarize)
    # Declared as bands of their own size, the summaries count when tasks are fitted to the budget.
    sizes = [reduction.bytes_per_gene] * x.numblocks[0]
    parts = Call(call, (samples, codes), {"genes": genes}).lazily(x, x.shape[1], "u1", sizes)
    name = f"finish-{tokenize(parts.name, reduction.finish, dtype)}"
    graph: Graph = {}
    total = add_total(graph, [(parts.name, at, 0) for at in range(len(sizes))], reduction.combine)
    graph[name, 0, 0] = Task((name, 0, 0), partial(_as_band, reduction, dtype), TaskRef(total))
    return from_graph(graph, name, [height], x.shape[1], dtype, parts)


def _a_few_groups_at_a_time(
    each: Reduction, x: Band, codes: Any, dtype: DTypeLike, samples: Any, genes: Any
) -> Band:
    """Whole rows are read where they lie, and no summaries need combining."""
    result = np.empty((int(codes.max()) + 1, x.shape[1]), dtype)
    most = budget.CACHED_BAND // (COPIES * each.bytes_per_gene * x.shape[1])

    def fill(groups: slice) -> None:
        summarize = each.by_group(groups.stop - groups.start).of_all
        result[groups] = naming(summarize, x, samples, codes - groups.start, genes=genes)

    list(threaded(fill, spans(even_heights(len(result), min(most, len(result) // budget.cores())))))
    return result


def _as_band(reduction: Reduction, dtype: DTypeLike, summary: Any) -> Band:
    return np.asarray(reduction.finish(summary), dtype)
