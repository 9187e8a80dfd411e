"""A statistic as a value: what to do to a block, how to combine, how to finish, and its size.

A summary is an array with the genes on its last axis, or a tuple of such summaries.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bigex.errors import BadValue
from bigex.kernels import Array


def _unchanged(summary: Any) -> Any:
    return summary


@dataclass(frozen=True)
class Reduction:
    """How to summarize each gene.

    Attributes
    ----------
    summarize
        Gives the summary of a C-contiguous block of samples × genes, which may have no samples.
    combine
        Gives the summary of two sets of samples from theirs. None if only whole genes will do,
        as for a median.
    bytes_per_gene
        The size of a summary.
    whole_samples
        Whether ``summarize`` must see every gene at once, as it must to rank a sample. Its summary
        may then be of any form.
    grouped
        A quicker way than ``summarize`` on each group in turn. It takes codes and ``n_groups``.
    """

    summarize: Callable[..., Any]
    combine: Callable[[Any, Any], Any] | None
    bytes_per_gene: int
    whole_samples: bool = False
    grouped: Callable[..., Any] | None = None
    finish: Callable[[Any], Any] = _unchanged
    finished_bytes: int | None = None

    @property
    def result_bytes(self) -> int:
        return self.bytes_per_gene if self.finished_bytes is None else self.finished_bytes

    def of_all(self, block: Array, *per_sample: Any, **shared: Any) -> Any:
        """The result for a block that has every sample."""
        return self.finish(self.summarize(block, *per_sample, **shared))

    def then(self, finish: Callable[[Any], Any], bytes_per_gene: int) -> "Reduction":
        """Keep only ``finish(summary)``, which is of this size. It works gene by gene."""
        chained = partial(_chain, self.finish, finish)
        return replace(self, finish=chained, finished_bytes=bytes_per_gene)

    def by_group(self, n_groups: int) -> "Reduction":
        """A summary for each group, along a new first axis.

        The kernel's first argument after the block is then each sample's group, from 0, or -1 to
        leave it out.
        """
        return replace(
            self,
            summarize=partial(self._grouped, n_groups=n_groups),
            bytes_per_gene=n_groups * self.bytes_per_gene,
            grouped=None,
            finished_bytes=n_groups * self.result_bytes,
        )

    @property
    def _grouped(self) -> Callable[..., Any]:
        return self.grouped or partial(_each_group, self.summarize)


def together(*parts: Reduction) -> Reduction:
    """Several reductions in one pass. Their kernels take the same arguments. Gives a tuple."""
    combines = [part.combine for part in parts]
    return Reduction(
        summarize=partial(_all_of, [part.summarize for part in parts]),
        combine=partial(_each_of, combines) if all(combines) else None,
        bytes_per_gene=sum(part.bytes_per_gene for part in parts),
        whole_samples=any(part.whole_samples for part in parts),
        grouped=partial(_all_of, [part._grouped for part in parts]),
        finish=partial(_each_of, [part.finish for part in parts]),
        finished_bytes=sum(part.result_bytes for part in parts),
    )


def each_array(function: Callable[..., Any], *summaries: Any) -> Any:
    """Apply a function to the arrays that stand at the same place in several summaries.

    >>> each_array(np.add, (1, (2, 3)), (10, (20, 30)))
    (np.int64(11), (np.int64(22), np.int64(33)))
    """
    if not isinstance(first := summaries[0], tuple):
        return function(*summaries)
    parts = (each_array(function, *same) for same in zip(*summaries, strict=True))
    return getattr(first, "_make", tuple)(parts)


def members_of(codes: Array, n_groups: int) -> tuple[Array, Array]:
    """The rows in the order of their groups, and where in it the groups start and end."""
    order = np.argsort(codes, kind="stable")
    return order, np.searchsorted(codes[order], np.arange(n_groups + 1))


def _each_group(
    summarize: Any, block: Array, codes: Array, *per_sample: Any, n_groups: int, **shared: Any
) -> Any:
    summaries = []
    for rows in np.split(*members_of(codes, n_groups))[1:-1]:
        try:
            summaries.append(summarize(block[rows], *(own[rows] for own in per_sample), **shared))
        except BadValue as error:
            raise BadValue(error.args[0], rows[error.args[1]], error.args[2]) from None
    return each_array(lambda *same: np.stack(same), *summaries)


def _chain(first: Any, second: Any, summary: Any) -> Any:
    return second(first(summary))


def _all_of(functions: Any, *arguments: Any, **shared: Any) -> tuple[Any, ...]:
    return tuple(function(*arguments, **shared) for function in functions)


def _each_of(functions: Any, *summaries: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(function(*own) for function, *own in zip(functions, *summaries, strict=True))
