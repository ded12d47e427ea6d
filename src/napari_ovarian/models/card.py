"""All that a model says about itself. It names no patient and no path."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from napari_ovarian.models.aggregators import Aggregator, AnyAggregator
from napari_ovarian.models.diagnoses import diagnostic_mask
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.recipe import Recipe, Record
from napari_ovarian.models.tumour_names import is_tumour

Task = Literal["diagnosis", "tissue"]
MOST_CLASSES = 250  # A heatmap's labels are bytes.

COLOUR = "No colour profile or stain normalisation; dim or tinted images are white-balanced"


class TrainingData(Record):
    patients: dict[str, int]  # by class
    slides: int
    empty_slides: int  # listed in the cohort, but with no usable patch
    patches: int
    sites: int  # 0 if none was named
    mpp_assumed: bool
    slides_without_tumour: int = 0  # left out, since the finder found too little tumour


class FinderFacts(Record):
    """The tissue model that finds the tumour for a diagnosis model."""

    checksum: str  # that it had as a model of its own
    tissues: tuple[str, ...] = Field(min_length=1)  # its classes other than tumour
    corrected_for: tuple[str, ...] = ()  # the diagnoses whose tumour it missed at first


class Context(Record):
    """Classes of a tissue model that are told apart over a wider area than one patch."""

    classes: tuple[str, ...]
    reach: int = Field(ge=1, le=16)  # in cells, to each side


class Validation(Record):
    """Patients held out of the classifier, though not of the choice of its settings."""

    split: str
    unit: Literal["slide", "patch"]
    accuracy: float
    balanced_accuracy: float
    interval: tuple[float, float]  # 95%, of the balanced accuracy, by resampling patients
    classes: tuple[str, ...]
    confusion: tuple[tuple[int, ...], ...]  # a row for each true class
    other_site: bool  # whether each patient was scored by a classifier that had not seen the site
    names_patients: bool


class Rules(Record):
    """What may be said of tissue of at least a given area, and how that went in validation."""

    from_mm2: float
    call_at: dict[str, float]  # the probability that a call needs, for the classes that it may name
    possible_at: dict[str, float]  # the probability that keeps a class in a differential
    novelty_limit: float
    cases: int
    calls: dict[str, int]
    right_calls: dict[str, int]
    coverage: float  # how often the call or differential included the true class


class Calibration(Record):
    """Turns the mean log probability of a region's patches into the region's probabilities."""

    aggregator: AnyAggregator  # as fitted
    matrix: tuple[tuple[float, ...], ...]  # from centred logs to logits, at the smallest area
    growth: float  # the power of the area by which the logits grow
    biases: tuple[float, ...]
    areas_mm2: tuple[float, float]  # the validated range
    frequencies: dict[str, float]  # of the diagnoses among the validated slides
    rules: tuple[Rules, ...] = Field(min_length=1)  # from small regions to whole slides
    # These diagnoses are never called, since the model may know them only by their site's stain.
    confounded_with_site: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, fields: Any) -> Any:
        """The first release had one aggregator, and stored only its focus."""
        if isinstance(fields, dict) and "focus" in fields:
            fields = dict(fields)
            fields["aggregator"] = {"kind": "geometric-mean", "focus": fields.pop("focus")}
        return fields

    @property
    def focus(self) -> float:
        """How much more a decisive patch counts, if the aggregator is a geometric mean."""
        return float(getattr(self.aggregator, "focus", 0))


class Card(Record):
    task: Task
    classes: tuple[str, ...] = Field(min_length=2, max_length=MOST_CLASSES)
    diagnoses: tuple[str, ...]  # the classes that a verdict chooses from; none for a tissue model
    note: str = ""  # a caveat that goes wherever the model's results go
    credit: str = ""
    colour: str = COLOUR
    geometry: Geometry
    recipe: Recipe
    sharpness: float = Field(gt=0)  # turns the classifier's scores into log probabilities
    novelty_limit: float  # past which a patch is unfamiliar
    # Whether the classifier has two more scores after the classes': glass, and a foreign image.
    screens: bool = False
    context: Context | None = None
    training: TrainingData
    validation: Validation | None
    calibration: Calibration | None
    finder: FinderFacts | None = None
    no_finder_because: str = ""  # if one was asked for, and did not suit the cohort

    @property
    def map_classes(self) -> tuple[str, ...]:
        """The classes of the heatmap: the model's own, and then the finder's other tissues."""
        own = {name.casefold() for name in self.classes}
        tissues = self.finder.tissues if self.finder else ()
        return (*self.classes, *(name for name in tissues if name.casefold() not in own))

    @property
    def diagnostic(self) -> np.ndarray:
        """Which classes of the heatmap are diagnoses."""
        return diagnostic_mask(self.map_classes, self.diagnoses)

    @property
    def aggregator(self) -> Aggregator | None:
        return self.calibration.aggregator if self.calibration else None

    @property
    def other_tissues(self) -> tuple[str, ...]:
        """Of a tissue model, the classes that are not tumour."""
        return tuple(name for name in self.classes if not is_tumour(name))

    @model_validator(mode="after")
    def _classes_agree(self) -> Self:
        agree = set(self.diagnoses) <= set(self.classes)
        if calibration := self.calibration:
            sizes = map(len, (calibration.biases, calibration.matrix, *calibration.matrix))
            agree &= all(size == len(self.diagnoses) > 1 for size in sizes)
            agree &= all(tuple(rules.possible_at) == self.diagnoses for rules in calibration.rules)
        if self.finder:
            agree &= self.task == "diagnosis" and len(self.map_classes) <= MOST_CLASSES
        if self.context:
            agree &= self.task == "tissue"
        if not agree or (self.task == "diagnosis") != bool(calibration):
            raise ValueError("its classes and its calibration disagree")
        return self
