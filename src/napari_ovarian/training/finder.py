"""The tumour finder's stage: checking that it suits the cohort, and correcting it if need be."""

import math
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
from napari_ovarian.models.geometry import TOLERANCE, Geometry
from napari_ovarian.models.model import Finder, Model
from napari_ovarian.percentages import as_percent
from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.tissue.mask import Kind, find_tissue
from napari_ovarian.text import listed
from napari_ovarian.training.correction import Survey, learn_correction
from napari_ovarian.training.patches.sample import NON_TUMOUR, FinderDecision, Sample, diagnoses_of
from napari_ovarian.training.patches.sampling import Sampler
from napari_ovarian.training.patches.source_image import SourceImage

SURVEYED = 256  # grid cells of each patient
MOST_UNFAMILIAR = 0.5  # of the cohort's tissue
# The finder is corrected for a subtype if it misses the tumour in over this share of its patients,
MISSED = 0.25
# or if it finds less than this share of their tissue, and several times as much in another subtype.
SCANT, SEVERAL = 0.1, 3


def tumour_sample(sampler: Sampler, tumour_model: Model | None) -> Sample:
    """A sample of the tumour, or of all the tissue if the finder would lose a diagnosis."""
    if tumour_model is None:
        return sampler.draw()
    sample = sampler.draw(fit_finder(sampler, tumour_model))
    patients = sample.used().patients()
    lost = [name for name in sample.diagnoses if patients[name] < FEWEST_PATIENTS]
    return sampler.draw(_too_little(lost)) if sample.finder_decision.finder and lost else sample


def fit_finder(sampler: Sampler, tumour_model: Model) -> FinderDecision:
    """Try the model on some tissue of every patient, and correct it if it misses a diagnosis."""
    diagnoses = diagnoses_of(sampler.sources)
    if reason := _unsuited(tumour_model, sampler.sources, diagnoses):
        return FinderDecision(why_not=reason)
    # Without a correction, the score of every vector is 0.
    length = len(tumour_model.classifier.learnt["matrix"])
    finder = Finder(tumour_model, np.zeros(length + 1, np.float32))
    survey = _survey(sampler, diagnoses, finder)
    if survey is None:
        return _too_little(diagnoses)
    return _corrected(finder, survey, diagnoses, sampler.recipe.seed)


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


def _corrected(
    finder: Finder, survey: Survey, diagnoses: Sequence[str], seed: int
) -> FinderDecision:
    if (unfamiliar := np.average(survey.unfamiliar, weights=survey.areas)) > MOST_UNFAMILIAR:
        reason = f"{as_percent(unfamiliar)} of the tissue was unfamiliar to the tumour finder"
        return FinderDecision(why_not=reason)
    decision, tumour = FinderDecision(finder), survey.tumour
    shares, missed, patients = _found(survey, tumour, len(diagnoses))
    often = missed > np.maximum(MISSED * patients, 1)  # One patient may just have no tumour.
    bland = np.flatnonzero(often | (shares < min(SCANT, shares.max() / SEVERAL)))
    if len(bland) and (correction := learn_correction(survey, bland, seed)):
        decision = FinderDecision(
            finder._replace(correction=correction.weights),
            tuple(diagnoses[k] for k in bland.tolist()),
            correction.held_out,
        )
        tumour = tumour | ((correction.scores > 0) & ~finder.rejects(survey.unfamiliar))
    _, missed, _ = _found(survey, tumour, len(diagnoses))
    lost = np.flatnonzero(missed >= patients / 2)
    return _too_little([diagnoses[k] for k in lost.tolist()]) if len(lost) else decision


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


def _too_little(diagnoses: Sequence[str]) -> FinderDecision:
    return FinderDecision(
        why_not=f"the tumour finder found too little tumour in the slides of {listed(diagnoses)}"
    )


def _survey(sampler: Sampler, diagnoses: tuple[str, ...], finder: Finder) -> Survey | None:
    """None if the cohort has no usable tissue."""
    images, jobs, columns = Counter(source.row.patient for source in sampler.sources), [], []
    for source in sampler.sources:
        count = math.ceil(SURVEYED / images[source.row.patient])
        jobs.append((source, count, [label in diagnoses for label in source.labels]))
    work = partial(_survey_image, sampler.geometry, finder, sampler.recipe.seed)
    for index, seen in enumerate(store.cached_map(work, jobs, sampler.mapper)):
        sampler.progress("Checking the tumour finder", index + 1, len(jobs))
        if "labels" in seen:
            source = sampler.sources[index]
            own = [diagnoses.index(name) if name in diagnoses else -1 for name in source.labels]
            labels = np.array([*own, -1])[seen["labels"]]
            rest = (seen[name] for name in Survey._fields[2:])
            columns.append((np.full(len(labels), source.row.patient), labels, *rest))
    return Survey(*map(np.concatenate, zip(*columns, strict=True))) if columns else None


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
        if not len(cells) or source.is_immunostain(tissue):
            return damaged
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
