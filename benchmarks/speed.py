"""A whole-slide map, and one fit, against ResNet-18 on ONNX Runtime: `python -m benchmarks.speed`.

Ours runs from the file to the probabilities. The peer is given its tiles already decoded.
"""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np

from benchmarks.big_slide import DATA, MPP, big_slide, mosaic
from benchmarks.studies import table
from napari_ovarian import classify, load_model, read_cohort, train
from napari_ovarian.features.kernels.byte_lanes import INSTRUCTIONS
from napari_ovarian.features.kernels.convolution import Layer, density_codes
from napari_ovarian.parallel import cores, threaded

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}


def peer_speed(name):
    """Megapixels a second, at the batch size that suits it best."""
    from benchmarks.peers import peer

    network, pixels = peer(name, 224), np.asarray(mosaic())
    tiles = np.stack([pixels[:224, 224 * i : 224 * i + 224] for i in range(16)])
    times = (min(repeat(partial(network, tiles[:n]), number=1, repeat=5)) / n for n in (1, 4, 16))
    return 224**2 / 1e6 / min(times)


def map_speed(model, slide, mpp=None):
    """Megapixels of tissue a second."""
    classify(big_slide(4096, 4096), model, mpp=mpp)  # loads the kernels
    start = time.perf_counter()
    result = classify(slide, model, mpp=mpp)
    return result.area_mm2 / (mpp or MPP) ** 2 / (time.perf_counter() - start)


def operations_per_second():
    """In billions: of the fine layers, and of large products of bytes and of floats."""
    import torch

    learnt = load_model().extractors[0].encoder.learnt
    arrays = [[learnt[f"{a}{n}"] for a in ("filters", "gains", "thresholds")] for n in (1, 2, 3, 4)]
    layers = [(Layer(*three), three[0][..., 0].size) for three in arrays]
    image, floats = np.asarray(mosaic())[:1022, :1022].copy(), np.ones((2048, 2048), "f4")
    small = torch.ones(floats.shape, dtype=torch.int8)
    torch.set_num_threads(1)

    def convolve(_):
        codes, operations = density_codes(image), 0
        for layer, depth in layers:
            codes = layer.encode(codes)
            operations += 2 * codes.size * depth * (4 if layer.size == 3 else 1)
        return operations

    def rate(work):
        start = time.perf_counter()
        return sum(threaded(work, range(8 * cores()))) / (time.perf_counter() - start) / 1e9

    works = (
        convolve,
        lambda _: 2 * 2048 * torch._int_mm(small, small).numel(),
        lambda _: 2 * 2048 * (floats @ floats).size,
    )
    return [max(rate(work), rate(work)) for work in works]


def main():
    peers = [peer_speed(name) for name in ("ResNet-18", "ResNet-18 in int8")]

    def compared(what, speed):
        return what, f"{speed:.1f} megapixels/s", *(f"{speed / p:.1f} times as fast" for p in peers)

    rows = [("The peers", "", *(f"{speed:.1f} megapixels/s" for speed in peers))]
    for name in "tissue", "demo":
        rows.append(compared(f"Map, `{name}` model", map_speed(name, big_slide(30_000, 20_000))))
    if INSTRUCTIONS.startswith("AVX-"):
        rows.append(compared("Map, `tissue`, our kernels held to AVX2", float(apart("map", AVX2))))
    start = time.perf_counter()
    train(DATA / "ovarian-low-power")
    fit = time.perf_counter() - start
    megapixels = len(read_cohort(DATA / "ovarian-low-power")) * 224**2 / 1e6
    ratios = (f"{fit * speed / megapixels:.1f} times as long" for speed in peers)
    rows.append(("Fit on the ovarian set", f"{fit:.0f} s", *ratios))
    table(("What", "Measured", "ResNet-18 to stage 3", "The same in int8"), rows)
    ours, of_bytes, of_floats = operations_per_second()
    print(
        f"\nConvolutions with {INSTRUCTIONS}: {ours:.0f} billion operations a second, which is "
        f"{ours / of_bytes:.0%} of oneDNN in int8 and {ours / of_floats:.0%} of BLAS in float32"
    )
    print(apart("huge"))


def apart(part, settings=None):
    """What one part prints in a process of its own."""
    command = sys.executable, "-m", "benchmarks.speed", part
    return subprocess.check_output(command, env=os.environ | (settings or {}), text=True)


def huge():
    speed = map_speed("tissue", big_slide(100_000, 80_000))
    with Path("/proc/self/status").open() as status:  # getrusage would count the parent's peak too
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1e6
    print(f"\n100,000 × 80,000, 40% tissue: {speed:.1f} megapixels/s, peak memory {peak:.2f} GB")


PARTS = {"huge": huge, "map": lambda: print(map_speed("tissue", big_slide(30_000, 20_000)))}

if __name__ == "__main__":
    PARTS[sys.argv[1]]() if sys.argv[1:] else main()
