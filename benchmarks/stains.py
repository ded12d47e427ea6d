"""How often each stain is taken for an immunostain: python -m benchmarks.stains"""

import os
from collections import Counter
from pathlib import Path

from napari_ovarian import open_slide
from napari_ovarian.slides.tissue.mask import find_tissue
from scripts.atlas import SLIDES

FIELD_MPP = {
    **{"ovarian-low-power": 7, "ovarian-40x": 0.25, "colorectal": 0.495},
    **{"breast-cells": 0.5, "lung-masks": 1, "bone-necrosis": 1},
}


def images():
    for entry in SLIDES.values():
        yield f"atlas, {entry.stain}", entry.open()
    for name, mpp in FIELD_MPP.items():
        for path in Path(os.environ["OVARIAN_DATA"], name).rglob("*.jpg"):
            yield name, open_slide(path, mpp)


if __name__ == "__main__":
    recognised, total = Counter(), Counter()
    for group, slide in images():
        with slide:
            recognised[group] += find_tissue(slide).immunostain
        total[group] += 1
    for group in total:
        print(f"{group}: {recognised[group]} of {total[group]}")
