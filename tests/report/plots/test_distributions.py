import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from figures import AWKWARD, counting_reads, shown_text

import bigex as bx


def modes(ax):
    return [round(line.get_xdata()[line.get_ydata().argmax()]) for line in ax.lines]


@pytest.fixture
def frame():
    """Each sample's values lie around five times its position."""
    noise = np.random.default_rng(0).normal(0, 0.2, (5, 300))
    return pd.DataFrame(noise + 5 * np.arange(5)[:, None], index=AWKWARD)


def test_samples_are_matched_by_id_on_the_users_axes(frame):
    _, axes = plt.subplots(1, 2)
    drawn = bx.plot.density(frame, frame[::-1] + 1, samples=["_first", "$x$"], ax=axes)
    assert list(drawn) == list(axes)
    assert [modes(ax) for ax in axes] == [[15, 0], [16, 1]]


def test_ids_stay_text(frame):
    assert set(AWKWARD) <= shown_text(bx.plot.density(frame).figure)


def test_only_the_samples_drawn_are_read(frame):
    lazy, reads = counting_reads(frame.to_numpy(), 1)
    assert modes(bx.plot.density(lazy, samples=3)) == [0, 10, 20]
    assert sorted(reads) == [0, 2, 4]


def test_mistakes(frame):
    with pytest.raises(bx.BigexError, match="no sample 'liver'"):
        bx.plot.density(frame, samples=["liver"])
    with pytest.raises(bx.BigexError, match="no sample '<b>'"):
        bx.plot.density(frame, frame.drop("<b>"))
    with pytest.raises(bx.BigexError, match="at least one"):
        bx.plot.density(frame, samples=0)
    with pytest.raises(bx.BigexError, match="1 × 2 axes"):
        bx.plot.density(frame, frame, ax=plt.gca())


@pytest.mark.parametrize(("n_samples", "n_lines"), [(21, 21), (100, 100), (101, 10)])
def test_a_small_cohort_is_drawn_whole(logged, n_samples, n_lines):
    assert len(bx.plot.density(logged[:n_samples]).lines) == n_lines
