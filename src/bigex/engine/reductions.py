"""Summarizing every gene in one pass, by blocks of samples or of genes, whichever fits."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Alias, Task, TaskRef
from numpy.typing import DTypeLike

from bigex.engine import budget
from bigex.engine.bands import iter_results, merge_bands, spans_in_memory
from bigex.engine.cluster import by_holder
from bigex.engine.genes import PerGene, gene_spans, on_genes, stage_transposed
from bigex.engine.graphs import (
    Call,
    Graph,
    Matrix,
    band_bytes,
    banded,
    even_heights,
    optimized,
    spans,
    task_bytes,
)
from bigex.engine.running import persist, run
from bigex.engine.staging import Staged, keeper
from bigex.engine.threads import threaded
from bigex.kernels.reductions import Reduction, each_array
from bigex.kernels.transposing import contiguous

#: Making, combining and finishing summaries takes up to this many copies of one.
COPIES = 4
#: Up to this many bytes a gene, adding up summaries costs less than gathering whole genes.
SMALL_SUMMARY = 64
TASKS_PER_CORE, LONGEST_RUN = 4, 8


def reduce(reduction: Reduction, x: Matrix, *per_sample: Any, **shared: Any) -> Any:
    """The finished summary of ``x``, in memory. Refuses first if that or its work cannot fit.

    The kernel also gets its block's part of each of ``per_sample``, and all of ``shared``, but
    only its own genes of what is wrapped in ``PerGene``.
    """
    if reduction.combine is None:
        return _by_genes(reduction, x, per_sample, shared)
    per_gene = COPIES * reduction.bytes_per_gene
    if reduction.whole_samples or reduction.bytes_per_gene <= SMALL_SUMMARY:
        return _by_samples(reduction, x, per_sample, shared)
    # A band must be this tall, or adding up its summary would cost more than making it.
    rows = 2 * per_gene // x.itemsize
    if isinstance(x, da.Array):
        most = budget.band_rows(x.shape[1] * x.itemsize, budget.LARGEST_BAND)
        bands = merge_bands(x, min(rows, most))
        if per_gene * x.shape[1] <= band_bytes(bands):
            return _by_samples(reduction, bands, per_sample, shared)
    elif not x.flags.f_contiguous and (
        per_gene * x.shape[1] <= budget.CACHED_BAND or 16 * rows * budget.cores() <= len(x)
    ):
        return _by_samples(reduction, x, per_sample, shared, 8 * rows)
    return _by_genes(reduction, x, per_sample, shared)


def stage_and_reduce(
    reduction: Reduction,
    x: Matrix,
    *per_sample: Any,
    dtype: DTypeLike,
    width: int | None = None,
    **shared: Any,
) -> tuple[Matrix, Any]:
    """``reduce``, for a kernel that gives a new band before its summary. The bands are staged."""
    assert reduction.combine is not None
    width = x.shape[1] if width is None else width
    if not isinstance(x, da.Array):
        result = np.empty((len(x), width), dtype)

        def fill(band: Any, out: Any, *own: Any) -> Any:
            out[:], summary = reduction.summarize(band, *own, **shared)
            return summary

        return result, _by_samples(replace(reduction, summarize=fill), x, [result, *per_sample], {})

    x, keep = banded(x), keeper(len(x) * width * np.dtype(dtype).itemsize)
    pairs = Call(
        functools.partial(_keep_first, reduction.summarize, keep), per_sample, shared
    ).lazily(x)
    kept, summaries = (Call(operator.itemgetter(at)).lazily(pairs) for at in (0, 1))
    graph, (keys, parts) = optimized(kept, summaries)
    total = add_total(graph, parts, reduction.combine)
    *loaders, summary = persist(graph, [*keys, total], task_bytes(pairs, x.shape[1]))
    staged = Staged(loaders, x.chunks[0], width, dtype, kept.name)
    return staged.matrix, reduction.finish(summary.result() if staged.remote else summary)


def _keep_first(summarize: Any, keep: Any, /, *arguments: Any, **shared: Any) -> tuple[Any, Any]:
    band, summary = summarize(*arguments, **shared)
    return keep(band), summary


def add_total(graph: Graph, parts: list[Any], combine: Callable[..., Any]) -> Any:
    """Add tasks that combine ``parts`` into one, and give its key.

    A running total holds one summary at a time where a tree holds many. A cluster keeps one total
    for each worker, and combines those last.
    """

    def chain(keys: list[Any]) -> Any:
        total = keys[0]
        for key in keys[1:]:
            step = (f"combine-{parts[0][0]}", len(graph))
            graph[step] = Task(step, combine, TaskRef(total), TaskRef(key))
            total = step
        return total

    lanes = spans(even_heights(len(parts), -(-len(parts) // budget.machines())))
    return chain([chain(parts[lane]) for lane in lanes])


def _by_samples(
    reduction: Reduction, x: Matrix, per_sample: Any, shared: Any, rows: int = 0
) -> Any:
    assert reduction.combine is not None
    whole = {
        key: value.values if isinstance(value, PerGene) else value for key, value in shared.items()
    }
    call = Call(reduction.summarize, per_sample, whole)
    if not isinstance(x, da.Array):
        parts = threaded(functools.partial(call, x), spans_in_memory(x, reduction.summarize, rows))
        return reduction.finish(functools.reduce(reduction.combine, parts))
    summaries = call.lazily(banded(x))
    graph, [keys] = optimized(summaries)
    total = add_total(graph, _in_runs(graph, keys, reduction.combine), reduction.combine)
    per_gene = max((COPIES - 1) * reduction.bytes_per_gene, budget.BYTES_PER_COLUMN)
    return reduction.finish(
        run(graph, [total], task_bytes(summaries, 0) + per_gene * x.shape[1])[0]
    )


def _in_runs(graph: Graph, keys: list[Any], combine: Callable[..., Any]) -> list[Any]:
    """Let one task summarize several bands in turn, while that leaves enough to share out.

    With many threads, summaries would otherwise come more quickly than one total takes them.
    """
    longest = min(
        len(keys) // (TASKS_PER_CORE * max(budget.cores(), budget.machines())), LONGEST_RUN
    )

    def node(key: Any) -> Any:
        return graph.get(found.target) if isinstance(found := graph.get(key), Alias) else found

    tasks = [node(key) for key in keys]
    # A run would hold at once every band that other tasks make for it, as after a rechunk.
    if longest < 2 or any(isinstance(node(key), Task) for own in tasks for key in own.dependencies):
        return keys
    for key, task in zip(keys, tasks, strict=True):
        graph.pop(key)
        graph.pop(task.key, None)
    runs = [
        group[run] for group in by_holder(tasks) for run in spans(even_heights(len(group), longest))
    ]
    names = [(f"runs-of-{keys[0][0]}", longest, number) for number in range(len(runs))]
    for name, (first, *rest) in zip(names, runs, strict=True):
        total = functools.reduce(lambda total, task: Task(None, combine, total, task), rest, first)
        graph[name] = total.substitute({}, key=name)
    return names


def _by_genes(reduction: Reduction, x: Matrix, per_sample: Any, shared: dict[str, Any]) -> Any:
    """A few genes at a time are summarized over every sample, and finished at once."""
    work, kept = COPIES * reduction.bytes_per_gene, reduction.result_bytes
    call = on_genes(functools.partial(_finished, reduction), per_sample, shared, work)
    if not isinstance(x, da.Array):
        return _joined(threaded(functools.partial(call, x.T), gene_spans(x.T, work)), x.shape[1])
    with budget.reserved(kept * x.shape[1], beside=budget.BANDS_PER_TASK * budget.SMALLEST_BAND):
        genes = da.asarray(stage_transposed(x, "F", kept))
        task = task_bytes(genes) + kept * int(genes.chunksize[0])
        return _joined(iter_results(call.lazily(genes), task), x.shape[1])


def _finished(reduction: Reduction, block: Any, *per_sample: Any, **shared: Any) -> Any:
    return reduction.of_all(contiguous(block), *per_sample, **shared)


def _joined(batches: Iterator[list[Any]], n_genes: int) -> Any:
    """Put results for runs of genes side by side, holding only a few of them at a time."""
    whole, start = None, 0
    for part in itertools.chain.from_iterable(batches):
        if whole is None:
            whole = each_array(lambda own: np.empty((*own.shape[:-1], n_genes), own.dtype), part)
        stop = each_array(functools.partial(_place, start), whole, part)
        while isinstance(stop, tuple):
            stop = stop[0]
        start = stop
    return whole


def _place(start: int, whole: Any, part: Any) -> int:
    whole[..., start : start + part.shape[-1]] = part
    return int(start + part.shape[-1])
