#!/usr/bin/env python
"""Time bigex beside its peers on simulated data, and check that their answers agree.

Every run is a fresh process. The table goes to stdout as Markdown. It needs Linux, the extra
``benchmark`` and, at the default size, 20 GB of RAM and 40 GB of disk.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from benchmarks.inputs import VARIANTS, Inputs
from benchmarks.jobs import JOBS, Job
from benchmarks.processes import Run, fresh, play

#: A peer that is this much slower than the quickest in the first round is not run again.
OUT_OF_THE_RACE = 1.15


def race(job: Job, inputs: Inputs, repeats: int) -> dict[str, Run]:
    """Each contender's median run, with its highest peak. They take turns, to share any drift."""
    field = job.ours | job.peers | job.beside
    runs: dict[str, list[Run]] = {name: [] for name in field}
    for _ in range(repeats):
        for name, contender in field.items():
            runs[name].append(fresh(play, contender, inputs))
        quickest = min((runs[name][0].seconds for name in job.peers), default=0)
        for name in job.peers:
            if runs[name][0].seconds > OUT_OF_THE_RACE * quickest:
                field.pop(name, None)
    medians = {}
    for name, own in runs.items():
        medians[name] = sorted(own, key=lambda run: run.seconds)[len(own) // 2]
        medians[name].peak = max(run.peak for run in own)
    return medians


def disagreement(job: Job, runs: dict[str, Run]) -> float:
    """The largest difference from our answer: relative, or absolute for values below 1."""
    answers = [runs[name].answer for name in job.ours | job.peers]
    first, *others = [np.asarray(answer) for answer in answers if answer is not None] or [0]
    gaps = [np.abs(other - first) / np.maximum(np.abs(first), 1) for other in others]
    same_gaps = all(np.array_equal(np.isnan(other), np.isnan(first)) for other in others)
    return max((float(np.nanmax(gap)) for gap in gaps), default=0) if same_gaps else np.inf


def rows_of(title: str, job: Job, runs: dict[str, Run]) -> list[dict]:
    quickest = min((runs[name].seconds for name in job.peers), default=None)
    return [
        {
            "job": title,
            "contender": name,
            "seconds": run.seconds,
            "peak": run.peak,
            "speedup": quickest / run.seconds if quickest and name in job.ours else None,
            "notes": run.notes,
        }
        for name, run in runs.items()
    ]


def as_markdown(row: dict) -> str:
    speedup = f"{row['speedup']:.2f}×" if row["speedup"] else ""
    notes = ", ".join(f"{name} {value:.3g}" for name, value in row["notes"].items())
    cells = row["job"], row["contender"], f"{row['seconds']:.3g}", f"{row['peak'] / 2**30:.2f}"
    return "| " + " | ".join([*cells, speedup, notes]) + " |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; by default all")
    parser.add_argument("--samples", type=int, default=8555)
    parser.add_argument("--genes", type=int, default=56_238)
    parser.add_argument("--data", choices=VARIANTS, default=VARIANTS[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--work", type=Path, help="keep the inputs in this folder, for reuse")
    parser.add_argument("--json", type=Path, help="also write the rows here")
    given = parser.parse_args()
    if unknown := set(given.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(unknown)}")

    rows, agreed = [], True
    print("| Job | Contender | Seconds | Peak GiB | Speed-up | Notes |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as temporary:
        folder = given.work or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        inputs = Inputs(folder, given.samples, given.genes, given.data, given.seed)
        for title in given.jobs or JOBS:
            runs = race(JOBS[title], inputs, given.repeats)
            rows += (own := rows_of(title, JOBS[title], runs))
            print("\n".join(map(as_markdown, own)), flush=True)
            if (gap := disagreement(JOBS[title], runs)) > JOBS[title].tolerance:
                print(f"The answers of {title} differ by {gap:.2g}.", file=sys.stderr)
                agreed = False
            if given.json:
                given.json.write_text(json.dumps(rows, indent=1))
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
