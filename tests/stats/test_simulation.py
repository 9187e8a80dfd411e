import numpy as np
from sklearn.pipeline import make_pipeline

import bigex as bx


def test_a_seed_fixes_the_cohort_whatever_the_settings():
    X = bx.simulate(60, 300, random_state=1).compute()
    with bx.set_options(threads=1, memory="8GiB"):
        assert X.equals(bx.simulate(60, 300, random_state=1))
    assert not X.equals(bx.simulate(60, 300, random_state=2))


def test_counts_are_whole_and_zero_where_rpkm_is():
    counts, rpkm = (bx.simulate(60, 300, random_state=1, counts=c).values for c in (True, False))
    assert np.array_equal(counts, counts.round())
    assert np.array_equal(counts == 0, rpkm == 0)


def test_the_cohort_is_about_as_sparse_and_as_hard_as_gtex():
    X = bx.simulate(4000, 1500, random_state=0).compute()
    assert 0.42 < (X == 0).mean() < 0.48
    assert len(set(X["tissue"].values)) == 53
    train, test = bx.train_test_split(X, test_size=0.3, stratify="tissue", random_state=0)
    steps = bx.Log2(), bx.SumFilter(500), bx.QuantileNormalizer(), bx.VarianceFilter(1)
    model = make_pipeline(*steps, bx.StandardScaler(), bx.KNeighborsClassifier(3))
    assert 0.8 < model.fit(train, train["tissue"]).score(test, test["tissue"]) < 0.95
    assert 0.35 < model[-1].n_features_in_ / 1500 < 0.6
