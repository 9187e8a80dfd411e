"""The table: each job, who takes part, and how closely their answers must agree."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial as p
from typing import Any

from benchmarks import classifiers, linear_models, ours, peers
from benchmarks.cohorts import COHORT_JOBS
from benchmarks.components import PCA_JOBS
from benchmarks.interfaces import INTERFACE_JOBS
from benchmarks.readers import READER_JOBS
from benchmarks.scores import SCORE_JOBS

Contenders = dict[str, Callable[..., Any]]


@dataclass(frozen=True)
class Job:
    """The first of ``ours`` is set against the quickest of ``peers``. ``beside`` is only shown."""

    ours: Contenders
    peers: Contenders = field(default_factory=dict)
    beside: Contenders = field(default_factory=dict)
    tolerance: float = 1e-4


READERS = {
    "pyarrow": peers.read_with_pyarrow,
    "numpy.loadtxt": peers.read_with_loadtxt,
    "polars": peers.read_with_polars,
}
NO_REPORT = p(ours.classifying, ["--no-report"])
# qnorm gives ties another value than limma does, which moves a few predictions.
ACCURACY = 0.01
SPELLINGS = {
    "GCT, 15 digits": "matrix.gct.gz",
    "samples in rows": "rows.tsv.gz",
    "quoted CSV": "quoted.csv.gz",
    "4 digits with exponents": "exponents.gct.gz",
    "integer counts": "counts.gct.gz",
    "h5ad": "matrix.h5ad",
}
STEPS = {
    "Clip": ((1, 100), "matrix.zarr"),
    "RangeFilter": ((0, 1000), "matrix.zarr"),
    "FoldChangeFilter": ((2,), "matrix.zarr"),
    "TopGenesByClass": ((20,), "matrix.zarr"),
    "AddCovariates": ((["family"],), "matrix.zarr"),
    "CPM": ((), "counts.zarr"),
    "TPM": (("length",), "counts.zarr"),
    "TMM": ((), "counts.zarr"),
    "MedianOfRatios": ((), "counts.zarr"),
}


def _small(search: bool, kind: str) -> Job:
    return Job(
        {f"bigex, {kind}": p(ours.small, search, kind)},
        {f"scikit-learn, {kind}": p(peers.small, search, kind)},
        {"bigex, store": p(ours.small, search, "store")} if kind == "DataFrame" else {},
    )


def _linear(counts: bool, name: str) -> Job:
    limma = {name: p(linear_models.limma, counts)} if linear_models.has_limma() else {}
    return Job({"bigex, ndarray": p(linear_models.ours, counts)}, limma, tolerance=1e-7)


JOBS = {
    "convert": Job(
        {"bigex convert": p(ours.converting, "matrix.gct.gz")},
        {name: p(peers.reading, reader) for name, reader in READERS.items()},
        {"inflating alone": peers.inflating},
        tolerance=1.2e-7,  # a reader that rounds twice can miss by one float32 step
    ),
    "file-to-accuracy": Job(
        {"bigex classify": ours.file_to_accuracy},
        {
            f"{name} and the chain": p(peers.file_to_accuracy, READERS[name])
            for name in ("pyarrow", "numpy.loadtxt")
        },
        tolerance=ACCURACY,
    ),
    "store-to-accuracy": Job(
        {"bigex, store": p(ours.store_to_accuracy, False)},
        {"chain, in RAM": peers.matrix_to_accuracy},
        tolerance=ACCURACY,
    ),
    "quantiles": Job(
        {"bigex, ndarray": p(ours.quantiles, False), "bigex, DataFrame": p(ours.quantiles, True)},
        {"qnorm": p(peers.quantiles, 1), "qnorm, all cores": p(peers.quantiles, 0)},
    ),
    "pca": Job(
        {"bigex, ndarray": p(ours.pca, False)},
        {"scikit-learn, randomized": p(peers.pca, "randomized")},
    ),
    "pca-store": Job(
        {"bigex, store": p(ours.pca, True)},
        {"scikit-learn, ARPACK": p(peers.pca, "arpack")},
    ),
    "knn": Job(
        {"bigex, ndarray": p(ours.neighbours, "memory")},
        {"faiss": p(peers.faiss_neighbours, False)},
        tolerance=2e-3,  # faiss works in float32, without centring
    ),
    "knn-noise": Job(
        {"bigex, ndarray": p(ours.neighbours, "noise")},
        {"faiss": p(peers.faiss_neighbours, True)},
    ),
    "knn-store": Job(
        {"bigex, store": p(ours.neighbours, "store")},
        {"scikit-learn": peers.scikit_learn_neighbours},
    ),
    "welch": Job({"bigex, ndarray": ours.welch}, {"SciPy": peers.welch}, tolerance=1e-2),
    "voom": _linear(True, "limma's voom, lmFit, eBayes"),
    "limma-trend": _linear(False, "limma's lmFit, eBayes"),
    "voom-store": Job(
        {
            "two tissues, with age and batch": p(linear_models.at_full_size, False),
            "each tissue, with donor": p(linear_models.at_full_size, True),
        }
    ),
    "classifier": Job(
        {"bigex, ndarray": p(classifiers.in_memory, True)},
        {"LogisticRegression": p(classifiers.in_memory, False)},
        tolerance=ACCURACY,
    ),
    "classifier-store": Job(
        {
            "all logged genes": classifiers.on_every_gene,
            "ten times the samples, 2,000 genes": classifiers.on_ten_times_the_samples,
        }
    ),
    "correlation": Job(
        {"bigex, store": ours.correlation},
        {"numpy.corrcoef": peers.correlation},
        tolerance=1e-3,
    ),
    "tmm": Job({"bigex, ndarray": ours.tmm}, {"RNAnorm": peers.tmm}, tolerance=2e-3),
    "small": _small(False, "ndarray"),
    "small-frame": _small(False, "DataFrame"),
    "small-search": _small(True, "ndarray"),
    "small-search-frame": _small(True, "DataFrame"),
    "help": Job(
        {"bigex --help": p(ours.asking, "--help")},
        {"import numpy": p(peers.importing, "numpy")},
    ),
    "info": Job(
        {"bigex info": p(ours.asking, "info")},
        {"import zarr": p(peers.importing, "zarr")},
    ),
    "report": Job({"with the report": p(ours.classifying, [])}, {"--no-report": NO_REPORT}),
    "qc": Job({"bigex qc": ours.checking}, {"bigex classify": p(ours.classifying, [])}),
    "cluster": Job(
        {"2 workers": p(ours.on_cluster, 2)},
        {"threads": p(ours.store_to_accuracy, True)},
        {"1 worker": p(ours.on_cluster, 1)},
        tolerance=1e-3,
    ),
    "cold": Job(
        {
            f"{command}, {when}": p(ours.first_command, command, when == "first")
            for command in ("convert", "qc", "compare", "classify")
            for when in ("first", "again")
        }
        | {"classify, store not cached": ours.classifying_uncached}
    ),
    "formats": Job(
        {},
        beside={name: p(ours.converting, file) for name, file in SPELLINGS.items()}
        | {"export to TSV": ours.exporting},
    ),
    "steps": Job(
        {name: p(ours.one_step, name, *how) for name, how in STEPS.items()}
        | {f"{test}, each tissue": p(ours.each_tissue, test) for test in ("welch", "wilcoxon")}
        | {"incremental SGD": ours.incremental}
    ),
    **{
        title: Job(**arguments)
        for title, arguments in (
            PCA_JOBS | SCORE_JOBS | COHORT_JOBS | READER_JOBS | INTERFACE_JOBS
        ).items()
    },
    "stages": Job({"gtex with PCA(50)": ours.by_stage}),
}
