"""The `convert` command."""

from pathlib import Path
from typing import Annotated

import typer

from napari_ovarian.cli.shared import Mpp, progress_bars, say
from napari_ovarian.errors import OvarianError


def convert(
    image: Annotated[
        str,
        typer.Argument(metavar="IMAGE", help="A large PNG, JPEG or TIFF, or a Deep Zoom slide."),
    ],
    pyramid: Annotated[Path, typer.Argument(metavar="PYRAMID", help="The .ome.tif to write.")],
    mpp: Mpp = None,
) -> None:
    """Convert a large image to a pyramidal OME-TIFF, which opens much faster."""
    from napari_ovarian.slides import pyramid as pyramids

    if pyramid.suffix.lower() not in (".tif", ".tiff"):
        raise OvarianError(f"Cannot write a pyramid as {pyramid}; end the name in .ome.tif.")
    with progress_bars() as progress:
        pyramids.convert(image, pyramid, mpp, progress)
    say(f"Wrote {pyramid}.")
