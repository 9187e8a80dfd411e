"""The plain ids inside paths and file names, such as ``s1`` in ``out/s1.sorted.bam``."""

import re
from collections.abc import Iterator, Sequence

_EXTENSION = re.compile(
    r"(\.([bs]am|cram|cel|chp|idat|gpr|rcc|f(ast)?q|sra|txt|tsv|csv|tab|sf|out|results|counts?|h5"
    r"|raw|mzml|bed|bw|gz|bz2|xz|zst))+$",
    re.IGNORECASE,
)
#: What sequencers, aligners and counters add to a name.
_TOOL_WORDS = re.compile(
    r"([._-]?(Aligned|ReadsPerGene)(\..*)?|_S\d+_(L\d{3}(_R[12])?|R[12])(_001)?"
    r"|(^|[._-])(sort(ed)?|dedup(ed)?|m(ar)?kdups?|rmdup|trim(med)?|filtered|merged|mapped|star"
    r"|hisat2?|bowtie2?|bwa|salmon|kallisto|rsem|htseq|featurecounts|quant|abundance|genes"
    r"|counts?|accepted_hits)){1,9}$",
    re.IGNORECASE,
)
_ACCESSION = re.compile(r"(?<![A-Za-z\d])(GSM\d+|[SED]R[RXS]\d{5,}|ENCFF\w{6})(?![A-Za-z\d])")
_BOUNDARY = re.compile(r"[._ -]")
_LONGEST = 1024


def is_file_name(name: str) -> bool:
    return len(name) < _LONGEST and bool(_EXTENSION.search(name))


def has_accession(name: str) -> bool:
    return bool(_ACCESSION.search(name))


def plain_name(path: str) -> str:
    """A file's name without folders, extensions and the words of tools; failing that, its folder.

    >>> plain_name("out/s1.sorted.bam"), plain_name("star/s2/Aligned.sortedByCoord.out.bam")
    ('s1', 's2')
    """
    names = (_TOOL_WORDS.sub("", _EXTENSION.sub("", part)) for part in _parts(path)[::-1])
    return next(filter(None, names), "")


def accession(path: str) -> str:
    """
    >>> accession("raw/GSM101_a.CEL.gz")
    'GSM101'
    """
    found = _ACCESSION.search(_parts(path)[-1])
    return found[0] if found else ""


def sure_forms(paths: Sequence[str]) -> Iterator[list[str]]:
    """The names with ever more taken off that cannot tell one sample from another."""
    names = [_parts(path)[-1] for path in paths]
    yield names
    yield [_EXTENSION.sub("", name) for name in names]
    yield [plain_name(path) for path in paths]
    yield [accession(path) for path in paths]


def likely_forms(paths: Sequence[str]) -> Iterator[list[str]]:
    """Parts of the names that still tell all the files apart, from the longest.

    Every name must lose something, since ``s1_2.bam`` beside ``s3.bam`` is not the file of ``s1``.
    """
    for names in _shortened([plain_name(path) for path in paths], paths):
        if all(names) and len(set(names)) == len(names) and not any(map(str.isdigit, names)):
            yield names


def _shortened(names: list[str], paths: Sequence[str]) -> Iterator[list[str]]:
    cuts = [[mark.start() for mark in _BOUNDARY.finditer(name)] for name in names]
    n_cuts = min(map(len, cuts))
    shortened = [
        [name[: own[cut]] for name, own in zip(names, cuts, strict=True)]
        for cut in (*range(-1, -n_cuts - 1, -1), *reversed(range(n_cuts)))
    ]
    yield from shortened
    if len(names) > 1:
        # R makes dots of the slashes in a heading.
        ends = [at + 1 for at in cuts[0] if names[0][at] == "."]
        folders = max((end for end in ends if len({name[:end] for name in names}) == 1), default=0)
        for form in [names, *shortened] if folders else []:
            yield [name[folders:] for name in form]
        if len(set(names)) == 1:
            for level in zip(*(_parts(path)[::-1] for path in paths), strict=False):
                yield [plain_name(folder) for folder in level]


def _parts(path: str) -> list[str]:
    """Its folders and its name. ``KO/WT`` is no path, since it does not end as a file does."""
    is_path = is_file_name(path) or path.startswith(("/", "./", "../"))
    return re.split(r"[/\\]", path.rstrip("/")) if is_path else [path[:_LONGEST]]
