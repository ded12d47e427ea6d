"""Cautions about a second subtype, which the heatmap shows and the verdict does not."""

from collections.abc import Mapping, Sequence

import numpy as np

from napari_ovarian.diagnosis.patch_map import PatchMap, Selection
from napari_ovarian.diagnosis.verdict import Verdict
from napari_ovarian.models.card import Card
from napari_ovarian.percentages import as_percent
from napari_ovarian.text import area_text

FOCUS_PATCHES = 3  # a continuous part of this area is more than a few scattered errors
LARGE_SHARE = 0.1  # of the tumour


def focus_mm2(card: Card) -> float:
    return FOCUS_PATCHES * (card.geometry.patch_um / 1e3) ** 2


def largest_part_mm2(selections: Sequence[Selection], classes: Sequence[str]) -> float:
    """The largest continuous area in which every cell shows one of these classes."""
    return max(_largest_part(patch_map, cells, classes) for patch_map, cells in selections)


def _largest_part(patch_map: PatchMap, cells: np.ndarray, classes: Sequence[str]) -> float:
    from scipy import ndimage

    labels = [patch_map.classes.index(name) + 1 for name in classes]
    parts, _ = ndimage.label(cells & np.isin(patch_map.labels(), labels))
    at = np.nonzero(parts)
    return float(np.bincount(parts[at], patch_map.areas_mm2(*at)).max(initial=0))


def cautions(
    verdict: Verdict, composition: Mapping[str, float], selections: Sequence[Selection], card: Card
) -> list[str]:
    """A sentence if another subtype covers more than the likeliest, and one per large area."""
    leader = verdict.diagnosis or next(iter(verdict.differential), None)
    areas = {name: composition[name] for name in card.diagnoses}
    if leader is None or not (total := sum(areas.values())):
        return []
    sentences, widest = [], max(areas, key=lambda name: areas[name])
    if areas[widest] > areas[leader]:
        sentences.append(
            f"The verdict favours {leader}, but {widest} covers more of the tumour on the heatmap "
            f"({as_percent(areas[widest] / total)} against {as_percent(areas[leader] / total)})."
        )
    large = max(LARGE_SHARE * total, focus_mm2(card))
    for name in sorted(areas.keys() - {leader}, key=lambda name: (-areas[name], name)):
        if areas[name] >= large and (part := largest_part_mm2(selections, [name])) >= large:
            sentences.append(
                f"A continuous area of {area_text(part)} mm² ({as_percent(part / total)} of the "
                f"tumour) looks like {name}; review it for a second component."
            )
    return sentences
