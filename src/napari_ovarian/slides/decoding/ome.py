"""What OME descriptions mean: which images are scans, which are fluorescent, and their files."""

import re
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import ElementTree
from tifffile import TiffFile

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.level import Level
from napari_ovarian.slides.sampling import sampled_pixels

NOT_A_SCAN = re.compile(r"(?<![a-z])(label|macro|overview|thumbnail|preview|mask)(?![a-z])")
DYES = re.compile(r"dapi|hoechst|fitc|tritc|texas|alexa|opal|[gry]fp|\bcy ?\d|\baf ?\d{3}", re.I)
DARK = 80  # A brightfield image's typical pixel is brighter than this in some channel.


def is_dark(overview: Level) -> bool:
    """Separate channels may hold the red, green and blue of a brightfield scan, or three dyes."""
    return bool(np.median(sampled_pixels(overview)[1].max(axis=1)) < DARK)


def files_of(path: Path, own: Element | None = None) -> tuple[list[Path], str]:
    """The files of an OME-TIFF that is spread over several, and the description of them all.

    The list is empty if the named file is the only one. `own` is its description, if that has
    been parsed already. It may be altered.
    """
    own = _description(path) if own is None else own
    if own is None or not own.get("UUID"):
        return [], ""
    whole: Element | None = own
    if (pointer := own.find("{*}BinaryOnly")) is not None:
        whole = _description(_beside(path, pointer.get("MetadataFile", "")))
    if whole is None:
        return [], ""
    names = {
        each.text: each.get("FileName", "") for each in whole.iterfind(".//{*}TiffData/{*}UUID")
    }
    if own.get("UUID") not in names or (len(names) == 1 and pointer is None):
        return [], ""
    files = {}
    for uuid, name in names.items():
        file = path if uuid == own.get("UUID") else _beside(path, name)
        described = own if file is path else _description(file)
        # A file of the right name may belong to another slide, and tifffile does not check that.
        if described is not None and described.get("UUID") == uuid:
            files[uuid] = file
    _require_whole_images(path, whole, files)
    for pixels in whole.iterfind("{*}Image/{*}Pixels"):
        for data in pixels.findall("{*}TiffData[{*}UUID]"):
            part = data.findall("{*}UUID")[0]
            if part.text in files:
                part.set("FileName", files[part.text].name)
            else:
                pixels.remove(data)
    whole.set("UUID", own.attrib["UUID"])
    return list(files.values()), ElementTree.tostring(whole, "unicode")


def _beside(path: Path, name: str) -> Path:
    """Only the slide's own folder is searched, wherever its description points."""
    return path.parent / PureWindowsPath(name).name


def _description(path: Path) -> Element | None:
    try:
        if path.name.lower().endswith((".ome", ".xml")):
            return ElementTree.fromstring(path.read_bytes())
        with TiffFile(path, _multifile=False) as tiff:
            return ElementTree.fromstring(tiff.ome_metadata or "")
    except Exception:  # The parser of a missing or damaged file may raise anything.
        return None


def _require_whole_images(path: Path, whole: Element, files: dict[str | None, Path]) -> None:
    """A scene that is elsewhere is only remarked on, but a part of one would be read wrongly."""
    for pixels in whole.iterfind("{*}Image/{*}Pixels"):
        parts = pixels.findall("{*}TiffData/{*}UUID")
        missing = [part.get("FileName") for part in parts if part.text not in files]
        if 0 < len(missing) < len(parts):
            raise OvarianError(
                f"{path} holds only a part of an OME-TIFF image, and '{missing[0]}' is missing or "
                "belongs to another slide; copy the slide's other files next to it."
            )
