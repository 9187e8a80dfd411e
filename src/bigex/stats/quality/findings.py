"""What is wrong with a cohort, in plain sentences, worst first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from bigex.kernels import Array
from bigex.matching import as_text
from bigex.stats.quality.result import Quality
from bigex.vocabulary import names_classes, names_subject

#: A sentence names this many samples, and a finding keeps this many.
NAMED, MOST_KEPT = 5, 200
#: Of the annotations that are findings of one kind, this many are told.
MOST_ANNOTATIONS = 5


@dataclass(frozen=True)
class Finding:
    """``samples`` has the id and the particulars of the worst of its ``count`` samples."""

    claim: str
    advice: str
    is_fault: bool = True
    samples: list[tuple[str, str]] = field(default_factory=list)
    count: int = 0

    def __str__(self) -> str:
        named = ", ".join(f"{name} ({detail})" for name, detail in self.samples[:NAMED])
        rest = f" and {self.count - NAMED:,} more" * (self.count > NAMED)
        return f"{self.claim}{': ' * bool(named)}{named}{rest}. {self.advice}"


def findings(result: Quality) -> list[Finding]:
    """A confounded batch spoils a whole study. Other annotations may be part of its biology."""
    batches = list(filter(names_classes, result.confounded))
    others = [name for name in result.confounded if name not in batches]
    return [
        *_confounding(result, batches),
        *_of_labels(result),
        *_of_libraries(result),
        *_confounding(result, others),
        *_effects(result),
        *_of_markers(result),
    ]


def _about(
    result: Quality,
    chosen: Array,
    claim: str,
    detail: Callable[[int], str],
    advice: str,
    worst_by: str = "correlation",
    *,
    is_fault: bool = True,
) -> Iterator[Finding]:
    """``claim`` follows the number of samples, with its verb as in ``has|have``."""
    if len(rows := np.flatnonzero(chosen)):
        rows = rows[np.argsort(result.table[worst_by].to_numpy(float)[rows], kind="stable")]
        verbs, rest = claim.split(" ", 1)
        one, many = verbs.split("|")
        subject = f"1 sample {one}" if len(rows) == 1 else f"{len(rows):,} samples {many}"
        samples = [(result.table.index[row], detail(row)) for row in rows[:MOST_KEPT]]
        yield Finding(f"{subject} {rest}", advice, is_fault, samples, len(rows))


def _of_labels(result: Quality) -> Iterator[Finding]:
    labels, recorded, scores = result.labels, result.recorded_sex, result.sex_scores
    others, calls = result.table["looks_like"], result.table["sex"]
    if labels is not None:
        yield from _about(
            result,
            others.notna().to_numpy(),
            f"looks|look like another class of {result.by!r}",
            lambda row: f"labelled {as_text(labels.iloc[row])}, like {others.iloc[row]}",
            "Look for a swap in the sample sheet.",
        )
    if recorded is not None and scores is not None:
        mismatched = result.table["sex_mismatch"].to_numpy(bool, na_value=False)
        advice = "The label is wrong, or the sample is someone else's."
        if scores["xist"].isna().all() and (calls[mismatched] == "female").any():
            advice += " XIST was not measured, so cells that lost the Y chromosome look female."
        yield from _about(
            result,
            mismatched,
            f"expresses|express the other sex than {recorded.name!r} records",
            lambda row: f"recorded {recorded.iloc[row]}, expressed {calls.iloc[row]}",
            advice,
        )


def _of_libraries(result: Quality) -> Iterator[Finding]:
    table, peers = result.table, "class" if result.has_classes else "cohort"
    sizes, correlations = table["library_size"], table["correlation"]
    yield from _about(
        result,
        result.empty,
        "has|have no expression to compare",
        lambda row: "all missing" if table["missing_share"].iloc[row] == 1 else "all alike",
        "Check that the right file was read for each.",
    )
    yield from _about(
        result,
        result.incomplete,
        f"has|have values for far fewer genes than the rest of the {peers}",
        lambda row: f"{table['missing_share'].iloc[row]:.0%} missing",
        "A file may be cut short, or have other gene ids. Gaps make a correlation look high.",
    )
    yield from _about(
        result,
        table["duplicate_of"].notna().to_numpy(),
        "repeats|repeat another library",
        lambda row: f"of {table['duplicate_of'].iloc[row]}",
        "A repeat is no replicate: keep one of each, or add up the counts of two runs.",
    )
    if result.shallow.any():
        yield from _about(
            result,
            result.shallow,
            f"is|are far shallower than the rest of the {peers}",
            lambda row: f"{sizes.iloc[row]:,} reads",
            f"The cohort's median is {sizes.median():,.0f} reads.",
            "library_size",
        )
    if result.distant.any():
        yield from _about(
            result,
            result.distant & ~result.shallow & table["looks_like"].isna().to_numpy(),
            f"is|are unlike the rest of the {peers}",
            lambda row: f"correlation {correlations.iloc[row]:.3f}",
            f"The cohort's median is {correlations.median():.3f}. Degraded RNA, contamination or "
            "another tissue would each do this, and so would another scale or order of genes.",
        )


def _confounding(result: Quality, names: list[str]) -> Iterator[Finding]:
    for name in names[:MOST_ANNOTATIONS]:
        if (share := result.confounded[name]) > 0.999:
            advice = (
                "One decides the other. Unless it is part of what you study, no test or correction "
                "can tell their effects apart."
            )
        else:
            advice = (
                f"One explains {share:.0%} of the other. Unless it is part of what you study, name "
                "it in --covariates."
            )
        # What decides the classes is most often a wider or a finer name for them.
        is_fault = share <= 0.999 or names_classes(name)
        yield Finding(f"{name!r} is confounded with {result.by!r}", advice, is_fault)


def _effects(result: Quality) -> Iterator[Finding]:
    within = f", once {result.by!r} is taken out" * (result.by is not None)
    for name, (component, share) in list(result.effects.items())[:MOST_ANNOTATIONS]:
        advice = "If it is technical, as a batch is, adjust for it with --covariates or ComBat."
        if names_subject(name):
            advice = "Samples of one subject are alike, and so are not independent."
        claim = f"{name!r} shapes expression: it explains {share:.0%} of component {component}"
        yield Finding(claim + within, advice, is_fault=False)


def _of_markers(result: Quality) -> Iterator[Finding]:
    recorded = result.recorded_sex

    def detail(row: int) -> str:
        sex = None if recorded is None else recorded.iloc[row]
        return f"recorded {sex}" if isinstance(sex, str) else "no recorded sex"

    for call, claim, advice in (
        ("both", "both XIST and", "Two people's RNA may be mixed. XXY and testis do this too."),
        ("neither", "neither XIST nor", "Tumours and cell lines often lose the Y or the silent X."),
    ):
        chosen = (result.table["sex"] == call).to_numpy()
        claim = f"expresses|express {claim} the Y genes"
        yield from _about(result, chosen, claim, detail, advice, is_fault=False)
