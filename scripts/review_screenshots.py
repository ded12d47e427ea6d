"""Make the pictures of docs/review.md, by reading a worklist of phantoms under the demo model.

xvfb-run -a -s "-screen 0 1366x768x24" python -m scripts.review_screenshots
"""

import tempfile
from pathlib import Path

from PIL import Image, ImageQt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QWidget

from napari_ovarian.demo.phantoms import write_phantom
from napari_ovarian.plugin.docks.cases.dock import CasesDock
from napari_ovarian.plugin.launch import PLUGIN, open_window
from napari_ovarian.reading.records import Stain

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SUBTYPES = "HGSC", "EC", "CC", "MC", "LGSC", "HGSC", "CC", "EC"
MISREAD = {"EC": "HGSC"}


def worklist(folder: Path) -> Path:
    rows = ["path,label,case"]
    for number, subtype in enumerate(SUBTYPES, start=1):
        write_phantom(folder / f"{number}.tif", subtype, 2000 + number, size=1536)
        rows.append(f"{number}.tif,{subtype},Phantom {number}")
    (folder / "cohort.csv").write_text("\n".join(rows))
    return folder


def settle(dock: CasesDock) -> None:
    QTest.qWait(100)
    while not (dock.desk.jobs.idle and dock.desk.station.jobs.idle):
        QTest.qWait(100)


def picture(dock: CasesDock, widget: QWidget, tab: int) -> Image.Image:
    dock.tabs.setCurrentIndex(tab)
    settle(dock)
    settle(dock)
    return ImageQt.fromqpixmap(widget.grab()).convert("RGB")


def save(name: str, *pictures: Image.Image, height: int | None = None) -> None:
    """Side by side."""
    width, gap = pictures[0].width, 12
    size = len(pictures) * (width + gap) - gap, height or pictures[0].height
    sheet = Image.new("RGB", size, "white")
    for place, one in enumerate(pictures):
        sheet.paste(one, (place * (width + gap), 0))
    IMAGES.mkdir(exist_ok=True)
    sheet.save(IMAGES / f"review-{name}.webp", quality=65, method=6)


def main(folder: Path) -> None:
    viewer = open_window(worklist(folder), "demo")
    dock = viewer.window.add_plugin_dock_widget(PLUGIN, "Cases")[1]
    desk, page, window = dock.desk, dock.reading, dock.desk.station.window
    start = picture(dock, dock, 1)
    desk.begin("Reader A")
    cases = desk.project.cases
    shown = next(case for case in cases if case.labels == ["EC"])
    for case in [*(case for case in cases[:-1] if case is not shown), shown]:
        desk.go_to(case)
        settle(dock)
        (label,) = case.labels
        page.form.subtypes[MISREAD[label] if case is shown else label].click()
        page.form.confidences["fairly sure"].click()
        if case is shown:
            save("start", start, picture(dock, dock, 0), height=520)
            save("blind", picture(dock, window, 1))
        page.commit.click()
        if case is shown:
            save("revealed", picture(dock, window, 1))
            desk.record(Stain(marker="WT1", result="negative"))
            stains = picture(dock, dock, 2)
            page.form.subtypes[label].click()
        page.commit.click()
    save("signed", stains, picture(dock, dock, 1), picture(dock, dock, 3))
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
