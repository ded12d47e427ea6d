"""Live review: the cost to a pan, the longest callback, a new view, and teaching.

    xvfb-run -a -s "-screen 0 2700x1300x24" python -m benchmarks.live [ATLAS_SLIDE]

The window is real, with all three docks, the tissue model and a canvas of 1920 × 1080.
"""

import gc
import sys
import time
from collections.abc import Callable, Iterator
from statistics import mean, median

import numpy as np
import shapely
from OpenGL import GL
from qtpy.QtCore import QEvent, QEventLoop, QObject, QTimer
from qtpy.QtWidgets import QApplication

from benchmarks.atlas_files import OVARY, scanner_file
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.plugin.launch import open_window
from napari_ovarian.plugin.workstation import Workstation
from napari_ovarian.slides.regions import Region

CANVAS = 1920, 1080
PAN_PX, PAN_STEPS = 24, 40
JUMPS, PAIRS = 7, 3


class Stopwatch(QApplication):
    """Times each event that reaches one of our objects or their timers."""

    def __init__(self) -> None:
        super().__init__([])
        self.held: list[tuple[float, str]] = []

    def notify(self, receiver: QObject, event: QEvent) -> bool:
        owner = type(receiver.parent() if isinstance(receiver, QTimer) else receiver)
        start = time.perf_counter()
        handled = super().notify(receiver, event)
        if owner.__module__.startswith("napari_ovarian"):
            self.held.append((time.perf_counter() - start, owner.__name__))
        return handled

    def longest(self) -> str:
        """Since it was last asked."""
        (seconds, name), self.held = max(self.held), []
        return f"{1e3 * seconds:.0f} ms ({name})"


class Reader:
    def __init__(self, app: Stopwatch, name: str) -> None:
        self.app, self.path = app, scanner_file(name)
        self.viewer = open_window()
        gc.freeze()  # as `view` does
        self.pane = Workstation.of(self.viewer).pane
        self.state = self.pane.state
        self.canvas = self.pane.canvas
        self.canvas.setFixedSize(*CANVAS)

    def open(self, times: float) -> Iterator[np.ndarray]:
        """Open the slide afresh. Gives places whose pans do not overlap, the most tissue first."""
        self.pane.open(self.path, regions=[])  # These regions are not saved for the next run.
        self.state.prepare()
        self.pane.camera.magnify(times)
        self.rest()
        slide, patch_map = self.state.slide, self.state.analysis.map
        pixel = 1 / self.viewer.scene.camera.zoom / slide.mpp
        sides = pixel * np.array([CANVAS[1], CANVAS[0] + PAN_PX * PAN_STEPS])

        def tissue(corner: np.ndarray) -> int:
            cells = patch_map.grid.cells_in(shapely.box(*corner, *(corner + sides)))
            return np.sum(patch_map.state[cells] == State.PENDING)

        corners = sides * list(np.ndindex(*(slide.shape // sides).astype(int)))
        to_centre = pixel * np.array(CANVAS[::-1]) / 2
        return (corner + to_centre for corner in sorted(corners, key=tissue, reverse=True))

    def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self.app.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def rest(self) -> None:
        end = time.perf_counter() + 0.5
        QTimer.singleShot(550, lambda: None)
        self.until(lambda: time.perf_counter() > end and self.state.jobs.idle)

    def go(self, place: np.ndarray) -> None:
        """Our part in a move of the camera counts as a callback too, with napari's."""
        start = time.perf_counter()
        self.pane.camera.centre(place)
        self.app.held.append((time.perf_counter() - start, "camera"))

    def pan(self, place: np.ndarray, live: bool) -> float:
        """The mean frame of a drag over tissue that has been neither read nor mapped."""
        pane, state, frames = self.pane, self.state, []
        pane.live.switch(False)
        self.go(place)
        self.rest()
        pane.live.switch(live)
        step = np.array([0, PAN_PX / self.viewer.scene.camera.zoom / state.slide.mpp])
        for index in range(1, PAN_STEPS + 1):
            start = time.perf_counter()
            self.go(place + index * step)
            self.canvas.update()
            self.app.processEvents()
            self.canvas.makeCurrent()
            GL.glFinish()
            frames.append(time.perf_counter() - start)
        pane.live.switch(False)
        return mean(frames)

    def jump(self, place: np.ndarray) -> float:
        """From the move until the layer holds every cell in view."""
        pane, state, patch_map = self.pane, self.state, self.state.analysis.map
        start = time.perf_counter()
        self.go(place)
        cells = patch_map.grid.cells_in(pane.camera.view)
        assert (patch_map.state[cells] == State.PENDING).mean() > 0.5, "not new tissue"
        layer = pane.heatmap.classes.layer
        labels = layer.data[0] if layer.multiscale else layer.data

        def shown() -> bool:
            kinds = patch_map.state[cells]
            wanted = (kinds >= State.PENDING) & (kinds <= State.UNFAMILIAR)
            return labels[cells][wanted].all() and not state.jobs.running("paint")

        self.until(shown)
        return time.perf_counter() - start


def teach(reader: Reader, number: int) -> float:
    """From a new labelled region until the view shows what was learnt from it."""
    pane, state, teacher = reader.pane, reader.state, Workstation.of(reader.viewer).teaching
    top, left, _, _ = pane.camera.view.bounds
    boxes = [shapely.box(top, left + 450 * i, top + 400, left + 450 * i + 400) for i in range(4)]
    before, start = state.model, time.perf_counter()
    state.set_regions([Region(box, label="AB"[i % 2]) for i, box in enumerate(boxes[:number])])
    teacher.set_active(True)
    reader.until(lambda: state.model is not before and state.jobs.idle)
    return time.perf_counter() - start


def main(name: str) -> None:
    app = Stopwatch()
    reader = Reader(app, name)
    pane, places = reader.pane, reader.open(20)
    once = app.longest()

    reader.go(next(places))
    pane.live.switch(True)
    reader.rest()
    app.longest()  # The first view loads the kernels.
    jumps = []
    for _ in range(JUMPS):
        jumps.append(reader.jump(next(places)))
        reader.rest()
    lines = [("A new view at 20×, fully mapped", f"{1e3 * median(jumps):.0f} ms", "about 300 ms")]
    pane.live.switch(False)

    for times in 20, 5:
        if times != 20:
            places = reader.open(times)
            app.longest()
        pairs = [[reader.pan(next(places), live) for live in (False, True)] for _ in range(PAIRS)]
        idle, live = np.median(pairs, axis=0)
        figure = f"{live / idle:.2f} times as long ({1e3 * live:.0f} and {1e3 * idle:.0f} ms)"
        lines.append((f"A frame of a pan at {times}×, Live on over idle", figure, "at most 1.3"))
        lines.append(("Longest callback meanwhile", app.longest(), "at most 50 ms"))
    lines.append(("Longest once per slide, as napari adds the heatmap's layer", once, ""))
    reader.go(next(reader.open(20)))
    reader.rest()
    seconds = mean([teach(reader, number) for number in (2, 3, 4)][1:])  # The first loads code.
    lines.append(("From a taught region to its heatmap at 20×", f"{seconds:.1f} s", "at most 2 s"))
    print(f"| {name} | Measured | Target |\n|---|---|---|")
    for line in lines:
        print(f"| {' | '.join(line)} |")
    pane.close()
    reader.viewer.close()


if __name__ == "__main__":
    main(*sys.argv[1:] or [OVARY])
