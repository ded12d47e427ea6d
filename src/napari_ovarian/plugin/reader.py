"""The napari reader for slides, regions and heatmaps. A slide opens without loading a model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import tifffile

from napari_ovarian.plugin.widgets.preview import preview
from napari_ovarian.slides.opening import is_slide, open_slide

NO_LAYER = [(None,)]  # This tells napari that the file was read, and that there is no layer to add.
_REGION_MARKS = b'"Polygon"', b'"MultiPolygon"', b"Annotations"


def get_reader(path: str | list[str]) -> Callable[[str], list[Any]] | None:
    """There is one reader for all three, since a saved heatmap is a TIFF like any slide."""
    if not isinstance(path, str | Path):
        return None
    heatmap = _is_heatmap(path)
    if not heatmap and not _has_regions(path):
        return _read_slide if is_slide(path) else None

    def read(path: str) -> list[Any]:
        from napari_ovarian.plugin import files

        load = files.import_heatmap if heatmap else files.import_regions
        load(files.current_pane(), path)
        return NO_LAYER

    return read


def is_worklist(path: str | Path) -> bool:
    from napari_ovarian.cohorts.cohort import is_cohort
    from napari_ovarian.workflows.batches.results_folder import ResultsFolder

    return ResultsFolder(Path(path)).exists() or is_cohort(path)


def _read_slide(path: str) -> list[Any]:
    slide = open_slide(path)
    with preview(napari.current_viewer(), slide):
        from napari_ovarian.plugin.layers.slide import layers_of  # It imports dask, which is slow.

        return layers_of(slide)


def _is_heatmap(path: str | Path) -> bool:
    try:
        with tifffile.TiffFile(path) as file:
            return 'Name="Heatmap"' in (file.ome_metadata or "")
    except Exception:  # The slide reader will say what is wrong with it.
        return False


def _has_regions(path: str | Path) -> bool:
    suffix = Path(path).suffix.lower()
    if not Path(path).is_file():
        return False
    if str(path).lower().endswith((".geojson", ".geojson.gz", ".geojson.zip", ".ndpa")):
        return True
    if suffix not in (".json", ".xml", ".csv"):
        return False
    with Path(path).open("rb") as file:
        start = file.read(1 << 20).replace(b"\0", b"")
    if suffix == ".csv":
        return b"region," in start[:16]
    return any(mark in start for mark in _REGION_MARKS)
