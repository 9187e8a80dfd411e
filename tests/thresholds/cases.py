"""What the sweeps are made of: hard values, the ways to hold them, and limits that can be moved."""

import itertools
import zlib
from contextlib import ExitStack, contextmanager
from unittest import mock

import dask.array as da
import numpy as np
import pytest
from matrices import chunked_at_random
from sweeping import some

#: Every internal name that these tests know. Each is moved where real sizes would cost too much.
LIMITS = {
    "band_in_memory": "bigex.engine.budget.CACHED_BAND",
    "tile_rows": "bigex.engine.pairwise.TILE_ROWS",
    "least_clustered": "bigex.steps.training_set.LEAST_CLUSTERED",
    "cluster_rows": "bigex.steps.training_set.CLUSTER_ROWS",
    "band_rows": "bigex.engine.budget.band_rows",
    "can_hold": "bigex.engine.budget.can_hold",
    "scratch_file": "bigex.engine.scratch.FILE_SIZE",
    "chunk_bytes": "bigex.store.chunks.CHUNK_BYTES",
    "chunk_rows": "bigex.store.chunks.TALLEST",
}

ORDINARY = ["noise", "clusters", "ties", "constants", "offset", "uneven", "1e-38", "1e30"]
#: Their squares do not fit in float64.
EXTREME = ["1e-200", "1e200"]


@contextmanager
def moved(**limits):
    with ExitStack() as stack:
        for name, value in limits.items():
            stack.enter_context(mock.patch(LIMITS[name], value))
        yield


def always(value):
    return lambda *args, **options: value


def sweep(n, /, **axes):
    """Run a test on ``some`` combinations of the axes, with an ``rng`` that each one seeds.

    The axis ``form`` has pairs from ``forms``.
    """
    cases = some(itertools.product(*axes.values()), n)
    names = ["-".join(map(str, np.hstack(case, dtype=object))) for case in cases]
    seeded = [(*case, zlib.crc32(name.encode())) for case, name in zip(cases, names, strict=True)]
    return pytest.mark.parametrize((*axes, "rng"), seeded, ids=names, indirect=["rng"])


def around(*thresholds, by=2):
    return [size for middle in thresholds for size in range(middle - by, middle + by + 1)]


def forms(*kinds):
    """Each kind of values, in each float type that can hold it."""
    return [(kind, dtype) for kind in kinds for dtype in ("d" if kind in EXTREME else "fd")]


def draw(rng, n, d, form):
    """A simulated matrix. A kind that is a number gives clusters of that magnitude."""
    kind, dtype = form
    values = rng.normal(size=(n, d))
    if kind != "noise":
        values += rng.uniform(0.5, 3) * rng.normal(size=(9, d))[rng.integers(9, size=n)]
    if kind == "ties":
        values = np.where(rng.random((n, d)) < 0.45, 0, values.round())
    elif kind == "constants":
        values[:, rng.random(d) < 0.3] = rng.choice([0, 0.1, -7e5])
    elif kind == "offset":
        values += 1e4 if dtype == "f" else 1e8
    elif kind == "uneven":
        values *= 10 ** rng.uniform(-6, 6, d)
    elif kind == "gaps":
        values = with_gaps(rng, values.round(rng.choice([0, 9])))
    return (values * magnitude(form)).astype(dtype)


def magnitude(form):
    return float(form[0]) if form[0][0].isdigit() else 1.0


def in_float64(values, form):
    """The same values exactly, but for a power of two that brings them near 1, and that power."""
    power = 2.0 ** np.round(np.log2(magnitude(form)))
    return values.astype(float) / power, power


def with_gaps(rng, values):
    """Genes lose from none to most of their values."""
    shares = rng.choice([0, 0.02, 0.2, 0.7], values.shape[1])
    return np.where(rng.random(values.shape) < shares, np.nan, values)


def held(rng, values):
    """The values in memory in either order, or lazy in one block or in several."""
    ways = [np.copy, np.asfortranarray, da.from_array, lambda x: chunked_at_random(x, rng)]
    return ways[rng.integers(len(ways))](values)


def precision(values):
    """What one rounding to the values' type may cost, with room for sums in float64."""
    return 2e-7 if values.dtype == np.float32 else 1e-11
