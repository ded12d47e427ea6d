"""The figures of a region. They follow from its nuclei, so corrected nuclei give new figures."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import shapely

from napari_ovarian.cells.compartments import Compartment, Compartments
from napari_ovarian.cells.nuclei import CLASSES, LYMPHOCYTE, Nuclei
from napari_ovarian.percentages import as_percent

# The detector's error in the share of tumour nuclei, as an angle: the arcsine of the share's root.
# On that scale the error is about the same at every share. benchmarks/cells.py measures it.
SHARE_ERROR = 0.31
MOST_UNFAMILIAR, MOST_BENIGN = 0.25, 0.1  # of the tissue, without a caution
LEAST_AREA_MM2 = 0.005  # A density in less tissue than this would be mostly chance.


@dataclass(frozen=True)
class CellFigures:
    counts: dict[str, int]  # by class
    area_mm2: float  # of the tissue that was counted
    tumour_mm2: float
    stroma_mm2: float
    necrosis_mm2: float
    unfamiliar_mm2: float  # unlike any tissue that the map knows, so its classes are doubtful
    lymphocytes_in_tumour: int
    lymphocytes_in_stroma: int
    benign_mm2: float = 0.0  # of epithelium, whose nuclei count as stromal

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def tumour_share(self) -> float | None:
        """Of the nuclei, from 0 to 1, or None if there are none."""
        return self.counts["tumour"] / self.total if self.total else None

    @property
    def tumour_share_interval(self) -> tuple[float, float] | None:
        return None if self.tumour_share is None else share_interval(self.tumour_share, self.total)

    @property
    def necrosis_share(self) -> float | None:
        """Of the tissue's area."""
        return self.necrosis_mm2 / self.area_mm2 if self.area_mm2 else None

    @property
    def lymphocytes_per_mm2(self) -> dict[str, float | None]:
        """In "tumour" and in "stroma", or None where there is too little of that tissue."""
        parts = {
            "tumour": (self.lymphocytes_in_tumour, self.tumour_mm2),
            "stroma": (self.lymphocytes_in_stroma, self.stroma_mm2),
        }
        return {
            name: n / mm2 if mm2 >= LEAST_AREA_MM2 else None for name, (n, mm2) in parts.items()
        }

    @property
    def cautions(self) -> list[str]:
        """Sentences to show beside the figures."""
        found = []
        if self.unfamiliar_mm2 > MOST_UNFAMILIAR * self.area_mm2:
            found.append(
                f"{as_percent(self.unfamiliar_mm2 / self.area_mm2)} of the tissue is unfamiliar to "
                "the tissue model, so the figures are less certain than the interval shows; check "
                "the stain, the focus and the pixel size."
            )
        if self.benign_mm2 > MOST_BENIGN * self.area_mm2:
            found.append(
                f"{as_percent(self.benign_mm2 / self.area_mm2)} of the tissue was taken for benign "
                "epithelium, whose nuclei do not count as tumour. If it is tumour, the percentage "
                "of tumour nuclei is too low."
            )
        return found

    def __add__(self, other: "CellFigures") -> Self:
        """The figures of two areas together, which must not overlap."""
        counts = {name: self.counts[name] + other.counts[name] for name in CLASSES}
        sums = {k: v + getattr(other, k) for k, v in vars(self).items() if k != "counts"}
        return type(self)(counts, **sums)

    def to_json(self) -> dict[str, Any]:
        interval = self.tumour_share_interval
        return asdict(self) | {
            "total": self.total,
            "tumour_share": self.tumour_share,
            "tumour_share_interval": interval and list(interval),
            "necrosis_share": self.necrosis_share,
            "lymphocytes_per_mm2": self.lymphocytes_per_mm2,
        }

    @classmethod
    def from_json(cls, plain: dict[str, Any]) -> "CellFigures":
        return CellFigures(**{name: plain[name] for name in CellFigures.__dataclass_fields__})


def cell_figures(
    nuclei: Nuclei, compartments: Compartments, outline: shapely.Geometry | None = None
) -> CellFigures:
    """The figures in an outline, or of the whole slide. Nuclei outside it take no part."""
    nuclei, areas = nuclei.within(outline), compartments.areas_mm2(outline).tolist()
    under = compartments.at(nuclei.positions[nuclei.classes == LYMPHOCYTE])
    lymphocytes = np.bincount(under, minlength=len(Compartment)).tolist()
    return CellFigures(
        counts=nuclei.counts,
        area_mm2=sum(areas),
        tumour_mm2=areas[Compartment.TUMOUR],
        stroma_mm2=areas[Compartment.STROMA],
        necrosis_mm2=areas[Compartment.NECROSIS],
        unfamiliar_mm2=areas[Compartment.UNFAMILIAR],
        lymphocytes_in_tumour=lymphocytes[Compartment.TUMOUR],
        lymphocytes_in_stroma=lymphocytes[Compartment.STROMA],
        benign_mm2=areas[Compartment.BENIGN],
    )


def share_interval(share: float, total: int) -> tuple[float, float]:
    """A 90% interval for the true share of tumour nuclei, given the share among `total` found.

    The detector's error is mostly common to a slide's nuclei, so it does not shrink in a larger
    region. The error of chance does.
    """
    angle, error = (
        math.asin(math.sqrt(share)),
        math.hypot(SHARE_ERROR, 1.645 / math.sqrt(4 * total)),
    )
    low, high = max(angle - error, 0), min(angle + error, math.pi / 2)
    return math.sin(low) ** 2, math.sin(high) ** 2
