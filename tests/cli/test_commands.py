import json
import os
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest
from PIL import Image

from napari_ovarian import open_slide
from napari_ovarian.cli import progress, view
from napari_ovarian.cli.app import app, run
from napari_ovarian.demo.phantoms import draw_phantom
from napari_ovarian.workflows import demo

KEYS = {"slide", "status", "diagnosis", "differential", "probabilities", "composition"}
KEYS |= {"area_mm2", "regions", "patches_csv"}


@pytest.fixture
def command(capsys):
    def call(*arguments):
        with pytest.raises(SystemExit) as end:
            run(list(map(str, arguments)))
        return SimpleNamespace(status=end.value.code, **capsys.readouterr()._asdict())

    return call


@pytest.fixture
def field(tmp_path):
    Image.fromarray(draw_phantom("CC", 5, 400)[:300]).save(tmp_path / "field.png")
    return tmp_path / "field.png"


def modules_after(code):
    code = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def modules_of(*arguments):
    return modules_after(
        f"from napari_ovarian.cli.app import run; run({list(map(str, arguments))})"
    )


def test_help_and_listing_plugins_import_no_numerical_library():
    listing = "import npe2; m = npe2.PluginManager(); m.discover(); m['napari-ovarian']"
    for loaded in modules_of("--help"), modules_of("classify", "--help"), modules_after(listing):
        assert not loaded & {"numba", "sklearn", "numpy", "napari"}


def test_classifying_imports_nothing_that_only_training_or_viewing_needs(phantoms, tmp_path):
    loaded = modules_of("classify", phantoms.slides["CC"], "--out", tmp_path)
    assert not loaded & {"sklearn", "matplotlib", "pandas", "dask", "distributed", "qtpy", "napari"}
    assert not loaded & {"scipy.special", "napari_ovarian.cells", "napari_ovarian.reading"}


@pytest.mark.parametrize("name", [c.callback.__name__ for c in app.registered_commands])
def test_each_command_has_help(command, name):
    done = command(name, "--help")
    assert done.status == 0 and name in done.out


def test_info_tells_of_slides_and_models(command, phantoms, field):
    done = command("info", phantoms.slides["CC"], field, phantoms.model_path, "--json")
    slide, flat, model = map(json.loads, done.out.splitlines())
    assert (slide["width"], slide["mpp"]) == (1024, 1.0) and slide["levels"] > 1
    assert [flat[key] for key in ("width", "height", "levels", "mpp")] == [400, 300, 1, None]
    assert model["classes"] == ["HGSC", "CC", "MC"]
    assert "--mpp" in command("info", field).out
    assert "0.25 µm (given by the user)" in command("info", field, "--mpp", 0.25).out
    assert "never a diagnosis" in command("info", "tissue").out


def test_classify_prints_json_lines_and_fails_at_the_end(command, phantoms, field, tmp_path):
    slides = field, phantoms.slides["MC"]
    done = command("classify", *slides, "--model", phantoms.model_path, "--out", tmp_path, "--json")
    failed, called = map(json.loads, done.out.splitlines())
    assert done.status == 1 and "1 of 2 slides failed" in done.err and "--mpp" in done.err
    assert (failed["status"], called["diagnosis"]) == ("failed", "MC")
    assert failed.keys() >= KEYS and called.keys() >= KEYS


@pytest.mark.parametrize("terminal", [False, True])
def test_names_with_markup_stay_text(command, phantoms, tmp_path, monkeypatch, terminal):
    monkeypatch.chdir(tmp_path)
    if terminal:
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
        monkeypatch.setenv("TTY_COMPATIBLE", "1")
    shutil.copy(phantoms.slides["CC"], "[bold]a :smile:\x1b[2J.tif")
    model = "--model", phantoms.model_path
    done = command("classify", "[bold]a :smile:\x1b[2J.tif", "[/red]b", *model, "--out", "[i]")
    assert "[bold]a :smile:?[2J.tif: CC (" in done.out and "are in [i]." in done.out
    assert "[/red]b does not exist" in done.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["info", "absent.svs"], "absent.svs does not exist"),
        (["info", "absent.safetensors"], "There is no model"),
        (["classify", "a.svs", "--out", "out", "--model", "absent"], "There is no model"),
        (["classify", "a.svs", "--out", "out", "--mpp", "0"], "is not a pixel size"),
        (["classify", "absent.csv", "--out", "out"], "absent.csv"),
        (["classify", ".", "--out", "out"], "holds no slides"),
        (["train", "absent.csv", "--out", "m", "--task", "grade"], "There is no task"),
        (["convert", "absent.png", "b.png"], "end the name in .ome.tif"),
        (["convert", "absent.png", "b.ome.tif"], "absent.png does not exist"),
        (["view", "absent.svs"], "absent.svs does not exist"),
    ],
)
def test_an_error_is_one_sentence(command, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    done = command(*arguments)
    assert (done.status, done.out, done.err.count("\n")) == (1, "", 1) and words in done.err
    assert not list(tmp_path.iterdir())


def test_convert_writes_a_pyramid(command, field, tmp_path):
    assert command("convert", field, tmp_path / "p.ome.tif", "--mpp", 0.5).status == 0
    with open_slide(tmp_path / "p.ome.tif") as slide:
        assert (slide.shape, slide.mpp) == ((300, 400), 0.5)


def test_train_writes_a_model_and_describes_it(command, phantoms, tmp_path):
    from napari_ovarian import load_model

    folder = phantoms.cohort.parent
    rows = [f"{folder / f'{n}.tif'},{'AB'[n % 3]}" for n in (0, 1, 3, 4)]
    (tmp_path / "c.csv").write_text("\n".join(["path,label", *rows]))
    options = "--recipe", "colour-histogram", "--task", "tissue", "--keep-pictures"
    done = command("train", tmp_path / "c.csv", "--out", tmp_path / "m", *options)
    assert done.status == 0 and "balanced accuracy" in done.out and "Encoding" in done.err
    assert done.err.index("counted by label: A 2 and B 2") < done.err.index("Encoding")
    assert load_model(tmp_path / "m").examples.pictures.size


@pytest.fixture
def no_display(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    for name in "DISPLAY", "WAYLAND_DISPLAY":
        monkeypatch.delenv(name, raising=False)


def test_view_says_why_it_has_no_window(command, no_display, monkeypatch):
    assert "no display" in command("view").err
    monkeypatch.setenv("DISPLAY", "unused")
    monkeypatch.setenv("QT_QPA_PLATFORM", "absent")
    assert "Qt cannot open a window" in command("view").err
    monkeypatch.setattr(view, "_BINDINGS", ["absent_binding"])
    done = command("view")
    assert done.status == 1 and "napari-ovarian[app]" in done.err


def test_demo_without_a_display_prints_and_draws(
    command, phantoms, no_display, monkeypatch, tmp_path
):
    shutil.copy(phantoms.slides["CC"], tmp_path / "phantom.tif")
    monkeypatch.setattr(demo, "demo_model", lambda progress: phantoms.model)
    monkeypatch.setattr(demo, "demo_slide", lambda: tmp_path / "phantom.tif")
    done = command("demo")
    assert done.status == 0 and "CC (" in done.out and str(tmp_path / "heatmap.png") in done.out
    with Image.open(tmp_path / "heatmap.png") as picture:
        assert picture.width >= 1000


def test_a_log_tells_the_time_remaining(capsys, monkeypatch):
    log = progress.ProgressLog()
    for now, done in (100, 0), (101, 1), (120, 25):
        monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda now=now: now))
        log("Classifying", done, 100)
    assert capsys.readouterr().err == "Classifying: 0%\nClassifying: 25%, 0:01:00 left\n"


@pytest.mark.skipif(os.name == "nt", reason="signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGINT"])
def test_a_killed_run_resumes(command, phantoms, tmp_path, name):
    (tmp_path / "c.csv").write_text(
        "path,slide\n"
        + "".join(f"{phantoms.cohort.with_name(f'{n}.tif')},{n}\n" for n in range(12))
    )
    arguments = "classify", tmp_path / "c.csv", "--model", phantoms.model_path, "--json"
    arguments += "--heatmaps", "none", "--out", tmp_path
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A test run in the background ignores Ctrl-C, and the command would inherit that.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([sys.executable, "-m", "napari_ovarian", *arguments], **pipes) as process:
        first = json.loads(process.stdout.readline())
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0 and not (tmp_path / "summary.csv").exists()
    written = os.stat(first["patches_csv"]).st_mtime_ns  # noqa: PTH116

    results = list(map(json.loads, command(*arguments).out.splitlines()))
    assert results[0] == first and os.stat(first["patches_csv"]).st_mtime_ns == written  # noqa: PTH116
    assert [max(r["probabilities"], key=r["probabilities"].get) for r in results] == [
        *phantoms.slides
    ] * 4
    assert not list(tmp_path.glob("slides/*/.*"))
