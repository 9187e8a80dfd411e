import re
import subprocess
import sys

import psutil
import pytest

import bigex as bx
from bigex.engine import budget

JOB = """
import re, sys
import dask.array as da
import numpy as np
import bigex as bx
from sklearn.pipeline import make_pipeline

bx.set_options(memory=sys.argv[1])
# 320 MB, in blocks of whole genes: the worst chunking for work on whole samples.
X = da.random.default_rng(0).random((2000, 40_000), "float32", chunks=(-1, 500))
model = make_pipeline(bx.Log2(), bx.KNeighborsClassifier(1)).fit(X, np.arange(2000) % 7)
assert (model.predict(X[:70]) == np.arange(70) % 7).all()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def run(memory):
    return subprocess.run([sys.executable, "-c", JOB, memory], capture_output=True, text=True)


@pytest.mark.skipif(not psutil.LINUX, reason="reads the peak from /proc")
def test_a_small_budget_is_refused_and_the_one_it_names_holds():
    least = re.search(
        r"200MiB is too small: this work needs at least (\d+)MiB", run("200MiB").stderr
    )
    assert int(least[1]) < 700
    done = run(f"{least[1]}MiB")
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) <= int(least[1]) * 1024


@pytest.mark.parametrize("options", [{"memory": "lots"}, {"threads": 0}, {"scratch": "absent"}])
def test_bad_settings_are_refused(options):
    with pytest.raises(bx.BigexError):
        bx.set_options(**options)


def test_reservations_may_end_in_any_order():
    """They do when threads fit the folds of a search."""
    with bx.set_options(memory="64GiB"):
        first, second = budget.reserved(16 * 2**30), budget.reserved(16 * 2**30)
        first.__enter__()
        second.__enter__()
        assert budget.room() < 32 * 2**30
        first.__exit__(None, None, None)
        assert budget.room() < 48 * 2**30
        second.__exit__(None, None, None)
        assert budget.room() > 48 * 2**30
