"""Where the annotations of NDP.view lie. It counts nanometres from the centre of the glass."""

import numpy as np

from napari_ovarian.slides.slide import Slide


def to_pixels(nanometres: np.ndarray, slide: Slide) -> np.ndarray:
    """Points as (x, y). The scanner's own pixel size is the one that NDP.view used."""
    size = np.array(slide.source.calibration.size or slide.known_pixel_size())[::-1]
    return (nanometres - _scan_centre(slide)) / (1000 * size) + np.array(slide.shape[::-1]) / 2


def _scan_centre(slide: Slide) -> list[float]:
    if slide.source.format != "Hamamatsu":
        return [0, 0]
    import openslide

    with openslide.OpenSlide(str(slide.path)) as scan:
        return [float(scan.properties.get(f"hamamatsu.{a}OffsetFromSlideCentre", 0)) for a in "XY"]
