"""The error that bad input causes, and the phrases that its messages share."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice


class BigexError(ValueError):
    """Bad input. The message says what was found, where, and what to do."""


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
