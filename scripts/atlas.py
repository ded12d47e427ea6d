"""The whole slides of the Pathology Atlas, and our labels for them, which are in labels/.

Each repository is cloned on first use into $OVARIAN_ATLAS, by default build/atlas.
"""

import csv
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_ovarian import open_slide

ROOT = Path(__file__).parents[1]
CLONES = Path(os.environ.get("OVARIAN_ATLAS", ROOT / "build" / "atlas"))


class AtlasSlide(NamedTuple):
    slide: str  # REPOSITORY/NAME
    commit: str
    stain: str
    neoplasm: str
    assumed_mpp: str  # empty where the file states its pixel size

    @property
    def patient(self):
        """A repository holds one case, or at times a few, so it is never divided."""
        return self.slide.partition("/")[0]

    def open(self):
        folder = CLONES / self.patient
        if not folder.exists():
            address = f"https://github.com/pathologyatlas/{self.patient}"
            subprocess.run(["git", "clone", "--no-checkout", address, folder], check=True)
            subprocess.run(["git", "-C", folder, "checkout", "--quiet", self.commit], check=True)
        return open_slide(CLONES / f"{self.slide}.dzi", float(self.assumed_mpp or 0) or None)


def label_table(name):
    with (ROOT / "labels" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def labelled_places(name):
    """Each slide of a table with a label, and that label's places (n, 2) as (row, column)."""
    for row in label_table(name):
        centres = [pair.split(",")[::-1] for pair in row["centres"].split()]
        yield SLIDES[row["slide"]], row["model_label"], np.array(centres, int)


SLIDES = {row["slide"]: AtlasSlide(**row) for row in label_table("atlas-slides.tsv")}
TRAINED_ON = {entry.patient for entry, *_ in labelled_places("atlas-training.tsv")}
