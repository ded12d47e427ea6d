"""PNG and JPEG."""

from pathlib import Path

import imagecodecs
import numpy as np
from PIL import JpegImagePlugin, PngImagePlugin

from napari_ovarian.slides.cache import Pixels
from napari_ovarian.slides.decoding.samples import full_scale, to_pixels
from napari_ovarian.slides.decoding.streaming import is_huge, streamed
from napari_ovarian.slides.level import FlatLevel
from napari_ovarian.slides.pixel_size import INCH, stated
from napari_ovarian.slides.source import JPEG, PNG, SlideFile, Source, tail, truncated, unreadable

GREY = {"1", "L", "LA", "I", "I;16"}
PNG_END = b"IEND\xaeB`\x82"  # the last chunk and its checksum


def recognises(file: SlideFile) -> bool:
    return file.head.startswith((PNG, JPEG))


def read(file: SlideFile) -> Source:
    """Only the header is read now. Pillow's `open` is avoided: it refuses large images."""
    path, is_png = file.path, file.head.startswith(PNG)
    header = PngImagePlugin.PngImageFile if is_png else JpegImagePlugin.JpegImageFile
    with header(path) as image:
        shape, mode, info = (image.height, image.width), image.mode, image.info

    def decode() -> Pixels:
        try:
            samples = imagecodecs.png_decode(path.read_bytes()) if is_png else _jpeg(path)
        except (OSError, ValueError, RuntimeError, SyntaxError) as error:
            raise unreadable(path, error) from error
        samples = np.atleast_3d(samples)
        return to_pixels(samples, full_scale(samples), alpha=samples.shape[2] in (2, 4))

    if is_png and PNG_END not in tail(path):
        raise truncated(path)
    across, down = (dpi and INCH / float(dpi) for dpi in info.get("dpi", (0, 0)))
    source = Source(
        format="PNG" if is_png else "JPEG",
        levels=[FlatLevel(shape, decode)],
        files=[path],
        pixel_size=stated(down, across, "the file's resolution"),
        profile=info.get("icc_profile"),
        unfit="a greyscale image" if mode in GREY else None,
        flat=True,
    )
    return streamed(source, shape) if is_huge(shape) else source


def _jpeg(path: Path) -> np.ndarray:
    """Pillow decodes it, since it reports a truncated file where libjpeg alone fills in grey."""
    with JpegImagePlugin.JpegImageFile(path) as image:
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
