"""The count of a slide and of its regions, as `count_cells` returns it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from napari_ovarian.cells.dissection import Proposal
from napari_ovarian.cells.figures import CellFigures
from napari_ovarian.cells.nuclei import Nuclei


@dataclass(frozen=True, kw_only=True)
class CellResult:
    slide: str
    status: Literal["counted", "unfamiliar", "failed"]  # It is unfamiliar if it is not H&E.
    reason: str = ""  # why it was not counted
    name: str = ""  # of a region
    figures: CellFigures | None = None
    left_out_mm2: dict[str, float] = field(default_factory=dict)  # by cause
    remarks: list[str] = field(default_factory=list)
    model: str = ""  # the checksum of the tissue model
    detector: str = ""  # and that of the detector
    mpp: float | None = None  # microns per pixel; None if the slide's fields differ in it
    regions: list["CellResult"] = field(default_factory=list)
    cells_csv: str | None = None
    dissection: Proposal | None = None  # if a laboratory's minimums were given
    dissection_sheet: str | None = None  # a path
    nuclei: Sequence[Nuclei] = field(default=(), repr=False, compare=False)  # of each field

    @property
    def counts(self) -> dict[str, int]:
        """By class. It is empty if the slide was not counted."""
        return self.figures.counts if self.figures else {}

    @property
    def tumour_share(self) -> float | None:
        return self.figures.tumour_share if self.figures else None

    def to_json(self) -> dict[str, Any]:
        """Everything but the nuclei, as plain data, with the figures' keys among its own."""
        figures = self.figures.to_json() if self.figures else {"counts": {}, "tumour_share": None}
        plain = {name: getattr(self, name) for name in _PLAIN}
        plain["dissection"] = self.dissection and self.dissection.to_json()
        return plain | figures | {"regions": [region.to_json() for region in self.regions]}

    @classmethod
    def from_json(cls, plain: dict[str, Any]) -> Self:
        return cls(
            **{name: plain[name] for name in _PLAIN},
            figures=CellFigures.from_json(plain) if plain["counts"] else None,
            dissection=plain["dissection"] and Proposal.from_json(plain["dissection"]),
            regions=[cls.from_json(region) for region in plain["regions"]],
        )


_NESTED = "figures", "regions", "dissection", "nuclei"
_PLAIN = [f.name for f in fields(CellResult) if f.name not in _NESTED]
