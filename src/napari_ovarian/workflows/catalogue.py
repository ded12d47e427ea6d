"""Models by name or by path."""

from pathlib import Path

from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.workflows.model_files import is_named, stored_model

NAMES = ("tissue", "demo")


def load_model(model: Model | str | Path = "tissue", progress: Progress = silent) -> Model:
    """A model file, the bundled "tissue" model, or the "demo" model, trained on first use.

    To open a file that has one of those names, write it as "./tissue".
    """
    if not is_named(model, "demo"):
        return stored_model(model)
    from napari_ovarian.workflows.demo import demo_model

    return demo_model(progress)
