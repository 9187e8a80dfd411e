"""The graph of 15 neighbours on simulated PCA scores, beside faiss and as the samples grow."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial as p
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.inputs import Inputs
from benchmarks.processes import Run, own_peak

Draw = Callable[[int, np.random.Generator], np.ndarray]

COLUMNS, NEIGHBOURS, SAMPLES, MILLION = 50, 15, 150_000, 1_000_000
#: Enough samples to load the kernels of the clustered search.
CORNER = 12_000


def noise(n: int, random: np.random.Generator) -> np.ndarray:
    return random.standard_normal((n, COLUMNS), np.float32)


def blobs(n: int, random: np.random.Generator) -> np.ndarray:
    """Fifty round clusters of one size, far apart."""
    centres = random.normal(0, 3, (50, COLUMNS)).astype(np.float32)
    return centres[random.integers(50, size=n)] + noise(n, random)


def cells(n: int, random: np.random.Generator) -> np.ndarray:
    """Thirty types in six lineages, the largest a quarter of all. Each spreads along a few
    directions of its own, a third lie on curves towards a sister type, and all have unit noise.
    """
    decay, shares = np.arange(1, COLUMNS + 1) ** -0.35, 1 / np.arange(1, 31)
    lineages = random.normal(0, 12, (6, COLUMNS)) * decay**2
    centres = lineages[np.arange(30) % 6] + random.normal(0, 4, (30, COLUMNS)) * decay
    programmes = random.normal(0, 1.5, (30, 6, COLUMNS)) * decay / np.arange(1, 7)[:, None] ** 0.5
    bends = random.normal(0, 3, (30, COLUMNS)) * decay
    types, values = random.choice(30, n, p=shares / shares.sum()), noise(n, random)
    for kind, centre in enumerate(centres):
        rows = np.flatnonzero(types == kind)
        time = random.random((len(rows), 1)) * (kind % 3 == 1)
        path = time * (centres[kind - 6] - centre) + np.sin(np.pi * time) * bends[kind]
        values[rows] += centre + path + random.normal(size=(len(rows), 6)) @ programmes[kind]
    return values


def graph(X: Any) -> np.ndarray:
    import bigex as bx

    found = bx.NearestNeighbors(NEIGHBOURS).fit(X).kneighbors_graph(mode="distance")
    return found.data.reshape(-1, NEIGHBOURS)[::100].copy()


def in_memory(draw: Draw, inputs: Inputs, run: Run) -> np.ndarray:
    scores = draw(SAMPLES, np.random.default_rng(inputs.seed))
    graph(scores[:CORNER])
    with run:
        return graph(scores)


def with_faiss(draw: Draw, inputs: Inputs, run: Run) -> np.ndarray:
    import faiss

    scores = draw(SAMPLES, np.random.default_rng(inputs.seed))
    with run:
        return np.sqrt(faiss.knn(scores, scores, NEIGHBOURS + 1)[0][::100, 1:])


def growth(draw: Draw, source: str, inputs: Inputs, run: Run) -> None:
    """A million samples in 2 GiB, and how many times as long they take as a tenth of them."""
    import xarray as xr

    import bigex as bx
    from bigex.engine.clients import start_local

    with TemporaryDirectory(dir=inputs.folder) as folder, ExitStack() as stack:
        scores = draw(MILLION, np.random.default_rng(inputs.seed))
        if source != "ndarray":
            bx.write(xr.DataArray(scores, dims=("sample", "gene")), f"{folder}/scores.zarr")
            scores = bx.open(f"{folder}/scores.zarr")
        if source == "workers":
            stack.enter_context(bx.set_options(memory="1GiB"))
            client = stack.enter_context(start_local(2))
        stack.enter_context(bx.set_options(memory="2GiB"))
        graph(scores[:CORNER])
        with (tenth := Run()):
            graph(scores[: MILLION // 10])
        with run:
            graph(scores)
        run.notes |= {"seconds for a tenth": tenth.seconds, "growth": run.seconds / tenth.seconds}
        if source == "workers":
            run.notes["worker peak MiB"] = max(client.run(own_peak).values()) / 2**20


#: The arguments of each ``Job``.
SCORE_JOBS = {
    f"graph-{draw.__name__}": {
        "ours": {"bigex, ndarray": p(in_memory, draw)},
        "peers": {"faiss": p(with_faiss, draw)},
        "tolerance": 2e-3,  # faiss works in float32, without centring
    }
    for draw in (blobs, cells, noise)
} | {
    f"million-{draw.__name__}": {
        "ours": {source: p(growth, draw, source) for source in ("ndarray", "store", "workers")}
    }
    for draw in (blobs, cells)
}
