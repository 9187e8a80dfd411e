"""Tables from a list of headings, each with the kind of simulated numbers below it."""

import io
import re

import numpy as np
import pandas as pd

N_GENES = 200


def table(layout, seed=0):
    """From ``heading=kind`` with commas between. ``heading=kind>name`` is the sample ``name``."""
    random = np.random.default_rng(seed)
    level = random.lognormal(5, 1.5, N_GENES)
    kinds = {
        "id": lambda: [f"ENSG{n:011}" for n in range(N_GENES)],
        "text": lambda: [f"w{n}x" for n in random.permutation(N_GENES)],
        "call": lambda: random.choice(list("PAM"), N_GENES),
        "count": lambda: random.poisson(level * random.lognormal(0, 0.2, N_GENES)),
        "real": lambda: (level * random.lognormal(0, 0.2, N_GENES)).round(2),
        "low": lambda: (level * random.lognormal(-3, 0.2, N_GENES)).round(3),
        "log": lambda: (np.log2(level) + random.normal(0, 0.3, N_GENES)).round(3),
        "p": lambda: random.random(N_GENES).round(4),
        "signed": lambda: random.normal(0, 1.5, N_GENES).round(3),
        "small": lambda: random.uniform(0.1, 2, N_GENES).round(3),
        "few": lambda: random.integers(1, 40, N_GENES),
        "length": lambda: random.integers(300, 9000, N_GENES),
        "place": lambda: random.integers(10**6, 10**7, N_GENES),
        "zero": lambda: [0] * N_GENES,
        "flag": lambda: random.integers(0, 2, N_GENES),
        "taxon": lambda: [9606] * N_GENES,
        "empty": lambda: [""] * N_GENES,
    }
    columns, samples = [], {}
    for column in layout.split(","):
        heading, kind, name = re.fullmatch(r"(.*)=(\w+)(>.*)?", column.strip()).groups()
        columns.append([heading, *kinds[kind]()])
        if name:
            samples[name[1:] or heading] = columns[-1][1:]
    return "".join("\t".join(map(str, row)) + "\n" for row in zip(*columns, strict=True)), samples


def each(pattern, names):
    return ", ".join(pattern.replace("@", name) for name in names.split())


def counts(n_samples=4):
    text, _ = table("gene=id, " + each("s@=count", " ".join(map(str, range(n_samples)))))
    return pd.read_csv(io.StringIO(text), sep="\t", index_col=0)


DESEQ = "baseMean=real, log2FoldChange=signed, lfcSE=small, stat=signed, pvalue=p, padj=p"
LIMMA = "logFC=signed, AveExpr=log, t=signed, P.Value=p, adj.P.Val=p, B=signed"
EDGER = "logFC=signed, logCPM=log, LR=small, PValue=p, FDR=p"
