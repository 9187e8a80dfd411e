"""Contrasts as users write them: weights by class, or arithmetic on the classes' names."""

import ast
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bigex.errors import BigexError, suggest
from bigex.kernels import Array
from bigex.matching import as_text
from bigex.steps.design import Term

_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_WEIGHT = re.compile(rf"\s*(.+?)\s*=\s*([+-]?{_NUMBER})(?:/({_NUMBER}))?\s*(?:,|$)")
_EXAMPLE = "Write it like 'A - B', '(A + B)/2 - C' or 'A=1,B=-1'."


def position_of(name: Any, by: Term, role: str) -> int:
    """Where a class is among the levels. The shell gives only text, so "1" also finds 1.0."""
    spellings = [as_text(level) for level in by.levels]
    if as_text(name) in spellings:
        return spellings.index(as_text(name))
    if np.ndim(name) == 0 and by.levels.dtype.kind in "biuf":
        for position in np.flatnonzero(by.levels == pd.to_numeric(name, errors="coerce")):
            return int(position)
    raise BigexError(
        f"In {by.name!r}, no sample has the {role}'s label {str(name)!r}. "
        f"{suggest(name, spellings)}"
    )


def weights_of(contrast: Any, by: Term) -> Array:
    """A weight for each class. They add up to 0.

    >>> by = Term.of("group", ["LP", "ML", "Basal - old"], as_classes=True)
    >>> weights_of("Basal - old - (LP + ML)/2", by), weights_of({"LP": 1, "ML": -1}, by)
    (array([ 1. , -0.5, -0.5]), array([ 0.,  1., -1.]))
    """
    if isinstance(contrast, str) and not _lists_weights(contrast, by):
        weights = _evaluate(contrast, by)
    else:
        weights = np.zeros(len(by.levels))
        for name, weight in _pairs(contrast):
            weights[position_of(name, by, "contrast")] += weight
    if not (np.isfinite(weights).all() and weights.any()):
        raise BigexError(f"The contrast {contrast!r} compares nothing. {_EXAMPLE}")
    if abs(weights.sum()) > 1e-9 * abs(weights).max():
        raise BigexError(
            f"The weights of the contrast {contrast!r} add up to {weights.sum():g} and not to 0, "
            f"so it is no difference between classes of {by.name!r}. {_EXAMPLE}"
        )
    return weights


def spelled(weights: Array, by: Term) -> str:
    """The classes that have a positive weight, as a sum."""
    return " + ".join(
        as_text(level) if weight == 1 else f"{weight:.3g} × {as_text(level)}"
        for level, weight in zip(by.levels, weights, strict=True)
        if weight > 0
    )


def _lists_weights(text: str, by: Term) -> bool:
    """Whether it is like ``A=1,B=-1``. A class may be called ``dose=10``, so look past names."""
    for name in sorted(map(as_text, by.levels), key=len, reverse=True):
        text = text.replace(name, "name") if "=" in name else text
    return not _WEIGHT.sub("", text)


def _pairs(contrast: Any) -> list[tuple[Any, float]]:
    if isinstance(contrast, str):
        found = _WEIGHT.findall(contrast)
        return [(name, float(top) / (float(under or 1) or np.nan)) for name, top, under in found]
    pairs = list(contrast.items()) if isinstance(contrast, Mapping | pd.Series) else []
    if not pairs or not all(isinstance(weight, Real) for _, weight in pairs):
        raise BigexError(
            f"A contrast gives weights by class, such as {{'A': 1, 'B': -1}}, not {contrast!r}."
        )
    return pairs


def _evaluate(text: str, by: Term) -> Array:
    """Names may hold dashes and brackets, so the longest name that fits is taken first."""
    names = sorted(map(as_text, by.levels), key=len, reverse=True)
    token = re.compile(
        rf"\s*(?:(?P<factor>/\s*{_NUMBER}|{_NUMBER}\s*\*|\*\s*{_NUMBER}(?![\w.]))"
        rf"|(?P<name>{'|'.join(map(re.escape, names))})(?![\w.])"
        r"|(?P<sign>[-+−–()])|(?P<other>[^-+−–()*/]+|.))"
    )
    code = []
    for found in token.finditer(text.strip()):
        name = found["name"] or found["other"]
        place = name and f"c{position_of(name.strip(), by, 'contrast')}"
        code.append(place or re.sub("[−–]", "-", found[0].strip()))
    try:
        with np.errstate(all="ignore"):
            return np.asarray(_value(ast.parse(" ".join(code), mode="eval").body, len(by.levels)))
    except (SyntaxError, RecursionError, MemoryError):
        raise BigexError(f"Cannot read the contrast {text!r}. {_EXAMPLE}") from None


def _value(node: ast.expr, n: int) -> Any:
    match node:
        case ast.Name(name):
            return np.eye(1, n, int(name[1:]))[0]
        case ast.UnaryOp(sign, operand):
            return _value(operand, n) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
            return _value(left, n) + _value(right, n) * (-1 if isinstance(sign, ast.Sub) else 1)
        case ast.BinOp(part, ast.Div(), ast.Constant(int() | float() as divisor)):
            return _value(part, n) / divisor
        case ast.BinOp(part, ast.Mult(), ast.Constant(int() | float() as factor)):
            return _value(part, n) * factor
        case ast.BinOp(factor_node, ast.Mult(), part) if not isinstance(part, ast.Constant):
            return _value(part, n) * _number(factor_node)
    raise SyntaxError


def _number(node: ast.expr) -> float:
    try:
        return float(ast.literal_eval(node))
    except (ValueError, TypeError):
        raise SyntaxError from None
