"""Simulated single-cell counts, as a sparse h5ad file of any length. About 90% are zeros.

A cell's transcripts come from its type, which is a variant of one of a few lineages, and from its
own mixture of programmes that all types share. Depth varies tenfold, and transcripts come in
bursts, which makes the counts overdispersed.
"""

from pathlib import Path

import h5py
import numba
import numpy as np
import pandas as pd
from anndata.io import write_elem

LINEAGES, TYPES, PROGRAMMES = 8, 32, 20
#: The share of a cell's transcripts that its programmes give.
PROGRAMME_SHARE = 0.3
#: The median number of bursts in a cell, for each gene.
DEPTH = 0.14
#: A profile is a table in which each gene fills its share of the slots.
SLOTS = 2**18
CELLS_AT_ONCE = 2000


def simulate(path: Path, n_samples: int, n_genes: int, seed: int = 0) -> None:
    """Write the file, with each cell's type as the annotation ``cell_type``."""
    random = np.random.default_rng(seed)
    profiles = _profiles(random, n_genes)
    abundances = random.lognormal(0, 0.8, TYPES)
    types = random.choice(TYPES, n_samples, p=abundances / abundances.sum())
    names = pd.Categorical.from_codes(types, [f"type{number}" for number in range(TYPES)])
    with h5py.File(unfinished := path.with_suffix(".unfinished"), "w") as file:
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        write_elem(file, "obs", pd.DataFrame({"cell_type": names}, _ids("cell", n_samples)))
        write_elem(file, "var", pd.DataFrame(index=_ids("gene", n_genes)))
        X = file.create_group("X")
        X.attrs.update({"encoding-type": "csr_matrix", "encoding-version": "0.1.0"})
        X.attrs["shape"] = n_samples, n_genes
        for name, dtype in [("data", np.float32), ("indices", np.int32)]:
            X.create_dataset(name, (0,), dtype, maxshape=(None,), chunks=(2**16,))
        lengths = [[0]]
        for some in np.split(types, range(CELLS_AT_ONCE, n_samples, CELLS_AT_ONCE)):
            data, indices, own = _cells(random, profiles, some, n_genes)
            lengths.append(own)
            for array, values in [(X["data"], data), (X["indices"], indices)]:
                array.resize(len(array) + len(values), axis=0)
                array[-len(values) :] = values
        X["indptr"] = np.cumsum(np.concatenate(lengths))
    unfinished.rename(path)


def _ids(prefix: str, count: int) -> pd.Index:
    return pd.Index([f"{prefix}{number}" for number in range(count)], dtype=object)


def _profiles(random: np.random.Generator, n_genes: int) -> np.ndarray:
    """A table for each type, and then for each programme."""

    def changes(count: int, share: float, spread: float) -> np.ndarray:
        shape = count, n_genes
        return np.where(random.random(shape) < share, random.lognormal(0, spread, shape), 1)

    base = random.lognormal(0, 1.6, n_genes)
    types = changes(LINEAGES, 0.15, 1.2)[np.arange(TYPES) % LINEAGES] * changes(TYPES, 0.03, 1.0)
    totals = np.cumsum(base * np.vstack([types, changes(PROGRAMMES, 0.1, 1.5)]), axis=1)
    slots = (np.arange(SLOTS) + 0.5) / SLOTS
    return np.array([np.searchsorted(total, slots * total[-1]) for total in totals], np.int32)


def _cells(
    random: np.random.Generator, profiles: np.ndarray, types: np.ndarray, n_genes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shares = np.zeros((len(types), len(profiles)))
    shares[np.arange(len(types)), types] = 1 - PROGRAMME_SHARE
    shares[:, TYPES:] = PROGRAMME_SHARE * random.dirichlet([0.2] * PROGRAMMES, len(types))
    bursts = random.poisson(
        shares * random.lognormal(np.log(DEPTH * n_genes), 0.5, (len(types), 1))
    )
    return _count(profiles, bursts, random.integers(2**32, size=bursts.sum(), dtype="u4"), n_genes)


@numba.njit
def _count(profiles, bursts, draws, n_genes):
    """Each draw picks a slot with its low bits, and the size of the burst with its high bits."""
    data, indices = np.empty(len(draws) + 1, np.float32), np.empty(len(draws) + 1, np.int32)
    lengths, row = np.empty(len(bursts), np.int64), np.zeros(n_genes, np.float32)
    sizes = np.floor(1 - np.log((np.arange(256) + 0.5) / 256) / 1.2).astype(np.float32)
    used = filled = 0
    for cell in range(len(bursts)):
        for profile, count in enumerate(bursts[cell]):
            for draw in draws[used : used + count]:
                row[profiles[profile, draw % SLOTS]] += sizes[draw >> 24]
            used += count
        start = filled
        for gene in range(n_genes):
            data[filled], indices[filled] = row[gene], gene
            filled += row[gene] > 0
        lengths[cell], row[:] = filled - start, 0
    return data[:filled], indices[:filled], lengths
