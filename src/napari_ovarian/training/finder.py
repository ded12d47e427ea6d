"""The tumour finder's stage: checking that it suits the cohort, and correcting it if need be."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from napari_ovarian.cohorts.checks import FEWEST_PATIENTS
from napari_ovarian.diagnosis.analysis import usable_tissue
from napari_ovarian.diagnosis.tumour_search import TumourSearch
from napari_ovarian.diagnosis.verdict import LEAST_SHARE
from napari_ovarian.features import store
from napari_ovarian.features.parts import Arrays
from napari_ovarian.models.card import Task
from napari_ovarian.models.geometry import TOLERANCE, Geometry
from napari_ovarian.models.model import Finder, Model
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Mapper, Progress, silent, threaded
from napari_ovarian.percentages import as_percent
from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.tissue.mask import Kind, find_tissue
from napari_ovarian.text import listed
from napari_ovarian.training.correction import Survey, learn_correction
from napari_ovarian.training.extraction import vector_length
from napari_ovarian.training.sample import NON_TUMOUR, FinderChoice, Sample, diagnoses_of
from napari_ovarian.training.sampling import draw_sample
from napari_ovarian.training.source_image import SourceImage

SURVEYED = 256  # cells of each patient
MOST_UNFAMILIAR = 0.5  # of the cohort's tissue
# The finder is corrected for a subtype if it misses the tumour in over this share of its patients,
MISSED = 0.25
# or if it finds less than this share of their tissue, and several times as much in another subtype.
SCANT, SEVERAL = 0.1, 3


def tumour_sample(
    sources: Sequence[SourceImage],
    geometry: Geometry,
    task: Task,
    recipe: Recipe,
    tumour_model: Model | None,
    progress: Progress = silent,
    mapper: Mapper = threaded,
) -> Sample:
    """A sample of the tumour, or of all the tissue if the finder would lose a diagnosis."""
    draw = partial(draw_sample, sources, geometry, task, recipe, progress, mapper)
    if tumour_model is None:
        return draw()
    sample = draw(choose_finder(sources, geometry, recipe, tumour_model, progress, mapper))
    patients = sample.used().patients()
    lost = [name for name in sample.diagnoses if patients[name] < FEWEST_PATIENTS]
    return draw(_too_little(lost)) if sample.finder_choice.finder and lost else sample


def choose_finder(
    sources: Sequence[SourceImage],
    geometry: Geometry,
    recipe: Recipe,
    tumour_model: Model,
    progress: Progress,
    mapper: Mapper,
) -> FinderChoice:
    """Try the model on some tissue of every patient, and correct it if it misses a diagnosis."""
    diagnoses = diagnoses_of(sources)
    if reason := _unsuited(tumour_model, sources, diagnoses):
        return FinderChoice(why_not=reason)
    # Without a correction, the score of every vector is 0.
    length = vector_length(tumour_model.extractors, tumour_model.card.geometry)
    finder = Finder(tumour_model, np.zeros(length + 1, np.float32))
    survey = _survey(sources, diagnoses, geometry, finder, recipe.seed, progress, mapper)
    return _corrected(finder, survey, diagnoses, recipe.seed)


def _unsuited(model: Model, sources: Sequence[SourceImage], diagnoses: Sequence[str]) -> str:
    """Why the finder cannot be used, as far as that is plain without looking at any tissue."""
    geometry, facts = model.card.geometry, [source.facts for source in sources]
    others = {*NON_TUMOUR, *map(str.casefold, model.card.other_tissues)}
    if named := [name for name in diagnoses if name.casefold() in others]:
        return f"the diagnoses include {listed(named)}, which is not tumour"
    coarsest, needed = max(max(fact.pixel_size) for fact in facts), geometry.resolutions[0]
    if coarsest > needed * TOLERANCE:
        return (
            f"some images are too coarse for the tumour finder: they have {coarsest:.3g} µm per "
            f"pixel, and it needs {needed:.3g} µm per pixel or finer"
        )
    grids = (Grid(fact.shape, fact.pixel_size, geometry.patch_um / geometry.span) for fact in facts)
    if any((geometry.last_corner(grid) < 0).any() for grid in grids):
        return (
            f"some images are smaller than the tumour finder's patch of {geometry.patch_um:.0f} µm"
        )
    return ""


def _corrected(finder: Finder, survey: Survey, diagnoses: Sequence[str], seed: int) -> FinderChoice:
    if not len(survey.areas):
        return _too_little(diagnoses)
    if (unfamiliar := np.average(survey.unfamiliar, weights=survey.areas)) > MOST_UNFAMILIAR:
        return FinderChoice(
            why_not=f"{as_percent(unfamiliar)} of the cohort's tissue was unfamiliar to the tumour "
            "finder"
        )
    choice, tumour = FinderChoice(finder), survey.tumour
    shares, missed, patients = _found(survey, tumour, len(diagnoses))
    often = missed > np.maximum(MISSED * patients, 1)  # One patient may just have no tumour.
    bland = np.flatnonzero(often | (shares < min(SCANT, shares.max() / SEVERAL)))
    if len(bland) and (correction := learn_correction(survey, bland, seed)):
        choice = FinderChoice(
            finder._replace(correction=correction.weights),
            tuple(diagnoses[k] for k in bland.tolist()),
            correction.held_out,
        )
        tumour = tumour | ((correction.scores > 0) & ~finder.rejects(survey.unfamiliar))
    _, missed, _ = _found(survey, tumour, len(diagnoses))
    lost = np.flatnonzero(missed >= patients / 2)
    return _too_little([diagnoses[k] for k in lost.tolist()]) if len(lost) else choice


def _found(survey: Survey, tumour: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """By diagnosis: the median share of tumour, the patients with too little, and all patients."""
    medians, missed, counts = np.zeros((3, count))
    for k in np.unique(survey.labels[survey.labels >= 0]):
        own = survey.labels == k
        _, patients = np.unique(survey.patients[own], return_inverse=True)
        tissue, found, drawn = (
            np.bincount(patients, (survey.areas * part)[own]) for part in (1, tumour, survey.drawn)
        )
        medians[k], counts[k] = np.median(found / tissue), len(tissue)
        # New slides have no outlines, so the finder has to find the outlined tumour as well.
        missed[k] = np.sum(found < np.maximum(LEAST_SHARE * tissue, MISSED * drawn))
    return medians, missed, counts


def _too_little(diagnoses: Sequence[str]) -> FinderChoice:
    return FinderChoice(
        why_not=f"the tumour finder found too little tumour in the slides of {listed(diagnoses)}"
    )


def _survey(
    sources: Sequence[SourceImage],
    diagnoses: tuple[str, ...],
    geometry: Geometry,
    finder: Finder,
    seed: int,
    progress: Progress,
    mapper: Mapper,
) -> Survey:
    images = Counter(source.row.patient for source in sources)
    jobs = [
        (
            source,
            -(-SURVEYED // images[source.row.patient]),
            [k in diagnoses for k in source.labels],
        )
        for source in sources
    ]
    columns: list[tuple[np.ndarray, ...]] = []
    work = partial(_survey_image, geometry, finder, seed)
    for source, seen in zip(sources, store.cached_map(work, jobs, mapper), strict=True):
        progress("Checking the tumour finder", len(columns) + 1, len(jobs))
        indices = [diagnoses.index(name) if name in diagnoses else -1 for name in source.labels]
        labels = np.array([*indices, -1])[seen["labels"]]
        rest = (seen[name] for name in Survey._fields[2:])
        columns.append((np.full(len(labels), source.row.patient), labels, *rest))
    return Survey(*map(np.concatenate, zip(*columns, strict=True)))


def _survey_image(
    geometry: Geometry, finder: Finder, seed: int, job: tuple[SourceImage, int, list[bool]]
) -> Arrays:
    """The columns of a survey for one image. Its labels are indices of the source's own."""
    source, count, is_diagnosis = job
    with source.open() as slide:
        grid, tissue = geometry.grid(slide), find_tissue(slide)
        cover, labels = usable_tissue(tissue, grid, geometry), np.full(grid.shape, -1)
        for region in source.facts.regions:
            if region.excluded:
                cover[grid.cells_in(region.outline)] = 0
        for k in np.flatnonzero(is_diagnosis):
            labels[source.cells_of(source.labels[k], grid)] = k
        # The labelled tissue comes first, since an outline may hold little of the slide.
        rng = source.rng(seed, 1)
        inside, outside = (np.argwhere(part & (cover > 0)) for part in (labels >= 0, labels < 0))
        cells = np.vstack([rng.permutation(inside)[:count], rng.permutation(outside)[: count // 2]])
        damaged = {store.DAMAGED: np.asarray((tissue.kinds == Kind.DAMAGED).any())}
        if not len(cells):
            return Survey.of_nothing(len(finder.correction) - 1)._asdict() | damaged
        reading = TumourSearch(slide, tissue, finder).scattered(grid, cells, geometry)
    at = tuple(cells.T)
    return damaged | {
        "labels": labels[at],
        "drawn": source.classed_cells(grid)[at] & (labels[at] >= 0),
        "areas": grid.areas_mm2(*at) * cover[at] * np.maximum(reading.solid, 1e-3),
        "tumour": reading.tumour,
        "unfamiliar": reading.novelty > 1,
        "vectors": reading.vectors.astype(np.float16),
    }
