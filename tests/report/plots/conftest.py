import matplotlib.pyplot as plt
import pytest

import bigex as bx


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def logged():
    """A cohort with all 53 tissues, in memory."""
    return bx.Log2().transform(bx.simulate(500, 120, random_state=0).load())
