"""Augmentations that remove a patch's finest detail, as a scanner or an archive might.

None of them is JPEG or a Gaussian blur, because the benchmarks test with those.
"""

import imagecodecs
import numpy as np
import scipy

_TO_LUMA = np.array(
    [[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32
)
_TO_RGB = np.linalg.inv(_TO_LUMA)


def compressed(patch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    quality = int(rng.integers(30, 85))
    data = imagecodecs.webp_encode(patch, quality, lossless=False, method=0)
    return imagecodecs.webp_decode(data)


def band_limited(patch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Some grain, then a steep cut of the finest brightness and of much coarser colour."""
    brightness, colour = rng.uniform(0.6, 1.4), 0.12 * 5 ** rng.random()
    steepness, roundness, grain = rng.uniform(3, 10), rng.uniform(1, 3), rng.uniform(0, 5)
    planes = _planes(patch)
    planes += grain * rng.standard_normal(planes.shape, np.float32)
    return _low_passed(planes, (brightness, colour, colour), steepness, roundness)


def softened(patch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Contrast that fades gradually towards the finest detail, as through a poorer lens."""
    return _low_passed(_planes(patch), (rng.uniform(0.4, 1),) * 3, rng.uniform(1.5, 3))


DEGRADATIONS = compressed, band_limited, softened


def _planes(patch: np.ndarray) -> np.ndarray:
    """Brightness and two colours."""
    return (_TO_LUMA @ patch.reshape(-1, 3).T).reshape(3, *patch.shape[:2])


def _low_passed(
    planes: np.ndarray, cuts: tuple[float, ...], steepness: float, roundness: float = 2
) -> np.ndarray:
    """Back in RGB, after a Butterworth filter. A cut of 1 is the finest frequency there is."""
    _, height, width = planes.shape
    down, across = 2 * np.abs(np.fft.fftfreq(height))[:, None], 2 * np.fft.rfftfreq(width)
    frequency = (down**roundness + across**roundness).astype(np.float32) ** (1 / roundness)
    gains = np.stack([1 / (1 + (frequency / cut) ** steepness) for cut in cuts])
    planes = scipy.fft.irfft2(scipy.fft.rfft2(planes) * gains, (height, width))
    rgb = planes.reshape(3, -1).T @ _TO_RGB.T
    return np.rint(rgb).clip(0, 255).astype(np.uint8).reshape(height, width, 3)
