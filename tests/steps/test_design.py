import numpy as np
import pytest
from hypothesis import given
from matrices import seeds
from numpy.testing import assert_allclose

from bigex import BigexError
from bigex.kernels.least_squares import least_squares
from bigex.steps.design import Design, Term


def classes(name, values):
    return Term.of(name, list(values), as_classes=True)


def slope(name, values):
    return Term.of(name, values, as_classes=False)


@given(seeds)
def test_any_design_with_any_gaps_equals_a_pseudoinverse(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(8, 40)
    terms = [classes(f"f{i}", rng.permutation(n) % rng.integers(2, 7)) for i in range(3)]
    terms = terms[: rng.integers(4)] + [slope(f"m{i}", rng.normal(5, 3, n)) for i in range(2)]
    terms = terms[: len(terms) - rng.integers(min(3, len(terms)))]
    blocks = [np.eye(len(t.levels))[t.codes] if len(t.levels) else t.columns for t in terms]
    X = np.hstack([*blocks, np.ones((n, 1))])
    own = [[1, -1, *[0] * (len(terms[0].levels) - 2)]] if len(terms[0].levels) else [[1]]
    c = np.r_[own[0], np.zeros(X.shape[1] - len(own[0]))]
    design = Design(terms)
    assert design.freedom == n - np.linalg.matrix_rank(X)
    assert design.estimates(terms[0], own) == np.allclose(c @ np.linalg.pinv(X) @ X, c)

    y, weights = rng.normal(size=(n, 12)), rng.lognormal(size=(n, 12))
    y[rng.random(y.shape) < np.linspace(0, 0.9, 12) * rng.integers(2)] = np.nan
    weighted = rng.integers(2)
    fit = least_squares(y, design.layout, weights if weighted else None)
    contrast = design.contrasts(terms[0], own)
    variances = np.broadcast_to(fit.normal.variances(contrast), (12, 1))
    for gene, seen in enumerate(~np.isnan(y.T)):
        roots = weights[seen, gene] ** (weighted / 2)
        A, b = X[seen] * roots[:, None], y[seen, gene] * roots
        inverse = np.linalg.pinv(A, 1e-10)
        assert fit.freedom[gene] == seen.sum() - round(np.trace(inverse @ A))
        assert_allclose(fit.squares[gene], ((b - A @ inverse @ b) ** 2).sum(), 1e-8, 1e-12)
        if np.allclose(c @ inverse @ A, c):
            assert_allclose(contrast @ fit.coefficients[:, gene], c @ inverse @ b, 1e-7)
            assert_allclose(variances[gene], ((c @ inverse) ** 2).sum(), 1e-7)
        elif design.estimates(terms[0], own):
            assert np.isnan(variances[gene])


def test_only_the_terms_that_hide_a_contrast_are_named():
    status, site = classes("status", "aaaabbbb"), classes("site", "xxyyzzww")
    a, sex = np.arange(8.0) ** 2, classes("sex", "fmfmfmfm")
    with pytest.raises(BigexError, match=r"^'site' is confounded with 'status'.*Fix\."):
        Design([status, sex, site]).refuse_confounded(status, [[1, -1]], "Fix.")
    pair = [slope("a", a), slope("b", a + status.codes)]
    with pytest.raises(BigexError, match=r"^'a', 'b' together are confounded"):
        Design([status, *pair, sex]).refuse_confounded(status, [[1, -1]], "Fix.")


def test_only_one_term_may_have_very_many_classes():
    donor, plate = classes("donor", np.arange(4000) // 2), classes("plate", np.arange(4000) % 1001)
    assert Design([donor]).freedom == 2000
    with pytest.raises(BigexError, match=r"Beside donor .* 'plate \(1,001 classes\)' take 1,001"):
        Design([plate, donor])


def test_terms_that_add_nothing_are_known(caplog):
    terms = [classes("dex", "tututu"), classes("sex", "ffmmff"), classes("donor", "aabbcc")]
    Design([*terms, slope("depth", [0.1] * 6)]).remark_on_repeats()
    assert caplog.messages == [
        "Left out the covariate 'sex', which only repeats other columns.",
        "Left out the covariate 'depth', which is the same in every sample.",
    ]
