"""Worklists and records for tests."""

import shutil

import shapely

from napari_ovarian.reading.records import Read
from napari_ovarian.slides.regions import Region


def label_folders(folder, phantoms):
    """A case for each subtype, whose folder and file both give the answer away."""
    for subtype, slide in phantoms.slides.items():
        (folder / subtype).mkdir(parents=True)
        shutil.copy(slide, folder / subtype / f"secret-{subtype}.tif")
    return folder


def table(folder, *lines):
    (folder / "cohort.csv").write_text("\n".join(lines), encoding="utf-8")
    return folder / "cohort.csv"


def case_of(project, label):
    case = next(case for case in project.cases if label in case.labels)
    case.identify()
    return case


def read(diagnosis, signed=False, confidence="certain"):
    return Read(diagnosis=diagnosis, confidence=confidence, signed=signed)


def square(corner, side=300, **more):
    return Region(shapely.box(corner, corner, corner + side, corner + side), **more)
