#!/usr/bin/env python
"""Take a simulated single-cell atlas from a sparse h5ad to a neighbour graph and a classifier.

Prints each stage's time, peak memory and disk as Markdown. It needs Linux, the extra ``h5`` and,
for each 100,000 samples, 3 GB of disk. The h5ad file is kept for the next run.
"""

import argparse
import tempfile
from contextlib import nullcontext
from pathlib import Path

from benchmarks.atlas import Stages, two_workers, with_bigex, with_scanpy
from benchmarks.processes import fresh


def simulate(*arguments: object) -> None:
    from benchmarks import cells

    cells.simulate(*arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=int)
    parser.add_argument("--genes", type=int, default=20_000)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "atlas"))
    parser.add_argument("--scanpy", action="store_true", help="run scanpy instead of bigex")
    parser.add_argument("--workers", metavar="MEMORY", help="on two workers of this size, as 1GiB")
    given = parser.parse_args()

    given.folder.mkdir(parents=True, exist_ok=True)
    if not (file := given.folder / f"{given.samples}x{given.genes}.h5ad").exists():
        fresh(simulate, file, given.samples, given.genes)
    with (
        tempfile.TemporaryDirectory(dir=given.folder) as folder,
        two_workers(Path(folder), given.workers) if given.workers else nullcontext() as client,
    ):
        stages = Stages(Path(folder), client)
        facts = (with_scanpy if given.scanpy else with_bigex)(file, stages)
    print(f"| All | {stages.seconds:.1f} | | | |\n")
    for name, figure in ({"GB of the h5ad": file.stat().st_size / 1e9} | facts).items():
        print(f"- {name}: {figure:.4g}")


if __name__ == "__main__":
    main()
