"""How every kernel is compiled: cached on disk, without the GIL, with NumPy's division."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    return cast("Function", numba.njit(function, cache=True, nogil=True, error_model="numpy"))


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be regrouped into vector lanes. NaN keeps its meaning."""
    compile_ = numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"}
    )
    return cast("Function", compile_(function))


def scanning_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, so it can be inlined with no reference counts to keep."""
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", forceinline=True, _nrt=False)
    return cast("Function", compile_(function))


def any_layout(function: Function) -> Function:
    """Mark a function that gives its band to BLAS, which reads a transposed view as it lies."""
    vars(function)["any_layout"] = True
    return function
