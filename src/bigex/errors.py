"""The error that bad input causes, and the phrases that its messages share."""

from collections.abc import Callable, Collection, Iterable, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any


class BigexError(ValueError):
    """Bad input. The message says what was found, where, and what to do."""


class BadValue(BigexError):
    """A value that a kernel cannot take. ``message`` has the fields ``sample`` and ``gene``."""

    def __init__(self, message: str, row: int, column: int = 0) -> None:
        super().__init__(message, row, column)


def naming(
    kernel: Callable[..., Any],
    band: Any,
    samples: Sequence[Any],
    *per_row: Any,
    genes: Sequence[Any],
    **shared: Any,
) -> Any:
    """Call a kernel, which knows only positions, and put ids into its complaint."""
    try:
        return kernel(band, *per_row, **shared)
    except BadValue as error:
        message, row, column = error.args
        raise BigexError(message.format(sample=samples[row], gene=genes[column])) from None


def name_some(names: Collection[object], most: int = 3) -> str:
    """List the first few names and count the rest.

    >>> name_some(["TP53", "EGFR", "MYC", "KRAS", "PTEN"])
    "'TP53', 'EGFR', 'MYC' and 2 more"
    """
    shown = ", ".join(repr(str(name)) for name in islice(names, most))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def suggest(typed: object, choices: Iterable[object]) -> str:
    """Point from a mistyped name to the likely one, or else list the choices.

    >>> suggest("smtds", ["SMTSD", "SMRIN"])
    "Did you mean 'SMTSD'?"
    """
    names = {str(choice).casefold(): str(choice) for choice in choices}
    if close := get_close_matches(str(typed).casefold(), names, n=1):
        return f"Did you mean {names[close[0]]!r}?"
    return f"The choices are {name_some(names.values(), 20)}." if names else "There are none."
