import numpy as np
import pytest

from napari_ovarian.demo.phantoms import draw_phantom
from napari_ovarian.features.encoders.network import SparseNetwork
from napari_ovarian.features.encodings.max_pooling import MaxPooling
from napari_ovarian.features.encodings.moments import Moments
from napari_ovarian.features.extractor import Extractor
from napari_ovarian.features.pooling import LONGEST, Pooling
from napari_ovarian.features.restaining import restain


@pytest.fixture(scope="module")
def image():
    return draw_phantom("EC", 0, size=384)[100:258, 100:282]  # 6 × 7 cells of 24, and the margin


def extractor(span=3, encoding=Moments, **settings):
    encoder = SparseNetwork(layers=(1, 2, 3), **settings).at_view(0)
    return Extractor(encoder, (encoding(),) * 3, Pooling(span=span))


@pytest.mark.parametrize("encoding", [Moments, MaxPooling])
@pytest.mark.parametrize(("span", "orientations"), [(1, 1), (3, 1), (3, 4)])
def test_a_patch_in_a_block_equals_the_patch_alone(image, span, orientations, encoding):
    parts = extractor(span, encoding, orientations=orientations)
    corners, size = np.array([[0, 0], [3, 4], [1, 2]]), 24 * span + 14
    alone = [parts.transform(image[y : y + size, x : x + size]) for y, x in corners * 24]
    np.testing.assert_allclose(parts.windows(image, 24, corners), alone, atol=2e-4)


def test_eight_orientations_make_a_vector_blind_to_turns_and_flips(image):
    parts, patch = extractor(orientations=8), image[:86, :86]
    turned = np.rot90(patch)[::-1]
    np.testing.assert_allclose(parts.transform(patch), parts.transform(turned), atol=2e-4)
    assert not np.allclose(extractor().transform(patch), extractor().transform(turned), atol=2e-4)


def test_moments_equal_plain_numpy_in_each_bin():
    codes = np.random.default_rng(0).random((8, 14, 5), "f4")[1:7, 1:13]
    found = Moments().normalise(Moments().statistics(codes, (2, 3)).reshape(6, -1))
    bins = codes.reshape(2, 3, 3, 4, 5)
    expected = np.concatenate([np.sqrt(bins.mean((1, 3))), bins.std((1, 3))], axis=2)
    np.testing.assert_allclose(found, expected.reshape(6, -1), atol=1e-5)


def test_the_pyramid_weighs_its_levels_as_the_paper_does():
    vector = Pooling(levels=3).vectors(MaxPooling(), np.ones((1, 4, 4, 1), "f4"))[0]
    shares = [(level**2).sum() for level in np.split(vector, [1, 5])]
    np.testing.assert_allclose(shares, [0.25, 0.25, 0.5], rtol=1e-5)


def test_a_long_pyramid_is_folded_and_keeps_its_length():
    maxima = np.random.default_rng(0).random((2, 4, 4, 2000), "f4")
    vectors = Pooling(levels=3).vectors(MaxPooling(), maxima)
    assert vectors.shape == (2, LONGEST)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=0.04)


def test_restaining_equals_plain_numpy_when_only_the_sharpness_changes(image):
    patch, rng = image[:86, :86], np.random.default_rng(3)
    found = restain(patch, rng, strength=0, turn=False)
    twin = np.random.default_rng(3)
    twin.normal(size=16)
    density = np.pad(-np.log((patch + 16.0) / 271), ((1, 1), (1, 1), (0, 0)), "edge")
    around = (density[:-2, 1:-1] + density[2:, 1:-1] + density[1:-1, :-2] + density[1:-1, 2:]) / 4
    mixed = density[1:-1, 1:-1] + twin.uniform(-0.5, 0.8) * (around - density[1:-1, 1:-1])
    np.testing.assert_allclose(found, np.clip(271 * np.exp(-mixed) - 16, 0, 255), atol=1)
    assert np.abs(restain(patch, rng, turn=False).mean() - patch.mean()) > 1


def test_at_half_scale_a_patch_in_a_block_still_equals_the_patch_alone(image):
    encoder = SparseNetwork(dictionary="coarse", layers=(3, 5), half_scale=True).at_view(0)
    parts, image = Extractor(encoder, (Moments(),) * 2, Pooling(span=3)), image[:156, :180]
    corners = np.array([[0, 0], [2, 3], [1, 2]])
    alone = [parts.transform(image[y : y + 108, x : x + 108]) for y, x in corners * 24]
    np.testing.assert_allclose(parts.windows(image, 24, corners), alone, atol=2e-4)


def test_codes_of_either_scale_lie_over_what_caused_them():
    encoder = SparseNetwork(half_scale=True).at_view(0)
    glass = np.full((128 + 36, 128 + 36, 3), 240, np.uint8)
    spot = glass.copy()
    spot[18:, 18:][32:48, 80:96] = 120, 60, 150
    change = encoder.transform(spot)[0] != encoder.transform(glass)[0]
    for scale in 0, 1:
        rows, columns = np.nonzero(change[:, scale::2].any(axis=2))
        np.testing.assert_allclose([8 * rows.mean() + 4, 8 * columns.mean() + 4], [40, 88], atol=3)


def test_neither_half_of_the_default_vector_drowns_the_other(image):
    roots, spreads = np.split(
        Moments().transform(SparseNetwork().at_view(0).transform(image)[0][0]), 2
    )
    assert 0.3 < np.linalg.norm(roots) / np.linalg.norm(spreads) < 3
