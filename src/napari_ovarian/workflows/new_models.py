"""What training and adapting share: checking where a model will go, and saving it there."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from napari_ovarian.errors import OvarianError
from napari_ovarian.models.file import is_model
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Mapper, Progress
from napari_ovarian.storage import require_writable
from napari_ovarian.training.examples import keep_examples_locally
from napari_ovarian.training.patches.sample import Sample


def check_destination(out: Path) -> None:
    """Fail before the long work, and never overwrite a table or a slide by mistake."""
    if out.is_dir() or (out.exists() and out.stat().st_size and not is_model(out)):
        raise OvarianError(f"{out} exists and is not a model; choose another name for the model.")
    require_writable(out)


def slides_left_out(sample: Sample) -> Iterator[str]:
    """A sentence for each, which names the slide."""
    for slide in sample.without_tumour:
        yield (
            f"Too little tumour was found in {slide}, so it was left out; if it has some, "
            "outline that and class the region as tumour."
        )
    for slide in sample.used().without_tissue():
        yield f"{slide} has no usable tissue to learn from, so it was left out."
    for slide in sample.immunostains:
        yield f"{slide} looks like an immunostain or a special stain, so it was left out."


def saved(
    model: Model,
    sample: Sample,
    out: str | Path | None,
    progress: Progress,
    mapper: Mapper,
    remark: Callable[[str], None],
) -> Model:
    """The model, written to any `out`. Pictures of its patches stay on this computer."""
    if out is not None:
        model = replace(model, name=Path(out).stem)
        model.save(out)
    try:
        keep_examples_locally(sample.used(), model, progress, mapper)
    except OvarianError as error:
        remark(f"The viewer will have no pictures of this model's training patches. {error}")
    return model
