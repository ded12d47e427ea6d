"""Choosing patches from a cohort: at random but repeatably, with a limit for each patient."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from napari_ovarian.diagnosis.analysis import usable_tissue
from napari_ovarian.diagnosis.tumour_search import TumourSearch
from napari_ovarian.diagnosis.verdict import LEAST_SHARE
from napari_ovarian.features import store
from napari_ovarian.features.parts import Arrays
from napari_ovarian.models.card import Task
from napari_ovarian.models.diagnoses import diagnostic_mask
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.model import Finder
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Mapper, Progress, silent, threaded
from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.tissue.mask import Kind, find_tissue
from napari_ovarian.training.sample import (
    COLUMNS,
    FinderChoice,
    Role,
    Sample,
    classes_of,
    diagnoses_of,
)
from napari_ovarian.training.source_image import SourceImage
from napari_ovarian.training.tumour_sampling import Stratum, stratify

FIELD_PATCHES = 2  # An image of at most this many patches a side is a field of view.
NO_FINDER = FinderChoice()


class _SamplingJob(NamedTuple):
    source: SourceImage
    quotas: list[int]  # for each of the source's labels
    searched: list[bool]  # whether the finder looks for tumour under each label
    correction: np.ndarray | None  # replaces the finder's own, which learnt from this patient


def draw_sample(
    sources: Sequence[SourceImage],
    geometry: Geometry,
    task: Task,
    recipe: Recipe,
    progress: Progress = silent,
    mapper: Mapper = threaded,
    choice: FinderChoice = NO_FINDER,
    diagnoses: tuple[str, ...] = (),
) -> Sample:
    """At least one patch from each image with tissue, and about the recipe's limit per patient.

    The finder searches the tissue under the `diagnoses`, which by default are the cohort's own.
    """
    limit, classes = recipe.megapixels * 1e6 / geometry.views[0] ** 2, classes_of(sources)
    if task == "diagnosis":
        diagnoses = diagnoses or diagnoses_of(sources)
    images = Counter((source.row.patient, label) for source in sources for label in source.labels)
    jobs = [
        _SamplingJob(
            source,
            [math.ceil(limit / images[source.row.patient, label]) for label in source.labels],
            [bool(choice.finder) and label in diagnoses for label in source.labels],
            choice.held_out.get(source.row.patient),
        )
        for source in sources
    ]
    work, found = partial(_draw, geometry, task, recipe.seed, choice.finder), []
    for index, drawn in enumerate(store.cached_map(work, jobs, mapper)):
        progress("Finding tumour" if choice.finder else "Finding tissue", index + 1, len(jobs))
        labels = np.array([classes.index(label) for label in sources[index].labels])
        labels = labels[drawn["labels"]]
        found.append(drawn | {"labels": labels, "source": np.full(len(labels), index)})
    columns: dict[str, Any] = {k: np.concatenate([one[k] for one in found]) for k in COLUMNS}
    sample = Sample(task, geometry, classes, diagnoses, tuple(sources), choice, **columns)
    return _without_scant_tumour(sample) if choice.finder and len(sample) else sample


def with_surroundings(sample: Sample, recipe: Recipe, progress: Progress, mapper: Mapper) -> Sample:
    """Add the tissue outside the rows' regions, which is not learnt but counts in a verdict."""
    images: dict[str, list[int]] = {}
    for index, source in enumerate(sample.sources):
        images.setdefault(source.facts.fingerprint, []).append(index)
    surroundings, diagnoses = {}, sample.diagnoses
    for indices in images.values():
        rows = [sample.sources[index] for index in indices]
        labels = {label for source in rows for label in source.labels if label in diagnoses}
        if len(labels) == 1 and all(source.has_outlines for source in rows):
            drawn = [replace(r, excluded=True) for source in rows for r in source.facts.regions]
            surroundings[indices[0]] = SourceImage(
                replace(rows[0].row, label=labels.pop()), replace(rows[0].facts, regions=drawn)
            )
    if not surroundings:
        return sample
    sources, choice = list(surroundings.values()), sample.finder_choice
    more = draw_sample(
        sources, sample.geometry, sample.task, recipe, progress, mapper, choice, diagnoses
    )
    more = replace(
        more,
        source=np.array(list(surroundings))[more.source],
        labels=np.array([sample.classes.index(name) for name in more.classes])[more.labels],
        roles=np.where(more.roles == Role.USED, Role.OUTSIDE, more.roles),
    )
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(sample, name), getattr(more, name)]) for name in COLUMNS
    }
    return replace(sample, **joined)


def _without_scant_tumour(sample: Sample) -> Sample:
    """None of a slide's tumour is used if there is too little for a verdict."""
    slides, used = sample.groups("slide"), sample.roles == Role.USED
    diagnostic = diagnostic_mask(sample.classes, sample.diagnoses)[sample.labels]
    tumour, tissue = (np.bincount(slides, sample.areas * diagnostic * part) for part in (used, 1))
    scant = diagnostic & (tumour < LEAST_SHARE * tissue)[slides]
    names = dict.fromkeys(sample.sources[index].row.slide for index in sample.source[scant])
    roles = np.where(used & scant, Role.OTHER, sample.roles)
    return replace(sample, roles=roles, without_tumour=tuple(names))


def _draw(
    geometry: Geometry, task: Task, seed: int, finder: Finder | None, job: _SamplingJob
) -> Arrays:
    """The columns of one image's patches. Its labels are indices of the source's own."""
    source, search, damaged, patches = job.source, None, False, []
    with source.open() as slide:
        grid = geometry.grid(slide)
        if task == "tissue" and max(grid.extent) <= FIELD_PATCHES * geometry.span:
            cover = np.ones(grid.shape, np.float32)  # Even glass and fat can be classes here.
        else:
            cover = usable_tissue(tissue := find_tissue(slide), grid, geometry)
            damaged = (tissue.kinds == Kind.DAMAGED).any()
            if finder and job.correction is not None:
                finder = finder._replace(correction=job.correction)
            search = finder and TumourSearch(slide, tissue, finder)
        for k, (label, quota) in enumerate(zip(source.labels, job.quotas, strict=True)):
            cells = np.argwhere(source.cells_of(label, grid) & (cover > 0))
            if search and job.searched[k]:
                outlined, rng = source.classed_cells(grid)[tuple(cells.T)], source.rng(seed, 2)
                strata = stratify(search, geometry, cover, cells, outlined, quota, rng)
            else:
                area = grid.areas_mm2(*cells.T) @ cover[tuple(cells.T)]
                strata = [Stratum(Role.USED, cells, area, quota, 1.0)]
            for stratum in strata:
                corners = _corners(stratum, geometry, grid, source.rng(seed))
                values = k, stratum.area / max(len(corners), 1), stratum.role
                patches.append((corners, *(np.full(len(corners), value) for value in values)))
    columns = map(np.concatenate, zip(*patches, strict=True))
    return dict(zip(COLUMNS[1:], columns, strict=True)) | {store.DAMAGED: np.array(damaged)}


def _corners(
    stratum: Stratum, geometry: Geometry, grid: Grid, rng: np.random.Generator
) -> np.ndarray:
    places = np.unique(geometry.corners(grid, stratum.cells) @ [grid.shape[1], 1])
    # Patches that mostly overlap teach little more than one of them.
    distinct = math.ceil(len(places) / stratum.examined / geometry.span)
    chosen = np.sort(rng.choice(places, min(stratum.quota, len(places), distinct), replace=False))
    return np.stack(np.divmod(chosen, grid.shape[1]), axis=1)
