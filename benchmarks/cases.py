"""Memory over a long worklist, in a real window.

    xvfb-run -a -s "-screen 0 1366x768x24" python -m benchmarks.cases [--small] [--model MODEL]

Each case, a phantom, gets a region, a note, a committed read and a signature.
"""

import argparse
import gc
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import psutil
import shapely
from qtpy.QtCore import QEventLoop, QTimer

from benchmarks.big_slide import ROOT
from napari_ovarian.demo.phantoms import draw_phantom
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.plugin.launch import PLUGIN, open_window
from napari_ovarian.plugin.workstation import Workstation
from napari_ovarian.reading.project import FOLDER
from napari_ovarian.slides.pyramid import write_pyramid
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide

CASES, EVERY = 50, 10


def make_worklist(size: int) -> Path:
    """Shifted copies of five phantoms, which are different slides to every cache."""
    folder = ROOT / "build" / f"worklist-{size}"
    for subtype in SUBTYPES:
        paths = [folder / subtype / f"{i}.tif" for i in range(CASES // len(SUBTYPES))]
        if not paths[-1].exists():
            picture = draw_phantom(subtype, 500, size)
            for shift, path in enumerate(paths):
                write_pyramid(np.roll(picture, shift, axis=0), path, 1.0)
    shutil.rmtree(folder / FOLDER, ignore_errors=True)
    return folder


def wait_until(done: Callable[[], object]) -> None:
    """In an event loop, which also deletes what Qt was told to delete later."""
    loop, timer = QEventLoop(), QTimer()
    timer.timeout.connect(lambda: loop.quit() if done() else None)
    timer.start(5)
    loop.exec()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--model", default="demo")
    options = parser.parse_args()
    size = 768 if options.small else 3072
    viewer = open_window(make_worklist(size), options.model)
    dock = viewer.window.add_plugin_dock_widget(PLUGIN, "Cases")[1]
    station, page, process = Workstation.of(viewer), dock.read, psutil.Process()
    worklist, state = station.worklist, station.pane.state

    def idle() -> bool:
        return worklist.jobs.idle and state.jobs.idle

    wait_until(idle)
    worklist.begin("Benchmark")
    print(f"{CASES} phantoms of {size} × {size} pixels\n")
    print("| Cases read | Memory, MB | Slides held | Open files | Next case, median s |")
    print("|---|---|---|---|---|")
    waits = []
    for number in range(1, CASES + 1):
        wait_until(idle)
        state.set_regions([Region(shapely.box(*[size / 3] * 2, *[size / 2] * 2))])
        page.notes.setPlainText(f"Note {number}")
        page.form.subtypes["EC"].click()
        page.form.confidences["certain"].click()
        for _ in "commit", "sign":
            page.commit.click()
            wait_until(idle)
        assert worklist.case.history.signed and state.result
        if number % EVERY == 0:
            memory = process.memory_info().rss / 1e6
            held = sum(type(one) is Slide for one in gc.get_objects())
            files = len(process.open_files())
            print(
                f"| {number} | {memory:.0f} | {held} | {files} | {median(waits):.2f} |", flush=True
            )
            waits.clear()
        began = time.perf_counter()
        dock.next.click()
        wait_until(lambda: worklist.case)
        waits.append(time.perf_counter() - began)
    viewer.close()


if __name__ == "__main__":
    main()
