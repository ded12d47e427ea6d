"""Everything that would stop or spoil a training run, found before it starts."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from napari_ovarian.cohorts.region_labels import classed_by_name, training_regions
from napari_ovarian.cohorts.rows import Labels, Problem, Row, disagreements
from napari_ovarian.errors import OvarianError
from napari_ovarian.features import store
from napari_ovarian.features.parts import Arrays
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.parallel import Progress, threaded
from napari_ovarian.slides.annotations.files import Annotations, read_regions
from napari_ovarian.slides.identity.likeness import UNKNOWN, originals
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide

FEWEST_PATIENTS = 2  # of a class: one to learn from while another is held out
# A cohort trains at the scale of its coarsest and its smallest image, so one outlier harms all.
_OUTLIER_SHARE, _OUTLIER_FACTOR = 0.05, 4
_AMPLE_MPP, _AMPLE_UM = 0.5, 1000  # Images finer or wider than this hardly improve a model.
_WIDEST_FIELD_UM = 5000  # about what a camera sees through a 2× objective


@dataclass(frozen=True)
class RowFacts:
    """What opening a row's files showed."""

    shape: tuple[int, int]
    pixel_size: tuple[float, float]
    fingerprint: str
    regions: list[Region]  # each is either excluded or labelled with the class to learn there
    classed: list[Region] = field(default_factory=list)  # those drawn with a class, as drawn
    notes: list[str] = field(default_factory=list)  # on the regions file
    has_pyramid: bool = True
    file_fingerprint: str = ""
    likeness: bytes = UNKNOWN
    drawn: list[Region] = field(default_factory=list)  # as the file has them, and `classify` reads

    @property
    def narrowest_um(self) -> float:
        return min(self.shape[0] * self.pixel_size[0], self.shape[1] * self.pixel_size[1])

    @property
    def is_field_of_view(self) -> bool:
        return not self.has_pyramid and self.narrowest_um < _WIDEST_FIELD_UM


def image_facts(slide: Slide) -> RowFacts:
    """The facts of an image that can be analysed. No pixel of a known file is decoded again."""

    def examine_pixels() -> Arrays:
        slide.require_analysable()
        return {"identity": np.array([slide.fingerprint, slide.likeness.hex()])}

    pixel_size = slide.known_pixel_size()
    # The file's fingerprint samples a large file, so the time of its last change counts too.
    changed = [path.stat().st_mtime_ns for path in slide.source.files]
    known = store.cached(examine_pixels, "identity", slide.file_fingerprint, changed, pixel_size)
    fingerprint, likeness = known["identity"].tolist()
    return RowFacts(
        slide.shape,
        pixel_size,
        fingerprint,
        [],
        has_pyramid=slide.stored_levels > 1,
        file_fingerprint=slide.file_fingerprint,
        likeness=bytes.fromhex(likeness),
    )


def is_loose_field(row: Row, facts: RowFacts) -> bool:
    """Whether an image is a field of view whose slide, case and patient are all unknown."""
    return facts.is_field_of_view and row.patient == str(row.path)


def check_rows(
    rows: Sequence[Row], task: str, progress: Progress, count_classes: bool
) -> tuple[list[RowFacts], list[Problem]]:
    """Open every row's files. The facts match the rows only if there are no problems."""
    labels = Labels(task)
    row_labels = {labels(row.label) for row in rows if row.label}
    facts: dict[int, RowFacts] = {}  # by the row's place
    problems: list[Problem] = []
    patients: dict[str, dict[str, int]] = {}  # by class, each with the number of a row
    main_classes: set[str] = set()  # all but those that are only ever drawn beside a diagnosis
    for at, (row, (opened, sentences)) in enumerate(zip(rows, threaded(_open, rows), strict=True)):
        progress("Checking the cohort", at + 1, len(rows))
        regions = []
        if opened:
            named = [classed_by_name(region, labels, row_labels) for region in opened.drawn]
            try:
                if row.regions:
                    regions = training_regions(row, named, opened.shape, labels, row_labels)
            except OvarianError as error:
                sentences.append(str(error))
            classed = [region for region in named if region.label and not region.excluded]
            facts[at] = replace(opened, regions=regions, classed=classed)
        if not row.label and not row.regions:
            sentences.append(
                f"{row.path.name} has no label, or only a note such as '?' or 'exclude'; give it "
                "a label, or leave it out."
            )
        problems += [Problem((row.number,), sentence) for sentence in sentences]
        drawn = [region.label for region in regions if not region.excluded]
        classes = list(filter(None, drawn or [row.label]))
        for label in classes:
            patients.setdefault(label, {}).setdefault(row.patient, row.number)
        diagnoses = [label for label in classes if label == row.label or label in SUBTYPES]
        main_classes.update(diagnoses if diagnoses and task == "diagnosis" else classes)

    images = [
        facts[at].fingerprint if at in facts else str(row.path) for at, row in enumerate(rows)
    ]
    likenesses = [facts[at].likeness if at in facts else UNKNOWN for at in range(len(rows))]
    problems += _contradictions(rows, originals(images, likenesses), task)
    if not count_classes:
        return list(facts.values()), problems
    problems += _small_classes({label: patients[label] for label in main_classes})
    problems += _outliers({rows[at].number: one for at, one in facts.items()}) if facts else []
    small = {label for label, some in patients.items() if len(some) < FEWEST_PATIENTS}
    return [_excluding(small - main_classes, one) for one in facts.values()], problems


def _excluding(classes: set[str], facts: RowFacts) -> RowFacts:
    regions = [
        replace(region, excluded=True) if region.label in classes else region
        for region in facts.regions
    ]
    return replace(facts, regions=regions)


def _open(row: Row) -> tuple[RowFacts | None, list[str]]:
    """A row's facts, with its regions as drawn, and its problems."""
    slide, facts, sentences = None, None, []
    try:
        with row.open() as slide:
            if slide.pixel_size is None:
                # Without the file's name, so that thousands of such rows share one line.
                sentences.append("The pixel size is unknown; add an mpp column, or give --mpp.")
            else:
                facts = image_facts(slide)
    except OvarianError as error:
        sentences.append(str(error))
    try:
        drawn = read_regions(row.regions, slide) if row.regions else Annotations([], 0, [])
    except OvarianError as error:
        return None, [*sentences, str(error)]
    return facts and replace(facts, drawn=drawn.regions, notes=drawn.notes), sentences


def _contradictions(rows: Sequence[Row], images: list[str], task: str) -> list[Problem]:
    problems = [
        Problem(numbers, f"One image is listed under the patients {values}; keep one of them.")
        for _, numbers, values in disagreements(rows, images, "patient")
    ]
    # Rows may share an image under several labels if each says where its own label applies.
    whole = [None if row.regions else image for row, image in zip(rows, images, strict=True)]
    labelled_twice = {
        numbers: f"One image has the labels {values}; keep one of them."
        for _, numbers, values in disagreements(rows, whole, "label")
    }
    if task == "diagnosis":
        for slide, numbers, values in disagreements(rows, (row.slide for row in rows), "label"):
            labelled_twice[numbers] = f"Slide {slide!r} has the labels {values}; keep one of them."
    return problems + [Problem(*problem) for problem in labelled_twice.items()]


def _outliers(facts: dict[int, RowFacts]) -> list[Problem]:
    """The few images, such as thumbnails, that are far coarser or smaller than the rest."""
    mpp = {number: max(fact.pixel_size) for number, fact in facts.items()}
    width = {number: fact.narrowest_um for number, fact in facts.items()}
    usual_mpp, usual_width = statistics.median(mpp.values()), statistics.median(width.values())
    coarse = [n for n in facts if mpp[n] > _OUTLIER_FACTOR * max(usual_mpp, _AMPLE_MPP)]
    small = [n for n in facts if width[n] < min(usual_width, _AMPLE_UM) / _OUTLIER_FACTOR]
    causes = {
        f"coarser than the usual {usual_mpp:.3g} µm per pixel": coarse,
        f"smaller than the usual {usual_width:,.0f} µm across": small,
    }
    return [
        Problem(
            tuple(numbers),
            f"The image is far {cause}, and every other image would be reduced to match; check "
            "its pixel size, or leave it out.",
        )
        for cause, numbers in causes.items()
        if 0 < len(numbers) <= max(1, _OUTLIER_SHARE * len(facts))
    ]


def _small_classes(patients: dict[str, dict[str, int]]) -> list[Problem]:
    problems = [
        Problem(
            tuple(rows.values()),
            f"Class {label!r} has only one patient, and training needs {FEWEST_PATIENTS}; "
            "check its spelling, add patients or leave it out.",
        )
        for label, rows in patients.items()
        if len(rows) < FEWEST_PATIENTS
    ]
    if len(patients) == 1:
        (only,) = patients
        problems.append(Problem((), f"The only class is {only!r}; training needs at least two."))
    return problems
