"""How soon each command starts, and how time and memory grow with a cohort.

    python -m benchmarks.cohorts [start] [batch] [adding] [training] [retraining] [--small]

Each figure is of a whole process. Most slides are cuts of one mosaic of real tissue under arbitrary
labels, so nothing here measures accuracy. Peak memory is read as on Linux.
"""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from functools import cache
from itertools import product
from statistics import median

import numpy as np

from benchmarks.big_slide import DATA, ROOT, mosaic
from benchmarks.studies import table
from napari_ovarian.cohorts.cohort import read_cohort
from napari_ovarian.models.recipe import NAMED
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.parallel import threaded
from napari_ovarian.slides.pyramid import write_pyramid
from napari_ovarian.workflows.batches.results_folder import ResultsFolder
from scripts.atlas import SLIDES

FOLDER = ROOT / "build" / "cohorts"
OUT = FOLDER / "out"
# getrusage would count the benchmark's own peak too. The peaks of a batch's two workers are added.
MEASURED = """
import atexit, re, resource
def peak():
    own = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
    print(own + 2 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
atexit.register(peak)
"""
COMMAND = "from napari_ovarian.cli import main; main()"


def run(*arguments, code=COMMAND, fresh=True):
    """Seconds, and peak megabytes."""
    if fresh:
        shutil.rmtree(OUT, ignore_errors=True)
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", MEASURED + code, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | {"OVARIAN_HOME": str(OUT / "home")},  # so a fresh run has no vectors
    )
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, int(done.stdout.split()[-1]) * 1024 / 1e6


@cache
def tissue():
    return np.asarray(mosaic())


def cohort(count, side):
    """Slides at 1 µm per pixel, no two the same, each of its own patient."""
    folder, pixels = FOLDER / str(side), tissue()
    # Cuts that lay only a few pixels apart would be refused as copies of one image.
    starts = range(0, len(pixels) - side, 64)
    corners = np.random.default_rng(0).permutation(list(product(starts, starts)))

    def line(number):
        if not (path := folder / f"{number}.tif").exists():
            top, left = corners[number]
            write_pyramid(pixels[top : top + side, left : left + side], path, 1.0)
        return f"{path.name},{list(SUBTYPES)[number % len(SUBTYPES)]},{number}"

    lines = ["path,label,patient", *threaded(line, range(count))]
    (path := folder / f"{count}.csv").write_text("\n".join(lines))
    return path


def start(small):
    slide = DATA / "slides" / "CMU-1-Small-Region.svs"
    floor = "import numba, tifffile, typer"
    commands = {
        f"`python -c '{floor}'`": lambda: run(code=floor),
        "`--help`": lambda: run("--help"),
        "`info` of a slide": lambda: run("info", slide),
        "`info` of a model": lambda: run("info", "tissue"),
        "`classify` of a small slide": lambda: run("classify", slide, "--out", OUT),
        "the same again, resumed": lambda: run("classify", slide, "--out", OUT, fresh=False),
        "`convert` of a small slide": lambda: run("convert", slide, OUT / "slide.ome.tif"),
    }
    seconds = {
        name: median([command()[0] for _ in range(2 if small else 6)][1:])  # the first warms up
        for name, command in commands.items()
    }
    least = next(iter(seconds.values()))
    rows = [(name, f"{s:.2f}", f"{s / least:.1f}") for name, s in seconds.items()]
    table(("Warm start", "Seconds", "Against the first"), rows)


def growth(title, runs):
    """Runs are (what, slides, seconds, megabytes)."""
    _, first_count, first_seconds, first_peak = runs[0]
    rows = [
        (
            what,
            f"{seconds:.1f}",
            f"{seconds / count / (first_seconds / first_count):.2f}",
            f"{peak:.0f}",
            f"{peak / first_peak:.2f}",
        )
        for what, count, seconds, peak in runs
    ]
    table((title, "Seconds", "Per slide, against the first", "Peak MB", "Against the first"), rows)


def batch(small):
    few, many = (4, 40) if small else (100, 1000)
    runs = [
        (what, count, *run("classify", cohort(count, 1024), "--out", OUT, *options, fresh=fresh))
        for what, count, options, fresh in [
            (f"{few:,} slides", few, (), True),
            (f"{many:,} slides", many, (), True),
            (f"{many:,} slides, all done before", many, (), False),
            (f"{many:,} slides, `--heatmaps none`", many, ("--heatmaps", "none"), True),
        ]
    ]
    growth("`classify`, 1 mm² each", runs)


def processor_seconds(*arguments, fresh=False):
    """Other work on the machine hardly changes these."""
    before = os.times()
    run(*arguments, fresh=fresh)
    return sum(os.times()[2:4]) - sum(before[2:4])


def copy_result(results, count):
    """Fill a folder that has one slide's result with copies, as if `count` had been classified."""
    (row,), (patch_map,) = results.cohort(), results.maps.glob("*.npz")
    (slides := OUT / "slides").mkdir()
    listing = {results.folder_of(row).name: [row]}
    for number in range(1, count):
        (path := slides / f"copy-{number}.tif").hardlink_to(row.path)
        copy = replace(row, path=path, slide=str(path), patient=str(path))
        shutil.copytree(results.folder_of(row), results.folder_of(copy), copy_function=os.link)
        patch_map.with_stem(f"{number:032x}").hardlink_to(patch_map)
        listing[results.folder_of(copy).name] = [copy]
    results.write_listing(listing, results.model())


def adding(small):
    """The slides are small, since a large one would hide the cost of the folder."""
    count, repeats = (20, 1) if small else (1000, 7)
    first, *others = (row.path for row in read_cohort(cohort(repeats + 1, 1024)))
    run("classify", first, "--out", OUT / "full")
    copy_result(full := ResultsFolder(OUT / "full"), count)
    pairs = [
        [processor_seconds("classify", slide, "--out", OUT / out) for out in (slide.stem, "full")]
        for slide in others
    ]
    assert len(full.summary.read_text("utf-8").splitlines()) == 1 + count + repeats
    empty, filled = np.median(pairs, axis=0)
    ratio = median(second / first for first, second in pairs)
    rows = [("An empty folder", f"{empty:.2f}", "1.00")]
    rows.append((f"A folder of {count:,} results", f"{filled:.2f}", f"{ratio:.2f}"))
    table(("`classify` of one slide of 1 mm² into", "CPU s", "Against the first"), rows)


def training(small):
    """At 2,048 pixels a slide fills its patient's share, as a whole slide would."""
    counts, side = ((10, 15), 384) if small else ((50, 500), 2048)
    runs = [
        (f"{count} slides", count, *run("train", cohort(count, side), "--out", OUT / "model"))
        for count in counts
    ]
    growth("`train`", runs)


def atlas_cohort(count):
    """Whole slides of neoplasms, one for each patient, under two arbitrary labels."""
    entries = {e.patient: e for e in SLIDES.values() if (e.stain, e.neoplasm) == ("H&E", "yes")}
    lines = ["path,label,patient,mpp"]
    for entry in entries.values():
        with entry.open() as slide:
            if slide.mpp <= 1:
                lines.append(f"{slide.path},{'AB'[len(lines) % 2]},{entry.patient},{slide.mpp}")
        if len(lines) > count:
            break
    (path := FOLDER / "atlas.csv").write_text("\n".join(lines))
    return path


def retraining(small):
    """A second classifier, with other settings, after the first has filled the store."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    default = (NAMED / "default.toml").read_text("utf-8")
    (second := FOLDER / "second.toml").write_text(default.replace(" = 8\n", " = 4\n"))
    cohorts = (
        {"10 cuts of the mosaic": cohort(10, 384)}
        if small
        else {
            "12 whole slides": atlas_cohort(12),
            "1,776 ovarian fields of view": DATA / "ovarian-low-power",
        }
    )

    def train(path, recipe, fresh):
        return processor_seconds(
            "train", path, "--out", OUT / "model", "--recipe", recipe, fresh=fresh
        )

    rows = []
    for name, path in cohorts.items():
        first, again = train(path, "default", True), train(path, second, False)
        stored = sum(file.stat().st_size for file in OUT.rglob("*.npz")) / 1e6
        rows.append((name, f"{first:.1f}", f"{again:.1f}", f"{first / again:.1f}", f"{stored:.0f}"))
    table(("`train`", "First, CPU s", "Second, CPU s", "Times as fast", "Stored MB"), rows)


if __name__ == "__main__":
    for part in start, batch, adding, training, retraining:
        if part.__name__ in sys.argv or set(sys.argv[1:]) <= {"--small"}:
            part("--small" in sys.argv)
