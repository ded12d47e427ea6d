"""How much stroma gets a subtype, with and without the finder: `python -m benchmarks.tumour_first`.

Each slide is real stroma with one nodule, of 5 to 20%, that is tiled from the fields of one ovarian
core. Training has slide labels only. Three patients of each subtype train, and the other two test.

The stroma is of two kinds. The ovarian is from one patient, so training and testing take separate
parts of it, whose outlines are model-labelled. The colorectal is divided by patient. The bundled
finder was fitted on the colorectal tiles, and on no ovarian image. A core's fields have the core's
label, so some of a nodule is the core's own stroma; it does not count as stroma here.
"""

import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.stats import binomtest

from benchmarks.big_slide import DATA, ROOT
from benchmarks.studies import DEFAULT, table
from napari_ovarian import classify, open_slide, train
from napari_ovarian.cohorts.cohort import read_cohort
from napari_ovarian.models.summary import tumour_finder
from napari_ovarian.slides.pyramid import write_pyramid
from napari_ovarian.training import scores

SIDE = 1536  # of a slide, in pixels of 1 µm
TRAINING_PATIENTS = 3  # of each subtype
# Top, left, height and width in ovary-part.svs, in µm: for training, and for testing.
OVARIAN_STROMA = (760, 2480, 600, 720), (1380, 2480, 620, 680)
PIECE = 384  # of ovarian stroma
KINDS = "ovarian", "colorectal"


class Assembled(NamedTuple):
    path: Path
    label: str | None  # None for stroma alone
    kind: str  # of its stroma
    nodule: np.ndarray  # a mask


def fields(rows):
    """Their pictures at 1 µm per pixel."""
    images = [(Image.open(row.path).convert("RGB"), row.mpp) for row in rows]
    return [
        np.asarray(image.resize([round(side * mpp) for side in image.size], Image.Resampling.BOX))
        for image, mpp in images
    ]


def by_patient(folder, label=None):
    rows = defaultdict(list)
    for row in read_cohort(folder):
        if label in (None, row.label):
            rows[row.label, row.patient].append(row)
    return dict(sorted(rows.items()))


def tiled(pieces, side, rng):
    """A square of pieces, drawn and turned at random."""
    count = -(-side // len(pieces[0]))
    chosen = rng.integers(len(pieces), size=(count, count))
    lines = [np.hstack([np.rot90(pieces[i], rng.integers(4)) for i in line]) for line in chosen]
    return np.vstack(lines)[:side, :side]


def mirrored(piece):
    """Four reflections of a field, which have fewer seams than four fields."""
    return np.pad(piece, ((0, len(piece)), (0, len(piece)), (0, 0)), "symmetric")


def stromas(data, testing):
    """By kind, a function from a slide's number and generator to pieces of stroma."""
    with open_slide(data / "atlas" / "ovary-part.svs") as slide:
        ovarian = slide.read_at(1.0, *OVARIAN_STROMA[testing])[0]
    patients = [
        rows for rows in by_patient(data / "colorectal", "stroma").values() if len(rows) > 9
    ]
    patients = patients[testing::2]

    def of_ovary(number, rng):
        corners = rng.integers(np.subtract(ovarian.shape[:2], PIECE), size=(8, 2))
        return [ovarian[top : top + PIECE, left : left + PIECE] for top, left in corners]

    def of_colon(number, rng):
        return [mirrored(field) for field in fields(patients[number % len(patients)][:40])]

    return dict(zip(KINDS, (of_ovary, of_colon), strict=True))


def assemble(data, folder, subtypes=None, side=SIDE, kinds=KINDS):
    """The table of a training cohort, and the slides to test on."""
    cores, seen = by_patient(data / "ovarian-40x"), defaultdict(int)
    rows, tests = ["path,label,patient"], []
    backgrounds = stromas(data, False), stromas(data, True)
    for number, ((label, patient), core) in enumerate(cores.items()):
        if subtypes and label not in subtypes:
            continue
        seen[label] += 1
        testing, tumour = seen[label] > TRAINING_PATIENTS, list(map(mirrored, fields(core)))
        for kind in kinds:
            rng = np.random.default_rng([number, KINDS.index(kind)])
            pixels = tiled(backgrounds[testing][kind](number, rng), side, rng)
            if testing:
                alone = folder / f"{patient}-{kind}-stroma.tif"
                write_pyramid(pixels, alone, 1.0)
                tests.append(Assembled(alone, None, kind, np.zeros((side, side), bool)))
            radius = side * np.sqrt(rng.uniform(0.05, 0.2) / np.pi)
            row, column = rng.uniform(radius, side - radius, 2)
            nodule = np.hypot(np.arange(side)[:, None] - row, np.arange(side) - column) < radius
            pixels[nodule] = tiled(tumour, side, rng)[nodule]
            write_pyramid(pixels, path := folder / f"{patient}-{kind}.tif", 1.0)
            if testing:
                tests.append(Assembled(path, label, kind, nodule))
            else:
                rows.append(f"{path.name},{label},{patient}")
    (folder / "cohort.csv").write_text("\n".join(rows))
    return folder / "cohort.csv", tests


def painted(result, slide, diagnoses):
    """The shares of the stroma's pixels and of the nodule's whose cell shows a subtype."""
    (patch_map,) = result.maps
    subtyped = np.isin(patch_map.labels(), [patch_map.classes.index(d) + 1 for d in diagnoses])
    cells = (np.arange(len(slide.nodule)) / patch_map.grid.step[0]).astype(int)
    pixels = subtyped[np.ix_(cells, cells)]
    return pixels[~slide.nodule].mean(), pixels[slide.nodule].mean() if slide.label else 0.0


def leader(result):
    return result.diagnosis or next(iter(result.differential), None)


def mean(shares):
    """With its 95% interval over slides, each of which has a core of its own."""
    low, high = scores.interval(lambda n: np.average(shares, weights=n), np.arange(len(shares)))
    return f"{np.mean(shares):.1%} ({low:.1%} to {high:.1%})"


def count(flags):
    low, high = binomtest(int(sum(flags)), len(flags)).proportion_ci()
    return f"{sum(flags)} of {len(flags)} ({low:.0%} to {high:.0%})"


def main(finder="tissue"):
    cohort, tests = assemble(DATA, ROOT / "build" / "tumour-first")
    recipe, rows = DEFAULT.model_copy(update={"megapixels": 2}), []
    for tumour_model in finder, "none":
        model = train(cohort, recipe=recipe, tumour_model=tumour_model)
        print(f"Tumour finder: {tumour_finder(model)}.")
        for kind in KINDS:
            results = [(s, classify(s.path, model)) for s in tests if s.kind == kind]
            mixed = [(slide, result) for slide, result in results if slide.label]
            stroma, nodule = np.transpose([painted(r, s, model.card.diagnoses) for s, r in mixed])
            rows.append(
                (
                    *(tumour_model, kind, mean(stroma), mean(nodule)),
                    count([leader(r) is None for s, r in results if not s.label]),
                    count([leader(r) is not None for _, r in mixed]),
                    count([leader(r) == s.label for s, r in mixed]),
                )
            )
    header = "Finder", "Stroma", "Stroma painted", "Nodule painted", "Stroma alone gets none"
    table((*header, "Nodule gets a subtype", "Right subtype leads"), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
