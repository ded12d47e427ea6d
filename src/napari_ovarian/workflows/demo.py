"""The whole product at work on phantom slides, which the package draws."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from napari_ovarian.demo.phantoms import write_phantom
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.file import SUFFIX, read_model
from napari_ovarian.models.model import Model
from napari_ovarian.models.recipe import load_recipe
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.parallel import Progress, silent, threaded
from napari_ovarian.storage import home

NOTE = "synthetic: trained on phantoms, not for real slides"
PATIENTS = 11  # of each subtype: a call takes nine that validation got right
SIZES = 1024, 1280, 2048  # pixels; larger phantoms have larger cysts and glands
MEGAPIXELS = 1.0  # of each: phantoms repeat themselves, and a newcomer is waiting


def demo_slide() -> Path:
    """A phantom of clear cell carcinoma that the demo model has not seen."""
    path = home() / "demo" / "synthetic-phantom.ome.tif"
    if not path.exists():
        write_phantom(path, "CC", seed=1000, size=3072)
    return path


def demo_model(progress: Progress = silent) -> Model:
    path = home() / "demo" / f"demo{SUFFIX}"
    with suppress(OvarianError):  # only a cache: train again if it is missing or cannot be read
        return read_model(path)
    _trained(progress).save(path)
    return read_model(path)


def _trained(progress: Progress) -> Model:
    from napari_ovarian.workflows.train import train

    subtypes = list(SUBTYPES) * PATIENTS
    with tempfile.TemporaryDirectory() as folder:

        def draw(seed: int) -> str:
            write_phantom(Path(folder, f"{seed}.tif"), subtypes[seed], seed, size=SIZES[seed % 3])
            return f"{seed}.tif,{subtypes[seed]},phantom {seed}"

        rows = []
        for row in threaded(draw, range(len(subtypes))):
            rows.append(row)
            progress("Drawing synthetic slides", len(rows), len(subtypes))
        table = Path(folder, "cohort.csv")
        table.write_text("\n".join(["path,label,patient", *rows]))
        recipe = load_recipe("default").model_copy(update={"megapixels": MEGAPIXELS})
        # The bundled finder knows real tissue, and these phantoms are tumour throughout.
        model = train(table, recipe=recipe, tumour_model="none", progress=progress)
    return replace(model, card=model.card.model_copy(update={"note": NOTE}))
