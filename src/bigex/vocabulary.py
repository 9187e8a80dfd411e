"""The column names and id patterns that say what part of a table is."""

import re
from collections.abc import Sequence

import pandas as pd

from bigex.errors import BigexError, name_some
from bigex.store.source import Axis

_GENE_WORDS = (
    r"(ensembl|entrez|ncbi|hugo|hgnc|external)?(gene|probe|probeset|feature|transcript|tx|target"
    r"|phenotype|tracking|mirna|protein|peak|cpg|locus)s?(id|name|symbol|stableid|tag)s?"
    r"|(gene|probe|probeset|feature|transcript|tx|mirna|protein|symbol)s?|idref|rid|pid|gid"
    r"|(ensembl|entrez|hugo|hgnc|refseq)(gene|id|symbol)?|(hybridization|compositeelement|reporter|scan)ref"
    r"|geneaccession(number)?|(reporter|probeset)identifier"
)
_SAMPLE_WORDS = (
    r"(sample|samp|patient|subject|donor|cell|cellline|specimen)s?(id|name|barcode|identifier)?s?"
    r"|(depmap|model|run|case)id|barcode|cid"
)
_GENE_HEADING = re.compile(_GENE_WORDS)
_SAMPLE_HEADING = re.compile(_SAMPLE_WORDS)
_ID_HEADING = re.compile(r"|ids?|names?|index|rownames?|unnamed0|identifier|accession")
_SUBJECT_HEADING = re.compile(
    r"(bcr|submitted|source|study|unique|characteristics|ch1|factorvalue|tcga|gtex)*"
    r"((donor|patient|subject|subj|individual|indiv|participant|person)s?"
    r"(id|identifier|name|number|num|no|nr|code|barcode|uuid)?|(case|animal|mouse)(submitter)?id)"
    r"(ch1)?"
)
_BATCH_HEADING = re.compile(
    r"(.*[\W_]|.*[a-z\d](?=[A-Z]))?"
    r"(?i:(batch|plate|lane|flow[\W_]?cell)[\W_]*(id|number|num|no|nr)?)\W*"
)
_TEXT_HEADING = re.compile(
    r"(gene)?desc(ription)?|chr|chrom|chromosome(name)?|seqnames?|strand|notes?|comments?"
)
_LOCUS_HEADING = re.compile(
    r"(gene|transcript|tx|exon|exonic|cds|seq|sequence|probe|feature|eff|effective)?"
    r"((length|len)(bp|kb)?|width|(chr|chrom)?(start|end|stop)(position|pos)?|chr|chrom|chromosome"
    r"|strand|biotype|(percent(age)?)?(gene)?gc(content|percent))|(gene|transcript)type"
    r"|position|mapinfo|copies|(genomic)?coordinate"
)
_OTHER_HEADING = re.compile(r"type|(grand|row)?totals?")
_PHENOTYPES = (
    *("age", "sex", "gender", "status", "label", "labels", "class", "target", "outcome", "batch"),
    *("group", "condition", "tissue"),
)
_PHENOTYPE_HEADING = re.compile(
    "|".join([*_PHENOTYPES, "bmi", "(tumou?r)?purity", "(os|dfs|pfs|dss)(months|days|time|status)"])
)


def _in_any_case(*names: str) -> set[str]:
    return {
        case(name) for name in names for case in (str.lower, str.upper, str.title, str.capitalize)
    }


_TOTALS = _in_any_case("total", "totals", "grand total")
_AVERAGES = _in_any_case("sum", "mean", "average", "median", "stdev") | {"SD"}
#: Rows that counting tools and spreadsheets add to the genes. ``__`` stands for all that start so.
SUMMARIES = frozenset(
    {"__", "N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}
    | {"no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"}
    | _TOTALS
)
#: In a plain table, the rows that describe the columns, by what the other rows are.
ROWS_ASIDE: dict[Axis, frozenset[str]] = {
    "gene": SUMMARIES | _AVERAGES | _in_any_case(*_PHENOTYPES, "treatment", "replicate", "eweight"),
    "sample": frozenset(_TOTALS | _AVERAGES | _in_any_case("length")),
}

_GENE_ID = re.compile(
    r"ENS[A-Z]*[GTP]\d{6}|FB(gn|tr)\d|WBGene\d|AT[1-5CM]G\d{5}|Y[A-P][LR]\d{3}[WC]|[NX][MR]_\d"
    r"|ILMN_\d|AFFX-|.*_at$|A_\d\d_P\d|cg\d{8}|[a-z]{3}-(miR|mir|let)-|ERCC-\d|LOC\d{5}|LINC\d{5}"
    r"|[A-Z][\w.-]* \(\d+\)$|[A-Z?][\w.-]*\|\d+$|(?i:(gene|probe|feature|transcript)[ _.-]?\d+$)"
)
_SAMPLE_ID = re.compile(
    r"(GTEX|TCGA|TARGET|ACH)[._-]|GSM\d|[SED]R[RSX]\d{5}|SAM[NED][A-Z]?\d|(HG|NA)\d{5}$|[ACGT]{12}"
    r"|.*\.[bs]am$|(?i:(sample|patient|subject|donor|cell)[ _.-]?\d+$)"
)
#: Symbols that any genome-wide list holds, or that open one in alphabetical or Ensembl order.
_SYMBOLS = frozenset(
    {"A1BG", "A1CF", "A2M", "AAAS", "ACTB", "AKT1", "ALB", "B2M", "BRAF", "BRCA1", "BRCA2", "CD3E"}
    | {"CDKN2A", "DDX11L1", "DPM1", "EGFR", "ERBB2", "ESR1", "GAPDH", "GNAI3", "IL6", "KRAS", "MYC"}
    | {"NOC2L", "PTEN", "SAMD11", "SOX17", "TNMD", "TP53", "TSPAN6", "WASH7P", "XIST", "XKR4"}
)
_SYMBOL = re.compile(r"[A-Z]{2}[A-Z\d]{1,8}(-[A-Z\d]{1,4})?|C\d+orf\d+")
_MOST_IDS_EXAMINED = 1000
_ENDS = 10
NEAR_AN_END = 200


def _fold(heading: str) -> str:
    """A heading without its case, its punctuation, or a unit such as ``(bp)``."""
    return (
        re.sub(r"(?<=\w) ?\((bp|kb|years|including .*)\)|[\W_]+", "", heading).casefold() or heading
    )


def is_aside(name: str, aside: frozenset[str]) -> bool:
    return name in aside or (name.startswith("__") and "__" in aside)


def axis_of_heading(heading: str) -> Axis | None:
    """What a column of ids with this heading lists, if the heading tells."""
    if _GENE_HEADING.fullmatch(_fold(heading)):
        return "gene"
    return "sample" if _SAMPLE_HEADING.fullmatch(_fold(heading)) else None


def names_subject(heading: str) -> bool:
    return bool(_SUBJECT_HEADING.fullmatch(_fold(heading)))


def names_batch(heading: str) -> bool:
    return bool(_BATCH_HEADING.fullmatch(heading))


def names_classes(heading: str) -> bool:
    """Whether it names a subject or a batch, whose numbers are no amounts.

    >>> names_classes("seqBatch"), names_classes("lane.number"), names_classes("template")
    (True, True, False)
    """
    return names_subject(heading) or names_batch(heading)


def names_ids(heading: str) -> bool:
    return bool(axis_of_heading(heading) or _ID_HEADING.fullmatch(_fold(heading)))


def names_text(heading: str) -> bool:
    """Whether a column holds text even where that looks like numbers, as Entrez ids do."""
    if _fold(heading) in ("patient", "donor", "subject", "cell", "sample", "protein"):
        return False  # as likely to name one sample, beside "control"
    ends_in_id = re.search(r"[\W_](id|ID|Id)s?$", heading)
    return bool(ends_in_id or names_ids(heading) or _TEXT_HEADING.fullmatch(_fold(heading)))


def axis_described(heading: str) -> Axis | None:
    """What an annotation with this heading is about, if the heading tells."""
    if _LOCUS_HEADING.fullmatch(_fold(heading)):
        return "gene"
    return "sample" if _PHENOTYPE_HEADING.fullmatch(_fold(heading)) else None


def names_annotation(heading: str) -> bool:
    """Whether a column is known to describe its rows without naming them."""
    known = (_TEXT_HEADING, _LOCUS_HEADING, _PHENOTYPE_HEADING, _OTHER_HEADING)
    return any(pattern.fullmatch(_fold(heading)) for pattern in known)


def names_label(heading: str, position: int, n_columns: int) -> bool:
    """Whether a heading marks its column as no expression. Deep in a table, it is someone's id."""
    if heading == "IDS" and position:  # the gene for iduronate sulfatase
        return False
    if not heading or min(position, n_columns - position) >= NEAR_AN_END:
        return False
    is_known = names_text(heading) or names_annotation(heading) or is_aside(heading, SUMMARIES)
    return bool(is_known) or (position == 0 and names_ids(heading))


def axis_of_ids(ids: Sequence[str]) -> Axis | None:
    """What these ids name, if they follow a well-known scheme."""
    some = ids[:: len(ids) // _MOST_IDS_EXAMINED + 1]
    if 2 * sum(bool(_SAMPLE_ID.match(name)) for name in some) > len(some):
        return "sample"
    if 2 * sum(bool(_GENE_ID.match(name)) for name in some) > len(some):
        return "gene"
    return "gene" if len(_SYMBOLS.intersection(map(str.upper, ids))) >= 2 else None


def look_like_symbols(ids: Sequence[str]) -> bool:
    """Whether ids are like ``RNF17`` or ``Rnf17``, and differ in their letters."""
    some = ids[:: len(ids) // _MOST_IDS_EXAMINED + 1]
    stems = {re.sub(r"\d.*", "", name) for name in some}
    if 2 * sum(any(map(str.isdigit, name)) for name in some) > len(some):
        some = [name.upper() if name[1:].islower() and name[0].isupper() else name for name in some]
    n_alike = sum(bool(_SYMBOL.fullmatch(name)) for name in some)
    return n_alike >= 0.8 * len(some) and len(stems) >= max(3, min(0.7 * len(some), 50))


def refuse_genes_in_rows(matrix: object) -> None:
    """Refuse a DataFrame whose ids show that it is laid out like a file, with genes in rows."""
    if isinstance(matrix, pd.DataFrame):
        axes = (axis_of_ids(list(map(str, ids))) for ids in matrix.axes)
        if next(axes) == "gene" != next(axes):
            raise BigexError(
                f"A DataFrame must have samples in rows, but {name_some(matrix.index)} name genes. "
                "Pass its transpose, X.T, or use bx.convert, which takes either way round."
            )


def unlike_the_rest(ids: Sequence[str]) -> list[str]:
    """The first and last few ids, if they alone fall outside a well-known scheme."""
    if len(ids) > 3 * _ENDS:
        ends, middle = [*ids[:_ENDS], *ids[-_ENDS:]], ids[_ENDS : _ENDS + _MOST_IDS_EXAMINED]
        for scheme in (_GENE_ID, _SAMPLE_ID):
            if all(map(scheme.match, middle[:-_ENDS])):
                return [name for name in ends if not scheme.match(name)]
    return []


def shape_of(name: str) -> str:
    """What ids of one scheme have in common.

    >>> shape_of("ENSG00000141510.11"), shape_of("Tp53")
    ('A0.0', 'Aa0')
    """
    return re.sub(r"\d+", "0", re.sub("[A-Z]+", "A", re.sub("[a-z]+", "a", name)))
