"""Which of the files in a folder or an archive hold the matrix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from bigex.conversion.studies import Study
from bigex.conversion.tenx import lists_of, matrices_among
from bigex.errors import BigexError, name_some, suggest
from bigex.formats.request import option
from bigex.store.location import Location

_PACKED = r"(\.(gz|bz2|xz|zst))?"
#: What each counting tool leaves among its logs, with genes before transcripts.
_QUANTIFICATIONS = (
    r"star_gene_counts\.tsv|ReadsPerGene\.out\.tab|\.genes\.results|quant\.genes\.sf"
    r"|genes\.fpkm_tracking",
    r"quant\.sf|abundance\.tsv|\.isoforms\.results",
)
_BYSTANDERS = (
    # Logs, checksums and summaries
    r".*\.(log|err|std(out|err)|[oe]\d{3,}|parcel|(md5|sha\d+)(sums?)?(\.txt)?|summary|jcounts)",
    r"(.*[._-])?(summary|flagstat|(idx)?stats|metrics|versions)(\.(txt|tsv|csv))?",
    r"(.*[._-])?(md5|sha\d+|checksum)(sum)?s?(\.(txt|tsv|csv))?",
    r".*Log(\.final|\.progress|\.std)?\.out|.*SJ\.out\.tab|(slurm-.*|nohup)\.out|log(\.txt)?",
    # What comes with a download, or from a file manager
    r"(readme|manifest|gdc_manifest|licen[cs]e|changelog)([._-].*)?|(filelist|annotations)\.txt",
    r"thumbs\.db|desktop\.ini|~\$.*|.*(~|\.bak)",
    # What describes the genes or the samples, and has a column of numbers too
    r"(.*[._-])?((gene|transcript|tx|exon)s?[._-]?len(gth)?s?|gc[._-]?content)(\.\w+)?",
    r"(lengths?|tx2gene|(size|norm)[._-]?factors|lib(rary)?[._-]?sizes?)(\.\w+)?",
    # What is never a table of numbers
    r".*\.(json|ya?ml|toml|html?|md|pdf|png|jpe?g|svg|docx?|pptx?|sh|py|r|rmd|ipynb|nf|smk|done)",
    r".*\.([bs]am|bai|cram|crai|tbi|f(ast)?q|fa|fasta|gtf|gff3?|bw|bigwig)",
)
_BYSTANDER = re.compile(f"({'|'.join(_BYSTANDERS)}){_PACKED}", re.IGNORECASE)
_SIDE_FOLDER = re.compile(r"/(logs|multiqc\w*|pipeline_info)/")


@dataclass
class Files:
    """The files of a matrix, and the sample tables that came with it."""

    matrix: list[Location]
    tables: list[Location] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def is_named(path: str, member: str) -> bool:
    return path.endswith(f"/{member}")


def is_bystander(place: Location) -> bool:
    """Whether its name shows that a file or folder holds no expression."""
    is_folder = place.kind() == "directory"
    return bool(
        _SIDE_FOLDER.match(f"/{place.name}/") if is_folder else _BYSTANDER.fullmatch(place.name)
    )


def choose(place: Location, files: list[Location], member: str | None) -> Files:
    study = Study.among(files)
    if member:
        return _named(place, study, member)
    if not files:
        raise BigexError(f"{place} holds no files.")
    if study.exists():
        return _of_study(place, study)
    return Files(_of_samples(place, files))


def passed_over(files: Sequence[Location], read: Sequence[Location]) -> list[str]:
    """A note on the files that are not read, if there are any."""
    kept = {file.shown for file in (*read, *lists_of(read))}
    others = [file.shown for file in files if file.shown not in kept]
    return [f"Passed over {name_some(others)}."] if others else []


def _named(place: Location, study: Study, member: str) -> Files:
    named = [file for file in study.files if is_named(file.shown, member)]
    if not (named := named or matrices_among(place, _of_library(place, study.files, member))):
        names = (file.name for file in study.files)
        raise BigexError(f"{place} has no file {member!r}. {suggest(member, names)}")
    if study.exists():  # whose normals/ has files of the same names
        depth = min(file.shown.count("/") for file in named)
        if len(named := [file for file in named if file.shown.count("/") == depth]) > 1:
            raise _undecided(place, named)
    return Files(named, study.clinical(named[0]))


def _of_library(place: Location, files: Sequence[Location], member: str) -> list[Location]:
    """The files in a folder of this name, or whose names start with it as a word."""
    start = re.compile(rf"/{re.escape(member.strip('/'))}[/._-]")
    return [file for file in files if start.search(f"/{_inside(place, file)}")]


def _of_study(place: Location, study: Study) -> Files:
    if not (offered := study.expression()):
        raise BigexError(
            f"Found no expression in the study {place}. If one of its files has some, pass "
            f"{option('member', 'NAME')}."
        )
    if len(best := study.best_expression()) != 1:
        raise _undecided(place, offered)
    note = f"Read {_inside(place, best[0])} of the study."
    if others := [_inside(place, file) for file in offered if file != best[0]]:
        note += f" For {name_some(others, 6)}, pass {option('member', 'NAME')}."
    return Files(best, study.clinical(best[0]), [note])


def _undecided(place: Location, offered: list[Location]) -> BigexError:
    return BigexError(
        f"{place} offers {name_some([_inside(place, file) for file in offered], 12)}. Choose one "
        f"with {option('member', 'NAME')}."
    )


def _of_samples(place: Location, files: list[Location]) -> list[Location]:
    data = [
        file
        for file in files
        if not _BYSTANDER.fullmatch(file.name)
        and not _SIDE_FOLDER.search(f"/{_inside(place, file)}")
    ]
    if libraries := matrices_among(place, data):
        return libraries
    for pattern in _QUANTIFICATIONS:
        ending = re.compile(rf"({pattern})(\.(txt|tsv|tab))?{_PACKED}$")
        if known := [file for file in data if ending.search(file.name)]:
            return known
    if any(".htseq.counts" in file.name for file in data):  # the GDC gave FPKM beside its counts
        data = [file for file in data if ".FPKM" not in file.name]
    if not data:
        raise BigexError(
            f"{place} holds only logs, summaries and the like: "
            f"{name_some([_inside(place, file) for file in files])}. If one has the matrix, pass "
            f"{option('member', 'NAME')}."
        )
    return data


def _inside(place: Location, file: Location) -> str:
    return file.shown.removeprefix(f"{place.shown}/")
