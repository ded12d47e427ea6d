import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock
from hypothesis import settings

# BLAS's threads spin as they wait, which slows the tests severalfold where they share the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The screen has one pointer and one focus, so one worker opens all the windows."""
    for item in items:
        if item.path.is_relative_to(Path(__file__).with_name("plugin")):
            item.add_marker(pytest.mark.xdist_group("windows"))


@pytest.fixture(scope="session")
def data():
    """The folder of real images. CI must have it; elsewhere its tests skip."""
    folder = Path(os.environ.get("OVARIAN_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"No real images in {folder}; set OVARIAN_DATA.")
    return folder.resolve()


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OVARIAN_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture
def empty_store(tmp_path_factory, monkeypatch):
    """For a test that counts work, or patches code whose results the store would have kept."""
    folder = tmp_path_factory.mktemp("vectors")
    monkeypatch.setattr("napari_ovarian.features.store.folder", lambda: folder)
    return folder


@pytest.fixture(scope="session")
def phantoms(tmp_path_factory):
    """A labelled phantom cohort and a model that calls its subtypes, made once for all workers.

    `cohort` and `model_path` are files, `model` is loaded, and `slides[subtype]` is a slide that
    the model has not seen. Copy them before changing anything.
    """
    from napari_ovarian.models.file import read_model

    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "phantoms"
    folder = Path(os.environ.get("OVARIAN_PHANTOMS", folder))  # to keep them between runs
    made = SimpleNamespace(
        cohort=folder / "cohort.csv",
        model_path=folder / "phantom.safetensors",
        slides={subtype: folder / f"unseen-{subtype}.tif" for subtype in ("HGSC", "CC", "MC")},
    )
    with FileLock(f"{folder}.lock"):
        if not made.model_path.exists():
            _draw_and_train(made)
    made.model = read_model(made.model_path)
    return made


@pytest.fixture(scope="session")
def nodules(phantoms):
    """Phantoms that are mostly stroma, and a model that subtypes only the tumour in them.

    `cohort` has slide labels only, `finder` is a tissue model of other phantoms, and `model`
    carries it. `slides` are new to both: "HGSC" and "CC" have a nodule, and "stroma" has none.
    """
    from napari_ovarian.models.file import read_model
    from tests import nodules as made

    folder = phantoms.cohort.parent / "nodules"
    with FileLock(f"{folder}.lock"):
        if not (folder / "model.safetensors").exists():
            made.draw_and_train(folder)
    return SimpleNamespace(
        folder=folder,
        cohort=folder / "cohort.csv",
        finder=read_model(folder / "finder.safetensors"),
        model=read_model(folder / "model.safetensors"),
        slides={name: folder / f"unseen-{name}.tif" for name in made.UNSEEN},
    )


def _draw_and_train(made):
    from napari_ovarian.demo.phantoms import write_phantom
    from napari_ovarian.models.recipe import load_recipe
    from napari_ovarian.workflows.train import train

    rows = ["path,label,patient"]
    for seed, subtype in enumerate([*made.slides] * 11):
        size = 1024 if subtype == "MC" else 768  # its cysts grow with the phantom
        write_phantom(made.cohort.with_name(f"{seed}.tif"), subtype, seed, size=size)
        rows.append(f"{seed}.tif,{subtype},patient {seed}")
    made.cohort.write_text("\n".join(rows) + "\n")
    for seed, (subtype, path) in enumerate(made.slides.items(), start=100):
        write_phantom(path, subtype, seed, size=1024)
    recipe = load_recipe("default").model_copy(update={"stain_augmentations": 0, "megapixels": 0.6})
    train(made.cohort, made.model_path, recipe=recipe, tumour_model="none")
