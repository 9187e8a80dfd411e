"""What the annotations explain: of the leading components, and of the classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.special import fdtrc

from bigex.kernels import Array
from bigex.stats.quality.profiles import COMPONENTS, Places
from bigex.steps.factors import Factor
from bigex.steps.kinds import is_measurement
from bigex.vocabulary import names_classes, names_subject

#: The chance that a cohort gets any finding of either kind from annotations that mean nothing.
CHANCE = 0.01
#: An annotation is a finding if it explains this share of a leading component, or of ``by``.
OF_A_COMPONENT, OF_THE_LABEL = 0.2, 0.25
#: Beyond this many samples, chance cannot give such a share of ``by``.
MOST_SHUFFLED, SHUFFLES = 300, 2000


@dataclass(frozen=True)
class Term:
    """An annotation: each sample's code or number, and NaN where it has none."""

    values: Array
    is_classes: bool

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        if is_measurement(column) and not names_classes(str(column.name)):
            numbers = column.to_numpy(float, na_value=np.nan)
            return cls(np.where(np.isfinite(numbers), numbers, np.nan), False)
        codes = Factor.fit(column).codes(column)
        return cls(np.where(codes < 0, np.nan, codes), True)

    @property
    def known(self) -> Array:
        return np.asarray(~np.isnan(self.values))

    @property
    def can_explain(self) -> bool:
        """A constant cannot, and nor can an id, of which nearly every sample has its own."""
        n, distinct = self.known.sum(), len(np.unique(self.values[self.known]))
        return bool(n > 3 and distinct > 1 and not (self.is_classes and distinct > 0.75 * n))

    def __getitem__(self, rows: Array) -> "Term":
        return Term(self.values[rows], self.is_classes)

    def basis(self) -> coo_array:
        """Orthonormal rows that span what it can explain of a centred column."""
        if not self.is_classes:
            centred = self.values - self.values.mean()
            return coo_array(centred[None] / (np.linalg.norm(centred) or 1))
        _, codes, sizes = np.unique(self.values, return_inverse=True, return_counts=True)
        return coo_array((sizes[codes] ** -0.5, (codes, np.arange(len(codes)))))

    def freedom(self) -> int:
        return len(np.unique(self.values)) - 1 if self.is_classes else 1


def explained(terms: dict[str, Term], places: Places, sound: Array) -> pd.DataFrame:
    """Each annotation's adjusted R² on each component, and on ``all`` of the variance."""
    names = [f"PC{number + 1}" for number in range(places.scores.shape[1])]
    rows = {}
    for name, term in terms.items():
        whole = _r_squared(term, places.sketch, sound, pooled=True)[0]
        rows[name] = [*_r_squared(term, places.scores, sound)[0], *whole]
    table = pd.DataFrame.from_dict(rows, "index", float, [*names, "all"])
    return table.sort_values("all", ascending=False, kind="stable")


def find_effects(
    terms: dict[str, Term], by: Term | None, places: Places, sound: Array
) -> dict[str, tuple[int, float]]:
    """The component that an annotation shapes most and its share of it, for those that shape one.

    With ``by``, these are components of what it leaves, where a batch is not hidden by the classes.
    """
    scores, spent = places.scores, 0
    if by is not None:
        sound = sound & by.known
        basis, spent = by[sound].basis().tocsr().astype(np.float32), by[sound].freedom()
        left = np.zeros_like(places.sketch)
        left[sound] = places.sketch[sound] - places.sketch[sound].mean(0)
        left[sound] -= basis.T @ (basis @ left[sound])
        leading = int(np.clip(sound.sum() - spent - 1, 0, COMPONENTS))
        scores = left @ np.linalg.eigh(left.T @ left)[1][:, ::-1][:, :leading]
    effects = {}
    for name, term in terms.items():
        shares, p = _r_squared(term, scores, sound, spent=spent)
        shares = np.where(p * len(p) * len(terms) < CHANCE, shares, 0)
        if shares.max(initial=0) >= OF_A_COMPONENT:
            effects[name] = int(shares.argmax()) + 1, float(shares.max())
    return dict(sorted(effects.items(), key=lambda item: item[1][0]))


def find_confounded(terms: dict[str, Term], by: Term) -> dict[str, float]:
    """The share that each confounded annotation explains of ``by``, or ``by`` of it.

    Subjects are left to the rule for subjects. A batch that decides the class is confounded with it
    however few the samples are.
    """
    found, rng = {}, np.random.default_rng(0)
    for name, term in terms.items():
        rows = np.flatnonzero(term.known & by.known)
        a, b = term[rows], by[rows]
        if names_subject(name) or not (a.can_explain and b.can_explain):
            continue
        if (share := _shared(a, b)) < OF_THE_LABEL:
            continue
        if len(rows) <= MOST_SHUFFLED and not (share > 0.999 and names_classes(name)):
            allowed = int(SHUFFLES * CHANCE / len(terms))
            as_large = (_shared(a[rng.permutation(len(rows))], b) >= share for _ in range(SHUFFLES))
            hits = filter(None, as_large)
            if all(next(hits, False) for _ in range(allowed + 1)):
                continue
        found[name] = share
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def _r_squared(
    term: Term, columns: Array, sound: Array, *, spent: int = 0, pooled: bool = False
) -> tuple[Array, Array]:
    """Adjusted R² and the F test's p, for columns that have lost ``spent`` degrees of freedom."""
    rows = sound & term.known
    own, width = term[rows], 1 if pooled else columns.shape[1]
    used, n = own.freedom(), int(rows.sum()) - 1 - spent
    if not 0 < used < n:
        return np.full(width, np.nan), np.ones(width)
    centred = columns[rows]
    centred -= centred.mean(0, dtype=float).astype(np.float32)
    parts = own.basis().tocsr().astype(np.float32) @ centred
    fit, total = (np.einsum("ij,ij->j", part, part, dtype=float) for part in (parts, centred))
    if pooled:
        fit, total = fit.sum(keepdims=True), total.sum(keepdims=True)
    share = np.minimum(fit / np.where(total > 0, total, np.inf), 1 - 1e-12)
    p = fdtrc(used, n - used, share / (1 - share) * (n - used) / used)
    return np.maximum(1 - (1 - share) * n / (n - used), 0), p


def _shared(a: Term, b: Term) -> float:
    """The larger adjusted R² of one on the other. For two sets of classes it is Goodman's tau."""
    n = len(a.values)
    if not (a.is_classes and b.is_classes):
        a, b = (a, b) if a.is_classes else (b, a)
        column = (b.values - b.values.mean())[:, None].astype(np.float32)
        return float(_r_squared(a, column, np.ones(n, bool))[0][0])
    x, y = (term.values.astype(np.int64) for term in (a, b))
    cells, counts = np.unique(x * (width := y.max() + 1) + y, return_counts=True)
    sizes, shares = (np.bincount(x), np.bincount(y)), []
    for given, other, level in zip(sizes, sizes[::-1], np.divmod(cells, width), strict=True):
        base = (other**2).sum() / n
        tau = ((counts**2 / given[level]).sum() - base) / (n - base)
        shares.append(1 - (1 - tau) * (n - 1) / (n - np.count_nonzero(given)))
    return float(max(shares))
