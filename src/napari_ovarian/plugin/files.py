"""Regions and heatmaps in and out: for the dock's menu, and for napari's File menu."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import numpy as np
import shapely
import tifffile

from napari_ovarian.errors import OvarianError
from napari_ovarian.exports.colours import legend
from napari_ovarian.exports.heatmaps import write_heatmap
from napari_ovarian.exports.regions import write_regions
from napari_ovarian.plugin.layers.place import PART, coloured, layer_name, raster
from napari_ovarian.plugin.painting import pyramid
from napari_ovarian.plugin.workstation import Workstation
from napari_ovarian.slides.annotations.files import read_regions
from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.slide import Slide

MOST_OUTLINES = 1000  # napari redraws each one at every change of zoom


def import_regions(station: Workstation, path: str | Path) -> None:
    """Add a file's regions to the open slide's."""
    found = read_regions(path, _slide(station))
    regions = [*station.regions, *(r for r in found.regions if r not in station.regions)]
    count = shapely.get_num_geometries([region.outline for region in regions]).sum()
    if count > MOST_OUTLINES:
        raise OvarianError(
            f"{path} would bring the slide to {count:,} outlines, and the viewer shows "
            f"{MOST_OUTLINES:,}; give it to `napari-ovarian classify --regions` instead."
        )
    station.set_regions(regions)
    station.message.emit(" ".join(found.notes) or "The file holds no regions." * (not regions))


def export_regions(station: Workstation, path: str | Path) -> None:
    station.regions_layer.take_edits()
    write_regions(path, station.regions, _slide(station))


def heatmap_writer(station: Workstation, path: str | Path) -> Callable[[], None]:
    """Work for any thread, which writes the heatmap of the slide that is open now."""
    analysis = station.analysis
    if station.blind or analysis is None:
        raise OvarianError("There is no heatmap that may be saved; classify the slide first.")
    return lambda: write_heatmap(path, analysis.slide, analysis.map, analysis.model.card.note)


def import_heatmap(station: Workstation, path: str | Path) -> None:
    """Lay a saved OME-TIFF on its slide. It is a picture only, and takes no part in verdicts."""
    slide = _slide(station)
    if station.blind:
        raise OvarianError("A heatmap cannot be shown during a blind read; commit yours first.")
    try:
        with tifffile.TiffFile(path) as file:
            image = tifffile.xml2dict(file.ome_metadata or "")["OME"]["Image"]
            classes = [str(channel["Name"]) for channel in image["Pixels"]["Channel"][:-1]]
            grid = Grid(slide.shape, slide.known_pixel_size(), image["Pixels"]["PhysicalSizeX"])
            fits = file.series[0].shape == (len(classes) + 1, *grid.shape)
            planes = file.asarray() if fits else None
    except Exception as error:  # tifffile and its codecs raise nearly anything at damage
        raise OvarianError(f"Cannot read the heatmap {path}; save it again.") from error
    if planes is None:
        raise OvarianError(f"{path} is the heatmap of another slide; open that slide first.")
    arrays = pyramid(grid.shape)
    likeliest = np.where(planes[-1] > 0, len(classes), planes[:-1].argmax(axis=0))
    arrays[0][: grid.shape[0], : grid.shape[1]] = (likeliest + 1) * planes.any(axis=0)
    names, colours = zip(*legend(classes), strict=True)
    layer = coloured(
        arrays,
        colours,
        name=layer_name("Saved heatmap", str(image.get("Description") or "")),
        features={"index": range(1, len(names) + 1), "class": list(map(layer_name, names))},
        opacity=station.heatmap.look.opacity,
        **raster(grid.pixel_size, grid.step),
    )
    station.heatmap.file.put(layer)


def write_shapes(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    from napari_builtins.io import napari_write_shapes

    if attributes["metadata"].get(PART) == "regions":
        export_regions(_owner(attributes), path)
    elif Path(path).suffix.lower() == ".csv":
        napari_write_shapes(path, data, attributes)
    else:
        raise OvarianError(f"Only the Regions layer can be saved as {path}; select that layer.")
    return [path]


def write_labels(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    from napari_builtins.io import napari_write_labels

    if attributes["metadata"].get(PART) == "heatmap":
        heatmap_writer(_owner(attributes), path)()
    elif Path(path).suffix.lower() == ".tif":
        napari_write_labels(path, data, attributes)
    else:
        raise OvarianError(f"Only the Heatmap layer can be saved as {path}; select that layer.")
    return [path]


def _owner(attributes: dict[str, Any]) -> Workstation:
    viewer = attributes["metadata"]["viewer"]()
    return Workstation.of(viewer)


def current_station() -> Workstation:
    if (viewer := napari.current_viewer()) is None:
        raise OvarianError("Regions and heatmaps need their slide; open it in napari first.")
    return Workstation.of(viewer)


def _slide(station: Workstation) -> Slide:
    if not station.ready() or station.slide is None:
        raise OvarianError(
            "Regions and heatmaps need their slide and its pixel size; open it first."
        )
    return station.slide
