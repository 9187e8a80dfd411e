"""The names of what was measured of a sample or its donor, which no gene has."""

import re
from collections.abc import Sequence
from itertools import compress, count

from bigex.vocabulary import axis_described, axis_of_ids, names_classes, names_ids, shape_of

#: Each names a trait alone, or as a word of a longer name such as ``tumor_purity``.
_WORDS = frozenset(
    {"bmi", "rin", "pmi", "os", "pfs", "dfs", "dss", "rfs", "pfi", "dfi", "tmb", "dv200", "ecog"}
    | {"age", "sex", "gender", "race", "ethnicity", "weight", "height", "smoking", "smoker"}
    | {"stage", "grade", "purity", "ploidy", "cellularity", "diagnosis", "subtype", "genotype"}
    | {"survival", "response", "relapse", "recurrence", "event", "censored", "status", "dose"}
    | {"time", "timepoint", "pseudotime", "day", "days", "weeks", "months", "years", "visit"}
    | {"score", "percent", "percentage", "fraction", "concentration", "quality", "depth"}
    | {"cohort", "study", "site", "cluster"}
)
_PHRASE = re.compile(
    r"(lib(rary)?|tumou?r) ?sizes?|(norm|size|scal)\w* ?factors?|(mapping|alignment) ?rate|smrin"
    r"|(total|mapped|aligned|n|num) ?(reads|counts?|features?|genes|umis?)( \w+)*|pct .*"
    r"|follow ?up|tumou?rpurity|(immune|stromal|estimate)score"
)
#: Where words part. Those of ``DIO3OS``, ``ph-p`` and the rice gene ``OsActin`` do not.
_BREAK = re.compile(r"[\s_.()\[\]/:%]+|(?<=[a-z]{2})(?=[A-Z])|(?<=^n)(?=[A-Z])")
_TWO_WORDS = re.compile("(?i)[a-z]{3}[ _.][a-z]{3}")
#: Genes of the fruit fly and of bacteria, in whose lists many names start in lower case.
_ALSO_GENES = frozenset({"rin", "Pmi", "pmi", "os", "pfs", "Race"})
_EXAMINED = 500


def names_trait(name: str) -> bool:
    """
    >>> [names_trait(name) for name in ("OS_MONTHS", "lib.size", "RIN", "RIN1", "AGER", "age-1")]
    [True, True, True, False, False, False]
    """
    if name[-1:].isdigit() or name.endswith("_at"):  # most genes, at once
        return name == "DV200"
    if name.isupper() and name.isalnum() and (len(name) < 5 or not name.isalpha()):
        return name.lower() in _WORDS
    return not _WORDS.isdisjoint(_words(name)) or _is_wholly_a_trait(name)


def traits_among(genes: Sequence[str]) -> list[int]:
    """The positions of traits in a list of genes. Long names of proteins may have any word."""
    if not (found := list(compress(count(), map(names_trait, genes)))):
        return []
    others = [name for name in genes[:: len(genes) // _EXAMINED + 1] if not names_trait(name)]
    if 2 * sum(bool(_TWO_WORDS.search(name)) for name in others) > len(others):
        found = [at for at in found if _is_wholly_a_trait(genes[at])]
    if sum(name[:1].islower() for name in others) > 0.02 * len(others):
        found = [at for at in found if genes[at] not in _ALSO_GENES]
    return found if others else []


def _words(name: str) -> list[str]:
    return _BREAK.sub(" ", name).lower().split()


def _is_wholly_a_trait(name: str) -> bool:
    words = " ".join(_words(name))
    return words in _WORDS or bool(_PHRASE.fullmatch(words)) or names_classes(name)


def is_like_an_id(name: str, ids: Sequence[str]) -> bool:
    """Whether a row's name is of a kind with the ids of other rows, and so is no label's."""
    if names_ids(name) or axis_described(name) or names_trait(name):
        return False
    if axis_of_ids([name]) or (name.isupper() and all(map(str.isupper, ids))):
        return True
    is_plain_word = len(name) > 1 and not any(map(str.isdigit, name))
    return not is_plain_word and shape_of(name) in map(shape_of, ids)
