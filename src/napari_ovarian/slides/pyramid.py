"""Writing pyramidal OME-TIFF files, with JPEG tiles and a level at every factor of 2."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import tifffile

from napari_ovarian import storage
from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.slides.cache import DAMAGED
from napari_ovarian.slides.decoding import streaming
from napari_ovarian.slides.decoding.spool import SUBSAMPLING, TILE, Spool
from napari_ovarian.slides.level import Shape
from napari_ovarian.slides.location import Location
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.pixel_size import given
from napari_ovarian.slides.slide import Slide


def write_pyramid(rgb: np.ndarray, path: str | Path, mpp: float | Sequence[float] | None) -> None:
    """Write an array of uint8 RGB."""
    size = None if mpp is None else given(Path(path), mpp, "").size
    bands = (rgb[top : top + TILE] for top in range(0, len(rgb), TILE))
    _write(Path(path), (rgb.shape[0], rgb.shape[1]), bands, size)


def convert(
    image: str | Location,
    pyramid: str | Path,
    mpp: float | Sequence[float] | None = None,
    progress: Progress = silent,
) -> None:
    """Stream any slide into a pyramid. Only its pixels, pixel size and colour profile are kept."""
    pyramid = Path(pyramid)
    with open_slide(image, mpp) as slide:
        files = [file for file in (slide.path, *slide.source.files) if isinstance(file, Path)]
        if pyramid.exists() and any(map(pyramid.samefile, files)):
            raise OvarianError(f"{pyramid} is the image itself; give the pyramid another name.")
        streams = slide.source.flat and slide.needs_pyramid
        bands = streaming.bands(files[0]) if streams else _bands(slide)
        _write(pyramid, slide.shape, bands, slide.pixel_size, slide.source.profile, progress)


def _bands(slide: Slide) -> Iterator[np.ndarray]:
    for rgb, gaps in slide.source.levels[0].bands(TILE):
        if gaps is not None and gaps.max() == DAMAGED:
            raise OvarianError(
                f"{slide.path} has damaged tiles, which would look like glass in a converted copy; "
                "use the file as it is, or copy it again from the scanner."
            )
        yield rgb


def _write(
    path: Path,
    shape: Shape,
    bands: Iterable[np.ndarray],
    size: tuple[float, float] | None,
    profile: bytes | None = None,
    progress: Progress = silent,
) -> None:
    # A fixed UUID makes equal images equal files, with equal fingerprints.
    metadata: dict[str, object] = {"axes": "YXS", "UUID": "00000000-0000-0000-0000-000000000000"}
    if size:
        metadata |= {"PhysicalSizeY": size[0], "PhysicalSizeX": size[1]}
    with (
        storage.writing(path) as draft,
        closing(Spool(shape, bands, draft.parent, progress)) as spool,
        tifffile.TiffWriter(draft, bigtiff=True, ome=True) as tiff,
    ):
        for level, (height, width) in enumerate(spool.shapes):
            tiff.write(
                spool.tiles(level),
                shape=(height, width, 3),
                dtype=np.uint8,
                photometric="rgb",
                tile=(TILE, TILE),
                compression="jpeg",
                subsampling=SUBSAMPLING,
                resolution=size and (1e4 / size[1] / 2**level, 1e4 / size[0] / 2**level),
                resolutionunit="centimeter" if size else "none",
                iccprofile=None if level else profile,
                subifds=None if level else len(spool.shapes) - 1,
                subfiletype=int(level > 0),
                metadata=None if level else metadata,
            )
