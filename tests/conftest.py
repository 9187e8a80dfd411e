import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

gc.set_threshold(100_000)
# Nothing here has to outlast a power cut. ``store/test_syncing.py`` checks what would be synced.
os.fsync = lambda descriptor: None


def pytest_collection_finish():
    gc.freeze()  # or each full collection would go through every import and every test


@pytest.fixture(scope="session")
def data():
    """The folder of public files, which are read in place."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data folder ../shared/data is absent")
    return folder
