"""Phantoms with a nodule of tumour in their stroma, and tumour finders for them."""

import numpy as np
import shapely

from napari_ovarian import train
from napari_ovarian.demo.phantoms import tissue_outline, tumour_outline, write_phantom
from napari_ovarian.exports.regions import write_regions
from napari_ovarian.models.recipe import load_recipe
from napari_ovarian.slides.regions import Region

SIZE, SHARE, PATIENTS = 768, 0.2, 6
UNSEEN = {"HGSC": 100, "CC": 101, "stroma": 102}  # seeds
FINDER_SEEDS = {200: "HGSC", 201: "HGSC", 202: "HGSC", 203: "CC", 204: "CC", 205: "CC"}
RECIPE = load_recipe("default").model_copy(
    update={"stain_augmentations": 0, "patch_px": 144, "resolutions": (1.0,), "megapixels": 0.4}
)


def nodule(seed):
    return tumour_outline(seed, SIZE, SHARE)


def stroma(seed, clear=40):
    """The tissue that lies well away from the nodule."""
    return tissue_outline(seed, SIZE) - nodule(seed).buffer(clear)


def share_of(patch_map, outline, classes):
    """Among the classified cells in an outline."""
    labels = patch_map.labels()[patch_map.grid.cells_in(outline)]
    wanted = [patch_map.classes.index(name) + 1 for name in classes]
    return np.isin(labels[labels > 0], wanted).mean()


def finder(phantoms, folder, names):
    """A tissue model for which each subtype's nodule is the class that `names` gives it."""
    rows = ["path,patient,regions"]
    for seed, subtype in FINDER_SEEDS.items():
        drawn = [
            Region(nodule(seed), label=names[subtype]),
            Region(stroma(seed, 10), label=names["stroma"]),
        ]
        write_regions(folder / f"finder-{seed}.geojson", drawn)
        rows.append(f"{phantoms / f'{seed}.tif'},f{seed},finder-{seed}.geojson")
    (folder / "finder.csv").write_text("\n".join(rows))
    recipe = RECIPE.model_copy(update={"stain_augmentations": 1})
    return train(folder / "finder.csv", task="tissue", recipe=recipe)


def table(nodules, folder, regions=lambda seed, subtype: (), more=()):
    """The fixture's cohort again, with regions and with more rows of (path, label)."""
    rows = ["path,label,patient,regions"]
    for seed, subtype in enumerate(["HGSC", "CC"] * PATIENTS):
        if drawn := regions(seed, subtype):
            write_regions(folder / f"{seed}.geojson", drawn)
        outlines = f"{seed}.geojson" if drawn else ""
        rows.append(f"{nodules.folder / f'{seed}.tif'},{subtype},p{seed},{outlines}")
    rows += [f"{path},{label},more {number}," for number, (path, label) in enumerate(more)]
    (folder / "cohort.csv").write_text("\n".join(rows))
    return folder / "cohort.csv"


def inner_box(outline):
    centre, edge = shapely.maximum_inscribed_circle(outline).coords
    return shapely.Point(centre).buffer(0.7 * shapely.LineString([centre, edge]).length).envelope


def draw_and_train(folder):
    cohort = dict(enumerate(["HGSC", "CC"] * PATIENTS))
    for seed, subtype in (cohort | FINDER_SEEDS).items():
        write_phantom(folder / f"{seed}.tif", subtype, seed, SIZE, tumour_share=SHARE)
    for name, seed in UNSEEN.items():
        write_phantom(folder / f"unseen-{name}.tif", name, seed, SIZE, tumour_share=SHARE)
    rows = [f"{seed}.tif,{subtype},p{seed}" for seed, subtype in cohort.items()]
    (folder / "cohort.csv").write_text("\n".join(["path,label,patient", *rows]))
    found = finder(folder, folder, {"HGSC": "Tumor", "CC": "Tumor", "stroma": "Stroma"})
    found.save(folder / "finder.safetensors")
    train(folder / "cohort.csv", folder / "model.safetensors", recipe=RECIPE, tumour_model=found)
