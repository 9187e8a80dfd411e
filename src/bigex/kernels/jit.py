"""How every kernel is compiled: cached on disk, without the GIL, with NumPy's division."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    compiled = numba.njit(function, cache=True, nogil=True, error_model="numpy", **options)
    # Pickled by name, a kernel comes from a worker's cache. By value it would be compiled again.
    vars(compiled)["__reduce_ex__"] = lambda protocol: function.__qualname__
    return cast("Function", compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be regrouped into vector lanes. NaN keeps its meaning."""
    return kernel(function, fastmath={"reassoc", "contract"})


def scanning_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, so it can be inlined with no reference counts to keep."""
    return kernel(function, forceinline=True, _nrt=False)


def any_layout(function: Function) -> Function:
    """Mark a function that gives its band to BLAS, which reads a transposed view as it lies."""
    vars(function)["any_layout"] = True
    return function
