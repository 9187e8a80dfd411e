"""How much more memory this process can get: the least that any limit on it leaves."""

import functools
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

MEMBERSHIPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def available() -> int:
    """In bytes, under the machine, every enclosing cgroup, Slurm and the resource limits."""
    process = psutil.Process()
    held = process.memory_info()
    left = [limit - held.rss for limit in (*_of_cgroups(MEMBERSHIPS, CGROUPS), *_of_slurm())]
    if psutil.LINUX:
        used = {
            psutil.RLIMIT_AS: held.vms,
            psutil.RLIMIT_DATA: held.data,
            psutil.RLIMIT_RSS: held.rss,
        }
        left += [
            soft - size for kind, size in used.items() if (soft := process.rlimit(kind)[0]) > 0
        ]
    return int(min([psutil.virtual_memory().available, *left]))


@functools.cache
def _of_cgroups(memberships: Path, root: Path) -> list[int]:
    """A group is also bound by each group above it, as a Slurm step is by its job."""
    limits = []
    for line in memberships.read_text().splitlines() if memberships.exists() else []:
        _, controllers, path = line.split(":", 2)
        if "memory" in controllers.split(","):
            mount, names = root / "memory", ["memory.limit_in_bytes"]
        else:
            mount, names = root, [] if controllers else ["memory.max", "memory.high"]
        own = PurePosixPath(path.lstrip("/"))
        for group in (own, *own.parents):
            for name in names:
                with suppress(OSError, ValueError):  # not mounted here, or "max"
                    limits.append(int((mount / group / name).read_text()))
    return limits


def _of_slurm() -> Iterator[int]:
    """Slurm counts in MiB, and 0 stands for the whole node."""
    per_node, per_cpu, cpus = (
        int(text) if (text := os.environ.get(f"SLURM_{name}", "")).isdigit() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return (size * 2**20 for size in (per_node, per_cpu * cpus) if size)
