"""The files that lie among slides and may look like them, but never are."""

import re
from pathlib import Path, PurePath

_BINS = ("$recycle.bin", "recycler", "recycled", "#recycle", "@recycle", "network trash folder")
_SYSTEM_FOLDERS = (
    *("__macosx", "@eadir", "system volume information", "lost+found"),
    *("#snapshot", "~snapshot", "@recently-snapshot"),
)
_LOCKS_AND_FORKS = "~$", ".~lock.", "._"
_HEATMAP = re.compile(r"(.*[ _.-])?heatmap([ _-]*\(?\d+\)?)?\.(png|(ome\.)?tiff?)")
_PNG_START = 128  # bytes; the title follows the header
_TIFF_END = 16_384  # bytes; the description of an OME-TIFF is written last


def is_never_slide(path: PurePath) -> bool:
    """By its name: whether it is a heatmap of ours, a lock file, or in a recycle bin."""
    name, parts = path.name.casefold(), [part.casefold() for part in path.parts]
    deleted = any(part in _BINS or part.startswith(".trash") for part in parts)
    return deleted or name.startswith(_LOCKS_AND_FORKS) or bool(_HEATMAP.fullmatch(name))


def is_clutter(path: Path) -> bool:
    """Whether a listing of the folder that holds this file or subfolder should skip it."""
    hidden = path.name.startswith(".") or path.name.casefold() in _SYSTEM_FOLDERS
    return hidden or is_never_slide(PurePath(path.name)) or is_exported_heatmap(path)


def is_exported_heatmap(path: Path) -> bool:
    """Whether a file is a heatmap that was exported as PNG or OME-TIFF, under any name."""
    if path.suffix.lower() not in (".png", ".tif", ".tiff"):
        return False
    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".png":
                return b"tEXtTitle\0Heatmap" in file.read(_PNG_START)
            file.seek(max(0, path.stat().st_size - _TIFF_END))
            return b'<Image ID="Image:0" Name="Heatmap"' in file.read()
    except OSError:  # Opening it as a slide will say why.
        return False
