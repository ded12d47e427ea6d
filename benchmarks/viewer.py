"""Jumping across a slide beside napari-wsi, and panning beside the same levels in memory.

    xvfb-run -a -s "-screen 0 1600x1000x24" python -m benchmarks.viewer [ATLAS_SLIDE...]

Each measurement has a fresh process. A frame is timed until its pixels have been drawn.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from statistics import mean, median

import numpy as np

WINDOW = 1400, 900
# Level-0 pixels per screen pixel. At 3.9 napari reads the most, from a level that the file lacks.
ZOOMS = 1, 2, 3.9, 4, 8, 32
PAN_PX, PAN_STEPS = 24, 30
JUMPS = 12
REPEATS = 3


class Screen:
    """A real napari window."""

    def __init__(self) -> None:
        import napari

        self.viewer = napari.Viewer()
        self.viewer.window.set_geometry(0, 0, *WINDOW)
        # napari's first image costs any reader the same imports and shaders.
        self.time(lambda: self.viewer.add_image(np.zeros((8, 8, 3), np.uint8)))
        self.time(self.viewer.layers.clear)

    def time(self, action: Callable[[], object]) -> float:
        from OpenGL import GL
        from qtpy.QtWidgets import QApplication

        canvas = self.viewer.window._qt_viewer.canvas
        start = time.perf_counter()
        action()
        canvas.on_draw(None)  # napari would otherwise slice only after drawing the old tile.
        canvas.native.update()
        QApplication.processEvents()
        canvas.native.makeCurrent()
        GL.glFinish()
        return time.perf_counter() - start

    def look(self, place: np.ndarray, zoom: float) -> float:
        """Centre a level-0 position of the only layer."""
        layer, camera = self.viewer.layers[0], self.viewer.scene.camera

        def move() -> None:
            camera.center = layer.data_to_world(place)
            camera.zoom = 1 / zoom / layer.scale[1]

        return self.time(move)

    def drag(self, middle: np.ndarray, zoom: float) -> float:
        """The mean frame of a drag across a position."""
        offsets = (np.arange(PAN_STEPS + 1) - PAN_STEPS / 2) * PAN_PX * zoom
        return mean([self.look(np.add(middle, (0, offset)), zoom) for offset in offsets][1:])


def on_tissue(slide, count: int) -> np.ndarray:
    """Level-0 positions in the middle of tissue."""
    from scipy.ndimage import uniform_filter

    green = slide.thumbnail(256)[..., 1]
    share = uniform_filter((green < 200).astype(float), 15, mode="constant")
    places = np.argwhere(share >= np.quantile(share, 0.97)) / green.shape * slide.shape
    return np.random.default_rng(0).permutation(places)[:count]


def jump(path: str, plugin: str) -> float:
    from napari_ovarian import open_slide

    with open_slide(path) as slide:
        places = on_tissue(slide, JUMPS)
    screen = Screen()
    screen.time(lambda: screen.viewer.open(path, plugin=plugin))
    jumps = [screen.look(place, 1) for place in places]
    assert screen.viewer.layers[0].data_level == 0
    assert screen.viewer.screenshot(flash=False)[..., 1].std() > 10, "no tissue was drawn"
    return median(jumps)


def pan(path: str) -> list[tuple[float, float]]:
    """For each zoom, a drag over tiles that have not been read, and the same drag in memory."""
    from napari_ovarian import open_slide
    from napari_ovarian.plugin.layers.slide import add_slide

    screen, times = Screen(), []
    for zoom in ZOOMS:
        with open_slide(path) as slide:
            (place,) = on_tissue(slide, 1)
            layer = add_slide(screen.viewer, slide)
            ours, level = screen.drag(place, zoom), layer.data_level
            arrays = [np.zeros(one.shape, np.uint8) for one in layer.data]  # no memory yet
            passed = tuple(slice(max(0, n - 2500), n + 2500) for n in place.astype(int) >> level)
            arrays[level][passed] = layer.data[level][passed]
            screen.viewer.layers.clear()
        peer = screen.viewer.add_image(arrays, scale=layer.scale, units=layer.units)
        times.append((ours, screen.drag(place, zoom)))
        assert peer.data_level == level
        screen.viewer.layers.clear()
    return times


def measure(job: Callable, *arguments: object):
    command = [sys.executable, "-m", "benchmarks.viewer", "--job", job.__name__, *arguments]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def main(names: list[str]) -> None:
    from benchmarks.atlas_files import OVARY, scanner_file

    for name in names or [OVARY]:
        path = scanner_file(name)
        print(f"\n| {name} | napari-ovarian, ms | Peer, ms | Ratio |\n|---|---|---|---|")
        ours, theirs = (1e3 * measure(jump, path, one) for one in ("napari-ovarian", "napari-wsi"))
        print(f"| Jump at 1:1 | {ours:.0f} | {theirs:.0f} | {theirs / ours:.1f} times as fast |")
        pans = 1e3 * np.median([measure(pan, path) for _ in range(REPEATS)], axis=0)
        for zoom, (ours, theirs) in zip(ZOOMS, pans, strict=True):
            ratio = f"{ours / theirs:.2f} times as long"
            print(f"| Pan at 1:{zoom} | {ours:.0f} | {theirs:.0f} | {ratio} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        print(json.dumps(globals()[sys.argv[2]](*sys.argv[3:])))
    else:
        main(sys.argv[1:])
