"""The sums behind a Fisher vector, in one pass that stays in the cache.

NumPy's matrix products took 2.5 times as long for the maps of one patch.
"""

from typing import Any

import numba
import numpy as np

from napari_ovarian.features.kernels.simd import (
    LANES,
    aligned,
    larger,
    load,
    multiply_add,
    spread,
    store,
    zeros,
)

_RUN = 48  # descriptors at a time, a multiple of 6
_IMPOSSIBLE = -1e30
# A log odds is divided by 32, exponentiated by its series, and squared five times.
_SERIES = np.array([32.0**-4 / 24, 32.0**-3 / 6, 32.0**-2 / 2, 32.0**-1, 1], np.float32)
_NEGLIGIBLE = np.array([-17, np.exp(-16)], np.float32)  # a floor, and the odds that count as none

_kernel = numba.njit(nogil=True, cache=True, error_model="numpy")
_reduction = numba.njit(nogil=True, cache=True, fastmath=True)


def weighted_sums(
    descriptors: np.ndarray, learnt: dict[str, np.ndarray], bins: tuple[int, int]
) -> np.ndarray:
    """x, x² and 1, summed with the posteriors as weights: (*bins, 2 × length + 1, components).

    x is a descriptor's principal components.
    """
    priors, means, variances = (learnt[name] for name in ("priors", "means", "variances"))
    bias = np.log(priors) - 0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)
    components, length = means.shape
    terms = 2 * length + 1
    # The kernel works in whole runs of lanes and in sixes of rows, so it gets padded matrices.
    weights = aligned((terms + -terms % 6, components + -components % LANES))
    weights[terms - 1] = _IMPOSSIBLE
    weights[:terms, :components] = np.column_stack([means / variances, -0.5 / variances, bias]).T
    axes = aligned((descriptors.shape[2], length + -length % LANES))
    axes[:, :length] = learnt["axes"]
    sums = aligned((*bins, *weights.shape))
    scratch = aligned((_RUN, axes.shape[1])), aligned((_RUN, weights.shape[1]))
    descriptors = np.ascontiguousarray(descriptors, np.float32)
    _accumulate(descriptors, axes, learnt["centre"].reshape(length), weights, *scratch, sums)
    return sums[..., :terms, :components]


@_kernel
def _accumulate(
    descriptors: np.ndarray,
    axes: np.ndarray,
    centre: np.ndarray,
    weights: np.ndarray,
    x: np.ndarray,
    odds: np.ndarray,
    sums: np.ndarray,
) -> None:
    height, width, size = descriptors.shape
    rows, columns, terms, _ = sums.shape
    length = len(centre)
    run, powers = np.zeros((_RUN, size), np.float32), np.zeros((_RUN, terms), np.float32)
    for row, column in np.ndindex(rows, columns):
        top, bottom = -(-row * height // rows), -(-(row + 1) * height // rows)
        left, right = -(-column * width // columns), -(-(column + 1) * width // columns)
        total = (bottom - top) * (right - left)
        for first in range(0, total, _RUN):
            count = min(_RUN, total - first)
            for n in range(count):
                i, j = divmod(first + n, right - left)
                source, target = descriptors[top + i, left + j], run[n]
                for d in range(size):
                    target[d] = source[d]
            x[:] = 0
            _add_product(x, count, run, size, 1, axes, size)
            for n in range(count):
                source, linear, square = x[n], powers[n], powers[n, length:]
                for d in range(length):
                    linear[d] = source[d] - centre[d]
                for d in range(length):
                    square[d] = (source[d] - centre[d]) ** 2
                square[length] = 1
            odds[:] = 0
            _add_product(odds, count, powers, terms, 1, weights, terms)
            _softmax(odds, count)
            _add_product(sums[row, column], terms, powers, 1, terms, odds, count)


@_kernel
def _add_product(
    out: np.ndarray, rows: int, a: np.ndarray, down: int, across: int, b: np.ndarray, depth: int
) -> None:
    """Add `a`, read with these strides, times `b` to the first rows of `out`, six at a time."""
    width = out.shape[1]
    for lane in range(0, width, LANES):
        for row in range(0, rows, 6):
            s0 = s1 = s2 = s3 = s4 = s5 = zeros()
            for k in range(depth):
                line, at = load(b, k * width + lane), row * down + k * across
                s0 = multiply_add(spread(a, at), line, s0)
                s1 = multiply_add(spread(a, at + down), line, s1)
                s2 = multiply_add(spread(a, at + 2 * down), line, s2)
                s3 = multiply_add(spread(a, at + 3 * down), line, s3)
                s4 = multiply_add(spread(a, at + 4 * down), line, s4)
                s5 = multiply_add(spread(a, at + 5 * down), line, s5)
            at = row * width + lane
            for product in (s0, s1, s2, s3, s4, s5):
                store(out, at, load(out, at) + product)
                at += width


@_kernel
def _softmax(odds: np.ndarray, count: int) -> None:
    """In place, each of the first rows goes from log likelihoods to posteriors."""
    width = odds.shape[1]
    scalars = np.empty(count, np.float32)
    for n in range(count):
        scalars[n] = _largest(odds[n])
    for n in range(count):
        for at in range(n * width, (n + 1) * width, LANES):
            store(odds, at, _exp(load(odds, at) - spread(scalars, n)))
    for n in range(count):
        scalars[n] = np.float32(1) / _total(odds[n])
    for n in range(count):
        for at in range(n * width, (n + 1) * width, LANES):
            store(odds, at, multiply_add(load(odds, at), spread(scalars, n), zeros()))


@numba.njit(inline="always")
def _exp(logs: Any) -> Any:
    logs, value = larger(logs, spread(_NEGLIGIBLE, 0)), spread(_SERIES, 0)
    for term in range(1, len(_SERIES)):
        value = multiply_add(value, logs, spread(_SERIES, term))
    for _ in range(5):
        value = multiply_add(value, value, zeros())
    return larger(value - spread(_NEGLIGIBLE, 1), zeros())


@_reduction
def _largest(values: np.ndarray) -> float:
    best = values[0]
    for index in range(len(values)):
        best = values[index] if values[index] > best else best
    return best


@_reduction
def _total(values: np.ndarray) -> np.float32:
    total = np.float32(0)
    for index in range(len(values)):
        total += values[index]
    return total
