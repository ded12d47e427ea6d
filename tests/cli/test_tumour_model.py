"""The tumour finder on the command line."""

import json

import numpy as np
import pytest

from napari_ovarian.cli.app import run
from napari_ovarian.demo.phantoms import draw_phantom
from napari_ovarian.slides.pyramid import write_pyramid
from tests.nodules import SIZE, table


@pytest.fixture
def command(capsys):
    def call(*arguments):
        with pytest.raises(SystemExit) as end:
            run(list(map(str, arguments)))
        return end.value.code, *capsys.readouterr()

    return call


def test_train_names_the_slides_without_tumour_and_classify_says_too_little(
    command, nodules, tmp_path
):
    stroma, model = nodules.slides["stroma"], tmp_path / "model"
    cohort = table(nodules, tmp_path, more=[(stroma, "CC")])
    options = (
        "--recipe",
        "colour-histogram",
        "--tumour-model",
        nodules.folder / "finder.safetensors",
    )
    status, out, err = command("train", cohort, "--out", model, *options)
    assert status == 0 and "only that is subtyped" in out
    assert f"Too little tumour was found in {stroma}" in err

    _, out, _ = command("classify", stroma, "--model", model, "--out", tmp_path / "out")
    assert f"{stroma}: Too little tumour" in out
    _, out, _ = command("classify", stroma, "--model", model, "--out", tmp_path / "out", "--json")
    result = json.loads(out)
    assert result["too_little_tumour"] and result["composition"]["Stroma"] > 0


@pytest.mark.parametrize("name", ["train", "evaluate"])
def test_a_diagnosis_model_is_no_finder(command, phantoms, tmp_path, name):
    options = "--out", tmp_path / "out", "--tumour-model", phantoms.model_path
    status, _, err = command(name, phantoms.cohort, *options)
    assert status and "cannot serve as a tumour finder" in err


def test_a_second_component_is_mentioned_in_words_and_in_json(command, nodules, tmp_path):
    shares = {"HGSC": 0.6, "CC": 0.3}
    pieces = [draw_phantom(name, 100, SIZE, tumour_share=share) for name, share in shares.items()]
    write_pyramid(np.hstack(pieces), slide := tmp_path / "mixed.tif", 1.0)
    options = "--model", nodules.folder / "model.safetensors", "--out", tmp_path / "out"
    (caution,) = json.loads(command("classify", slide, *options, "--json")[1])["cautions"]
    assert (
        "looks like CC" in caution and f"\n  {caution}\n" in command("classify", slide, *options)[1]
    )
