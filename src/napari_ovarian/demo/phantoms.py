"""Drawn slides whose architecture and nuclei, not colour, caricature the five subtypes."""

from pathlib import Path

import numpy as np
import shapely

from napari_ovarian.demo.brushes import Canvas
from napari_ovarian.demo.histology import CARCINOMAS, stroma
from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.pyramid import write_pyramid


def draw_phantom(
    subtype: str, seed: int, size: int = 2048, mpp: float = 1.0, *, tumour_share: float = 1.0
) -> np.ndarray:
    """A piece of tissue on glass, as (size, size, 3) uint8 RGB at `mpp` microns per pixel.

    `subtype` is a subtype's code or "stroma". A `tumour_share` under 1 confines the tumour to a
    nodule with that share of the tissue. The outlines and the stain depend on the seed alone.
    """
    if subtype != "stroma" and subtype not in CARCINOMAS:
        raise OvarianError(
            f"There is no phantom of {subtype!r}; choose {', '.join(CARCINOMAS)} or stroma."
        )
    canvas = Canvas(size, mpp, tissue_outline(seed, size))
    rng = np.random.default_rng([seed, *subtype.encode()])
    stroma(canvas, rng)
    if subtype != "stroma" and tumour_share > 0:
        canvas.confine(tumour_outline(seed, size, tumour_share))
        CARCINOMAS[subtype](canvas, rng)
    return canvas.photograph(np.random.default_rng([seed, 0]))


def write_phantom(
    path: str | Path,
    subtype: str,
    seed: int,
    size: int = 2048,
    mpp: float = 1.0,
    *,
    tumour_share: float = 1.0,
) -> None:
    """Draw a phantom and save it as a pyramidal slide."""
    write_pyramid(draw_phantom(subtype, seed, size, mpp, tumour_share=tumour_share), path, mpp)


def tissue_outline(seed: int, size: int = 2048) -> shapely.Polygon:
    """The edge of a phantom's tissue, in (row, column) pixels."""
    points = _blob(np.random.default_rng([seed, 1]))
    points -= points.min(axis=0)
    return shapely.Polygon(size * (0.04 + 0.92 * points / points.max(axis=0)))


def tumour_outline(
    seed: int, size: int = 2048, tumour_share: float = 1.0
) -> shapely.Polygon | shapely.MultiPolygon:
    """The edge of a phantom's tumour, in (row, column) pixels."""
    tissue = tissue_outline(seed, size)
    if tumour_share >= 1:
        return tissue
    rng = np.random.default_rng([seed, 2])
    centre, points = size * rng.uniform(0.38, 0.62, 2), _blob(rng)
    small, large = 0.0, 2.0 * size
    for _ in range(20):
        radius = (small + large) / 2
        nodule = shapely.Polygon(centre + radius * points).intersection(tissue)
        small, large = (
            (radius, large) if nodule.area < tumour_share * tissue.area else (small, radius)
        )
    return nodule


def _blob(rng: np.random.Generator) -> np.ndarray:
    """The vertices of a lobed, slightly ragged shape of about unit radius."""
    turn = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    lobes = np.arange(2, 90)[:, None]
    waves = rng.normal(0, 0.24, lobes.shape) / lobes**1.45
    radius = np.exp((waves * np.cos(lobes * turn + rng.uniform(0, 7, lobes.shape))).sum(axis=0))
    return radius[:, None] * np.stack([np.cos(turn), np.sin(turn)], axis=1)
