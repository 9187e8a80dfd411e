"""``qc``: every check of a cohort's samples, as one table."""

from typing import Any

import numpy as np
import pandas as pd

from bigex.errors import BigexError
from bigex.kernels import Array
from bigex.kernels.quality import TOP_GENES
from bigex.matching import as_ids
from bigex.stats.quality import associations, outliers, sex
from bigex.stats.quality.associations import Term
from bigex.stats.quality.columns import COLUMNS, own_columns
from bigex.stats.quality.duplicates import LEAST_GENES, find_duplicates
from bigex.stats.quality.findings import findings
from bigex.stats.quality.profiles import find_places, read_profiles
from bigex.stats.quality.result import Quality
from bigex.stats.scale import HOLDS, decide_scale
from bigex.steps.annotations import as_series, in_sample_order
from bigex.steps.factors import Factor
from bigex.steps.labelled import Labelled, unwrap
from bigex.steps.tables import ids_of, table_of


def qc(X: Any, by: Any = None, *, scale: str | None = None) -> pd.DataFrame:
    """Check each sample: its depth, its likeness to its class, its sex, and whether it is a repeat.

    Once the scale is known, it takes a look at a few samples and one pass. It never holds a value
    for each pair of samples.

    Parameters
    ----------
    X
        Counts, linear or log values, with samples in rows and genes that were not filtered by sex.
    by
        The classes within which samples should be alike: an annotation's name, or a value for each.
    scale
        ``"counts"``, ``"log"`` or ``"linear"``. By default it is found from the values.

    Returns
    -------
    A row for each sample, with ``library_size``, ``detected_genes``, ``missing_share``,
    ``top_genes_share``, ``mitochondrial_share``, ``correlation``, ``outlier``, ``sex``,
    ``sex_mismatch``, ``duplicate_of`` and ``looks_like``. ``attrs["findings"]`` says in sentences
    what is wrong, and ``attrs["skipped"]`` why a column is empty. An annotation of ``X`` with the
    name of a column is kept beside it, as ``recorded_sex`` is beside ``sex``.

    Examples
    --------
    >>> import bigex as bx
    >>> X = bx.simulate(40, 2000, random_state=0, counts=True).load()
    >>> X[7] = 2 * X[3].values
    >>> qc(X)["duplicate_of"].dropna().to_dict()
    {'SIM-00000-07': 'SIM-00000-03'}
    """
    result = check(X, by, scale)
    kept = {f"recorded_{name}": values.to_numpy() for name, values in result.shadowed.items()}
    table = result.table.assign(**kept)
    sentences = [str(finding) for finding in findings(result)]
    table.attrs = {"scale": result.scale, "findings": sentences, "skipped": result.skipped}
    return table


def check(X: Any, by: Any = None, scale: str | None = None, genes: Any = None) -> Quality:
    """``qc``, with all that its report shows. Samples are compared on ``genes``, if given."""
    data = unwrap(X, [by] if isinstance(by, str) else ())
    labels, ids = _labels(data, by), ids_of(data, "sample")
    scale = decide_scale(data.original, scale)
    allowed = np.ones(data.values.shape[1], bool)
    if genes is not None:
        allowed = np.asarray(ids_of(data, "gene").isin(as_ids(pd.Index(np.asarray(genes)))))
    table = pd.DataFrame(np.nan, ids, list(COLUMNS)).astype(COLUMNS).assign(outlier=False)
    result = Quality(table, scale, data.values.shape, read_profiles(data, scale, allowed), labels)
    _measure(result)
    _compare(result)
    _call_sex(result)

    known = table_of(data, "sample")
    known = known.drop(columns=own_columns(known, table["sex"]))
    result.annotations = {str(name): as_series(column) for name, column in known.items()}
    _compare_sex(result)
    _relate(result)
    return result


def labels_of(data: Labelled, by: Any) -> pd.Series:
    """An annotation by its name, or values that are matched to the samples."""
    given = data.annotation(by) if isinstance(by, str) else in_sample_order(data.original, by)
    return as_series(given).reset_index(drop=True)


def _labels(data: Labelled, by: Any) -> pd.Series | None:
    if by is None:
        return None
    labels = labels_of(data, by)
    labels.name = str(labels.name or "class")
    if labels.isna().all():
        raise BigexError(f"No sample has a value of {labels.name!r}. Choose another annotation.")
    return labels


def _measure(result: Quality) -> None:
    table, panel, n_genes = result.table, result.profiles.panel, result.shape[1]
    facts = result.profiles.facts.set_axis(table.index)
    total = facts["total"].where(facts["total"] > 0)
    table["missing_share"] = facts["missing"] / n_genes
    holds = f"The matrix holds {HOLDS[result.scale]}"
    if result.scale == "counts":
        table["library_size"] = facts["total"].round().astype("Int64")
    else:
        result.skip(f"{holds}, whose total is no number of reads.", "library_size")
    if panel.lowest in (None, 0):
        table["detected_genes"] = facts["detected"].astype("Int64")
    else:
        result.skip(f"{holds} in which 0 does not stand for no reads.", "detected_genes")
    if result.scale == "log":
        result.skip(f"{holds}, which have no shares.", "top_genes_share", "mitochondrial_share")
        return
    if total.isna().all():
        result.skip("No value is above 0.", "top_genes_share")
    elif n_genes > 2 * TOP_GENES:
        table["top_genes_share"] = facts["top"] / total
    else:
        result.skip(f"The top {TOP_GENES} genes would be half of all, or more.", "top_genes_share")
    if facts["mitochondrial"].max() > 0:
        table["mitochondrial_share"] = facts["mitochondrial"] / total
    else:
        why = "No expressed gene has the id or symbol of a human or mouse mitochondrial gene."
        result.skip(why, "mitochondrial_share")


def _compare(result: Quality) -> None:
    """Samples with no label are one more class. Without classes, all are one."""
    table, profiles, sound = result.table, result.profiles, result.sound
    names, codes = np.array([], object), np.zeros(len(table), np.intp)
    if result.has_classes:
        factor = Factor.fit(result.labels)
        names, codes = as_ids(pd.Index(factor.levels)), factor.codes(result.labels)
        codes = np.where(codes < 0, len(names), codes)
    facts = profiles.facts
    measured = result.shape[1] - facts["missing"].to_numpy()
    result.empty = (measured == 0) | (~sound & (sound.any() and profiles.n_genes >= LEAST_GENES))
    result.incomplete = outliers.find_shallow(measured, codes) & ~result.empty
    failed = result.empty | result.incomplete
    if result.scale == "counts":
        result.shallow = outliers.find_shallow(facts["total"].to_numpy(), codes) & ~failed
    table["outlier"] = failed | result.shallow
    if profiles.n_genes < LEAST_GENES or sound.sum() < 2:
        why = f"It takes two samples that have values for {LEAST_GENES} expressed genes."
        result.skip(why, "correlation", "duplicate_of", "looks_like")
        return

    codes = np.where(sound, codes, -1)
    classes = outliers.largest_classes(codes, len(names))
    places = result.places = find_places(profiles, codes, classes)
    table["correlation"] = places.correlation
    unrelated = outliers.find_unrelated(places, sound, profiles.n_genes)
    is_judged = ~outliers.in_spoilt_class(result.shallow | unrelated, codes)
    if alone := int(np.isnan(places.correlation[sound]).sum()):
        result.skip(f"Samples that are alone in their class have none: {alone:,}.", "correlation")
    table["duplicate_of"] = _named(table.index, find_duplicates(profiles, result.scale), table)

    if result.labels is None:
        result.skip("No classes were given (--by).", "looks_like")
    elif not result.has_classes:
        result.skip(f"{result.labels.name!r} is a measurement, and has no classes.", "looks_like")
    elif len(classes) < 2:
        result.skip("It takes two classes of two samples or more.", "looks_like")
    elif (swaps := outliers.find_swaps(places, codes, classes)) is None:
        why = f"Too few samples lie nearest their own class of {result.by!r} to tell a swap."
        result.skip(why, "looks_like")
    else:
        table["looks_like"] = _named(names, np.where(is_judged, swaps, -1), table)
    if sound.sum() > 2:
        result.distant = outliers.find_distant(places, codes, "looks_like" not in result.skipped)
    result.distant = (result.distant & is_judged | unrelated) & ~failed
    table["outlier"] |= result.distant | table["looks_like"].notna()


def _named(names: Any, positions: Array, table: pd.DataFrame) -> pd.Series:
    return pd.Series(np.append(np.asarray(names, object), np.nan)[positions], table.index, object)


def _call_sex(result: Quality) -> None:
    panel = result.profiles.panel
    if not (len(panel.xist) or len(panel.y)) or not result.profiles.n_genes:
        why = "No gene has the id or symbol of XIST or of a Y gene, in people or in mice."
        result.skip(why, "sex", "sex_mismatch")
        return
    result.sex_scores = sex.sex_scores(result.profiles, result.scale)
    calls = sex.call_sex(result.sex_scores, panel.means)
    result.table["sex"] = pd.Series(calls, result.table.index, object)
    if (unclear := int(pd.isna(calls).sum())) == len(calls):
        why = "XIST and the Y genes are not clearly expressed in any sample, or were centred."
        result.skip(why, "sex", "sex_mismatch")
    elif unclear:
        result.skip(f"Samples whose markers are unclear have none: {unclear:,}.", "sex")


def _compare_sex(result: Quality) -> None:
    if "sex_mismatch" in result.skipped:
        return
    calls, names = result.table["sex"], sex.sex_annotations(result.annotations)
    for name in names:
        recorded = sex.recorded_sex(result.annotations[name], calls.to_numpy())
        if recorded is not None:
            result.recorded_sex = recorded.rename(name)
            is_known = recorded.notna() & calls.isin(sex.CALLS[:2])
            result.table["sex_mismatch"] = (recorded != calls).astype("boolean").where(is_known)
            return
    why = "No annotation has a name like sex or gender."
    if names:
        why = f"No reading of the values of {names[0]!r} agrees with expression. Write M and F."
    result.skip(why, "sex_mismatch")


def _relate(result: Quality) -> None:
    columns = dict(result.annotations)
    by = None if result.labels is None else Term.of(result.labels)
    others = {name: Term.of(own) for name, own in columns.items() if name != result.by}
    others = {name: term for name, term in others.items() if term.can_explain}
    if by is not None:
        result.confounded = associations.find_confounded(others, by)
    if result.places is None:
        return
    fit = result.sound & ~result.table["outlier"].to_numpy()
    result.effects = associations.find_effects(others, by, result.places, fit)
    measured = {"log library size": np.log(result.table["library_size"].astype(float) + 1)}
    measured |= {"expressed sex": result.table["sex"]}
    terms = {name: Term.of(own) for name, own in measured.items()} | others
    terms |= {} if by is None else {str(result.by): by}
    terms = {name: term for name, term in terms.items() if term.can_explain}
    result.explained = associations.explained(terms, result.places, result.sound)
