"""Which folders belong to a Deep Zoom slide."""

from pathlib import Path

from napari_ovarian.slides.location import Location

SUFFIX, TILES_ENDING = ".dzi", "_files"


def is_descriptor(path: Location) -> bool:
    return path.suffix.lower() == SUFFIX


def descriptors_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.[dD][zZ][iI]"))


def descriptor_beside(folder: Path) -> Path | None:
    """The .dzi file, which may have been lost, if this folder holds a pyramid's tiles."""
    if not folder.name.endswith(TILES_ENDING):
        return None
    stem = folder.name.removesuffix(TILES_ENDING)
    for descriptor in folder.with_name(stem + SUFFIX), folder.with_name(stem + SUFFIX.upper()):
        if descriptor.is_file():
            return descriptor
    has_levels = any(tile.parent.name.isdecimal() for tile in folder.glob("*/0_0.*"))
    return folder.with_name(stem + SUFFIX) if has_levels else None


def descriptor_for(folder: Path) -> Path | None:
    """The slide that a folder stands for: the one whose tiles it holds, or its only one."""
    if beside := descriptor_beside(folder):
        return beside
    inside = descriptors_in(folder)
    return inside[0] if len(inside) == 1 else None


def short_name(path: Location) -> str:
    """A file's name. Deep Zoom slides are often all named HE.dzi, so their folder's is added."""
    folder = path.absolute().parent.name
    return f"{folder}/{path.name}" if is_descriptor(path) else path.name
