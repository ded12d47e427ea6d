"""The pictures of the viewer's manual and the README, taken of the real window.

xvfb-run -a -s "-screen 0 1366x768x24" python -m scripts.screenshots [PART...]

The parts are listed in PARTS. By default it takes all.
"""

import sys
import tempfile
from pathlib import Path

import napari
import numpy as np
import shapely
from PIL import Image, ImageQt
from qtpy.QtGui import QGuiApplication
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QWidget

from napari_ovarian.plugin.launch import PLUGIN, open_window
from napari_ovarian.plugin.workstation import Workstation
from napari_ovarian.slides.marks import Mark
from napari_ovarian.slides.regions import Region
from napari_ovarian.workflows.catalogue import load_model
from napari_ovarian.workflows.demo import demo_slide
from scripts.atlas import SLIDES

IMAGES = Path(__file__).parents[1] / "docs" / "images"
OVARY = SLIDES["ovarianserousmicropapillary/HE"]
PAPILLAE = shapely.box(12_900, 19_900, 14_500, 21_500)
EXAMPLES = [
    ("Tumour", (13_480, 20_580, 13_720, 20_900)),
    ("Tumour", (13_820, 21_200, 14_020, 21_480)),
    ("Stroma", (14_140, 19_920, 14_420, 20_200)),
    ("Stroma", (14_160, 21_100, 14_280, 21_420)),
]


class Window:
    """A window with the three docks, as `napari-ovarian view` opens it."""

    def __init__(self, viewer: napari.Viewer) -> None:
        viewer.theme = "dark"
        self.viewer, self.station = viewer, Workstation.of(viewer)
        self.pane, self.state = self.station.pane, self.station.pane.state
        self.review, self.cases, self.train = (
            viewer.window.add_plugin_dock_widget(PLUGIN, name)[1]
            for name in ("Review", "Cases", "Train")
        )
        self.review_dock, self.review = self.review.parent(), self.review.page

    def settle(self) -> None:
        owners = self.state, self.station.worklist, self.station.teaching
        QTest.qWait(300)
        while not all(owner.jobs.idle for owner in owners):
            QTest.qWait(100)
        QTest.qWait(300)

    def grab(self, widget: QWidget | None = None) -> Image.Image:
        self.settle()
        return ImageQt.fromqpixmap((widget or self.pane.window).grab()).convert("RGB")


def save(name: str, *pictures: Image.Image) -> None:
    """Several pictures are put side by side."""
    gap = np.full((pictures[0].height, 12, 3), 255, np.uint8)
    joined = np.hstack([part for picture in pictures for part in (gap, picture)][1:])
    Image.fromarray(joined).save(IMAGES / f"{name}.webp", quality=70, method=6)


def ovarian_slide(window: Window) -> None:
    pane, state, review = window.pane, window.state, window.review
    ovary = OVARY.open()
    ovary.set_pixel_size(ovary.mpp, "assumed")
    pane.open(ovary, regions=[])  # These regions are not saved.
    window.viewer.window._qt_viewer.dockLayerList.raise_()
    window.settle()
    window.viewer.reset_view()
    save("opened", window.grab())
    review.classify_slide()
    save("heatmap", window.grab())
    pane.camera.frame(PAPILLAE)
    pane.heatmap.change(outlines=True)
    save("outlines", window.grab())
    pane.heatmap.change(outlines=False)

    pane.camera.frame(PAPILLAE, 0.5)
    state.set_regions([Region(PAPILLAE.centroid.buffer(900), "Papillae")])
    review.tabs.setCurrentWidget(review.region_list)
    save("region", window.grab())

    pane.open(ovary, regions=[Region(shapely.box(*box), label=name) for name, box in EXAMPLES])
    pane.camera.frame(PAPILLAE)
    window.train.parent().raise_()
    window.station.teaching.set_active(True)
    save("teaching", window.grab())
    window.station.teaching.forget()
    window.review_dock.raise_()
    review.tabs.setCurrentIndex(0)
    state.set_model(load_model("tissue"))


def marks(window: Window) -> None:
    pane, review, ovary = window.pane, window.review, OVARY.open()
    ovary.set_pixel_size(ovary.mpp, "assumed")
    drawn = [
        Mark("ruler", ((13_265, 20_745), (13_470, 20_870)), "Core"),
        Mark("arrow", ((13_880, 20_310), (13_960, 20_135)), "Lining"),
    ]
    region = Region(shapely.Point(14_000, 21_250).buffer(330), "Papilla")
    pane.open(ovary, regions=[region], marks=drawn)
    window.viewer.window._qt_viewer.dockLayerList.raise_()
    window.settle()
    pane.camera.frame(PAPILLAE)
    pane.marks.add_bookmark()
    pane.heatmap.change(outlines=True)
    review.classify_view()
    review.tabs.setCurrentWidget(review.mark_list)
    save("marks", window.grab())
    review.figure.copy()
    while not review.figure.jobs.idle:
        QTest.qWait(100)
    clipboard = QGuiApplication.clipboard()
    assert clipboard
    save("figure", ImageQt.fromqimage(clipboard.image()).convert("RGB").reduce(3))
    pane.heatmap.change(outlines=False)
    review.tabs.setCurrentIndex(0)


def side_by_side(window: Window) -> None:
    pane, panes, bar = window.pane, window.station.panes, window.station.alignment_bar
    tumour = Region(shapely.Point(28_400, 6_900).buffer(1900), "Tumour")
    pane.open(SLIDES["BS25/HE"].open(), regions=[tumour])
    window.viewer.window._qt_viewer.dockLayerList.raise_()
    pane.heatmap.change(visible=False)
    others = [panes.open(SLIDES[name].open()) for name in ("BS25/CHR", "BS25/SYN")]
    while (
        not all(other.borrowed.layer is not None for other in others)
        or bar.borrowing.jobs.running()
    ):
        window.settle()
    pane.camera.frame(tumour.outline, 0.4)
    save("side-by-side", window.grab())
    for other in others:
        panes.remove(other)
    pane.heatmap.change(visible=True)


def ovarian_case(window: Window) -> None:
    scratch = tempfile.TemporaryDirectory()
    folder = Path(scratch.name)
    with OVARY.open() as slide:
        row = f"{slide.path.absolute()},Example 1,Borderline tumour,{slide.mpp}"
    (folder / "cases.csv").write_text(f"path,case,label,mpp\n{row}\n")
    worklist, tab = window.station.worklist, window.cases.read
    worklist.open(folder / "cases.csv")
    window.settle()
    worklist.begin("Reader A")
    window.settle()
    window.pane.camera.frame(PAPILLAE, 0.5)
    tab.form.other.setEditText("Borderline tumour")
    tab.form.confidences["certain"].click()
    save("case-blind", window.grab())
    tab.commit.click()
    window.settle()
    tab.commit.click()
    save("case-signed", window.grab())
    worklist.change_reader()
    window.settle()
    scratch.cleanup()


def synthetic_slide(window: Window) -> None:
    pane, state, review = window.pane, window.state, window.review
    state.set_model(load_model("demo"))
    fold = Region(shapely.Point(900, 2000).buffer(260), excluded=True)
    pane.open(demo_slide(), regions=[Region(shapely.box(1500, 700, 2400, 1600)), fold])
    window.viewer.window._qt_viewer.dockLayerList.raise_()
    review.classify_slide()
    save("verdict", window.grab())
    tabs = []
    for index in 1, 2, 3:
        review.tabs.setCurrentIndex(index)
        if index == 3:
            review.evidence.step(1)
        tabs.append(window.grab(review.tabs))
    save("evidence", *tabs)
    review.evidence.compare(review.evidence.patches[0])
    save("comparison", window.grab(review.evidence.comparison.window))
    review.evidence.comparison.close()
    window.train.parent().raise_()
    window.train.tabs.setCurrentWidget(window.train.card)
    save("card", window.grab(window.train))


PARTS = ovarian_slide, marks, side_by_side, ovarian_case, synthetic_slide

if __name__ == "__main__":
    shown = Window(open_window())
    for part in PARTS:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part(shown)
    shown.pane.close()
    shown.viewer.close()
