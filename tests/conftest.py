import gc
import os
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from sweeping import IS_FULL, each_value_once

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25 if IS_FULL else 12,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

gc.set_threshold(100_000)
# Nothing here has to outlast a power cut. ``store/test_syncing.py`` checks what would be synced.
os.fsync = lambda descriptor: None


def pytest_collection_modifyitems(config, items):
    crossed = defaultdict(list)
    for item in items:
        if item.get_closest_marker("crossed"):
            crossed[item.function].append(item)
        if item.get_closest_marker("slow") and not IS_FULL:
            item.add_marker(pytest.mark.skip("runs with BIGEX_SWEEP=full"))
    spared = {item for cases in crossed.values() for item in {*cases} - {*each_value_once(cases)}}
    config.hook.pytest_deselected(items=list(spared))
    # The longest files are this folder's own. They start early, once the steps have compiled the
    # kernels, so that no worker is left to finish one alone.
    places = {"steps": 0, "stats": 0, "tests": 1}
    kept = (item for item in items if item not in spared)
    items[:] = sorted(kept, key=lambda item: places.get(item.path.parent.name, 2))


def pytest_collection_finish():
    gc.freeze()  # or each full collection would go through every import and every test


def pytest_sessionfinish():
    gc.freeze()  # pytest collects several times more as it leaves


@pytest.fixture(scope="session")
def data():
    """The folder of public files, which are read in place."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data folder ../shared/data is absent")
    return folder
