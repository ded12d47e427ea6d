"""What the regions of a cohort's row teach."""

from dataclasses import replace

import shapely

from napari_ovarian.errors import OvarianError
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.slides.regions import Region
from napari_ovarian.training.rows import Labels, Row

_TUMOUR = ("tumor", "tumour", "carcinoma", "cancer", "malignant")


def training_regions(
    row: Row, drawn: list[Region], shape: tuple[int, int], labels: Labels, row_labels: set[str]
) -> list[Region]:
    """The regions to learn from, under their final labels, and then the excluded ones."""
    excluded = [region for region in drawn if region.excluded]
    regions = [
        replace(region, label=labels(region.label) if region.label else row.label)
        for region in drawn
        if not region.excluded and (region.label or row.label)
    ]
    if not regions and not (excluded and row.label):
        remedy = "draw some, or empty that cell" if row.label else "give them classes"
        raise OvarianError(f"{row.regions} has no region to learn from; {remedy}.")
    if regions and row.label and labels.task == "diagnosis":
        regions = _around_diagnosis(row, regions, shape, row_labels)
    return regions + excluded


def _around_diagnosis(
    row: Row, regions: list[Region], shape: tuple[int, int], row_labels: set[str]
) -> list[Region]:
    """The tumour takes the slide's label; stroma and the like keep theirs and are cut out of it."""
    tumour, beside = [], []
    for region in regions:
        label = str(region.label)
        if label == row.label or (label.casefold() in _TUMOUR and label not in row_labels):
            tumour.append(region)
        elif label in SUBTYPES:
            raise OvarianError(
                f"The slide is labelled {row.label!r}, but a region in {row.regions} is "
                f"labelled {label!r}; correct one of them."
            )
        else:
            beside.append(region)
    holes = shapely.union_all([region.outline for region in beside])
    tumour = [
        Region(region.outline.difference(holes), region.name, row.label)
        for region in tumour or [Region(shapely.box(0, 0, *shape))]
    ]
    return [region for region in tumour if not region.outline.is_empty] + beside
