"""Random crops of a field, with the maps to be learnt."""

import numba
import numpy as np

from napari_ovarian.cells.network import OUTPUT_STRIDE
from napari_ovarian.cells.nuclei import TUMOUR
from scripts.cells.alterations import fragmented, infiltrate, recoloured, with_dark_cytoplasm

SIZE = 144
PEAK_WIDTH, CLASS_WIDTH = 3.2, 4.0  # pixels: the standard deviations of a dot's two Gaussians
EDGE = 2.5  # pixels. People dot a nucleus that the edge cuts, on the part that they can see.
# Breast carcinoma has large, pale nuclei in solid sheets, so size alone would tell them from
# lymphocytes. These shares of the altered crops are made to look like other tumours.
SHRUNK, INFILTRATED = 0.5, 0.5  # of those that are mostly epithelium
FRAGMENTED = {True: 0.3, False: 0.1}  # by whether they are mostly epithelium
DARKENED = 0.4


def crop(field, rng, altered):
    """An image, its peaks' heights, and each class's weight at each place.

    Every crop is turned and restained. An `altered` one is also made less like breast.
    """
    shape, place = np.array(field.image.shape[:2]), rng.uniform(-1.15, 1.15, 2).clip(-1, 1)
    near = np.abs(field.dots - shape / 2 - place * (shape - SIZE) / 2).max(axis=1) < 0.6 * SIZE
    epithelial = field.classes[near, TUMOUR].sum() > near.sum() / 2
    scale = np.exp(rng.uniform(-0.25 if altered else -0.14, 0.14))
    if altered and epithelial and rng.random() < SHRUNK:
        scale = rng.uniform(0.58, 0.85)
    matrix = _turned(rng, 0.25 if altered else 0.08) / scale
    centre = shape / 2 + place * np.maximum(shape / 2 - 0.44 * SIZE / scale, 0)
    corner = centre - matrix @ [SIZE / 2, SIZE / 2]
    image, outside = _warped(field.image, matrix, corner)
    dots = (field.dots - corner) @ np.linalg.inv(matrix).T
    seen = ((dots >= -EDGE) & (dots < SIZE + EDGE)).all(axis=1)
    dots, classes = dots[seen].clip(EDGE, SIZE - EDGE), field.classes[seen]
    if altered and epithelial and rng.random() < INFILTRATED:
        dots, classes = infiltrate(image, dots, classes, field, rng)
    if altered and rng.random() < FRAGMENTED[epithelial]:
        image, kept = fragmented(image, dots, rng)
        dots, classes = dots[kept], classes[kept]
    if altered and rng.random() < DARKENED:
        image = with_dark_cytoplasm(image, rng)
    image = recoloured(image, rng)
    image[outside] = 255
    peaks = _blobs(dots, np.ones((len(dots), 1)), OUTPUT_STRIDE // 2, PEAK_WIDTH)
    return image, peaks, _blobs(dots, classes, OUTPUT_STRIDE, CLASS_WIDTH)


def _turned(rng, most_stretch):
    """A matrix that turns and mirrors. It may also stretch, which makes long, crowded nuclei."""
    stretch = rng.triangular(-most_stretch, 0, most_stretch)
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
    cos, sin = np.cos(angle), np.sin(angle)
    turn = np.array([[cos, -sin], [sin, cos]]) * [1, rng.choice([-1, 1])]
    return turn * np.exp([[stretch], [-stretch]])


@numba.njit(cache=True, fastmath=True)
def _warped(image, matrix, corner):
    """A crop, and where it is outside the image. Pillow takes as long as the learning does."""
    height, width, _ = image.shape
    warped, outside = np.empty((SIZE, SIZE, 3), np.uint8), np.empty((SIZE, SIZE), np.bool_)
    for i in range(SIZE):
        for j in range(SIZE):
            y = corner[0] + matrix[0, 0] * (i + 0.5) + matrix[0, 1] * (j + 0.5) - 0.5
            x = corner[1] + matrix[1, 0] * (i + 0.5) + matrix[1, 1] * (j + 0.5) - 0.5
            outside[i, j] = not (-0.5 <= y <= height - 0.5 and -0.5 <= x <= width - 0.5)
            y, x = min(max(y, 0), height - 1.001), min(max(x, 0), width - 1.001)
            top, left = int(y), int(x)
            # Eased weights blur less than linear ones.
            y, x = (y - top) ** 2 * (3 - 2 * (y - top)), (x - left) ** 2 * (3 - 2 * (x - left))
            for c in range(3):
                above = (1 - x) * image[top, left, c] + x * image[top, left + 1, c]
                below = (1 - x) * image[top + 1, left, c] + x * image[top + 1, left + 1, c]
                warped[i, j, c] = (1 - y) * above + y * below + 0.5
    return warped, outside


@numba.njit(cache=True)
def _blobs(dots, values, stride, width):
    """A map in which each place has the values of the nearest dot, times a Gaussian."""
    side, reach = SIZE // stride, int(3 * width / stride) + 1
    heights = np.zeros((side, side), np.float32)
    blobs = np.zeros((side, side, values.shape[1]), np.float32)
    for k in range(len(dots)):
        row, column = int(dots[k, 0] / stride), int(dots[k, 1] / stride)
        for i in range(max(row - reach, 0), min(row + reach + 1, side)):
            for j in range(max(column - reach, 0), min(column + reach + 1, side)):
                down, across = (i + 0.5) * stride - dots[k, 0], (j + 0.5) * stride - dots[k, 1]
                height = np.exp(-(down**2 + across**2) / (2 * width**2))
                if height > heights[i, j]:
                    heights[i, j] = height
                    for c in range(values.shape[1]):
                        blobs[i, j, c] = height * values[k, c]
    return blobs
