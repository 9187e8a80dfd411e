"""A cBioPortal study: its meta files, or failing those its file names, say what each file holds."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from bigex.formats.streams import open_stream
from bigex.store.location import Location

META = re.compile(r"[/_]meta(_[^/]*)?\.txt(\.gz)?$|/meta_[^/.]*$", re.IGNORECASE)
CLINICAL = re.compile(r"/data_clinical(_samples?|_patients?)?\.txt(\.gz)?$")
OTHER_DATA = re.compile(
    r"/data_(cna|linear_cna|log2_cna|methylation|mutations|sv|[^/]*z_?scores)[^/]*$", re.IGNORECASE
)
_EXPRESSION = re.compile(r"/data_(mrna|expression|rna_seq)[^/]*$", re.IGNORECASE)
_META_BYTES = 2**16

Meta = dict[str, str]


@dataclass(frozen=True)
class Study:
    """``described`` has what the meta files say of each file that they name, by its shown path."""

    files: Sequence[Location]
    described: dict[str, Meta]

    @classmethod
    def among(cls, files: Sequence[Location]) -> "Study":
        described = {}
        for file in files:
            if META.search(file.shown) and (meta := _read_meta(file)).get("data_filename"):
                name = posixpath.normpath(meta["data_filename"])
                path = file.shown.removesuffix(file.name) + name
                described[path] = described[f"{path}.gz"] = meta
        return cls(files, described)

    def exists(self) -> bool:
        kinds = (CLINICAL, OTHER_DATA, _EXPRESSION)
        is_named = (kind.search(file.shown) for file in self.files for kind in kinds)
        return bool(self.described) or any(is_named)

    def expression(self) -> list[Location]:
        """Z-scores included."""
        declared = self._declared("genetic_alteration_type", "MRNA_EXPRESSION")
        undescribed = (file for file in self.files if file.shown not in self.described)
        return declared or [file for file in undescribed if _EXPRESSION.search(file.shown)]

    def best_expression(self) -> list[Location]:
        """Of those that are no z-scores: the cohort before its normals, genes before microRNAs,
        and sequencing before arrays. Several, if nothing ranks them.
        """
        scored = self._declared("datatype", "Z-SCORE")
        ranks = {
            file: self._rank(file)
            for file in self.expression()
            if file not in scored and not OTHER_DATA.search(file.shown)
        }
        return [file for file, rank in ranks.items() if rank == min(ranks.values())]

    def clinical(self, matrix: Location | None = None) -> list[Location]:
        """The sample tables, and then the patient tables, which join through them.

        Those of another study, in a folder beside the matrix's, are left out.
        """
        by_patient = self._declared("datatype", "PATIENT_ATTRIBUTES")
        declared = self._declared("datatype", "SAMPLE_ATTRIBUTES") + by_patient
        found = [
            file
            for file in self.files
            if (file in declared or CLINICAL.search(file.shown))
            and (matrix is None or matrix.shown.startswith(self._home(file)))
        ]
        return sorted(found, key=lambda file: file in by_patient or "patient" in file.name)

    def _declared(self, field: str, value: str) -> list[Location]:
        return [file for file in self.files if self._said(file, field).upper() == value]

    def _said(self, file: Location, field: str) -> str:
        return self.described.get(file.shown, {}).get(field, "")

    def _home(self, file: Location) -> str:
        """The folder of the file's meta file, or else its own."""
        name = self._said(file, "data_filename") or file.name
        return file.shown.removesuffix(".gz").removesuffix(
            posixpath.normpath(name).removesuffix(".gz")
        )

    def _rank(self, file: Location) -> tuple[bool, bool, bool]:
        words = f"{file.name} {self._said(file, 'stable_id')}".lower()
        is_normal = "/normals/" in file.shown or re.search(r"normals?(?![a-z])", words)
        return bool(is_normal), "mirna" in words, "seq" not in words


def _read_meta(file: Location) -> Meta:
    with open_stream(file) as stream:
        text = stream.read(_META_BYTES).decode("utf-8-sig", "replace")
    fields = (line.partition(":") for line in text.splitlines())
    return {name.strip(): value.strip() for name, _, value in fields}
