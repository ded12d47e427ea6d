"""What the detector learns from: breast fields with a dot on each nucleus, and patches without."""

import csv
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.optimize import brentq
from scipy.special import softmax

from benchmarks.big_slide import DATA
from napari_ovarian.cells.detector import detect
from napari_ovarian.cells.network import MPP
from napari_ovarian.cells.nuclei import CLASSES, TUMOUR
from scripts.atlas import label_table, labelled_places

SIDE = 208  # pixels of a patch, which is about the 96 µm that its label describes
MIRRORED_SIDE = 240
# The patches to take from each slide, by the labels of tissue that has no epithelium.
NOT_EPITHELIUM = {
    "stroma": 26,
    "stroma or adipose": 6,
    "stroma or lymphocytes": 22,
    "stroma or blood": 6,
    "lymphocytes": 36,
    "lymphocytes or blood": 14,
    "necrosis": 20,
    "adipose": 3,
    "blood": 8,
    "glass": 2,
}
# By a colorectal tile's label: the share of its nuclei that are epithelial, and the tiles to take.
COLORECTAL = {"tumour": (0.88, 300), "stroma": (0, 150), "lymphocytes": (0, 120)}
SHARPNESS = 1.5  # A network that learnt its own doubts would never lose them.


class Field(NamedTuple):
    image: np.ndarray  # uint8 RGB at the network's pixel size
    dots: np.ndarray  # (n, 2): (row, column) from the image's corner
    classes: np.ndarray  # (n, classes): probabilities
    patient: str = ""
    site: str = ""


class Patches(NamedTuple):
    """Images of one type of tissue, without dots."""

    images: list[np.ndarray]
    epithelial_share: float  # of all their nuclei


def _table(path):
    with (DATA / path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def breast_fields():
    nuclei = {}
    for row in _table("breast-cells/cells.csv"):
        dot = int(row["y"]), int(row["x"]), CLASSES.index(row["class"])
        nuclei.setdefault(row["path"], []).append(dot)
    fields = {}
    for row in _table("breast-cells/images.csv"):
        path, dots = DATA / "breast-cells" / row["path"], np.array(nuclei[row["path"]])
        image, classes = np.asarray(Image.open(path)), np.eye(len(CLASSES))[dots[:, 2]]
        fields[path] = Field(image, dots[:, :2], classes, row["patient"], row["site"])
    return fields


def undotted_patches():
    """Groups of patches from other organs and laboratories. None shows ovary."""
    return [*_atlas(), *_colorectal()]


def _atlas():
    rng = np.random.default_rng(0)
    epithelium = {
        (row["slide"], row["model_label"]): (float(row["epithelial_share"]), int(row["patches"]))
        for row in label_table("atlas-epithelium.tsv")
    }
    for entry, label, centres in labelled_places("atlas-training.tsv"):
        share, count = epithelium.get((entry.slide, label), (0, NOT_EPITHELIUM.get(label)))
        if count:
            with entry.open() as slide:
                if slide.mpp <= 1.5 * MPP:
                    centres = rng.permutation(centres)[:count] * slide.mpp / MPP
                    corners = np.rint(centres - SIDE / 2).astype(int).tolist()
                    yield Patches([slide.read_at(MPP, *at, SIDE, SIDE)[0] for at in corners], share)


def _colorectal():
    rng, rows = np.random.default_rng(0), _table("colorectal/cohort.csv")
    for label, (share, count) in COLORECTAL.items():
        paths = rng.permutation([row["path"] for row in rows if row["label"] == label])[:count]
        yield Patches([np.asarray(Image.open(DATA / "colorectal" / path)) for path in paths], share)


def self_dotted(network, groups):
    """Fields that an earlier network has dotted, with as much epithelium as each group has.

    The network only ranks the nuclei, so epithelium that it has not met is learnt as such.
    """
    for images, share in groups:
        # A shrunken crop would otherwise have white around it, which would give its class away.
        images = [_mirrored(image) for image in images]
        found = [detect(network, image) for image in images]
        logits = SHARPNESS * np.concatenate([each.logits for each in found])
        shift = shift_for_share(logits, share) if share else -np.inf
        for image, (dots, logits) in zip(images, found, strict=True):
            yield Field(image, dots, _probabilities(SHARPNESS * logits, shift))


def _mirrored(image):
    margin = (MIRRORED_SIDE - len(image)) // 2
    return np.pad(image, [(margin, margin), (margin, margin), (0, 0)], "reflect")


def shift_for_share(logits, share):
    """What must be added to the tumour logit, for that class to get a share of these nuclei."""
    return brentq(lambda shift: _probabilities(logits, shift)[:, TUMOUR].mean() - share, -50, 50)


def _probabilities(logits, shift):
    return softmax(logits + np.where(np.arange(len(CLASSES)) == TUMOUR, shift, 0), axis=1)
