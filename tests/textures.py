"""Drawn images whose classes have one colour, and differ only in texture."""

import numpy as np
from PIL import Image

PURPLE = 150, 130, 210


def stripes(rng, size, period, upright):
    wave = np.sin(2 * np.pi * (np.arange(size) / period + rng.random()))
    return np.broadcast_to(wave if upright else wave[:, None], (size, size))


def stained(rng, pattern):
    pixels = np.add(PURPLE, (pattern + rng.normal(0, 2, pattern.shape))[..., None])
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def field_of_view(rng, label, size):
    """Of the class "upright" or "level", which is the direction of its stripes."""
    return stained(rng, 30 * stripes(rng, size, 14, label == "upright"))


def write_cohort(folder, images):
    """Each (label, image) is a patient of its own, at 0.25 µm per pixel."""
    lines = ["path,label,patient,mpp"]
    for index, (label, image) in enumerate(images):
        image.save(folder / f"{index}.png", compress_level=0)
        lines.append(f"{index}.png,{label},{index},0.25")
    (folder / "cohort.csv").write_text("\n".join(lines))
    return folder / "cohort.csv"
