"""The time and memory that `convert` needs for a PNG of 5 gigapixels, on Linux.

python -m benchmarks.convert [--small]
"""

import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.big_slide import PERIOD, ROOT, mosaic
from napari_ovarian.slides.pyramid import convert


def flat_png(side: int) -> Path:
    """A square of repeated tissue."""
    import pyvips

    path = ROOT / "build" / f"flat-{side}.png"
    if not path.exists():
        count = side // PERIOD + 1
        image = pyvips.Image.new_from_array(np.asarray(mosaic())).replicate(count, count)
        draft = path.with_suffix(".draft")
        image.crop(0, 0, side, side).pngsave(str(draft), compression=1)
        draft.replace(path)
    return path


def measure(path: Path) -> str:
    pyramid = path.with_suffix(".ome.tif")
    start = time.perf_counter()
    convert(path, pyramid, 0.5)
    seconds = time.perf_counter() - start
    pyramid.unlink()
    # Not getrusage, whose peak is inherited from the parent process.
    peak_kb = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return f"{seconds:.0f} s, and {int(peak_kb) / 1024:.0f} MB at most"


if __name__ == "__main__":
    side = 12_000 if "--small" in sys.argv else 70_711
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        print(f"{side**2 / 1e9:.2f} gigapixels: {fresh.submit(measure, flat_png(side)).result()}")
