"""What a reader's journal holds. A record is never changed; a later one supersedes it."""

import hashlib
from typing import Annotated, Literal, Self, get_args

import shapely
from pydantic import AwareDatetime, Field, field_validator

from napari_ovarian.models.recipe import Record
from napari_ovarian.reading.cell_records import AssessedArea, CorrectedNucleus
from napari_ovarian.slides.marks import Mark
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.tissue.dab import share_text

Confidence = Literal["unsure", "fairly sure", "certain"]
CONFIDENCES: tuple[Confidence, ...] = get_args(Confidence)


class Read(Record):
    """A diagnosis: first the reader's own, and then the signed one and its amendments."""

    kind: Literal["read"] = "read"
    diagnosis: str = Field(min_length=1)
    confidence: Confidence
    signed: bool = False
    reason: str = ""  # for an amendment


class EarlyLook(Record):
    """The reader saw the answers before committing a diagnosis."""

    kind: Literal["look"] = "look"


class ModelOpinion(Record):
    """What a model says of the whole case, before any reader has drawn on it."""

    kind: Literal["opinion"] = "opinion"
    model_name: str
    note: str = ""  # the model's caveat
    diagnosis: str | None
    trained_on: bool  # the model has seen a slide of this patient


class Note(Record):
    kind: Literal["note"] = "note"
    text: str
    replaces: tuple[int, ...]  # entries' numbers, so that another window's note is never lost


class Name(Record):
    """What the report calls the case."""

    kind: Literal["name"] = "name"
    text: str


class Drawn(Record):
    kind: Literal["drawn"] = "drawn"
    slide: str
    outline: str  # hexadecimal WKB, in (row, column)
    name: str
    label: str | None
    excluded: bool
    place: int | None = None  # in the slide's list of regions; None is the end

    @classmethod
    def of(cls, slide: str, region: Region, place: int | None = None) -> Self:
        return cls(slide=slide, place=place, **vars(region) | {"outline": region.outline.wkb_hex})

    @property
    def region(self) -> Region:
        return Region(shapely.from_wkb(self.outline), self.name, self.label, self.excluded)

    @property
    def key(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude={"place"}).encode()).hexdigest()[:32]

    @field_validator("outline")
    @classmethod
    def _is_an_area(cls, outline: str) -> str:
        shape = shapely.from_wkb(outline, on_invalid="ignore")
        if not isinstance(shape, shapely.Polygon | shapely.MultiPolygon):
            raise ValueError("not an outline")
        return outline


class DabShare(Record):
    """The share of a region's tissue that was DAB-positive, at the reader's threshold."""

    region: Drawn
    threshold: float = Field(gt=0)  # an optical density
    share: float = Field(ge=0, le=1)
    margin: float = Field(0, ge=0)  # of the share's 95% interval, if the region was sampled
    tissue_mm2: float = Field(gt=0)

    @property
    def summary(self) -> str:
        share = share_text(self.share, self.margin, self.tissue_mm2)
        return f"{self.region.name}: {share}, at a threshold of {self.threshold:.2f}."


class Stain(Record):
    kind: Literal["stain"] = "stain"
    marker: str
    result: str  # empty withdraws an earlier one
    dab: DabShare | None = None
    by: str = ""  # the colleague who recorded it, if this is a copy made at signing

    @property
    def details(self) -> str:
        measured, by = self.dab.summary if self.dab else "", self.by and f"Recorded by {self.by}."
        return f"{measured} {by}".strip()


class ReportItem(Record):
    """An answer to an optional item of the report, such as the stage."""

    kind: Literal["item"] = "item"
    name: str
    answer: str  # empty withdraws an earlier one


class ReportComment(Record):
    """Unlike a note, it is in the report and under the signature."""

    kind: Literal["comment"] = "comment"
    text: str


class Consensus(Record):
    """The diagnosis on which readers settled. The latest in any of their journals stands."""

    kind: Literal["consensus"] = "consensus"
    diagnosis: str = Field(min_length=1)
    comment: str = ""
    readers: tuple[str, ...] = Field(min_length=1)  # those whose reads were in sight


class Marked(Record):
    """A ruler, an arrow or a bookmark."""

    kind: Literal["marked"] = "marked"
    slide: str
    mark: Mark
    removed: bool = False  # This withdraws an equal mark.
    place: int | None = None  # in the slide's list of marks; None is the end


class Erased(Record):
    kind: Literal["erased"] = "erased"
    key: str  # of a Drawn


class Inputs(Record):
    """What a slide's verdict depends on outside the journal. It is recorded with a signature."""

    kind: Literal["inputs"] = "inputs"
    slide: str
    pixel_size: tuple[float, float] | None
    regions: tuple[Drawn, ...] | None  # from the worklist's files; None if one cannot be read
    immunostain: bool = False  # or a special stain

    def changes_since(self, then: Self) -> list[str]:
        differs = {
            "the pixel size of a slide": self.pixel_size != then.pixel_size,
            "the regions file": self._areas() != then._areas(),
            "the stain of a slide": self.immunostain != then.immunostain,
        }
        return [words for words, changed in differs.items() if changed]

    def _areas(self) -> set[tuple[str, str | None, bool]] | None:
        if self.regions is None:
            return None
        return {(one.outline, one.label, one.excluded) for one in self.regions}


Fact = (
    Read
    | EarlyLook
    | ModelOpinion
    | Stain
    | Note
    | Name
    | ReportItem
    | ReportComment
    | Consensus
    | Drawn
    | Marked
    | Erased
    | Inputs
    | CorrectedNucleus
    | AssessedArea
)


class JournalEntry(Record):
    """A fact about a case, with who recorded it, when, and under which model."""

    number: int
    time: AwareDatetime
    reader: str
    case: str  # its code, which follows from a path
    slides: tuple[str, ...]  # fingerprints, which follow from the content; none if none opens
    model: str  # its checksum
    fact: Annotated[Fact, Field(discriminator="kind")]
