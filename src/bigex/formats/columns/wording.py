"""What headings say about quantities, and which headings belong to one series."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from bigex.vocabulary import axis_of_ids, shape_of

#: Measures of expression, with the one that is preferred first.
_MEASURES = (
    r"(read ?)?counts?|reads(?! per)|unstranded|umis?",
    r"lfq( intensity)?",
    r"((avg|mean|median) )?signal|rma|mas ?5|vst|rlog",
    r"n tpm",
    r"(p )?tpm",
    r"[fr]pkm",
    r"[cr]pm|reads per million( mi rna mapped)?",
    r"((avg|mean|median) )?intensit(y|ies)|abundances?|expression|scaled estimate",
    r"i ?baq|stranded (first|second)",
)
_USUAL_FORM = r"raw|expected|est|num|gene"
_OTHER_FORM = r"norm|normali[sz]ed|scaled|log ?(2|10)?|uq|tmm|min|max|unique|corrected"
_P_VALUE = (
    r"(adj(usted)? )?([pqs] ?val(ue)?s?)|p ?adj\w*|adj ?p|(loc|l)?fdr|fwer|bonferroni|p corr"
    r"|pp[ed]e|proba (not )?de|pr chisq|w[ei] (ep|e bh)|^pfp$"
)
_EFFECT = (
    r"log ?(2|10)? ?(fc|fold ?changes?)|l2?fc ?se|l2fc|fold ?change|base ?mean|ave ?expr"
    r"|(test|wald|[tfz]) ?stat(istic)?|^(real fc|ranking|bayes factor)$|gfold|log2 ?fdc|log2fold"
)
_QUALITY = (
    r"detection|std ?(dev|err(or)?)|st ?dev|standard (deviation|error)|variance|conf (lo|hi)"
    r"|(avg )?n ?beads|narrays|coverage|peptides|(ms ms|bead|ratio \w \w) count"
    r"|posterior \w+|eff(ective)? ?length"
)
_AVERAGE = r"(row ?)?(means?|average|avg|median)|(row ?)?sums?$|^total (counts?|reads)$"
_SPREAD = r"se|sem|sd|std|cv|var|min|max"
#: These may as well name a sample, so they count only beside other evidence.
_HINTS = (
    rf"[tbfzpq]|lr|stat|statistic|score|rank|{_SPREAD}|l?fc|ratio|log ?cpm|df"
    r"|pct [12]|value [12]|cluster|disp(ersion)?|beta|ci [lr]|lower|upper|diff|z ?score|pep|prob"
)
#: In a table that has tests, these are further parts of them: words, or whole headings.
_RESULTS = (
    rf"^({_HINTS}|[amd]|n?es|size|top|af|rss|theta|value ?[12]|(1st|2nd) rpkm|pattern ?\d+)$"
    r"|^(post fc|fc (abs|class1)|rab|diff (btw|win)|score d|ss error|rp rsum|scale ?[12]?$)"
    r"|coef\w*|estimate|effect|slope|likelihood|numerator|denominator|sigma sq|tech var|ci (hi|lo)"
    r"|(my )?auc|power|overlap|pct|\w* ?percentage|degrees|test val|difference|ratio|ls ?mean"
    r"|tvalue"
)
_VAGUE = r"values?|expr?|level|cov|ct|cq|call|flag|status"
_IN_A_SERIES = 0.6


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


_MEASURE = [_words(pattern) for pattern in _MEASURES]
_FORM = _words(f"{_USUAL_FORM}|{_OTHER_FORM}")
_P, _SHIFT, _TEST = _words(_P_VALUE), _words(_EFFECT), _words(f"{_P_VALUE}|{_EFFECT}")
_BESIDE, _MEAN = _words(f"{_P_VALUE}|{_EFFECT}|{_QUALITY}"), _words(_AVERAGE)
_TELLING = _words("|".join([_P_VALUE, _EFFECT, _QUALITY, *_MEASURES, _AVERAGE]))
_RESULT = _words(_RESULTS)
_FAINT = _words(f"{_USUAL_FORM}|{_OTHER_FORM}|{_HINTS}|{_VAGUE}")


@lru_cache(maxsize=2**12)
def in_words(heading: str) -> str:
    """
    >>> in_words("log2FoldChange"), in_words("A.AVG_Signal")
    ('log2 fold change', 'a avg signal')
    """
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", heading))).lower()


def preference(heading: str) -> tuple[int, int] | None:
    """Where a measure of expression ranks, lowest first. None if the heading names none."""
    words = in_words(heading)
    if not _BESIDE.search(words):
        for rank, measure in enumerate(_MEASURE):
            if measure.search(words):
                return rank, len(re.findall(rf"\b(?:{_OTHER_FORM})\b", words))
    return None


def names_p_value(heading: str) -> bool:
    return bool(_P.search(in_words(heading)))


def names_effect(heading: str) -> bool:
    return bool(_SHIFT.search(in_words(heading)))


def names_test(heading: str) -> bool:
    """Whether a heading names the result of a comparison, such as a p-value or a fold change."""
    return bool(_TEST.search(in_words(heading)))


def names_side_quantity(heading: str) -> bool:
    """Whether a heading names a test result, or how good a measurement is."""
    return bool(_BESIDE.search(in_words(heading)))


def names_average(heading: str) -> bool:
    words = in_words(heading)
    return bool(_MEAN.search(words)) and not re.search(r"signal|intensit", words)


def spread_of(heading: str) -> str | None:
    """The group whose spread a heading such as ``ctl_SD`` may give."""
    match = re.fullmatch(rf"(.+) (?:{_SPREAD})|(?:{_SPREAD}) (.+)", in_words(heading))
    return match and (match[1] or match[2])


def hints_at_statistic(heading: str) -> bool:
    return bool(re.fullmatch(rf"({_HINTS})( ({_HINTS}|obs))?", in_words(heading)))


def may_name_result(heading: str) -> bool:
    """Whether a heading is one that tools give to a part of a test, such as a coefficient."""
    return bool(_RESULT.search(in_words(heading))) or names_average(heading)


def quantity_in(heading: str) -> tuple[str, ...]:
    """The words that say which quantity this is. Empty if there are none that surely do."""
    words = in_words(heading)
    telling = [match[0] for match in _TELLING.finditer(words)]
    return (*telling, *(match[0] for match in _FORM.finditer(words))) if telling else ()


def besides_quantity(heading: str) -> str:
    """What is left of a heading to name a sample.

    >>> besides_quantity("FPKM_conf_lo"), besides_quantity("liver_raw_count")
    ('', 'liver')
    """
    return " ".join(_FAINT.sub("", _TELLING.sub("", in_words(heading))).split())


class Series:
    """Which of some names are numbered or lettered alike, as ``ctl1`` and ``trt2`` are."""

    def __init__(self, names: Sequence[str]) -> None:
        self._shapes = Counter(map(self._shape, names))
        self._size = len(names)
        self._members = sum(map(self.holds, names))

    @staticmethod
    def _shape(name: str) -> str:
        if len(name) == 1 and name.isalpha():
            return f"letter {shape_of(name)}"
        if name.isdigit() or not (scheme := axis_of_ids([name])):
            return shape_of(name) if re.search(r"\d", name) else ""
        return scheme

    def holds(self, name: str) -> bool:
        shape = self._shape(name)
        return bool(shape) and self._shapes[shape] > 1

    @property
    def prevails(self) -> bool:
        """Whether so many are in a series that a name outside one stands out."""
        return self._members > 2 or self._members >= max(2, _IN_A_SERIES * (self._size - 1))
