import pytest
from stores import matrix, tiny_blocks

import bigex as bx


@pytest.fixture(autouse=True)
def _many_chunks():
    with tiny_blocks():
        yield


@pytest.fixture
def store(tmp_path):
    """A store that holds ``matrix()``, alone in its folder."""
    bx.write(matrix(), tmp_path / "x.zarr")
    return tmp_path / "x.zarr"
