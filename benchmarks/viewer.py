"""Viewing beside napari-wsi and an array in memory, and the memory that `convert` needs.

    xvfb-run -a -s "-screen 0 1600x1000x24" python -m benchmarks.viewer [--small | --jumps]

Each measurement has a fresh process. A frame is timed until its pixels have been drawn.
--jumps stops after the comparison with napari-wsi, which it repeats more often.
"""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median

import numpy as np

from benchmarks.big_slide import ROOT, big_slide

WINDOW = 1400, 900
ZOOMS = 1, 2, 4, 8, 32  # level-0 pixels per screen pixel
PAN_PX, PAN_STEPS = 24, 30
JUMPS = 12
REPEATS = 3


class Screen:
    """A real napari window."""

    def __init__(self) -> None:
        import napari

        self.viewer = napari.Viewer()
        self.viewer.window.resize(*WINDOW)
        # napari's first image costs any reader the same imports and shaders.
        self.time(lambda: self.viewer.add_image(np.zeros((8, 8, 3), np.uint8)))
        self.time(self.viewer.layers.clear)

    def time(self, action: Callable[[], object]) -> float:
        from OpenGL import GL
        from qtpy.QtWidgets import QApplication

        canvas = self.viewer.window._qt_viewer.canvas
        start = time.perf_counter()
        action()
        canvas.on_draw(None)  # napari would otherwise slice only after drawing the old tile
        canvas.native.update()
        QApplication.processEvents()
        canvas.native.makeCurrent()
        GL.glFinish()
        return time.perf_counter() - start

    def look(self, row: float, column: float, zoom: float) -> float:
        """Centre a level-0 position of the only layer."""
        layer, camera = self.viewer.layers[0], self.viewer.scene.camera
        corner, beside = layer.data_to_world((0, 0)), layer.data_to_world((0, 1))

        def move() -> None:
            camera.center = layer.data_to_world((row, column))
            camera.zoom = 1 / zoom / (beside[1] - corner[1])

        return self.time(move)


def open_and_jump(plugin: str, path: str) -> dict[str, float]:
    screen = Screen()
    first = screen.time(lambda: screen.viewer.open(path, plugin=plugin))
    shape = np.array(screen.viewer.layers[0].data.shape[:2])
    places = np.random.default_rng(0).uniform(0.42, 0.58, (JUMPS, 2)) * shape  # on tissue
    jumps = [screen.look(*place, 1) for place in places]
    assert screen.viewer.layers[0].data_level == 0
    assert screen.viewer.screenshot(flash=False)[..., 1].std() > 20, "no tissue was drawn"
    return {"first": first, "jump": median(jumps)}


def open_nothing() -> dict[str, float]:
    """What napari itself takes to open any file."""
    import tifffile

    screen, path = Screen(), ROOT / "build" / "tiny.tif"
    tifffile.imwrite(path, np.zeros((8, 8, 3), np.uint8))
    return {"first": screen.time(lambda: screen.viewer.open(path, plugin="napari"))}


def pan(path: str) -> dict[str, list[float]]:
    """The mean frame of a drag, over the slide and over the same levels held in memory."""
    from napari_ovarian.plugin.layers.slide import add_slide
    from napari_ovarian.slides.opening import open_slide

    screen = Screen()

    def drag(shape: tuple[int, ...], zoom: int) -> float:
        offsets = (np.arange(PAN_STEPS + 1) - PAN_STEPS / 2) * PAN_PX * zoom
        frames = [screen.look(shape[0] / 2, shape[1] / 2 + offset, zoom) for offset in offsets]
        return mean(frames[1:])

    times = {}
    for zoom in ZOOMS:
        with open_slide(path) as slide:
            layer = add_slide(screen.viewer, slide)
            ours = drag(slide.shape, zoom)
            # The middle of the slide, wide enough for the drag, from the level that was shown.
            level = layer.data_level
            array, reach = layer.data[level], 2048
            middle = tuple(slice(max(0, n // 2 - reach), n // 2 + reach) for n in array.shape[:2])
            rgb = array[middle].compute()
            screen.viewer.layers.clear()
        screen.viewer.add_image(
            [rgb, rgb[::2, ::2].copy(), rgb[::8, ::8].copy()], scale=layer.scale, units=layer.units
        )
        times[str(zoom)] = [ours, drag(rgb.shape, zoom / 2**level)]
        screen.viewer.layers.clear()
    return times


def flat_png(side: int) -> Path:
    """A square of repeated tissue."""
    import pyvips

    from benchmarks.big_slide import PERIOD, mosaic

    path = ROOT / "build" / f"flat-{side}.png"
    if not path.exists():
        count = side // PERIOD + 1
        image = pyvips.Image.new_from_array(np.asarray(mosaic())).replicate(count, count)
        draft = path.with_suffix(".draft")
        image.crop(0, 0, side, side).pngsave(str(draft), compression=1)
        draft.replace(path)
    return path


def convert_png(path: str) -> dict[str, float]:
    from napari_ovarian.slides.pyramid import convert

    pyramid = Path(path).with_suffix(".ome.tif")
    start = time.perf_counter()
    convert(path, pyramid, 0.5)
    seconds = time.perf_counter() - start
    pyramid.unlink()
    # Not getrusage, whose peak is inherited from the parent process.
    peak_kb = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return {"seconds": seconds, "peak_mb": int(peak_kb) / 1024}


def measure(job: Callable, *arguments: object) -> dict:
    command = [sys.executable, "-m", "benchmarks.viewer", job.__name__, *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def row(what: str, ours: float, peer: str, theirs: float, ratio: str) -> None:
    print(f"| {what} | {1e3 * ours:.0f} ms | {peer}: {1e3 * theirs:.0f} ms | {ratio} |", flush=True)


def main(small: bool, only_jumps: bool) -> None:
    path = big_slide(20_000, 16_000) if small else big_slide(100_000, 80_000)
    print(f"| {path.name} | napari-ovarian | Peer | Ratio |\n|---|---|---|---|")
    runs = [
        [measure(open_and_jump, plugin, path) for plugin in ("napari-ovarian", "napari-wsi")]
        for _ in range(1 if small else 7 if only_jumps else REPEATS)
    ]
    for key, what in ("first", "First picture"), ("jump", "Jump at full zoom"):
        ours, theirs = (median(run[who][key] for run in runs) for who in (0, 1))
        row(what, ours, "napari-wsi", theirs, f"{theirs / ours:.1f} times as fast")
    if only_jumps:
        return
    pans = [measure(pan, path) for _ in runs]
    for zoom in map(str, ZOOMS):
        ours, theirs = (median(run[zoom][who] for run in pans) for who in (0, 1))
        row(f"Pan at 1:{zoom}", ours, "in memory", theirs, f"{ours / theirs:.2f} times as long")
    floor = measure(open_nothing)["first"]
    print(f"\nOf each first picture, {1e3 * floor:.0f} ms is what napari takes on an 8 × 8 image.")
    side = 12_000 if small else 70_711
    used = measure(convert_png, flat_png(side))
    print(
        f"\n`convert` of a PNG of {side**2 / 1e9:.2f} gigapixels: {used['seconds']:.0f} s, "
        f"{used['peak_mb']:.0f} MB at most."
    )


if __name__ == "__main__":
    if sys.argv[1:] in ([], ["--small"], ["--jumps"]):
        main("--small" in sys.argv, "--jumps" in sys.argv)
    else:
        print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
