"""The wait for a slide's first picture, beside napari-wsi.

    xvfb-run -a -s "-screen 0 1600x1000x24" python -m benchmarks.first_picture [ATLAS_SLIDE...]

The viewer runs in a fresh process, and this one watches the screen until it shows stained tissue.
Each reader pays for its own imports. napari-ovarian first shows a still picture, so the time until
napari has drawn the layer, and the slide can be moved, is given too.
"""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.viewer import Screen

PLUGINS = "napari-ovarian", "napari-wsi"
WATCHED = 450, 250, 700, 450  # x, y, width and height of the middle of the canvas
REPEATS = 5


def shows_tissue() -> bool:
    """napari's own colours are greys and blues, and eosin is pink."""
    from qtpy.QtGui import QGuiApplication

    image = QGuiApplication.primaryScreen().grabWindow(0, *WATCHED).toImage().scaled(100, 100)
    blue_green_red = np.frombuffer(image.bits().asstring(40_000), np.uint8).reshape(-1, 4)
    return np.mean(blue_green_red[:, 2] > blue_green_red[:, 1] + 20.0) > 0.02


def wait_until(condition) -> float:
    """The time at which it came true, by a clock that all processes share."""
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end, "the screen did not change"
        time.sleep(0.01)
    return time.monotonic()


@contextmanager
def running(*command: object):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with TemporaryDirectory() as folder:  # napari remembers its window's place.
        env = os.environ | {"NAPARI_CONFIG": f"{folder}/settings.yaml"}
        with subprocess.Popen(command, env=env, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()
    wait_until(lambda: not shows_tissue())


def open_twice(plugin: str, path: str) -> None:
    """In the viewer's process. Nothing of the slide is kept for the second time."""
    screen = Screen()
    for _ in range(2):
        print("ready", flush=True)
        input()
        print(screen.time(lambda: screen.viewer.open(path, plugin=plugin)), flush=True)
        input()
        screen.time(screen.viewer.layers.clear)


def in_open_window(plugin: str, path: Path) -> list[float]:
    """For the first slide and a later one, the seconds until it is seen and until it is drawn."""
    times = []
    with running(sys.executable, "-m", "benchmarks.first_picture", "--job", plugin, path) as viewer:
        for _ in range(2):
            viewer.stdout.readline()
            start = wait_until(lambda: not shows_tissue())
            print(file=viewer.stdin)
            times += wait_until(shows_tissue) - start, float(viewer.stdout.readline())
            print(file=viewer.stdin)
    return times


def from_command_line(plugin: str, path: Path) -> float:
    command = ["napari", "--plugin", plugin] if plugin == "napari-wsi" else [plugin, "view"]
    start = time.monotonic()
    with running(Path(sys.executable).with_name(command[0]), *command[1:], path):
        return wait_until(shows_tissue) - start


def main(names: list[str]) -> None:
    from qtpy.QtGui import QGuiApplication

    from benchmarks.atlas_files import OVARY, scanner_file

    _application = QGuiApplication([])
    rows = (
        *("First picture", "First slide can be moved"),
        *("A later slide's picture", "A later slide can be moved"),
        "First picture, from the command line",
    )
    for name in names or [OVARY]:
        path = scanner_file(name)
        runs = [
            [[*in_open_window(one, path), from_command_line(one, path)] for one in PLUGINS]
            for _ in range(REPEATS)
        ]
        print(f"\n| {name} | napari-ovarian, ms | napari-wsi, ms | Times as fast |")
        print("|---|---|---|---|")
        for row, ours, theirs in zip(rows, *1e3 * np.median(runs, axis=0), strict=True):
            print(f"| {row} | {ours:.0f} | {theirs:.0f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    open_twice(*sys.argv[2:]) if sys.argv[1:2] == ["--job"] else main(sys.argv[1:])
