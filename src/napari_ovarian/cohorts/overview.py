"""A summary of what will be learnt from a cohort, for the user to read before training."""

import math
from collections import Counter
from collections.abc import Sequence

import shapely

from napari_ovarian.cohorts.checks import RowFacts, is_loose_field
from napari_ovarian.cohorts.cohort import Cohort
from napari_ovarian.cohorts.rows import Row
from napari_ovarian.cohorts.sites import confounded_with_site
from napari_ovarian.percentages import as_percent
from napari_ovarian.slides.regions import Region
from napari_ovarian.text import listed


def overview(cohort: Cohort, facts: Sequence[RowFacts], task: str) -> list[str]:
    """How the table was read, and how much of each image is learnt as what."""
    pairs = list(zip(cohort, facts, strict=True))
    lines = list(cohort.notes)
    if whole := Counter(row.label for row, one in pairs if not one.regions):
        counts = listed(f"{label} {count:,}" for label, count in whole.items())
        lines.append(f"Images without regions, counted by label: {counts}.")
    if task == "diagnosis" and (loose := sum(is_loose_field(*pair) for pair in pairs)):
        lines.append(
            f"Fields of view with no slide or patient named: {loose:,}. They may all be from one "
            "patient, so a model trained on them can make no calls; name the patients in a table."
        )
    labelled = [(row.label, row) for row in cohort if row.label]
    if task == "diagnosis" and (confounded := confounded_with_site(labelled)):
        lines.append(
            f"A model trained on this cohort will not call {listed(confounded, 'or')}. Its "
            "diagnoses do not all come from the same sites, so the model could recognise the "
            "stain and not the tumour; add slides of every diagnosis from every site."
        )
    return lines + [_shares(row, one) for row, one in pairs if one.regions]


def _shares(row: Row, facts: RowFacts) -> str:
    mm2, whole = math.prod(facts.pixel_size) / 1e6, math.prod(facts.shape)
    parts = [
        f"{area * mm2:.3g} mm² ({as_percent(area / whole)}) as {label}"
        for label, area in _areas(row, facts).items()
    ]
    sentence = f"{row.path.name}: {listed(parts)}; the rest of the image is left out."
    return " ".join([sentence, *facts.notes])


def _areas(row: Row, facts: RowFacts) -> dict[str | None, float]:
    """In pixels. As in sampling, an excluded region comes first, and then the smaller one."""
    frame = shapely.box(0, 0, *facts.shape)
    regions = sorted(facts.regions, key=lambda region: (not region.excluded, region.outline.area))
    if regions[-1].excluded:
        regions.append(Region(frame, label=row.label))
    tree = shapely.STRtree([region.outline for region in regions])
    areas: dict[str | None, float] = {}
    for index, region in enumerate(regions):
        if not region.excluded:
            near = tree.query(region.outline)
            taken = shapely.union_all(tree.geometries[near[near < index]])
            own = region.outline.intersection(frame).difference(taken)
            areas[region.label] = areas.get(region.label, 0) + own.area
    return areas
