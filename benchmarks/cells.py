"""How well nuclei are found and classed: `python -m benchmarks.cells`.

The first run trains a detector without each site of the breast set, into build/cells, where the
pictures of the dots also go. Name `breast`, `ovary`, `ovarian_tissue` or `unseen_slides` to run
only that part.
"""

import sys
from collections import defaultdict

import numpy as np
import shapely
from PIL import Image, ImageDraw
from safetensors.numpy import load_file, save_file

from benchmarks.big_slide import DATA
from benchmarks.studies import table
from napari_ovarian import load_model, open_slide
from napari_ovarian.cells.counter import COARSEST_MPP, CellCounter
from napari_ovarian.cells.detector import detect
from napari_ovarian.cells.figures import share_interval
from napari_ovarian.cells.network import MPP, NucleusNetwork
from napari_ovarian.cells.nuclei import CLASSES, Nuclei
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.exports.cells import NUCLEUS_COLOURS
from napari_ovarian.training.scores import interval
from scripts.atlas import ROOT, SLIDES, TRAINED_ON, label_table, labelled_places
from scripts.cells.fields import Field, breast_fields
from scripts.cells.scores import intraepithelial_found, scores, shares, tallies

CACHE = ROOT / "build" / "cells"
OVARY, CORE_MPP = SLIDES["ovarianserousmicropapillary/HE"], 0.25


def without(site, fields):
    path = CACHE / f"without-{site}.safetensors"
    if not path.exists():
        from scripts.build_detector import build

        save_file(build([field for field in fields if field.site != site]), path)
    return NucleusNetwork(load_file(path))


def counter(slide, network=None):
    return CellCounter(Analysis(slide, load_model("tissue")), network)


def row(name, counts, patients):
    """The scores of fields' tallies, each with its 95% interval over patients."""

    def with_interval(key, value):
        low, high = interval(lambda n: scores(counts.repeat(n.astype(int), 0))[key], patients)
        digits = 1 if "points" in key else 3
        return f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"

    return name, len(counts), *(with_interval(*pair) for pair in scores(counts).items())


def breast():
    fields = breast_fields()
    sites, patients = np.array([(field.site, field.patient) for field in fields.values()]).T
    networks = {site: without(site, fields.values()) for site in np.unique(sites)}
    alone, in_context, within = [], [], []
    for path, field in fields.items():
        positions, logits = detect(networks[field.site], field.image)
        alone.append(tallies(field, positions, logits.argmax(axis=1)))
        with open_slide(path, MPP) as slide:
            nuclei = counter(slide, networks[field.site]).count()
        in_context.append(tallies(field, nuclei.positions, nuclei.classes))
        within.extend(intraepithelial_found(field, nuclei))
    alone, in_context = np.array(alone), np.array(in_context)
    rows = [row(f"Site {site}", alone[sites == site], patients[sites == site]) for site in networks]
    rows.append(row("All, detector alone", alone, patients))
    rows.append(row("All, with the tissue map (optimistic)", in_context, patients))
    table(("Held out", "Fields", *scores(alone)), rows)
    for name, counts in ("detector alone", alone), ("with the tissue map", in_context):
        coverage(name, counts)
    print(f"\n{sum(within)} of the {len(within)} lymphocytes within epithelium were found as such")


def coverage(name, counts):
    (found, true), totals = shares(counts), counts[:, 0, 1]
    errors = np.abs(np.arcsin(np.sqrt(found)) - np.arcsin(np.sqrt(true)))
    low, high = np.array([share_interval(*pair) for pair in zip(found, totals, strict=True)]).T
    print(
        f"\n{name}: 90% of the errors are under an angle of {np.quantile(errors, 0.9):.3f}, and "
        f"the interval holds the true share in {np.sum((low <= true) & (true <= high))} of "
        f"{len(counts)} fields"
    )


def ovary():
    """The bundled detector, against model-labelled dots."""
    groups = defaultdict(list)
    with OVARY.open() as slide:
        whole = counter(slide)
        for entry in label_table("ovary-nuclei-test.tsv"):
            x, y, side = (int(entry[key]) for key in ("x", "y", "side"))
            if entry["image"] == OVARY.slide:
                nuclei, mpp = whole.count(shapely.box(y, x, y + side, x + side)), slide.mpp
                name = f"Slide, {side * mpp:.0f} µm"
            else:
                nuclei, mpp, name = of_core(entry["image"]), CORE_MPP, "Cores"
            dots = [
                (*xy.split(",")[::-1], k) for k, c in enumerate(CLASSES) for xy in entry[c].split()
            ]
            dots = np.array(dots, int).reshape(-1, 3)
            field = Field(None, dots[:, :2] * mpp / MPP, np.eye(len(CLASSES))[dots[:, 2]])
            groups[name].append(tallies(field, nuclei.positions * mpp / MPP, nuclei.classes))
    groups["All"] = [field for some in groups.values() for field in some]
    rows = [
        (
            *row(name, np.array(some), np.arange(len(some))),
            *(" / ".join(map(str, counts)) for counts in np.sum(some, axis=0)[1:, 1:].T),
        )
        for name, some in groups.items()
    ]
    every = np.array(groups["All"])
    table(("Ovary", "Fields", *scores(every), "found, by class", "dotted, by class"), rows)
    coverage("Ovary", every[every[:, 0, 1] > 0])


def ovarian_tissue():
    """The classes of the nuclei in places that a model labelled as clearly tumour or stroma."""
    groups = defaultdict(list)
    for entry in label_table("cores-test.tsv"):
        groups[f"Cores, {entry['model_label']}"].append(of_core(entry["path"]))
    with OVARY.open() as slide:
        whole, reach = counter(slide), 28 / slide.mpp  # as large as the cores' fields
        for _, label, centres in labelled_places("ovary-test.tsv"):
            boxes = (shapely.box(*centre - reach, *centre + reach) for centre in centres)
            groups[f"Slide, {label}"] = list(map(whole.count, boxes))
    rows = []
    for name, places in sorted(groups.items()):
        nuclei = Nuclei.joined(places)
        classes = (f"{count / len(nuclei):.0%}" for count in nuclei.counts.values())
        rows.append((name, len(places), len(nuclei), *classes))
    table(("Ovary", "Places", "Nuclei", *CLASSES), rows)


def of_core(name):
    with open_slide(DATA / "ovarian-40x" / name, CORE_MPP) as slide:
        return counter(slide).count()


def unseen_slides():
    """On each slide that nothing was fitted on, 24 squares of 100 µm at random, and a picture."""
    rows = []
    for name, entry in SLIDES.items():
        if entry.stain == "H&E" and entry.patient not in TRAINED_ON:
            with entry.open() as slide:
                if slide.mpp <= COARSEST_MPP:
                    nuclei = sampled(counter(slide), CACHE / f"{name.replace('/', ' ')}.jpg")
                    share = nuclei.counts["tumour"] / len(nuclei)
                    rows.append((name, entry.neoplasm, len(nuclei), f"{share:.0%}"))
    table(("Slide", "Neoplasm", "Nuclei", "Tumour"), sorted(rows, key=lambda row: row[1]))


def sampled(counter, picture):
    slide, rng = counter.slide, np.random.default_rng(0)
    cells = rng.permutation(np.argwhere(counter.analysis.map.tissue > 0.5))[:24]
    side, sheet, parts = 100 / slide.mpp, Image.new("RGB", (1800, 1200)), []
    for index, corner in enumerate(cells * counter.grid.step):
        parts.append(counter.count(shapely.box(*corner, *corner + side)))
        image = Image.fromarray(slide.picture(*corner, side, side, 300))
        places = (parts[-1].positions - corner) * 300 / side
        for (y, x), kind in zip(places, parts[-1].classes, strict=True):
            ImageDraw.Draw(image).circle((x, y), 3, NUCLEUS_COLOURS[kind])
        sheet.paste(image, (index % 6 * 300, index // 6 * 300))
    sheet.save(picture, quality=92)
    return Nuclei.joined(parts)


if __name__ == "__main__":
    CACHE.mkdir(parents=True, exist_ok=True)
    for part in sys.argv[1:] or ("breast", "ovary", "ovarian_tissue", "unseen_slides"):
        globals()[part]()
