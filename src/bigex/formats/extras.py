"""Libraries that only some formats need."""

from importlib import import_module
from typing import Any

from bigex.errors import BigexError


def extra(module: str, name: str) -> Any:
    """Import a module, or say which extra of the package installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise BigexError(
            f"This format needs {error.name}. In the bigex folder, run: pip install '.[{name}]'"
        ) from None
