"""Runs of float32 values that stay in the processor's vector registers.

Numba vectorizes an innermost loop only, and a product of short rows needs the loop outside that.
These compile to LLVM's portable vectors. ``at`` counts from the start of a C-contiguous array.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
#: Four sums of this many lanes take half of the registers.
LANES = 64 if "+avx512f" in _FEATURES else 16

_VECTOR, _MASK = ir.VectorType(ir.FloatType(), LANES), ir.IntType(LANES)
_intrinsic: Callable[[Any], Any] = intrinsic


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@_intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4)

    return _lanes(array, types.intp), generate


@_intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=4)

    return types.void(array, types.intp, _lanes), generate


@_intrinsic
def multiply_add(_: Any, lanes: Any, factor: Any, total: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[0], _spread(builder, arguments[1]), flags=["contract"])
        return builder.fadd(product, arguments[2], flags=["contract"])

    return _lanes(_lanes, types.float32, _lanes), generate


@_intrinsic
def first_at_most(_: Any, lanes: Any, limit: Any, start: Any) -> Any:
    """The first lane from ``start`` on that is at most ``limit``, or ``LANES``. NaN is not."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, limit, start = arguments
        numbers = ir.VectorType(ir.IntType(8), LANES)(list(range(LANES)))
        due = builder.icmp_signed(">=", numbers, _spread(builder, start))
        low = builder.and_(due, builder.fcmp_ordered("<=", lanes, _spread(builder, limit)))
        first = builder.cttz(builder.bitcast(low, _MASK), cgutils.false_bit)
        return builder.zext(first, ir.IntType(64))

    return types.int64(_lanes, types.float32, types.int8), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), _VECTOR.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    blank = ir.VectorType(value.type, LANES)(ir.Undefined)
    first = builder.insert_element(blank, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), LANES)(None))
