"""A hash table of byte strings, and the sort that the pivot of a long table needs."""

from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from bigex.kernels import Text
from bigex.kernels.jit import kernel, scanning_kernel

EMPTY = -1


@scanning_kernel
def _same(arena: Text, first: int, second: int, length: int) -> bool:
    difference = 0
    for at in range(length):
        difference |= arena[uint64(first + at)] ^ arena[uint64(second + at)]
    return difference == 0


@scanning_kernel
def _slot(
    arena: Text, start: int, stop: int, edges: NDArray[np.int64], slots: NDArray[np.int32]
) -> int:
    """Where the table has the bytes ``arena[start:stop]``, or else has room for them."""
    mixed = uint64(0xCBF29CE484222325)  # FNV-1a
    for at in range(start, stop):
        mixed = (mixed ^ uint64(arena[uint64(at)])) * uint64(0x100000001B3)
    slot = np.int64(mixed ^ (mixed >> uint64(32))) & (len(slots) - 1)
    while slots[slot] != EMPTY:
        known, end = edges[slots[slot]], edges[slots[slot] + 1]
        if end - known == stop - start and _same(arena, known, start, stop - start):
            break
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@kernel
def intern_rows(
    cells: Text,
    wanted: NDArray[np.bool_],
    arena: Text,
    edges: NDArray[np.int64],
    slots: NDArray[np.int32],
    count: int,
    codes: NDArray[np.int32],
) -> int:
    """Number each row by its ``wanted`` cells, each of which ends in NUL. Gives the new ``count``.

    String ``i`` is ``arena[edges[i]:edges[i + 1]]``. There must be room for every row.
    """
    at = 0
    for row in range(len(codes)):
        start = stop = edges[count]
        for is_wanted in wanted:
            while True:
                character = cells[uint64(at)]
                arena[uint64(stop)] = character
                at, stop = at + 1, stop + is_wanted
                if character == 0:
                    break
        slot = _slot(arena, start, stop, edges, slots)
        if slots[slot] == EMPTY:
            slots[slot], edges[count + 1] = count, stop
            count += 1
        codes[row] = slots[slot]
    return count


@kernel
def rehash(arena: Text, edges: NDArray[np.int64], slots: NDArray[np.int32], count: int) -> None:
    for code in range(count):
        slots[_slot(arena, edges[code], edges[code + 1], edges, slots)] = code


@kernel
def order_of_codes(codes: NDArray[np.int32], count: int) -> NDArray[Any]:
    """A stable argsort of numbers below ``count``, in linear time."""
    starts = np.zeros(count + 1, np.int32)
    for code in codes:
        starts[code + 1] += 1
    starts, order = np.cumsum(starts), np.empty(len(codes), np.int32)
    for at, code in enumerate(codes):
        order[starts[code]] = at
        starts[code] += 1
    return order
