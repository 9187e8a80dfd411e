"""The rule for columns that no known heading gives away, but that are unlike their neighbours."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bigex.formats.columns import evidence
from bigex.formats.columns.evidence import AMPLE_ROWS, MANY_ROWS, Numbers, fractions, present, size
from bigex.formats.columns.model import ANNOTATION, EVERY_COLUMN, Columns
from bigex.formats.columns.statistics import near_the_ends
from bigex.formats.columns.wording import Series
from bigex.formats.request import option
from bigex.vocabulary import NEAR_AN_END, axis_of_ids

_MOST_PEERS = 40
_MOST_CLASSES = 5
_P_AMONG_COUNTS = "p-values among counts"
_WORD = re.compile("[A-Za-z][a-z]{4}")
#: Transgenes, and Ensembl's names for families of RNAs.
_ODD_GENE = re.compile("(?i)gfp|luc[ia]|tomato|cherry|spike|transgene|mycin|vault|rna|srp|telomer")
_APART = "parted from them by annotations, and named unlike them"


class _Finding(NamedTuple):
    reason: str
    is_sure: bool


def unlike_neighbours(columns: Columns) -> None:
    """A column is an annotation if both its values and its name are unlike the others'.

    Where only the values are, or it only stands apart, the table is refused. Depth is no evidence:
    a sample may be shallow, or all zeros.
    """
    if not any(columns.names):
        return
    found = _among_samples(columns) if columns.are == "sample" else _among_genes(columns)
    if not all(finding.is_sure for finding in found.values()):
        reasons = dict.fromkeys(finding.reason for finding in found.values())
        raise columns.refusal(
            f": {columns.some(found)} may be no {columns.are}{'s' * (len(found) > 1)} "
            f"({'; '.join(reasons)}). If so, pass {columns.naming('annotation_columns', found)}. "
            f"To keep them all as {columns.are}s, pass {option('value_column', EVERY_COLUMN)}."
        )
    columns.roles[list(found)] = ANNOTATION
    for reason in dict.fromkeys(finding.reason for finding in found.values()):
        names = columns.some(at for at in found if found[at].reason == reason)
        columns.notes.append(
            f"Set aside {names} as unlike the {columns.are}s: {reason}. If that is wrong, pass "
            f"{option('value_column', EVERY_COLUMN)}."
        )


def _among_samples(columns: Columns) -> dict[int, _Finding]:
    numbers, names, doubted = columns.sketch.numbers, columns.names, near_the_ends(columns)
    series = Series([names[column] for column in [*doubted, *columns.certain]])
    members = sorted(columns.certain) or [at for at in doubted if series.holds(names[at])]
    stands_out = bool(columns.certain) or series.prevails
    usual = members if stands_out else _commonest_kind(numbers, doubted)
    found: dict[int, _Finding] = {}
    for column in doubted:
        peers = numbers[:, [at for at in usual[: _MOST_PEERS + 1] if at != column]]
        is_member = series.holds(names[column]) and not columns.certain
        if is_member and (len(numbers) < MANY_ROWS or not _are_p_values(numbers[:, column])):
            continue
        is_odd = stands_out and not is_member
        reason = _difference(numbers[:, column], peers, is_odd)
        if reason and (not is_member or reason == _P_AMONG_COUNTS):
            is_sure = is_odd or (reason == _P_AMONG_COUNTS and not is_member and len(usual) > 1)
            found[column] = _Finding(reason, is_sure and not evidence.lie_in_unit_range(peers))
    rest = [column for column in doubted if column not in found and column not in members]
    return found | {
        column: _Finding(reason, bool(columns.certain) or not len(present(numbers[:, column])))
        for column in rest
        if (reason := _misplacement(columns, column, usual, set(found), stands_out))
    }


def _commonest_kind(numbers: Numbers, doubted: list[int]) -> list[int]:
    kinds = {at: fractions(numbers[:, at]) > 0 for at in doubted if size(numbers[:, at]) > 0}
    kinds = {at: kinds[at] for at in kinds if not _are_p_values(numbers[:, at])} or kinds
    commonest = Counter(kinds.values()).most_common(1)
    return [column for column, kind in kinds.items() if kind == commonest[0][0]]


def _are_p_values(column: Numbers) -> bool:
    return len(present(column)) > 1 and evidence.look_like_p_values(column)


def _difference(column: Numbers, peers: Numbers, is_odd: bool) -> str | None:
    """How a column's values differ in kind from those of the samples, if they do."""
    own, peers = present(column), peers[:, (np.nan_to_num(peers) != 0).any(axis=0)]
    is_long = len(own) >= MANY_ROWS
    if peers.shape[1] < (1 if is_long else 2) or not len(own) or evidence.is_shallow(own):
        return None
    if len(np.unique(own)) < 2:  # a sample with no reads has the lowest value throughout
        is_code = evidence.are_counts(own) and own[0] > present(peers).min()
        is_code &= len(own) > AMPLE_ROWS or (is_odd and len(own) > 2 and own[0] == 1)
        return f"{own[0]:g} in every row" if is_code and len(np.unique(peers)) > len(own) else None
    if _are_p_values(column) and size(peers) > 2 and not evidence.tracks(column, peers):
        return _P_AMONG_COUNTS if fractions(peers) == 0 else "values from 0 to 1 among larger ones"
    if not is_odd and (not is_long or peers.shape[1] < 2):
        return None
    if fractions(peers) == 0 and fractions(own) >= 0.5 and len(own) > 2:
        return "fractions among whole numbers"
    is_sparse = np.mean(own == 0) > 0.2  # as a shallow sample is
    if fractions(own) == 0 and fractions(peers) > 0.8 and (is_odd or not is_sparse):
        return "whole numbers among fractions" if len(own) > 2 or size(own) > 100 else None
    if own.min() > 0 and size(own) > max(10_000, 10 * np.quantile(present(peers), 0.9)):
        return "numbers as large as ids or positions" if fractions(own) == 0 else None
    if evidence.tracks(column, peers):
        return None
    is_signed = min(np.mean(own < 0), np.mean(own > 0)) > 0.15
    is_signed &= is_long or own.max() < present(peers).min()
    if is_signed and np.mean((peers < 0).any(axis=0)) < 0.4 and 2 * size(own) < size(peers):
        return "both signs among positive numbers"
    if is_odd and is_long and own.min() > 0 and (np.diff(own) == 1).all():
        return "serial numbers"
    is_clear = (is_odd and own.min() > 10) or evidence.is_unrelated(column, peers)
    if is_clear and len(own) > AMPLE_ROWS and evidence.agreement(peers) > 0.8:
        return "unrelated to samples that agree with each other"
    return None


def _misplacement(
    columns: Columns, column: int, usual: list[int], found: set[int], is_odd: bool
) -> str | None:
    """Why a column with no series to vouch for it may belong with the annotations."""
    numbers = columns.sketch.numbers
    others = [at for at in usual if at != column and at not in found]
    if not others:
        return None
    statistics = columns.statistics | found
    if is_odd and _stands_apart(columns, column, others, found):
        return _APART
    if statistics.intersection([column - 1, column + 1, *_between(column, others)]):
        ratio = size(numbers[:, column]) / size(numbers[:, others[:_MOST_PEERS]])
        is_walled_in = {column - 1, column + 1} <= statistics
        if is_walled_in or (fractions(numbers[:, column]) > 0 and not 1 / 5 < ratio < 5):
            return "beside statistics, and unlike the samples"
    return None


def _between(column: int, others: list[int]) -> range:
    nearest = min(others, key=lambda at: abs(at - column), default=column)
    return range(min(column, nearest) + 1, max(column, nearest))


def _stands_apart(columns: Columns, column: int, others: list[int], found: set[int]) -> bool:
    return any(columns.roles[at] == ANNOTATION or at in found for at in _between(column, others))


def _among_genes(columns: Columns) -> dict[int, _Finding]:
    """Genes differ in every way, so only a label at either end of them stands out."""
    numbers, names, values = columns.sketch.numbers, columns.names, columns.values
    middle = values[max(len(values) - _MOST_PEERS, 0) // 2 :][:_MOST_PEERS]
    is_no_gene = _gene_test([names[column] for column in middle])
    series = Series([names[column] for column in near_the_ends(columns)])
    genes = [column for column in middle if not is_no_gene(names[column])]
    found: dict[int, _Finding] = {}
    undecided = columns.undecided
    others = [names[at] for at in undecided[:: len(undecided) // NEAR_AN_END + 1]]
    for ends in (undecided[:_MOST_PEERS], undecided[: -_MOST_PEERS - 1 : -1]):
        for column in ends:
            is_odd = is_no_gene(names[column])
            peers = numbers[:, [at for at in genes if at != column and at not in found]]
            reason = _label_among(numbers[:, column], peers, is_odd)
            beside = [at for at in ends if not is_no_gene(names[at])]
            if is_odd and not reason and _stands_apart(columns, column, beside, set()):
                reason = _APART
            if reason and (is_odd or not series.holds(names[column])):
                found[column] = _Finding(reason, is_odd or columns.sketch.is_of_rows)
            elif is_odd and _is_lone_word(names[column], others) and fractions(peers) > 0:
                found[column] = _Finding("a plain word among their ids", False)
            elif is_odd:
                columns.odd.add(column)
            else:
                break
    return found


def _gene_test(genes: list[str]) -> Callable[[str], bool]:
    """Tells a plain word from ids that are mostly in capitals, or mostly numbered."""
    in_capitals = sum(name == name.upper() for name in genes) >= 0.6 * len(genes)
    are_numbered = sum(any(map(str.isdigit, name)) for name in genes) >= 0.6 * len(genes)
    have_scheme = axis_of_ids(genes) == "gene" and sum(map(Series(genes).holds, genes)) > 20

    def is_no_gene(name: str) -> bool:
        if name == name.upper() or re.search(r"\d|^[a-z]{1,2}[A-Z]", name):  # or as in eGFP
            return have_scheme and " " in name
        return in_capitals or have_scheme or (are_numbered and not name.istitle())

    return is_no_gene


def _is_lone_word(name: str, names: list[str]) -> bool:
    """Whether a name is like ``glucose``, among ids that are not in lower case as the fly's are."""
    if not _WORD.match(name) or _ODD_GENE.search(name):
        return False
    ids = [other for other in names if not _WORD.match(other) or axis_of_ids([other])]
    in_capitals = [other for other in ids if other.isupper() or axis_of_ids([other])]
    return len(in_capitals) > max(0.8 * len(ids), len(names) / 2)


def _label_among(column: Numbers, peers: Numbers, is_odd: bool) -> str | None:
    own = present(column)
    n_distinct = len(np.unique(own))
    if n_distinct < 2 or peers.shape[1] < 2 or len(own) < (3 if is_odd else MANY_ROWS):
        return None
    are_classes = fractions(own) == 0 and n_distinct <= _MOST_CLASSES and own.max() < 10
    if fractions(own) == 0 and fractions(peers) > 0.9:
        is_label = is_odd or (are_classes and np.mean(own == 0) < 0.75 and fractions(peers) > 0.97)
        return "whole numbers among fractions" if is_label else None
    if is_odd and fractions(peers) == 0 and fractions(own) > 0.5:
        return "fractions among whole numbers"
    if is_odd and are_classes and len(own) > n_distinct and size(peers) > 20:
        return "a few classes among counts"
    return None
