"""A sample of a cohort's tumour, where the finder suits the cohort, and otherwise of its tissue."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from napari_ovarian.cohorts.checks import FEWEST_PATIENTS
from napari_ovarian.cohorts.rows import listed
from napari_ovarian.diagnosis.analysis import usable_tissue
from napari_ovarian.diagnosis.tumour_search import TumourSearch
from napari_ovarian.diagnosis.verdict import LEAST_SHARE
from napari_ovarian.models.card import Task
from napari_ovarian.models.geometry import TOLERANCE, Geometry
from napari_ovarian.models.model import Finder, Model
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Mapper, Progress, silent, threaded
from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.tissue.mask import find_tissue
from napari_ovarian.training.correction import Survey, learn_correction
from napari_ovarian.training.extraction import vector_length
from napari_ovarian.training.sampling import (
    Finding,
    Sample,
    Source,
    diagnoses_of,
    draw_sample,
    is_bystander,
)

SURVEYED = 256  # cells of each patient
MOST_UNFAMILIAR = 0.5  # of the cohort's tissue
# A subtype is bland if the finder misses the tumour in over this share of its patients,
MISSED = 0.25
# or if it finds less than this share of their tissue, and several times as much in another subtype.
SCANT, SEVERAL = 0.1, 3


def tumour_sample(
    sources: Sequence[Source],
    geometry: Geometry,
    task: Task,
    recipe: Recipe,
    tumour_model: Model | None,
    progress: Progress = silent,
    mapper: Mapper = threaded,
) -> Sample:
    """No subtype is ever lost to the finder: rather than that, the sample is drawn without it."""
    draw = partial(draw_sample, sources, geometry, task, recipe, progress, mapper)
    if tumour_model is None:
        return draw()
    diagnoses = diagnoses_of(sources)
    if reason := _unsuited(tumour_model, sources, diagnoses):
        return draw(Finding(why_not=reason))
    # Without a correction, the score of a cell's vector is 0.
    length = vector_length(tumour_model.extractors, tumour_model.card.geometry)
    finder = Finder(tumour_model, np.zeros(length + 1, np.float32))
    survey = _survey(sources, diagnoses, geometry, finder, recipe.seed, progress, mapper)
    finding = _finding(finder, survey, diagnoses, recipe.seed)
    sample = draw(finding)
    patients = sample.used().patients()
    thin = [name for name in diagnoses if patients[name] < FEWEST_PATIENTS]
    return draw(_too_little(thin)) if finding.finder and thin else sample


def _unsuited(model: Model, sources: Sequence[Source], diagnoses: Sequence[str]) -> str:
    """Why the finder cannot be used, as far as that is plain without looking at any tissue."""
    geometry, facts = model.card.geometry, [source.facts for source in sources]
    others = {name.casefold() for name in model.card.other_tissues}
    if named := [name for name in diagnoses if is_bystander(name) or name.casefold() in others]:
        return f"the diagnoses include {listed(named)}, which is not tumour"
    coarsest, needed = max(max(fact.pixel_size) for fact in facts), geometry.resolutions[0]
    if coarsest > needed * TOLERANCE:
        return (
            f"the cohort is too coarse for the tumour finder ({coarsest:.3g} µm per pixel, where "
            f"it needs {needed:.3g})"
        )
    grids = (Grid(fact.shape, fact.pixel_size, geometry.patch_um / geometry.span) for fact in facts)
    if any((geometry.last_corner(grid) < 0).any() for grid in grids):
        return (
            f"some images are smaller than the tumour finder's patch of {geometry.patch_um:.0f} µm"
        )
    return ""


def _finding(finder: Finder, survey: Survey, diagnoses: Sequence[str], seed: int) -> Finding:
    if not len(survey.areas):
        return _too_little(diagnoses)
    if (strange := np.average(survey.unfamiliar, weights=survey.areas)) > MOST_UNFAMILIAR:
        return Finding(
            why_not=f"{strange:.0%} of the cohort's tissue was unfamiliar to the tumour finder"
        )
    finding, tumour = Finding(finder), survey.tumour
    shares, missed, patients = _found(survey, tumour, len(diagnoses))
    often = missed > np.maximum(MISSED * patients, 1)  # one patient's slides may just have none
    bland = np.flatnonzero(often | (shares < min(SCANT, shares.max() / SEVERAL)))
    if len(bland) and (correction := learn_correction(survey, bland, seed)):
        finding = Finding(
            finder._replace(correction=correction.weights),
            tuple(diagnoses[k] for k in bland.tolist()),
            correction.held_out,
        )
        tumour = tumour | ((correction.scores > 0) & ~finder.rejects(survey.unfamiliar))
    _, missed, _ = _found(survey, tumour, len(diagnoses))
    lost = np.flatnonzero(missed >= patients / 2)
    return _too_little([diagnoses[k] for k in lost.tolist()]) if len(lost) else finding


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


def _too_little(diagnoses: Sequence[str]) -> Finding:
    return Finding(
        why_not=f"the tumour finder found too little tumour in the slides of {listed(diagnoses)}"
    )


def _survey(
    sources: Sequence[Source],
    diagnoses: tuple[str, ...],
    geometry: Geometry,
    finder: Finder,
    seed: int,
    progress: Progress,
    mapper: Mapper,
) -> Survey:
    images = Counter(source.row.patient for source in sources)
    jobs = [(source, -(-SURVEYED // images[source.row.patient])) for source in sources]
    columns = []
    for index, seen in enumerate(mapper(partial(_look, diagnoses, geometry, finder, seed), jobs)):
        progress("Checking the tumour finder", index + 1, len(jobs))
        columns.append((np.full(len(seen["cells"][0]), sources[index].row.patient), *seen["cells"]))
    return Survey(*map(np.concatenate, zip(*columns, strict=True)))


def _look(
    diagnoses: tuple[str, ...],
    geometry: Geometry,
    finder: Finder,
    seed: int,
    job: tuple[Source, int],
) -> dict[str, tuple[np.ndarray, ...]]:
    """The columns of a survey for one image, in the form that an interrupted run keeps."""
    source, count = job
    with source.open() as slide:
        grid, tissue = geometry.grid(slide), find_tissue(slide)
        cover, labels = usable_tissue(tissue, grid, geometry), np.full(grid.shape, -1)
        for region in source.facts.regions:
            if region.excluded:
                cover[grid.cells_in(region.outline)] = 0
        for label in set(source.labels) & set(diagnoses):
            labels[source.cells_of(label, grid)] = diagnoses.index(label)
        # The labelled tissue comes first, since an outline may hold little of the slide.
        rng = source.rng(seed, 1)
        inside, outside = (np.argwhere(part & (cover > 0)) for part in (labels >= 0, labels < 0))
        cells = np.vstack([rng.permutation(inside)[:count], rng.permutation(outside)[: count // 2]])
        if not len(cells):
            return {"cells": Survey.of_nothing(len(finder.correction) - 1)[1:]}
        reading = TumourSearch(slide, tissue, finder).scattered(grid, cells, geometry)
    at = tuple(cells.T)
    return {
        "cells": (
            labels[at],
            source.classed_cells(grid)[at] & (labels[at] >= 0),
            grid.areas_mm2(*at) * cover[at] * np.maximum(reading.solid, 1e-3),
            reading.tumour,
            reading.novelty > 1,
            reading.vectors.astype(np.float16),
        )
    }
