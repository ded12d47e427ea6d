import json
import os
import shutil
import subprocess
import sys

import pytest

from napari_ovarian import OvarianError, classify
from napari_ovarian.workflows.batches.results_folder import ResultsFolder

# Python runs a module of this name as it starts, and so in each of a batch's processes.
CRASHING_READER = """
import faulthandler
from napari_ovarian.slides import opening

def crashing(path, *rest, original=opening._open):
    print("A library's own message")
    return faulthandler._sigsegv() if path.name == "crash.tif" else original(path, *rest)

opening._open = crashing
"""


def test_a_slide_that_crashes_its_reader_fails_alone(phantoms, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(CRASHING_READER)
    monkeypatch.syspath_prepend(tmp_path)
    bad = shutil.copy(phantoms.slides["CC"], tmp_path / "crash.tif")
    slides = [bad, *phantoms.slides.values()]
    failed, *others = classify(slides, phantoms.model, out=tmp_path / "out", heatmaps=())
    assert failed.status == "failed" and f"{bad} crashed" in failed.reason
    assert [result.diagnosis for result in others] == list(phantoms.slides)
    assert len(ResultsFolder(tmp_path / "out").results()) == 4


def test_a_cancelled_batch_saves_the_maps_in_hand(phantoms, tmp_path):
    def cancel(stage, done, total):
        if done:
            raise OvarianError("Cancelled.")

    with pytest.raises(OvarianError, match="Cancelled"):
        classify(list(phantoms.slides.values()), phantoms.model, out=tmp_path, progress=cancel)
    assert list(tmp_path.glob("saved/*.npz")) and not ResultsFolder(tmp_path).results()


def test_a_folder_that_cannot_be_written_stops_the_batch(phantoms, tmp_path):
    (tmp_path / "slides").write_text("A file, where the slides' folder belongs")
    with pytest.raises(OvarianError, match="Cannot write"):
        classify(list(phantoms.slides.values()), phantoms.model, out=tmp_path, heatmaps=())


@pytest.mark.parametrize("name", ["crash.tif", "sound.tif"])
def test_the_command_names_a_single_slide_that_crashes(phantoms, tmp_path, name):
    (tmp_path / "sitecustomize.py").write_text(CRASHING_READER)
    slide = shutil.copy(phantoms.slides["CC"], tmp_path / name)
    done = subprocess.run(
        [sys.executable, "-m", "napari_ovarian", "classify", slide, "--out", tmp_path, "--json"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])},
        capture_output=True,
        text=True,
    )
    (result,) = (json.loads(line) for line in done.stdout.splitlines() if line.startswith("{"))
    crashed = name == "crash.tif"
    assert bool(done.returncode) == (result["status"] == "failed") == crashed
    assert (f"{slide} crashed" in done.stderr) == crashed
