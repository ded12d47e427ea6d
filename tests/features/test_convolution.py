import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from napari_ovarian.features.kernels.convolution import DENSITY, DENSITY_STEP, Layer, density_codes
from napari_ovarian.features.kernels.simd import has


def plain(below, filters, gains, thresholds):
    windows = sliding_window_view(below.astype(int), filters.shape[:2], (0, 1))
    responses = np.einsum("hwcij,ijco->hwo", windows, filters)
    if len(filters) == 3:
        rows, columns = len(responses) // 2, responses.shape[1] // 2
        responses = (
            responses[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2, -1).max((1, 3))
        )
    return np.floor(np.clip(responses.astype("f4") * gains - thresholds, 0, 127) + 0.5)


def layer(shape, size, inputs, outputs):
    rng = np.random.default_rng(0)
    below = rng.integers(128, size=(*shape, inputs), dtype=np.uint8)
    filters = rng.integers(-128, 128, (size, size, inputs, outputs), np.int8)
    gains = rng.uniform(0.005, 0.02, outputs).astype("f4") / (size * inputs**0.5)
    return below, filters, gains, rng.normal(0, 20, outputs).astype("f4")


LAYERS = [(3, 4, 32), (3, 4, 64), (3, 32, 64), (3, 96, 32), (1, 64, 96)]


@pytest.mark.parametrize("shape", [(4, 4), (5, 9), (22, 12), (18, 61)])
@pytest.mark.parametrize("kind", LAYERS)
def test_a_layer_equals_plain_numpy_in_every_bit(shape, kind):
    below, *learnt = layer(shape, *kind)
    codes = Layer(*learnt).encode(below)
    np.testing.assert_array_equal(codes, plain(below, *learnt))
    assert len(np.unique(codes)) > 10


def test_a_step_of_one_gives_the_codes_between():
    below, *learnt = layer((9, 13), 3, 32, 64)
    codes = Layer(*learnt).encode(below, step=1)
    for y, x in np.ndindex(2, 2):
        np.testing.assert_array_equal(codes[y::2, x::2], plain(below[y:, x:], *learnt))


@pytest.mark.parametrize("weight", [-128, 127])
def test_the_largest_products_do_not_saturate(weight):
    filters = np.full((3, 3, 96, 32), weight, np.int8)
    exact = np.full(32, 9 * 96 * 127 * weight, "f4")
    largest = Layer(filters, np.ones(32, "f4"), exact - 50)
    assert (largest.encode(np.full((4, 4, 96), 127, np.uint8)) == 50).all()


@pytest.mark.parametrize("weight", [-128, 127])
def test_the_most_extreme_filters_and_codes_are_exact(weight):
    """Winograd's transforms are largest for alternating signs, and its sums for equal ones."""
    rng = np.random.default_rng(0)
    filters = np.repeat(rng.choice([weight, -1 - weight], (3, 3, 1, 64)), 32, 2).astype(np.int8)
    filters[..., 17:, :] //= 2  # This leaves it just within the limit of `winograd.suits`.
    filters[..., 0] = filters[..., 0].max(axis=(0, 1))
    below = np.repeat(rng.choice([0, 127], (40, 41, 1)), 32, 2).astype(np.uint8)
    below[:8] = 127
    learnt = filters, np.full(64, 1.5e-5, "f4"), np.full(64, -64, "f4")
    np.testing.assert_array_equal(Layer(*learnt).encode(below), plain(below, *learnt))


def test_pixels_become_densities_that_fill_the_range_of_codes():
    image = np.arange(768).reshape(16, 16, 3).astype(np.uint8)
    codes = density_codes(image[::-1])[::-1]
    np.testing.assert_allclose(codes[..., :3], DENSITY[image] / DENSITY_STEP, atol=0.5)
    assert (codes.min(), codes.max(), codes[..., 3].any()) == (0, 127, False)


def test_other_shapes_are_refused_before_the_unchecked_kernel():
    below, filters, gains, thresholds = layer((8, 8), 3, 32, 64)
    for bad in below[..., :16], below[:3], np.tile(below, 2):
        with pytest.raises(ValueError, match="do not fit"):
            Layer(filters, gains, thresholds).encode(bad)
    for bad in filters[:2, :2], filters[:, :1], filters[..., :40]:
        with pytest.raises(ValueError, match="do not fit"):
            Layer(bad, gains, thresholds)


@pytest.mark.parametrize(
    ("instructions", "features"),
    [
        ("portable", ""),
        ("SSSE3", "ssse3"),
        ("AVX2", "avx2"),
        ("AVX-VNNI", "avxvnni"),
        ("AVX-512", "avx512f,avx512bw"),
    ],
)
def test_plainer_processors_give_the_same_codes(tmp_path, instructions, features):
    features = features.split(",") if features else []
    if not all(map(has, features)):
        pytest.skip(f"this processor cannot run {instructions}")
    check = (
        "from tests.features.test_convolution import *\n"
        "from napari_ovarian.features.kernels.byte_lanes import INSTRUCTIONS\n"
        f"assert INSTRUCTIONS == {instructions!r}\n"
        "for kind in LAYERS: test_a_layer_equals_plain_numpy_in_every_bit((18, 61), kind)\n"
        "test_a_step_of_one_gives_the_codes_between()\n"
        "for weight in -128, 127: test_the_largest_products_do_not_saturate(weight)\n"
        "for weight in -128, 127: test_the_most_extreme_filters_and_codes_are_exact(weight)"
    )
    plainer = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": ",".join(f"+{feature}" for feature in features),
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    assert subprocess.run([sys.executable, "-c", check], env=os.environ | plainer).returncode == 0
