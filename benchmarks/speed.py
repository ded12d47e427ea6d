"""`classify` against ResNet-18 on ONNX Runtime: `python -m benchmarks.speed [PART]...`.

Ours is timed as a whole process, with its default outputs. The peer is spared starting, reading
and writing: its time is the area of the tissue over its speed on tiles that are already decoded.
"""

import json
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.atlas_files import OVARY, scanner_file
from benchmarks.big_slide import DATA, big_slide
from benchmarks.studies import table
from napari_ovarian import classify, open_slide, read_cohort, train
from napari_ovarian.features.kernels.byte_lanes import INSTRUCTIONS
from napari_ovarian.parallel import cores, threaded
from scripts.atlas import CLONES

PEERS = "ResNet-18 in int8", "ResNet-18"
PEER_MPP, PEER_TILE = 0.5, 224
SMALL = DATA / "slides" / "CMU-1-Small-Region.svs"


@cache
def peer_speed(name):
    """Megapixels a second on every core, with the threads and the batch that suit it best."""
    from benchmarks.peers import peer

    with open_slide(DATA / "atlas" / "ovary-part.svs") as slide:
        strip, _ = slide.read_at(PEER_MPP, 2000, 0, PEER_TILE, 16 * PEER_TILE)
    tiles = np.stack(np.split(strip, 16, axis=1))

    def speed(network, workers, batch):
        batches = np.split(np.tile(tiles, (4, 1, 1, 1)), 64 // batch)
        network(batches[0])
        start = time.perf_counter()
        list(threaded(network, batches, workers))
        return 64 * PEER_TILE**2 / 1e6 / (time.perf_counter() - start)

    ways = (peer(name, PEER_TILE), 1), (peer(name, PEER_TILE, threads=1), cores())
    return max(speed(*way, batch) for way in ways for batch in (1, 4, 16))


def command(*arguments, **settings):
    """The seconds that `classify` takes, and the area of tissue in mm²."""
    with TemporaryDirectory() as out:
        words = sys.executable, "-m", "napari_ovarian", "classify", "--json", "--out", out
        start = time.perf_counter()
        done = subprocess.run(
            [*words, *arguments], env=os.environ | settings, capture_output=True, check=True
        )
        return time.perf_counter() - start, json.loads(done.stdout)["area_mm2"]


def slides():
    runs = {
        "Ovary, SVS": [scanner_file(OVARY)],
        "Ovary, Deep Zoom": [CLONES / f"{OVARY}.dzi", "--mpp", "0.5"],
        "Colon, SVS": [scanner_file("mucinous-adenocarcinoma-colon/HE")],
        "Lymph node at 40×, SVS": [scanner_file("hodgkin/HE")],
        "Ovary, SVS, with a diagnosis model": [scanner_file(OVARY), "--model", "demo"],
    }
    rows = []
    for name, arguments in runs.items():
        command(SMALL, *(arguments[1:] if "--model" in arguments else ()))  # This compiles.
        seconds, area = min(command(*arguments) for _ in range(2))
        ratios = (f"{area / PEER_MPP**2 / peer_speed(peer) / seconds:.1f}" for peer in PEERS)
        rows.append((name, f"{area:.0f}", f"{seconds:.1f}", *ratios))
    table(("Slide", "Tissue, mm²", "Seconds", *(f"Against {peer}" for peer in PEERS)), rows)
    print("\nMegapixels a second:", *(f"{peer}, {peer_speed(peer):.1f}." for peer in PEERS))


def first():
    """With no compiled kernels, as after an installation with pip."""
    times = []
    for _ in range(3):
        with TemporaryDirectory() as kernels:
            times.append([command(SMALL, NUMBA_CACHE_DIR=kernels)[0] for _ in range(2)])
    cold, warm = map(median, zip(*times, strict=True))
    print(f"\nThe first run takes {cold:.1f} s, {cold / warm:.1f} times the second's {warm:.1f} s.")


def fit():
    with TemporaryDirectory() as os.environ["OVARIAN_HOME"]:  # Nothing is stored there yet.
        start = time.perf_counter()
        train(DATA / "ovarian-low-power")
        seconds = time.perf_counter() - start
    megapixels = len(read_cohort(DATA / "ovarian-low-power")) * PEER_TILE**2 / 1e6
    ratios = (f"{seconds * peer_speed(peer) / megapixels:.1f} times {peer}." for peer in PEERS)
    print(f"\nTraining on the ovarian set takes {seconds:.0f} s:", *ratios)


def huge():
    path = big_slide(100_000, 80_000)
    start = time.perf_counter()
    speed = classify(path).area_mm2 / (time.perf_counter() - start)
    with Path("/proc/self/status").open() as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1e6
    print(f"\n100,000 × 80,000, 40% tissue: {speed:.1f} mm² a second, peak memory {peak:.2f} GB")


# The peak of memory is measured before the peers are loaded.
PARTS = {part.__name__: part for part in (huge, slides, first, fit)}

if __name__ == "__main__":
    print(f"{cores()} cores with {INSTRUCTIONS}")
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
