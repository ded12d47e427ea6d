"""`--quick` against the full map: `python -m benchmarks.quick`.

The slides are assembled from phantoms, so this measures agreement and speed, never accuracy.
"""

import time
from collections import Counter

import numpy as np
import shapely
from PIL import Image

from benchmarks.big_slide import ROOT, write_slide
from benchmarks.studies import DEFAULT, table
from napari_ovarian import classify, load_model, train
from napari_ovarian.demo.phantoms import draw_phantom, tumour_outline, write_phantom
from napari_ovarian.exports.regions import write_regions
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.slides.pyramid import write_pyramid
from napari_ovarian.slides.regions import Region

FOLDER = ROOT / "build" / "quick"
PIECE, PIECES = 256, 12  # pixels, and pieces along a slide
# Small patches give a slide of this size as many cells as a real one has.
RECIPE = DEFAULT.model_copy(update={"patch_px": 72, "resolutions": (1.0,), "megapixels": 0.3})


def models():
    """One that knows stroma from labelled regions, and one that had slide labels only."""
    rows = []
    for seed, subtype in enumerate([*SUBTYPES] * 13):
        share = (0.1, 0.3, 0.6)[seed % 3]
        write_phantom(FOLDER / f"{seed}.tif", subtype, seed, size=768, tumour_share=share)
        tumour = tumour_outline(seed, 768, share)
        stroma = shapely.box(0, 0, 768, 768).difference(tumour.buffer(20))
        drawn = [Region(tumour, label="Tumor"), Region(stroma, label="Stroma")]
        write_regions(FOLDER / f"{seed}.geojson", drawn)
        rows.append(f"{seed}.tif,{subtype},p{seed},{seed}.geojson")
    for last in "regions", "unused":
        (FOLDER / "cohort.csv").write_text("\n".join([f"path,label,patient,{last}", *rows]))
        yield train(FOLDER / "cohort.csv", recipe=RECIPE, tumour_model="none")


def assemble(path, textures, rng, share):
    """Stroma with tumour in one lump or scattered; in a quarter, partly of a second subtype."""
    places = np.argwhere(np.ones((PIECES, PIECES)))
    nearness = np.hypot(*(places - rng.uniform(0, PIECES, 2)).T)
    order = np.argsort(nearness) if rng.random() < 0.6 else rng.permutation(len(places))
    count, (first, second) = max(2, round(share * len(places))), rng.permutation([*SUBTYPES])[:2]
    minor = rng.uniform(0.1, 0.5) if rng.random() < 0.25 else 0
    kinds = np.full(len(places), "stroma")
    kinds[order[:count]] = np.where(np.arange(count) < minor * count, second, first)
    image = np.empty((PIECES * PIECE, PIECES * PIECE, 3), np.uint8)
    for (top, left), kind in zip(places * PIECE, kinds, strict=True):
        y, x = rng.integers(len(textures[kind]) - PIECE, size=2)
        image[top : top + PIECE, left : left + PIECE] = textures[kind][y : y + PIECE, x : x + PIECE]
    write_pyramid(image, path, 1.0)


def agreement():
    rng, tally, pair = np.random.default_rng(0), Counter(), list(models())
    for number in range(150):
        if number % 30 == 0:
            drawn = {kind: draw_phantom(kind, 500 + number, 1280) for kind in (*SUBTYPES, "stroma")}
            textures = {kind: image[360:920, 360:920] for kind, image in drawn.items()}
        group = "1 to 5%" if number % 3 == 0 else "5 to 90%"
        share = rng.uniform(0.01, 0.05) if number % 3 == 0 else rng.uniform(0.05, 0.9)
        assemble(path := FOLDER / "assembled.tif", textures, rng, share)
        full, quick = (classify(path, pair[number % 2], quick=flag) for flag in (False, True))
        tally[group, "Slides"] += 1
        tally[group, "Answered from a sample"] += quick.provisional
        tally[group, "Called by the full map"] += full.status == "called"
        tally[group, "The same call"] += (
            full.status == "called" and quick.diagnosis == full.diagnosis
        )
        extra = quick.status == "called" and quick.diagnosis != full.diagnosis
        tally[group, "Called only by `--quick`"] += extra
        tally[group, "Contradicted"] += extra and quick.diagnosis not in full.differential
    names = list(dict.fromkeys(name for _, name in tally))
    table(("Tumour", *names), [(g, *(tally[g, n] for n in names)) for g in ("1 to 5%", "5 to 90%")])


def speed():
    path, model = FOLDER / "gigapixel.svs", load_model("demo")
    if not path.exists():
        texture = draw_phantom("EC", 600, size=4608, mpp=0.5)[1280:3328, 1280:3328]
        write_slide(path, 40_000, 40_000, 0.625, Image.fromarray(texture))
    rows = []
    for quick in True, True, False:  # the first run loads the kernels
        start = time.perf_counter()
        result = classify(path, model, quick=quick)
        rows.append((quick, result.headline, round(time.perf_counter() - start, 2)))
    table(("Quick", "Verdict", "Seconds on a gigapixel of tissue"), rows[1:])
    print(f"\n{rows[2][2] / rows[1][2]:.0f} times as fast")


if __name__ == "__main__":
    agreement()
    speed()
