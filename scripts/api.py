#!/usr/bin/env python
"""Print docs/api.md, which is made from the signatures and docstrings of the public names."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import bigex as bx

INTRODUCTION = """# API reference

`scripts/api.py` makes this page from the docstrings, and `help(bx.PCA)` shows one with its example.
Each step has scikit-learn's methods and keeps [these promises](steps.md#what-all-steps-promise)."""
#: Each heading, and the modules whose names stand under it. The first that fits takes a name.
SECTIONS = {
    "Files and settings": r"conversion|formats|store|options|errors",
    "Statistics": r"stats",
    "Models": r"learning|steps\.(linear|blockwise|neighbours|familiarity)",
    "Steps": r"steps",
    "Plots": r"report",
}
#: The methods whose docstrings say the same of every step.
USUAL = {"fit_transform", "transform", "get_feature_names_out", "get_support", "set_output"}
INTERNAL = {"check", "get_state", "set_state", "batch_names"}


def page() -> str:
    public = {f"bx.{name}": getattr(bx, name) for name in dir(bx) if not name.startswith("_")}
    public |= {f"bx.plot.{name}": getattr(bx.plot, name) for name in bx.plot.__all__}
    left, parts = {name: own for name, own in public.items() if callable(own)}, [INTRODUCTION]
    for heading, modules in SECTIONS.items():
        parts.append(f"## {heading}")
        for name in sorted(left, key=str.casefold):
            if re.match(rf"bigex\.({modules})", left[name].__module__):
                parts += entry(name, left.pop(name))
    assert not left, f"no section takes {list(left)}"
    return "\n\n".join(parts) + "\n"


def entry(name: str, own: Any) -> Iterator[str]:
    yield f"### {name}"
    if not (isinstance(own, type) and issubclass(own, Exception)):
        yield f"`{name}{signature(own)}`"
    yield from paragraphs(own)
    methods = inspect.getmembers(own, inspect.isfunction) if isinstance(own, type) else []
    lines = [
        f"- `{key}{signature(method)}`: {next(paragraphs(method))}"
        for key, method in methods
        if method.__module__.startswith("bigex.")
        and method.__module__ != "bigex.steps.base"
        and key[0] != "_"
        and key not in USUAL | INTERNAL
    ]
    yield from ["Methods:", "\n".join(lines)] if lines else []


def signature(function: Any) -> str:
    given = inspect.signature(function).parameters.values()
    bare = [own.replace(annotation=own.empty) for own in given if own.name != "self"]
    return str(inspect.Signature(bare))


def paragraphs(own: Any) -> Iterator[str]:
    """A NumPy-style docstring as Markdown, without its examples."""
    text = re.split(r"^(?:Examples\n-+\n|>>> )", inspect.getdoc(own) or "", flags=re.M)[0]
    text = re.sub(r"^(.+)\n-{3,}$", r"\1:\n", text.replace("``", "`"), flags=re.M)
    for block in re.split(r"\n{2,}", text.strip()):
        items = re.findall(r"^(\S.*)\n((?: {4}.*\n?)+)", block, re.M)
        listed = [f"- `{term}`: {' '.join(meaning.split())}" for term, meaning in items]
        yield "\n".join(listed) or " ".join(block.split())


if __name__ == "__main__":
    print(page(), end="")
