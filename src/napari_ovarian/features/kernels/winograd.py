"""A pooled layer by Winograd's minimal filtering, F(2 × 2, 3 × 3) (Lavin and Gray, 2016).

The four responses that are pooled need 16 products for each channel, and not 36. The products are
of 16-bit numbers, so this pays on processors that have no one instruction for products of bytes.
The sums are still exact, and the codes are the same as from `convolution.py`.
"""

from typing import Any

import numba
import numpy as np
from numba import types

from napari_ovarian.features.kernels.byte_lanes import (
    INSTRUCTIONS,
    accumulation,
    no_sums,
    store_codes,
)
from napari_ovarian.features.kernels.simd import (
    LANES,
    Lanes,
    aligned,
    call,
    intrinsic,
    larger,
    load,
    store,
)

_PAIRS = {"AVX-512": "avx512.pmaddw.d.512", "AVX2": "avx2.pmadd.wd", "SSSE3": "sse2.pmadd.wd"}
_G = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]])  # doubled, to be whole numbers
_RUN = 8  # places at a time, whose transforms stay in the cache
_MOST_INPUTS = 3000  # With more, four times a response might not fit in 32 bits.


def suits(inputs: int) -> bool:
    return INSTRUCTIONS in _PAIRS and inputs % LANES == 0 and inputs <= _MOST_INPUTS


class Winograd:
    """Filters (3, 3, inputs, outputs), with the shrinkage of their `Layer`."""

    def __init__(self, filters: np.ndarray, shrinkage: np.ndarray) -> None:
        terms = np.einsum("ay,bx,yxio->abio", _G, _G, filters, optimize=True)
        panels = terms.reshape(-1, 2, len(shrinkage), LANES).transpose(2, 0, 3, 1)
        self._panels = aligned(panels.shape, np.int16)
        self._panels[:] = panels
        self._shrinkage = shrinkage.copy()
        self._shrinkage[:, 0] /= 4  # Each response comes out four times as large.

    def encode(self, below: np.ndarray, step: int, codes: np.ndarray) -> None:
        terms = aligned((_RUN, 16, below.shape[2]), np.int16)
        sums = aligned((_RUN, 16, LANES), np.int32)
        _encode(below, step, self._panels, self._shrinkage, terms, sums, codes)


@accumulation
def _add_pairs(builder: Any, sums: Any, terms: Any, weights: Any) -> Any:
    name = f"llvm.x86.{_PAIRS[INSTRUCTIONS]}"
    return builder.add(sums, call(builder, name, sums.type, terms, weights))


@intrinsic
def _widened(typing: Any, codes: Any) -> Any:
    shorts = Lanes(types.int16)
    return shorts(codes), lambda context, builder, _, given: builder.zext(*given, shorts.vector)


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _encode(
    below: np.ndarray,
    step: int,
    filters: np.ndarray,
    shrinkage: np.ndarray,
    terms: np.ndarray,
    sums: np.ndarray,
    codes: np.ndarray,
) -> None:
    height, width, outputs = codes.shape
    inputs = below.shape[2]
    line, size = below.shape[1] * inputs, 16 * inputs
    for first in range(0, height * width, _RUN):
        count = min(_RUN, height * width - first)
        for place in range(count):
            i, j = divmod(first + place, width)
            for k in range(0, inputs, LANES):
                for x in range(4):  # The 4 × 4 codes are transformed down each column,
                    at = step * i * line + (step * j + x) * inputs + k
                    a, b = _widened(load(below, at)), _widened(load(below, at + line))
                    c = _widened(load(below, at + 2 * line))
                    d = _widened(load(below, at + 3 * line))
                    at = place * size + x * inputs + k
                    store(terms, at, a - c)
                    store(terms, at + 4 * inputs, b + c)
                    store(terms, at + 8 * inputs, c - b)
                    store(terms, at + 12 * inputs, b - d)
                for y in range(4):  # and then along each row.
                    at = place * size + 4 * y * inputs + k
                    a, b = load(terms, at), load(terms, at + inputs)
                    c, d = load(terms, at + 2 * inputs), load(terms, at + 3 * inputs)
                    store(terms, at, a - c)
                    store(terms, at + inputs, b + c)
                    store(terms, at + 2 * inputs, c - b)
                    store(terms, at + 3 * inputs, b - d)
        for panel in range(len(filters)):
            for term in range(16):
                start = (16 * panel + term) * inputs * LANES
                for place in range(0, count, 4):
                    at = place * size + term * inputs
                    p = q = r = s = no_sums()
                    for k in range(0, inputs, 2):
                        weights = start + k * LANES
                        p = _add_pairs(p, terms, at + k, filters, weights)
                        q = _add_pairs(q, terms, at + k + size, filters, weights)
                        r = _add_pairs(r, terms, at + k + 2 * size, filters, weights)
                        s = _add_pairs(s, terms, at + k + 3 * size, filters, weights)
                    at = (16 * place + term) * LANES
                    store(sums, at, p)
                    store(sums, at + 16 * LANES, q)
                    store(sums, at + 32 * LANES, r)
                    store(sums, at + 48 * LANES, s)
            for place in range(count):
                for y in range(4):  # The sums are transformed back along each row,
                    at = (16 * place + 4 * y) * LANES
                    q, r = load(sums, at + LANES), load(sums, at + 2 * LANES)
                    store(sums, at, load(sums, at) + q + r)
                    store(sums, at + LANES, q - r - load(sums, at + 3 * LANES))
                best = no_sums()
                for x in range(2):  # and then down both columns.
                    at = (16 * place + x) * LANES
                    q, r = load(sums, at + 4 * LANES), load(sums, at + 8 * LANES)
                    p = larger(load(sums, at) + q + r, q - r - load(sums, at + 12 * LANES))
                    best = larger(best, p) if x else p
                at = (first + place) * outputs + panel * LANES
                store_codes(codes, at, best, shrinkage, 2 * panel * LANES)
