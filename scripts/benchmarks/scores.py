"""The graph of 15 neighbours on simulated PCA scores, beside faiss and as the samples grow."""

import numpy as np

COLUMNS, NEIGHBOURS, SAMPLES = 50, 15, 150_000
#: The height of a band of scores that come from 2,000 genes.
BAND = 3000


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
