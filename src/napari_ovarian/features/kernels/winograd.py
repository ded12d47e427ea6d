"""A pooled layer by Winograd's minimal filtering, F(4 × 4, 3 × 3) (Lavin and Gray, 2016).

A tile of 4 × 4 responses needs 36 products for each channel, and not 144. They are of 16-bit
numbers, so the gain is 2.6-fold with AVX2, but 1.3-fold with VNNI, which is quicker at bytes.
All is done in whole numbers, so the codes are the same as from `convolution.py`.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import register_jitable

from napari_ovarian.features.kernels.byte_lanes import (
    LARGEST_CODE,
    add_pairs,
    no_sums,
    store_codes,
)
from napari_ovarian.features.kernels.simd import (
    LANES,
    Lanes,
    aligned,
    intrinsic,
    larger,
    load,
    store,
)

# The paper's G times 24. The last row would overflow, so `_back` supplies a factor of 4 of it.
_G = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 6]])
_SCALE = 24**2
_RUN = 16  # tiles at a time, whose transforms stay in the cache

_inlined = register_jitable(forceinline=True, error_model="numpy")


def suits(filters: np.ndarray) -> bool:
    """Sums may wrap around on the way, but each scaled response must fit in 32 bits."""
    if not add_pairs or len(filters) != 3 or filters.shape[2] % LANES:
        return False
    of_one_sign = (np.maximum(sign * filters.astype(int), 0).sum((0, 1, 2)) for sign in (1, -1))
    return bool(max(map(np.max, of_one_sign)) * LARGEST_CODE * _SCALE < 2**31)


class Winograd:
    """Filters (3, 3, inputs, outputs) that it suits, with the shrinkage of their `Layer`."""

    def __init__(self, filters: np.ndarray, shrinkage: np.ndarray) -> None:
        terms = np.einsum("ay,bx,yxio->abio", _G, _G, filters, optimize=True)
        panels = terms.reshape(-1, 2, len(shrinkage), LANES).transpose(2, 0, 3, 1)
        self._panels, self._shrinkage = aligned(panels.shape, np.int16), shrinkage
        self._panels[:] = panels

    def encode(self, below: np.ndarray, codes: np.ndarray) -> None:
        """There must be 2 × 2 codes or more, at a step of 2."""
        terms = aligned((_RUN, 36, below.shape[2]), np.int16)
        sums = aligned((_RUN, 36, LANES), np.int32)
        _encode(below, self._panels, self._shrinkage, terms, sums, codes)


@intrinsic
def _short(typing: Any, lanes: Any) -> Any:
    shorts = Lanes(types.int16)
    return shorts(lanes), lambda context, builder, _, given: builder.zext(*given, shorts.vector)


@intrinsic
def _unscaled(typing: Any, sums: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.sdiv(*given, sums.vector(_SCALE), flags=["exact"])

    return sums(sums), emit


@_inlined
def _forth(source: Any, at: int, step: int, terms: Any, to: int, stride: int) -> None:
    """Six codes in a line become six terms: the paper's Bᵀ."""
    b, c = _short(load(source, at + step)), _short(load(source, at + 2 * step))
    d, e = _short(load(source, at + 3 * step)), _short(load(source, at + 4 * step))
    store(terms, to, 4 * (_short(load(source, at)) - c) + (e - c))
    store(terms, to + 5 * stride, 4 * (b - d) + (_short(load(source, at + 5 * step)) - d))
    store(terms, to + stride, (e - 4 * c) + (d - 4 * b))
    store(terms, to + 2 * stride, (e - 4 * c) - (d - 4 * b))
    store(terms, to + 3 * stride, (e - c) + 2 * (d - b))
    store(terms, to + 4 * stride, (e - c) - 2 * (d - b))


@_inlined
def _back(sums: Any, at: int, step: int) -> None:
    """Six sums in a line become four responses, in the places of the first four: the paper's Aᵀ."""
    b, c = load(sums, at + step), load(sums, at + 2 * step)
    d, e = load(sums, at + 3 * step), load(sums, at + 4 * step)
    store(sums, at, load(sums, at) + (b + c) + (d + e))
    store(sums, at + step, (b - c) + 2 * (d - e))
    store(sums, at + 2 * step, (b + c) + 4 * (d + e))
    store(sums, at + 3 * step, (b - c) + 4 * (2 * (d - e) + load(sums, at + 5 * step)))


@_inlined
def _corner(tile: int, height: int, width: int) -> tuple[int, int]:
    """Of a tile's 2 × 2 codes. With an odd number of codes, the last two tiles overlap."""
    i, j = divmod(tile, (width + 1) // 2)
    return min(2 * i, height - 2), min(2 * j, width - 2)


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _encode(
    below: np.ndarray,
    filters: np.ndarray,
    shrinkage: np.ndarray,
    terms: np.ndarray,
    sums: np.ndarray,
    codes: np.ndarray,
) -> None:
    (height, width, outputs), inputs = codes.shape, below.shape[2]
    line, size = below.shape[1] * inputs, 36 * inputs
    tiles = ((height + 1) // 2) * ((width + 1) // 2)
    for first in range(0, tiles, _RUN):
        count = min(_RUN, tiles - first)
        for tile in range(count):
            i, j = _corner(first + tile, height, width)
            for k in range(0, inputs, LANES):
                start, own = 2 * (i * line + j * inputs) + k, tile * size + k
                for x in range(0, 6 * inputs, inputs):
                    _forth(below, start + x, line, terms, own + x, 6 * inputs)
                for at in range(own, own + size, 6 * inputs):
                    _forth(terms, at, inputs, terms, at, inputs)
        for panel in range(len(filters)):
            for term in range(36):
                start = (36 * panel + term) * inputs * LANES
                for tile in range(0, count, 4):
                    at = tile * size + term * inputs
                    a = b = c = d = no_sums()
                    for k in range(0, inputs, 2):
                        weights = start + k * LANES
                        a = add_pairs(a, terms, at + k, filters, weights)
                        b = add_pairs(b, terms, at + k + size, filters, weights)
                        c = add_pairs(c, terms, at + k + 2 * size, filters, weights)
                        d = add_pairs(d, terms, at + k + 3 * size, filters, weights)
                    at = (36 * tile + term) * LANES
                    store(sums, at, a)
                    store(sums, at + 36 * LANES, b)
                    store(sums, at + 72 * LANES, c)
                    store(sums, at + 108 * LANES, d)
            for tile in range(count):
                i, j = _corner(first + tile, height, width)
                for x in range(6):
                    _back(sums, (36 * tile + x) * LANES, 6 * LANES)
                for y in range(4):
                    _back(sums, (36 * tile + 6 * y) * LANES, LANES)
                for quarter in range(4):
                    y, x = quarter // 2, quarter % 2
                    at = (36 * tile + 12 * y + 2 * x) * LANES
                    upper = larger(load(sums, at), load(sums, at + LANES))
                    lower = larger(load(sums, at + 6 * LANES), load(sums, at + 7 * LANES))
                    best = _unscaled(larger(upper, lower))
                    at = ((i + y) * width + j + x) * outputs + panel * LANES
                    store_codes(codes, at, best, shrinkage, 2 * panel * LANES)
