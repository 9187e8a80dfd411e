"""Every step, by name: bigex's own, and those that the running program has defined.

A name is looked up and never imported, so a recipe or a saved model cannot run other code.
"""

from collections.abc import Iterator

import bigex
from bigex.steps.base import Step


def public_steps() -> dict[str, type[Step]]:
    named = {name: getattr(bigex, name) for name in dir(bigex) if name[0].isupper()}
    return {name: kind for name, kind in named.items() if issubclass(kind, Step)}


def find_step(name: object) -> type[Step] | None:
    """The class of this name. Of a program's own, the one that it defined last."""
    if name in dir(bigex):
        found = getattr(bigex, str(name))
        return found if isinstance(found, type) and issubclass(found, Step) else None
    own = [kind for kind in _subclasses(Step) if not kind.__module__.startswith("bigex.")]
    return next((kind for kind in reversed(own) if kind.__name__ == name), None)


def _subclasses(kind: type[Step]) -> Iterator[type[Step]]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
