"""A simulated cohort that resembles GTEx in size, sparsity and difficulty.

Each sample has a hidden state: that of its tissue's family, moved by its tissue, its donor and
chance. The state drives modules of genes, and reads are drawn around the levels that result.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from bigex.engine.graphs import even_heights, from_bands, spans
from bigex.errors import BigexError

FAMILIES = {
    "Adipose": ["Subcutaneous", "Visceral (Omentum)", "Mammary Tissue"],
    "Artery": ["Aorta", "Coronary", "Tibial"],
    "Blood": ["Whole Blood", "Spleen", "EBV-transformed lymphocytes"],
    "Brain": [
        *("Amygdala", "Anterior cingulate cortex (BA24)", "Caudate (basal ganglia)", "Cortex"),
        *("Frontal Cortex (BA9)", "Hippocampus", "Hypothalamus", "Putamen (basal ganglia)"),
        *("Nucleus accumbens (basal ganglia)", "Spinal cord (cervical c-1)", "Substantia nigra"),
    ],
    "Cerebellum": ["Hemisphere", "Vermis"],
    "Connective": ["Tibial Nerve", "Transformed fibroblasts"],
    "Gland": ["Adrenal", "Minor Salivary", "Pancreas", "Pituitary", "Thyroid"],
    "Gut": ["Sigmoid Colon", "Transverse Colon", "Stomach", "Terminal Ileum"],
    "Esophagus": ["Gastroesophageal Junction", "Mucosa", "Muscularis"],
    "Female tract": ["Ectocervix", "Endocervix", "Fallopian Tube", "Ovary", "Uterus", "Vagina"],
    "Male tract": ["Prostate", "Testis"],
    "Muscle": ["Atrial Appendage", "Left Ventricle", "Skeletal"],
    "Organ": ["Bladder", "Kidney Cortex", "Liver", "Lung"],
    "Skin": ["Not Sun Exposed (Suprapubic)", "Sun Exposed (Lower leg)"],
}
TISSUES = [(family, f"{family} - {site}") for family, sites in FAMILIES.items() for site in sites]

STATES = 64
MODULES = 4096
SAMPLES_PER_DONOR = 16
LEAST_PER_TISSUE = 8
#: How far each influence moves the hidden state.
FAMILY, TISSUE, DONOR, CHANCE = 1.0, 0.235, 0.12, 0.4
#: The share of genes that are all but silent, and the biological noise of each value in log2.
SILENT, NOISE = 0.5, 0.5
#: Fixed, since the random streams follow the bands and the budget must not change the values.
BAND = 2**24


def simulate(
    n_samples: int, n_genes: int, *, random_state: int | None = None, counts: bool = False
) -> xr.DataArray:
    """A lazy cohort of simulated RPKM values, or of read counts. About 45% are zero.

    Samples have the coordinates ``tissue``, ``family`` and ``donor``, and genes have ``length``.
    There are 53 tissues, or fewer if that would leave one with under 8 samples. Values are drawn
    again on every pass, so write a large cohort to a store before working on it.

    Examples
    --------
    >>> X = simulate(1000, 20_000, random_state=0)
    >>> X.shape, len(set(X["tissue"].values))
    ((1000, 20000), 53)
    """
    if min(n_samples, n_genes) < 1:
        raise BigexError(f"Cannot simulate {n_samples} samples of {n_genes} genes.")
    seed = int(np.random.default_rng(random_state).integers(2**63))
    tissues = _draw_tissues(n_samples, np.random.default_rng([seed, 0]))
    donors = np.arange(n_samples) // SAMPLES_PER_DONOR
    heights = even_heights(n_samples, BAND // (4 * n_genes))
    loaders = [
        functools.partial(_draw_band, seed, n_genes, rows.start, tissues[rows], counts)
        for rows in spans(heights)
    ]
    families, names = np.array(TISSUES, dtype=object)[tissues].T
    donor_ids = [f"SIM-{donor:05}" for donor in donors]
    sample_ids = [f"{donor}-{i % SAMPLES_PER_DONOR:02}" for i, donor in enumerate(donor_ids)]
    coords = {
        "sample": np.array(sample_ids, dtype=object),
        "tissue": ("sample", names),
        "family": ("sample", families),
        "donor": ("sample", np.array(donor_ids, dtype=object)),
        "gene": np.array([f"SIMG{gene:011}.1" for gene in range(n_genes)], dtype=object),
        "length": ("gene", _biology(seed, n_genes).lengths),
    }
    values = from_bands(loaders, heights, n_genes, np.float32, ("simulated", seed, n_genes, counts))
    return xr.DataArray(values, coords, ("sample", "gene"), name="expression")


@dataclass(frozen=True)
class _Biology:
    tissue_states: NDArray[Any]
    module_loadings: NDArray[Any]
    modules: NDArray[Any]
    levels: NDArray[Any]
    responses: NDArray[Any]
    lengths: NDArray[Any]


@functools.lru_cache(maxsize=1)
def _biology(seed: int, n_genes: int) -> _Biology:
    rng = np.random.default_rng([seed, 1])
    family_of = [list(FAMILIES).index(family) for family, _ in TISSUES]
    states = FAMILY * rng.normal(size=(len(FAMILIES), STATES))[family_of]
    states += TISSUE * rng.normal(size=states.shape)
    strengths = (1 + np.arange(STATES)) ** -0.4
    loadings = rng.normal(size=(STATES, MODULES)) * (strengths / np.linalg.norm(strengths))[:, None]
    silent = rng.random(n_genes) < SILENT
    levels = np.where(silent, rng.normal(-11.6, 1.8, n_genes), rng.normal(3.8, 1.8, n_genes))
    return _Biology(
        states,
        _coarse(loadings),
        rng.integers(MODULES, size=n_genes),
        levels.astype(np.float32),
        rng.uniform(1.0, 1.8, n_genes).astype(np.float32),
        (100 * rng.lognormal(2.9, 0.7, n_genes).round() + 200).astype(np.int64),
    )


def _draw_tissues(n_samples: int, rng: np.random.Generator) -> NDArray[np.uint8]:
    present = rng.permutation(len(TISSUES))[: max(1, n_samples // LEAST_PER_TISSUE)]
    assured = np.resize(present, min(n_samples, len(present) * LEAST_PER_TISSUE))
    rest = rng.choice(present, n_samples - len(assured), p=rng.dirichlet(np.full(len(present), 3)))
    return rng.permutation(np.concatenate([assured, rest])).astype(np.uint8)


def _draw_band(
    seed: int, n_genes: int, first: int, tissues: NDArray[Any], counts: bool
) -> NDArray[np.float32]:
    biology, rng = _biology(seed, n_genes), np.random.default_rng([seed, 2, first])
    donors, donor_of = np.unique(
        (first + np.arange(len(tissues))) // SAMPLES_PER_DONOR, return_inverse=True
    )
    habits = np.array([np.random.default_rng([seed, 3, d]).normal(size=STATES) for d in donors])
    states = biology.tissue_states[tissues] + DONOR * habits[donor_of]
    states = _coarse(states + CHANCE * rng.normal(size=states.shape))

    band = np.empty((len(tissues), n_genes), np.float32)
    kilobases = (biology.lengths / 1000).astype(np.float32)
    for row, state in zip(band, states, strict=True):
        reads_per_unit = kilobases * np.float32(rng.uniform(25, 65))  # millions of reads
        log2 = (
            biology.levels + biology.responses * (state @ biology.module_loadings)[biology.modules]
        )
        log2 += NOISE * rng.standard_normal(n_genes, np.float32)
        row[:] = rng.poisson(np.exp2(log2) * reads_per_unit)
        if not counts:
            row /= reads_per_unit
    return band


def _coarse(values: NDArray[Any]) -> NDArray[np.float32]:
    """Round so that products and their sums are exact, and so the same under any BLAS."""
    return np.asarray(np.round(values * 256) / 256, np.float32)
