"""How every kernel is compiled: cached on disk, without the GIL, with NumPy's division."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.types.misc import unliteral

Function = TypeVar("Function", bound=Callable[..., Any])

_config: Any = numba.config


def kernel(function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(function, **options)
    if not _config.DISABLE_JIT:
        _cache(compiled)
    # Numba would compile a kernel again for each constant that another kernel passes to it.
    typed = compiled.get_call_template
    vars(compiled)["get_call_template"] = lambda args, kws: typed([*map(unliteral, args)], kws)
    # Pickled by name, a kernel comes from a worker's cache. By value it would be compiled again.
    vars(compiled)["__reduce_ex__"] = lambda protocol: function.__qualname__
    return cast("Function", compiled)


def _cache(compiled: Any) -> None:
    """The cache only saves time, so a disk that is read-only or full must not stop the work."""
    try:
        compiled.enable_caching()
    except RuntimeError:  # neither the install nor the home folder can be written to
        chosen = _config.CACHE_DIR
        with suppress(OSError, RuntimeError):
            _config.CACHE_DIR = _private_folder()
            compiled.enable_caching()
        _config.CACHE_DIR = chosen
    compiled._cache._guard_against_spurious_io_errors = partial(suppress, OSError)


def _private_folder() -> str:
    """A cache holds code, so it must lie where no other user can write."""
    user = os.getuid() if os.name == "posix" else 0
    folder = Path(tempfile.gettempdir(), f"bigex-kernels-{user}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != user or found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise PermissionError(folder)
    return str(folder)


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
