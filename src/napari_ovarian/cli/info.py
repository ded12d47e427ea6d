"""The `info` command."""

from pathlib import Path
from typing import Annotated

import typer

from napari_ovarian.cli.shared import Json, Mpp, print_facts, print_json, progress_bars, say, warn
from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.location import Address, location

Facts = tuple[dict[str, object], dict[str, str]]  # for a program, and for a person


def info(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="SLIDE... | MODEL", help="Slides, a model file, 'tissue' or 'demo'."
        ),
    ],
    mpp: Mpp = None,
    as_json: Json = False,
) -> None:
    """Show a slide's size and pixel size, or what a model is for and how accurate it is."""
    failed = False
    alone = sum(not _is_model(name) for name in names) == 1
    for number, name in enumerate(names):
        try:
            data, words = _of_model(name) if _is_model(name) else _of_slide(name, mpp, alone)
        except OvarianError as error:
            warn(error)
            failed = True
            continue
        if as_json:
            print_json(data)
            continue
        if number:
            say("")
        print_facts({heading: text for heading, text in words.items() if text})
    if failed:
        raise typer.Exit(1)


def _is_model(name: str) -> bool:
    from napari_ovarian.slides.opening import is_slide

    if isinstance(location(name), Address) or is_slide(name):
        return False  # without the cost of importing the engine
    from napari_ovarian.models.file import SUFFIX, is_model
    from napari_ovarian.workflows.catalogue import NAMES

    return name.lower() in NAMES or Path(name).suffix.lower() == SUFFIX or is_model(name)


def _of_model(name: str) -> Facts:
    from napari_ovarian.models.summary import describe
    from napari_ovarian.workflows.catalogue import load_model

    with progress_bars() as progress:
        model = load_model(name, progress)
    identity = {"model": model.name, "checksum": model.checksum}
    return identity | model.card.model_dump(mode="json"), describe(model)


def _of_slide(name: str, mpp: float | None, alone: bool) -> Facts:
    from napari_ovarian.slides.opening import open_slide

    with open_slide(name, mpp, override=alone) as slide:
        height, width = slide.shape
    if isinstance(slide.path, Address):
        name = str(slide.path)  # This leaves out any password or token.
    size, pixel = f"{width:,} × {height:,} pixels", f"{slide.mpp_source}; give it with --mpp"
    if slide.pixel_size:
        down, across = slide.pixel_size
        size += f", {width * across / 1e3:.3g} × {height * down / 1e3:.3g} mm"
        pixel = f"{' × '.join(dict.fromkeys([f'{across:.4g}', f'{down:.4g}']))} µm"
        pixel += f" ({slide.mpp_source})"
    data: dict[str, object] = {
        "slide": name,
        "format": slide.source.format,
        "width": width,
        "height": height,
        "levels": slide.stored_levels,
        "mpp": slide.mpp,
        "mpp_source": slide.mpp_source,
        "remarks": slide.source.remarks,
    }
    return data, {
        "Slide": name,
        "Format": slide.source.format,
        "Size": size,
        "Levels": str(slide.stored_levels),
        "Pixel size": pixel,
        "Remarks": " ".join(slide.source.remarks),
    }
