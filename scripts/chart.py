#!/usr/bin/env python
"""Draw the README's chart from the rows that ``benchmark.py --json`` wrote."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

TITLES = {
    "convert": "Read a .gct.gz",
    "file-to-accuracy": "File to accuracy",
    "store-to-accuracy": "Matrix to accuracy",
    "quantiles": "Quantile normalization",
    "pca": "PCA, 50 components",
    "knn": "Exact 3-NN, all genes",
    "welch": "Welch tests",
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rows", type=Path)
parser.add_argument("picture", type=Path)
given = parser.parse_args()
rows = json.loads(given.rows.read_text())

figure, axes = plt.subplots(figsize=(8, 4.6), layout="constrained")
for place, job in enumerate(TITLES):
    own = [row for row in rows if row["job"] == job]
    ours = own[0]
    peer = min(own[1:], key=lambda row: abs(row["seconds"] - ours["seconds"] * ours["speedup"]))
    for row, shift, colour in (ours, -0.2, "#1f6fb2"), (peer, 0.2, "#b8bec6"):
        bars = axes.barh(place + shift, row["seconds"], 0.38, color=colour)
        label = f"{row['seconds']:.3g} s, {row['peak'] / 2**30:.1f} GiB: {row['contender']}"
        axes.bar_label(bars, [label], padding=4, fontsize=8)
axes.set_yticks(range(len(TITLES)), TITLES.values())
axes.invert_yaxis()
axes.margins(x=0.45, y=0.02)
axes.set_xlabel("Seconds, beside the quickest peer (simulated data)")
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(given.picture, dpi=110)
