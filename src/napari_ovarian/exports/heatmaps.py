"""A patch map as a file of any format."""

import uuid
from pathlib import Path

import numpy as np
import tifffile
from PIL.PngImagePlugin import PngInfo

from napari_ovarian import storage
from napari_ovarian.diagnosis.patch_map import PatchMap, State
from napari_ovarian.errors import OvarianError
from napari_ovarian.exports.colours import legend
from napari_ovarian.exports.geojson import write_heatmap_geojson
from napari_ovarian.exports.pictures import heatmap_picture
from napari_ovarian.exports.tables import write_patches
from napari_ovarian.slides.annotations.files import qupath_origin
from napari_ovarian.slides.slide import Slide

PICTURE_SIZE = 1600


def write_heatmap(
    path: str | Path, slide: Slide, patch_map: PatchMap, note: str = "", size: int = PICTURE_SIZE
) -> None:
    """Write the format that the suffix names. `note` is the model's caveat; `size` a picture's."""
    match Path(path).suffix.lower():
        case ".csv":
            write_patches(path, patch_map, note=note)
        case ".geojson" | ".json":
            write_heatmap_geojson(path, patch_map, note, qupath_origin(slide))
        case ".tif" | ".tiff":
            write_heatmap_tiff(path, patch_map, note)
        case ".png":
            picture = heatmap_picture(slide, patch_map, size, note)
            text = PngInfo()
            text.add_text("Title", "Heatmap")  # so that it is never taken for a slide
            text.add_text("Description", note)
            with storage.writing(path) as draft:
                picture.save(draft, "PNG", pnginfo=text, compress_level=1)
        case _:
            raise OvarianError(
                f"Cannot write a heatmap as {path}; name it .csv, .geojson, .ome.tif or .png."
            )


def write_heatmap_tiff(path: str | Path, patch_map: PatchMap, note: str = "") -> None:
    """An OME-TIFF with a pixel for each cell: each class's probability, then the unfamiliar."""
    planes = [*np.moveaxis(patch_map.probabilities, -1, 0), patch_map.state == State.UNFAMILIAR]
    classified = patch_map.classified
    cell_um = patch_map.grid.cell_um
    with storage.writing(path) as draft:
        tifffile.imwrite(
            draft,
            ((plane * classified).astype(np.float32) for plane in planes),
            shape=(len(planes), *classified.shape),
            dtype=np.float32,
            ome=True,
            photometric="minisblack",
            compression="zlib",
            resolution=(1e4 / cell_um, 1e4 / cell_um),
            resolutionunit="centimeter",
            metadata={
                "axes": "CYX",
                "UUID": str(uuid.uuid4()),  # the default holds the computer's network address
                "Name": "Heatmap",
                "Description": note,
                "PhysicalSizeX": cell_um,
                "PhysicalSizeY": cell_um,
                "Channel": {"Name": [name for name, _ in legend(patch_map.classes)]},
            },
        )
