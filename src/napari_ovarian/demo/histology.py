"""Caricatures of ovarian stroma and of the five carcinomas. Lengths are in microns."""

import numpy as np
from numpy.random import Generator

from napari_ovarian.demo.brushes import Canvas

_CYTOPLASM = (0.26, 0.36)  # haematoxylin and eosin
_LUMEN = (0.01, 0.02)


def stroma(canvas: Canvas, rng: Generator) -> None:
    """Whorls of collagen with spindle cells and a few small vessels."""
    canvas.wash((0.06, 0.3))
    flow = _Waves(rng, 420)
    fibres = _scatter(rng, canvas.span, 15)
    tone = 0.42 + 0.06 * _Waves(rng, 300)(fibres)
    canvas.dab(
        fibres,
        (_vary(rng, 22, 0.3, fibres), _vary(rng, 1.9, 0.35, fibres)),
        flow(fibres) + rng.normal(0, 0.12, fibres.shape),
        (0.07, tone * _vary(rng, 1, 0.42, fibres)),
    )
    cells = _scatter(rng, canvas.span, 21, jitter=0.6)
    _nuclei(canvas, rng, cells, (5.2, 1.5), flow(cells), spread=0.22)
    vessels = _scatter(rng, canvas.span, 330, jitter=0.5)
    radius = _vary(rng, 11, 0.35, vessels)
    canvas.dab(vessels, (1.6 * radius, radius), flow(vessels), _LUMEN, rim=(0.3, 0.7))
    blood = vessels + 0.4 * radius * _noise(rng, (7, len(vessels)))
    canvas.dab(blood, (3, 2.6), 0, (0.02, 1.25))


def high_grade_serous(canvas: Canvas, rng: Generator) -> None:
    """Solid sheets cut by slits, with large nuclei of very unequal size."""
    cells = _in_nests(rng, _scatter(rng, canvas.span, 12.5, jitter=0.3))
    canvas.dab(cells, (11, 10), 0, _cytoplasm(rng, cells))
    _nuclei(canvas, rng, cells, (4.7, 3.6), _any_angle(rng, cells), spread=0.27)
    giants = cells[rng.random(len(cells)) < 0.012]
    _nuclei(canvas, rng, giants, (9.5, 7), _any_angle(rng, giants), spread=0.2)
    starts = cells[rng.random(len(cells)) < 0.014]
    heading = _Waves(rng, 500)(starts) + rng.normal(0, 0.25, (12, len(starts))).cumsum(axis=0)
    slits = starts + (_vary(rng, 7, 0.3, starts) * np.exp(1j * heading)).cumsum(axis=0)
    taper = np.sin(np.linspace(0.3, np.pi - 0.3, 12))[:, None]
    canvas.dab(slits, (10, _vary(rng, 3.8, 0.3, starts) * taper), heading, _LUMEN)


def low_grade_serous(canvas: Canvas, rng: Generator) -> None:
    """Small papillae in clear spaces, with small uniform nuclei and psammoma bodies."""
    nests = _Waves(rng, 900)
    spaces = _scatter(rng, canvas.span, 14, jitter=0.1)
    spaces = spaces[abs(nests(spaces)) > 0.2]
    canvas.dab(spaces[canvas.room(spaces) > 24], (13, 13), 0, _LUMEN)
    centres = _scatter(rng, canvas.span, 52, jitter=0.15)
    centres = centres[(abs(nests(centres)) > 0.28) & (canvas.room(centres) > 34)]
    cells, outward, papillae = _rings(canvas, rng, centres, radius=22, wall=6, pitch=8)
    _fill(canvas, cells, papillae, (0.07, 0.45))
    canvas.dab(cells, (6.5, 5), outward, _cytoplasm(rng, cells))
    _nuclei(canvas, rng, cells, (3, 2.6), outward, spread=0.05)
    cores = centres + 4 * _noise(rng, (2, len(centres)))
    _nuclei(canvas, rng, cores, (3.6, 1.4), _any_angle(rng, cores), spread=0.15)
    calcified = centres[rng.random(len(centres)) < 0.035]
    for layer in (14, 10, 6):
        canvas.dab(calcified, (layer, layer), 0, (0.9, 0.5), rim=(0.8, 0.1))


def endometrioid(canvas: Canvas, rng: Generator) -> None:
    """Round glands back to back, lined by columnar cells with stratified, elongated nuclei."""
    centres = _scatter(rng, canvas.span, 112, jitter=0.1)
    cells, outward, glands = _rings(canvas, rng, centres, radius=49, wall=12, pitch=4.8)
    _fill(canvas, cells, glands)
    canvas.dab(cells, (16, 4.6), outward, _cytoplasm(rng, cells))
    basal = cells + rng.uniform(-3, 10, cells.shape) * np.exp(1j * outward)
    _nuclei(canvas, rng, basal, (5.4, 2.1), outward, spread=0.12)


def clear_cell(canvas: Canvas, rng: Generator) -> None:
    """Sheets of polygonal cells with clear cytoplasm and sharp borders, and hyaline globules."""
    cells = _in_nests(rng, _scatter(rng, canvas.span, 21, jitter=0.22))
    clear = _vary(rng, 0.07, 0.5, cells)
    canvas.dab(cells, (18, 18), 0, (clear / 2, clear), rim=(0.25, 0.6), packed=True)
    off_centre = cells + 2.2 * _noise(rng, cells.shape)
    _nuclei(canvas, rng, off_centre, (3.9, 3.3), _any_angle(rng, cells), spread=0.15)
    globules = cells[rng.random(len(cells)) < 0.015]
    radius = _vary(rng, 8, 0.3, globules)
    canvas.dab(globules, (radius, radius), 0, (0.08, 0.95))


def mucinous(canvas: Canvas, rng: Generator) -> None:
    """Cysts of mucin, lined by one row of tall pale cells with small basal nuclei."""
    spacing = np.clip(canvas.outline.area**0.5 * canvas.mpp / 4, 125, 215)  # to fill a nodule too
    centres = _scatter(rng, canvas.span, spacing, jitter=0.12)
    cells, outward, cysts = _rings(canvas, rng, centres, radius=0.46 * spacing, wall=22, pitch=7.5)
    _fill(canvas, cells, cysts, (0.07, 0.06))
    wisps = (cysts + rng.uniform(0.1, 0.65, cells.shape) * (cells - cysts))[::3]
    canvas.dab(wisps, (_vary(rng, 12, 0.3, wisps), 2.4), outward[::3] + np.pi / 2, (0.1, 0.09))
    base = cells + 15 * np.exp(1j * outward)
    canvas.dab(base, (8, 6), outward, _cytoplasm(rng, cells))
    canvas.dab(cells, (19, 4.6), outward, (0.09, _vary(rng, 0.1, 0.3, cells)), rim=(0.12, 0.26))
    _nuclei(canvas, rng, base, (3.4, 2.6), outward, spread=0.08)


CARCINOMAS = {
    "HGSC": high_grade_serous,
    "LGSC": low_grade_serous,
    "EC": endometrioid,
    "CC": clear_cell,
    "MC": mucinous,
}


class _Waves:
    """A smooth random function of position, of about unit spread."""

    def __init__(self, rng: Generator, wavelength: float) -> None:
        self.vectors = _noise(rng, (8, 1)) * 4.5 / wavelength
        self.phases = rng.uniform(0, 2 * np.pi, (8, 1))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return np.cos((self.vectors * points).real + self.phases).sum(axis=0) / 2


def _noise(rng: Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def _vary(rng: Generator, typical: float, spread: float, like: np.ndarray) -> np.ndarray:
    return typical * rng.lognormal(0, spread, like.shape)


def _any_angle(rng: Generator, like: np.ndarray) -> np.ndarray:
    return rng.uniform(0, np.pi, like.shape)


def _cytoplasm(rng: Generator, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _vary(rng, _CYTOPLASM[0], 0.14, cells), _vary(rng, _CYTOPLASM[1], 0.14, cells)


def _scatter(rng: Generator, span: float, spacing: float, jitter: float = 0.4) -> np.ndarray:
    """Points about `spacing` apart all over the canvas, in random order: a warped honeycomb."""
    steps = np.arange(-int(span / spacing) - 2, int(span / spacing) + 3)
    lattice = (steps[:, None] + steps * np.exp(1j * np.pi / 3)).ravel() + rng.random()
    points = spacing * lattice * np.exp(1j * rng.uniform(0, np.pi))
    points = points[np.maximum(abs(points.real), abs(points.imag)) < span / 2 + spacing]
    points += spacing * jitter * _noise(rng, points.shape) + span * (0.5 + 0.5j)
    if jitter < 0.2:  # too little to hide the lattice
        down, across = _Waves(rng, 7 * spacing), _Waves(rng, 7 * spacing)
        points += 0.16 * spacing * (down(points) + 1j * across(points))
    return rng.permutation(points)


def _in_nests(rng: Generator, points: np.ndarray) -> np.ndarray:
    """Leave winding septa of stroma free."""
    return points[abs(_Waves(rng, 1100)(points)) > 0.13]


def _rings(
    canvas: Canvas, rng: Generator, centres: np.ndarray, radius: float, wall: float, pitch: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cells `pitch` apart on uneven rings, the way that each cell faces, and its ring's centre.

    A ring flattens so as to stay `wall` short of halfway to its neighbours, and of the edge.
    """
    from scipy.spatial import KDTree

    radii = np.minimum(_vary(rng, radius, 0.16, centres), 0.9 * canvas.room(centres) - wall)
    centres, radii = centres[radii > 0.3 * radius], radii[radii > 0.3 * radius]
    counts = np.ceil(2 * np.pi * radii / pitch).astype(int)
    ring = np.repeat(np.arange(len(centres)), counts)
    turn = 2 * np.pi * np.arange(len(ring)) / counts[ring]
    lobes = np.array([2, 3, 5])[:, None]
    waves = (0.17 / lobes * _noise(rng, (3, len(centres))))[:, ring]
    places = np.stack([centres.real, centres.imag], axis=1)
    _, nearest = KDTree(places).query(places, k=range(2, 8))
    neighbours = (np.append(centres, 1e9)[nearest.T] - centres)[:, ring]  # absent ones are far
    allowed = np.maximum(abs(neighbours) / 2 - wall, 0.25 * radius)

    def spoke(turn: np.ndarray) -> np.ndarray:
        free = radii[ring] * np.exp((waves * np.exp(1j * lobes * turn)).real.sum(axis=0))
        crowding = np.maximum(np.cos(turn - np.angle(neighbours)), 0) / allowed
        reach = (free**-6 + (crowding**6).sum(axis=0)) ** (-1 / 6)  # a soft minimum
        return reach * np.exp(1j * turn)

    outward = np.angle(spoke(turn + 0.1) - spoke(turn - 0.1)) - np.pi / 2
    return centres[ring] + spoke(turn), outward, centres[ring]


def _fill(
    canvas: Canvas, cells: np.ndarray, centres: np.ndarray, stains: tuple[float, float] = _LUMEN
) -> None:
    """Fill rings of any shape, with petals from the centre to every other cell."""
    spokes = (cells - centres)[::2]
    canvas.dab(
        centres[::2] + spokes / 2, (abs(spokes) / 2, abs(spokes) / 4), np.angle(spokes), stains
    )


def _nuclei(
    canvas: Canvas,
    rng: Generator,
    centres: np.ndarray,
    radii: tuple[float, float],
    angle: np.ndarray,
    spread: float,
) -> None:
    """Nuclei whose size and darkness vary by `spread`, each with a membrane and a nucleolus."""
    size = _vary(rng, 1, spread, centres)
    chromatin = _vary(rng, 1.15, 0.08 + spread / 2, centres)
    angle = angle + rng.normal(0, 0.12, centres.shape)
    canvas.dab(centres, (radii[0] * size, radii[1] * size), angle, (chromatin, 0.3), rim=(0.35, 0))
    dot = radii[1] * size / 4
    canvas.dab(centres + dot * _noise(rng, centres.shape), (dot, dot), 0, (1.9, 0.5))
