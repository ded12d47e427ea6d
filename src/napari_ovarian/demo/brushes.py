"""The kernels that paint phantoms: everything in one is an ellipse of two stains."""

import math

import numba
import numpy as np
import shapely
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

# Optical densities in red, green and blue of a unit of each stain.
HAEMATOXYLIN = np.array([0.66, 0.80, 0.30])
EOSIN = np.array([0.07, 0.88, 0.36])


class Canvas:
    """Amounts of haematoxylin and eosin. Points are complex, row + 1j * column, in microns."""

    def __init__(self, size: int, mpp: float, tissue: shapely.Geometry) -> None:
        self.size, self.mpp, self.span = size, mpp, size * mpp
        self.stains = np.zeros((size, size, 2), np.float32)
        self.confine(tissue)

    def confine(self, outline: shapely.Geometry) -> None:
        """Restrict all later painting to an outline, given in pixels."""
        image = Image.new("L", (self.size, self.size))
        for part in shapely.get_parts(outline):
            corners = shapely.get_coordinates(part)[:, ::-1]
            ImageDraw.Draw(image).polygon(corners.ravel().tolist(), fill=1)
        self.outline, self.stencil = outline, np.array(image)

    def room(self, points: np.ndarray) -> np.ndarray:
        """How far inside the outline each point is; 0 outside."""
        places = shapely.points(points.real / self.mpp, points.imag / self.mpp)
        depth = shapely.distance(self.outline.simplify(2).boundary, places) * self.mpp
        return np.where(shapely.contains(self.outline, places), depth, 0)

    def wash(self, stains: tuple[float, float]) -> None:
        for index, amount in enumerate(stains):
            np.copyto(self.stains[..., index], amount, where=self.stencil.view(bool))

    def dab(
        self,
        centres: np.ndarray,
        radii: tuple[ArrayLike, ArrayLike],
        angle: ArrayLike,
        stains: tuple[ArrayLike, ArrayLike],
        rim: tuple[float, float] = (0, 0),
        packed: bool = False,
    ) -> None:
        """Paint ellipses in order, with more stain at their rims. Packed ones become polygons."""
        lengths = [np.divide(length, self.mpp) for length in (centres.real, centres.imag, *radii)]
        columns = np.broadcast_arrays(*lengths, angle, *stains, *rim)
        ellipses = np.stack([column.ravel() for column in columns], axis=1).astype(np.float32)
        nearest = np.full(self.stencil.shape if packed else (0, 0), np.inf, np.float32)
        _paint(self.stains, self.stencil, ellipses, nearest, max(1.0, 1.1 / self.mpp))

    def photograph(self, rng: np.random.Generator) -> np.ndarray:
        """RGB, with a random strength and hue for each stain and for the lamp."""
        dyes = np.stack([HAEMATOXYLIN, EOSIN]) * rng.uniform(0.8, 1.2, (2, 1))
        dyes += rng.normal(0, 0.025, (2, 3))
        lamp = rng.uniform(240, 247) + rng.uniform(-1.5, 1.5, (3, 1))
        light = (lamp * np.exp(-np.arange(1024) / 256)).astype(np.uint8)
        grain = rng.normal(0, 1, (509, 503))
        for axis in (0, 1):
            shifts = range(max(2, round(1 / self.mpp)))
            grain = np.sum([np.roll(grain, shift, axis) for shift in shifts], axis=0)
        grain = 1 + 0.11 * grain / grain.std()
        rgb = np.empty((*self.stencil.shape, 3), np.uint8)
        _expose(self.stains, (256 * dyes).astype(np.float32), grain.astype(np.float32), light, rgb)
        return rgb


@numba.njit(nogil=True, cache=True, fastmath={"contract", "arcp", "afn"}, error_model="numpy")
def _paint(
    stains: np.ndarray, stencil: np.ndarray, ellipses: np.ndarray, nearest: np.ndarray, line: float
) -> None:
    height, width = stencil.shape
    for n in range(len(ellipses)):
        e = ellipses[n]
        row, column, long, short = e[0], e[1], e[2], e[3]
        cos, sin = math.cos(e[4]), math.sin(e[4])
        down = math.hypot(long * cos, short * sin) + 1
        across = math.hypot(long * sin, short * cos) + 1
        for i in range(max(0, int(row - down)), min(height, int(row + down) + 1)):
            for j in range(max(0, int(column - across)), min(width, int(column + across) + 1)):
                u = ((i + 0.5 - row) * cos + (j + 0.5 - column) * sin) / long
                v = ((j + 0.5 - column) * cos - (i + 0.5 - row) * sin) / short
                depth = (1 - math.sqrt(u * u + v * v)) * short  # in pixels, below the edge
                if depth <= -0.5 or not stencil[i, j]:
                    continue
                if len(nearest):  # the edge is halfway to the nearest neighbour
                    distance = short - depth
                    depth = min(depth, (nearest[i, j] - distance) / 2 + line / 2)
                    nearest[i, j] = min(nearest[i, j], distance)
                cover = max(0.0, min(1.0, depth + 0.5))
                rim = max(0.0, min(1.0, line + 0.5 - depth))
                stains[i, j, 0] += cover * (e[5] + rim * e[7] - stains[i, j, 0])
                stains[i, j, 1] += cover * (e[6] + rim * e[8] - stains[i, j, 1])


@numba.njit(nogil=True, cache=True)
def _expose(
    stains: np.ndarray, dyes: np.ndarray, grain: np.ndarray, light: np.ndarray, rgb: np.ndarray
) -> None:
    """Beer and Lambert's law, from a table of the light that each density lets through."""
    for i in range(rgb.shape[0]):
        grains = grain[i % grain.shape[0]]
        for j in range(rgb.shape[1]):
            uneven = grains[j % len(grains)]
            for c in range(3):
                density = uneven * (stains[i, j, 0] * dyes[0, c] + stains[i, j, 1] * dyes[1, c])
                rgb[i, j, c] = light[c, max(0, min(1023, int(density)))]
