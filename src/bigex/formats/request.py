"""What the user said about an input, and what an earlier attempt to read it found out."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from bigex.errors import BigexError, suggest

CHOICES = {
    "samples_in": ("rows", "columns"),
    "decimal": (".", ","),
    "duplicates": ("keep", "sum", "mean", "first", "drop", "error"),
}


@dataclass(frozen=True, eq=False)
class Kept:
    """A mask of the samples that ``where`` keeps, and one of the genes unless it names none."""

    samples: Any
    genes: Any = None


@dataclass(frozen=True)
class Request:
    """The arguments of ``convert``, which documents them, then where it runs and the findings."""

    samples_in: Literal["rows", "columns"] | None = None
    header: bool | None = None
    id_column: str | Literal[False] | None = None
    annotation_columns: tuple[str, ...] = ()
    value_column: str | None = None
    decimal: str | None = None
    member: str | None = None
    layer: str | None = None
    encoding: str | None = None
    duplicates: str = "keep"
    ignore_declared_size: bool = False
    where: tuple[str, ...] = ()

    #: Whether it is converted for one command. Tables then correct its annotations, as they would
    #: a store's, and ``where`` chooses only samples, as library sizes need every gene.
    is_for_a_command: bool = False
    on_cluster: bool = False
    dtype: str = "float32"
    found_orientation: tuple[Literal["sample", "gene"], str, bool] | None = None
    genes_differ: bool = False
    is_unordered: bool = False
    kept: Kept | None = None
    found: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in (*choices, None):
                raise BigexError(f"{name} cannot be {value!r}. {suggest(value, choices)}")
        try:
            "a".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, UnicodeError):
            raise BigexError(
                f"Python knows no text encoding {self.encoding!r}. Excel on Windows writes cp1252, "
                "or as 'Unicode Text' utf-16."
            ) from None


class StartOver(Exception):
    """Something late in the input changes how all of it must be read."""

    def __init__(self, findings: dict[str, Any]) -> None:
        super().__init__(findings)
        self.findings = findings


def option(name: str, value: object = True) -> str:
    """Spell an option for both the shell and Python.

    >>> option("samples_in", "rows")
    "--samples-in rows (in Python, samples_in='rows')"
    """
    flag = name.replace("_", "-")
    typed = {True: f"--{flag}", False: f"--no-{flag}"}[value] if isinstance(value, bool) else ""
    return f"{typed or f'--{flag} {shlex.quote(str(value))}'} (in Python, {name}={value!r})"
