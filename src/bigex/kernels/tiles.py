"""Transposing by squares that stay in vector registers, in half the time of a plain loop."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bigex.kernels import Array
from bigex.kernels.integers import GAP
from bigex.kernels.jit import kernel

_TILE = 8
#: This many rows of the source stay in the fastest cache until all their tiles are done.
_STRIP = 128

_intrinsic: Callable[[Any], Any] = intrinsic


def transpose_into(target: Array, source: Array) -> None:
    """``target[:] = source.T``, with NaN for ``GAP``. Either may be a part of a wider array.

    The target holds floats, and the source the same floats or int32.
    """
    in_rows = (target.strides[1], source.strides[1]) == (target.itemsize, source.itemsize)
    if in_rows and min(source.shape) >= _TILE and target.shape == source.T.shape:
        _by_tiles(target, source)
    else:
        target[:] = source.T
        if source.dtype.kind == "i":
            target[source.T == GAP] = np.nan


@kernel
def _by_tiles(target: Array, source: Array) -> None:
    """The last tile along each axis overlaps the one before it."""
    height, width = target.shape
    for start in range(0, width, _STRIP):
        for row in range(0, height, _TILE):
            for column in range(start, min(start + _STRIP, width), _TILE):
                _fill_tile(target, source, min(row, height - _TILE), min(column, width - _TILE))


@_intrinsic
def _fill_tile(_: Any, target: Any, source: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def lines(kind: Any, value: Any, first: Any, start: Any) -> list[Any]:
            array = context.make_array(kind)(context, builder, value)
            stride = builder.extract_value(array.strides, 0)
            corner = builder.ptrtoint(builder.gep(array.data, [start]), stride.type)
            numbers = (builder.add(first, first.type(step)) for step in range(_TILE))
            places = (builder.add(corner, builder.mul(number, stride)) for number in numbers)
            return [builder.inttoptr(place, vector(kind.dtype).as_pointer()) for place in places]

        def vector(dtype: Any) -> Any:
            return ir.VectorType(context.get_value_type(dtype), _TILE)

        into, out_of, at_row, at_column = arguments
        held = [builder.load(line, align=1) for line in lines(source, out_of, at_column, at_row)]
        # Three perfect shuffles of eight lines transpose them.
        half, integers, floats = _TILE // 2, vector(types.int32), vector(target.dtype)
        riffles = [
            integers([k + j for k in range(at, at + half) for j in (0, _TILE)]) for at in (0, half)
        ]
        for _ in range(3):
            pairs = zip(held[:half], held[half:], strict=True)
            held = [builder.shuffle_vector(a, b, riffle) for a, b in pairs for riffle in riffles]
        for values, line in zip(held, lines(target, into, at_row, at_column), strict=True):
            if source.dtype == types.int32:
                is_gap = builder.icmp_signed("==", values, integers(GAP))
                values = builder.select(is_gap, floats(np.nan), builder.sitofp(values, floats))
            builder.store(values, line, align=1)

    return types.void(target, source, types.intp, types.intp), generate
