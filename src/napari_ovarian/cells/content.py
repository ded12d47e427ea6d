"""An area's tumour content as it is stated, and whether it meets a laboratory's minimums."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from napari_ovarian.cells.figures import CellFigures, share_interval
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.recipe import Record
from napari_ovarian.percentages import as_percent

Adequacy = Literal["adequate", "marginal", "inadequate"]
ADEQUACIES: tuple[Adequacy, ...] = "inadequate", "marginal", "adequate"  # from worst to best
MOST_DOUBTFUL = 0.25  # of the tissue, for an area to be called adequate on its count


@dataclass(frozen=True)
class Minimums:
    """What a laboratory asks of an area. The cells are those of every class, on one section."""

    tumour_percent: float = 30
    cells: int = 5000

    def __post_init__(self) -> None:
        if not 1 <= self.tumour_percent <= 100:
            raise OvarianError(
                f"The minimum tumour content is {self.tumour_percent:g}; give a percentage from 1 "
                "to 100, such as 30."
            )
        if not self.cells >= 1:
            raise OvarianError(f"The minimum number of cells is {self.cells}; give 1 or more.")

    def __str__(self) -> str:
        return f"{self.tumour_percent:g}% tumour and {self.cells:,} cells"

    def is_rich_enough(self, share: float) -> bool:
        """As the whole percentage that is shown, so that "30%" never falls short of 30%."""
        return round(100 * share) >= self.tumour_percent


class TumourContent(Record):
    """The viewer, the sheet and the report all take their words from it."""

    caveat: ClassVar[str] = "The interval comes from errors measured on breast, not on ovary."

    figures: CellFigures
    uncounted_mm2: float = 0.0  # out of focus, damaged, under ink, or excluded by the reader
    optimism: float = Field(0.0, ge=0)  # taken off the share of an area chosen for a high one
    corrected: int = 0  # nuclei
    minimums: Minimums | None = None
    own_percent: int | None = Field(None, ge=0, le=100)  # the reader's, which overrides the count
    reason: str = ""  # for overriding it
    recorded_interval: tuple[float, float] | None = None  # A later release must not change it.

    @property
    def share(self) -> float | None:
        """The estimate from the count, from 0 to 1."""
        counted = self.figures.tumour_share
        return None if counted is None else max(counted - self.optimism, 0)

    @property
    def estimate(self) -> str:
        return "none" if self.share is None else as_percent(self.share)

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.share is None:
            return None
        return self.recorded_interval or share_interval(self.share, self.figures.total)

    @property
    def adequacy(self) -> Adequacy | None:
        """A count is adequate only if the whole of its interval is."""
        if (minimums := self.minimums) is None:
            return None
        share = (self.share or 0) if self.own_percent is None else self.own_percent / 100
        if not minimums.is_rich_enough(share) or self.figures.total < minimums.cells:
            return "inadequate"
        sure = self.interval and minimums.is_rich_enough(self.interval[0])
        overridden = self.own_percent is not None
        return "adequate" if overridden or (sure and not self._doubtful) else "marginal"

    @property
    def headline(self) -> str:
        if self.own_percent is not None:
            return f"{self.own_percent}% of nuclei are tumour (reader's estimate)"
        if not self.figures.total:
            return "No nuclei were found"
        return f"{self.estimate} of nuclei are tumour"

    @property
    def verdict(self) -> str:
        """Against the minimums, if there are any."""
        if self.minimums is None:
            return ""
        if self.adequacy == "adequate":
            return f"Meets the minimum of {self.minimums}."
        if self.adequacy == "inadequate":
            return f"Does not meet the minimum of {self.minimums}."
        why = "the 90% interval extends below that"
        if self._doubtful:
            why = "much of the tissue is necrotic or hard to assess"
        return f"Marginal: it may not meet the minimum of {self.minimums}, since {why}."

    @property
    def summary(self) -> str:
        """The main figures and the verdict, as one line."""
        interval = self.rows.get("90% interval")
        counted = "" if self.own_percent is None else f"counted {self.estimate}, "
        detail = f", {counted}90% interval {interval}" if interval else ""
        return f"{self.headline}{detail}; {self.figures.total:,} cells. {self.verdict}".strip()

    @property
    def rows(self) -> dict[str, str]:
        """The figures, by their headings."""
        figures, rows = self.figures, {}
        if self.own_percent is not None:
            rows["Counted estimate"] = self.estimate
        if self.interval:
            rows["90% interval"] = " to ".join(map(as_percent, self.interval))
        rows["Cells"] = f"{figures.total:,}"
        names = "Tumour cells", "Lymphocytes", "Other cells"
        rows |= {name: f"{n:,}" for name, n in zip(names, figures.counts.values(), strict=True)}
        rows["Tissue"] = _mm2(figures.area_mm2)
        if figures.necrosis_share is not None:
            rows["Necrosis"] = f"{as_percent(figures.necrosis_share)} of the tissue"
        for part, density in figures.lymphocytes_per_mm2.items():
            words = f"too little {part}" if density is None else f"{density:,.0f} per mm²"
            rows[f"Lymphocytes in {part}"] = words
        return rows

    @property
    def remarks(self) -> list[str]:
        figures, remarks = self.figures, []
        if self.reason and self.own_percent is not None:
            remarks.append(f"Reader's reason: “{self.reason}”.")
        if figures.tumour_share and self.estimate != as_percent(figures.tumour_share):
            remarks.append(
                f"The count gave {as_percent(figures.tumour_share)}. The estimate is lower, "
                "because an area that is chosen for its high count tends to be overestimated."
            )
        if self.corrected:
            remarks.append(f"Nuclei corrected by the reader: {self.corrected:,}.")
        if self.uncounted_mm2 > 0.02 * figures.area_mm2:
            remarks.append(
                f"A further {_mm2(self.uncounted_mm2)} in the outline was not assessed, being out "
                "of focus, damaged, under ink or excluded."
            )
        return remarks + figures.cautions

    def to_json(self) -> dict[str, Any]:
        """With the keys of its figures, whose share and interval become the stated ones."""
        return self.figures.to_json() | {
            "tumour_share": self.share,
            "tumour_share_interval": self.interval and list(self.interval),
            "optimism": self.optimism,
            "uncounted_mm2": self.uncounted_mm2,
        }

    @classmethod
    def from_json(cls, plain: dict[str, Any], minimums: Minimums) -> Self:
        return cls(
            figures=CellFigures.from_json(plain),
            uncounted_mm2=plain["uncounted_mm2"],
            optimism=plain["optimism"],
            minimums=minimums,
        )

    @property
    def _doubtful(self) -> bool:
        doubtful = self.uncounted_mm2 + self.figures.unfamiliar_mm2 + self.figures.necrosis_mm2
        return doubtful > MOST_DOUBTFUL * (self.uncounted_mm2 + self.figures.area_mm2)


def _mm2(area: float) -> str:
    return f"{area:,.{0 if area >= 100 else 1 if area >= 1 else 3}f} mm²"
