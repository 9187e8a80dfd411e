import subprocess
import sys

import psutil
import pytest

from bigex.engine import budget, limits

GiB = 2**30


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """Simulate a process in a cgroup, with these files around it."""

    def enter(membership, files):
        for name, content in {"self": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        monkeypatch.setattr(limits, "MEMBERSHIPS", tmp_path / "self")
        monkeypatch.setattr(limits, "CGROUPS", tmp_path)

    return enter


def limit():
    return round((limits.available() + psutil.Process().memory_info().rss) / GiB, 1)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step/task", {"job/memory.max": GiB, "job/step/task/memory.max": "max"}),
        ("0::/job", {"memory.max": 3 * GiB, "job/memory.high": GiB}),
        ("0::/outside/the/container", {"memory.max": GiB}),
        ("5:cpu:/a\n4:memory:/job/step", {"memory/job/memory.limit_in_bytes": GiB}),
    ],
)
def test_the_tightest_cgroup_holds_whatever_slurm_says(cgroups, monkeypatch, membership, files):
    cgroups(membership, files)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "64000")
    assert limit() == 1
    assert budget.room() < GiB / 2


@pytest.mark.parametrize(
    "given", [{"MEM_PER_NODE": "1024"}, {"MEM_PER_CPU": "256", "CPUS_ON_NODE": "4"}]
)
def test_slurm_holds_where_it_is_tighter(cgroups, monkeypatch, given):
    cgroups("0::/", {"memory.max": 3 * GiB})
    for name, value in given.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert limit() == 1


@pytest.mark.skipif(not psutil.LINUX, reason="sets a limit that only Linux enforces")
def test_a_limit_on_address_space_holds():
    job = (
        "import psutil; from bigex.engine import budget; me = psutil.Process(); "
        "me.rlimit(psutil.RLIMIT_AS, (me.memory_info().vms + 2**28, -1)); print(budget.room())"
    )
    assert 0 < int(subprocess.check_output([sys.executable, "-c", job])) <= 2**27
