"""The pictures of docs/viewer.md and the README, taken of the real window.

xvfb-run -a -s "-screen 0 1366x768x24" python -m scripts.screenshots
"""

import io
from pathlib import Path

import numpy as np
import shapely
from PIL import Image
from qtpy.QtCore import QBuffer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QWidget

from benchmarks.big_slide import DATA
from napari_ovarian.plugin.launch import PLUGIN, open_window
from napari_ovarian.plugin.workstation import Workstation
from napari_ovarian.slides.regions import Region
from napari_ovarian.workflows.catalogue import load_model
from napari_ovarian.workflows.demo import demo_slide
from scripts.atlas import SLIDES

ROOT = Path(__file__).parents[1]
OVARY = SLIDES["ovarianserousmicropapillary/HE"]
PAPILLAE = 12_900, 19_900, 14_500, 21_500
LESSONS = [
    ("Epithelium", (1720, 1190, 2080, 1420)),
    ("Epithelium", (760, 1170, 1080, 1370)),
    ("Stroma", (2380, 980, 2720, 1330)),
    ("Stroma", (1560, 870, 1950, 1010)),
]


def grab(widget: QWidget) -> Image.Image:
    file = QBuffer()
    widget.grab().save(file, "PNG")
    return Image.open(io.BytesIO(bytes(file.data()))).convert("RGB")


def save(name: str, *pictures: Image.Image) -> None:
    """Side by side, and in 256 colours to keep them small."""
    joined = Image.fromarray(np.hstack(pictures))
    small = joined.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE)
    small.save(ROOT / "docs" / "images" / f"{name}.png", optimize=True)


def main() -> None:
    demo = load_model("demo")
    viewer = open_window()
    viewer.theme = "dark"
    station = Workstation.of(viewer)
    ovary = OVARY.open()
    ovary.set_pixel_size(ovary.mpp, "assumed")
    station.open(ovary, regions=[])  # which are not saved
    viewer.window._qt_viewer.dockLayerList.raise_()
    review, train = (
        viewer.window.add_plugin_dock_widget(PLUGIN, n)[1] for n in ("Review", "Train")
    )
    teacher = train.teaching.teacher

    def settle() -> None:
        QTest.qWait(500)
        while not (station.jobs.idle and teacher.jobs.idle):
            QTest.qWait(100)
        QTest.qWait(500)

    settle()
    viewer.reset_view()
    review.classify_slide()
    settle()
    save("heatmap", grab(station.window))
    station.microscope.frame(shapely.box(*PAPILLAE))
    QTest.keyClick(viewer.window._qt_viewer.canvas.native, "o")
    settle()
    save("outlines", grab(station.window))
    QTest.keyClick(viewer.window._qt_viewer.canvas.native, "o")

    station.open(DATA / "slides" / "CMU-1-Small-Region.svs", regions=[])
    settle()
    viewer.reset_view()
    station.set_regions([Region(shapely.box(*box), label=label) for label, box in LESSONS])
    train.parent().raise_()
    train.teaching.label.setCurrentText("Epithelium")
    teacher.set_active(True)
    settle()
    save("teaching", grab(station.window))
    teacher.forget()

    station.set_model(demo)
    station.open(demo_slide(), regions=[])
    train.tabs.setCurrentWidget(train.card)
    settle()
    card = grab(train)
    review.parent().raise_()
    fold = shapely.Point(900, 2000).buffer(260)
    station.set_regions([Region(shapely.box(1500, 700, 2400, 1600)), Region(fold, excluded=True)])
    review.classify_slide()
    settle()
    save("verdict", grab(station.window))
    pages = []
    for tab in 1, 2, 3:
        review.tabs.setCurrentIndex(tab)
        if tab == 3:
            review.evidence.step(1)
        settle()
        pages.append(grab(review.tabs))
    save("evidence", *pages)
    save("card", card)
    station.close()
    viewer.close()


if __name__ == "__main__":
    main()
