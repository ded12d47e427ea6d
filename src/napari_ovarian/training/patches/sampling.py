"""Choosing patches from a cohort: at random but repeatably, with a limit for each patient."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from toolz import groupby, unique

from napari_ovarian.diagnosis.analysis import usable_tissue
from napari_ovarian.diagnosis.tumour_search import TumourSearch
from napari_ovarian.diagnosis.verdict import LEAST_SHARE
from napari_ovarian.features import store
from napari_ovarian.features.parts import Arrays
from napari_ovarian.models.card import Task
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.model import Finder
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Mapper, Progress, silent, threaded
from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.tissue.mask import Kind, find_tissue
from napari_ovarian.training.patches.sample import (
    COLUMNS,
    FinderDecision,
    Role,
    Sample,
    classes_of,
    diagnoses_of,
)
from napari_ovarian.training.patches.scale import choose_geometry
from napari_ovarian.training.patches.source_image import SourceImage
from napari_ovarian.training.patches.tumour_sampling import Stratum, stratify

FIELD_PATCHES = 2  # An image of at most this many patches a side is a field of view.
NO_FINDER = FinderDecision()


class _SamplingJob(NamedTuple):
    source: SourceImage
    quotas: list[int]  # for each of the source's labels
    searched: list[bool]  # whether the finder looks for tumour under each label
    correction: np.ndarray | None  # replaces the finder's own, which learnt from this patient


@dataclass(frozen=True)
class Sampler:
    sources: Sequence[SourceImage]
    task: Task
    recipe: Recipe
    progress: Progress = silent
    mapper: Mapper = threaded
    fixed_geometry: Geometry | None = None  # that of a finished model

    @cached_property
    def geometry(self) -> Geometry:
        facts = [source.facts for source in self.sources]
        return self.fixed_geometry or choose_geometry(self.recipe, self.task, facts)

    def draw(self, decision: FinderDecision = NO_FINDER, diagnoses: tuple[str, ...] = ()) -> Sample:
        """At least one patch from each image with tissue, and about the limit for each patient.

        The finder searches the tissue under the `diagnoses`, which by default are the cohort's.
        The tissue outside a row's regions is sampled too, since it counts in a slide's verdict.
        """
        if self.task == "diagnosis":
            diagnoses = diagnoses or diagnoses_of(self.sources)
        sample = self._sample(dict(enumerate(self.sources)), decision, diagnoses)
        if decision.finder and len(sample):
            sample = _without_scant_tumour(sample)
        if surroundings := _surroundings(self.sources, diagnoses):
            outside = self._sample(surroundings, decision, diagnoses)
            outside.roles[outside.roles == Role.USED] = Role.OUTSIDE
            sample = sample.joined(outside)
        return sample

    def _sample(
        self, images: dict[int, SourceImage], decision: FinderDecision, diagnoses: tuple[str, ...]
    ) -> Sample:
        """The patches of some images, which are given by their indices among the sources."""
        sources, geometry, finder = tuple(self.sources), self.geometry, decision.finder
        limit, classes = self.recipe.megapixels * 1e6 / geometry.views[0] ** 2, classes_of(sources)
        counts = Counter((one.row.patient, name) for one in images.values() for name in one.labels)
        jobs = [
            _SamplingJob(
                source,
                [math.ceil(limit / counts[source.row.patient, label]) for label in source.labels],
                [bool(finder) and label in diagnoses for label in source.labels],
                decision.held_out.get(source.row.patient),
            )
            for source in images.values()
        ]
        work, found, stained = partial(_draw, geometry, self.task, self.recipe.seed, finder), [], []
        for index, drawn in zip(images, store.cached_map(work, jobs, self.mapper), strict=True):
            labels = np.array([classes.index(one) for one in images[index].labels])[drawn["labels"]]
            found.append(drawn | {"labels": labels, "source": np.full(len(labels), index)})
            if drawn["immunostain"]:
                stained.append(sources[index].row.slide)
            self.progress("Finding tumour" if finder else "Finding tissue", len(found), len(jobs))
        fields: dict[str, Any] = {k: np.concatenate([one[k] for one in found]) for k in COLUMNS}
        fields["immunostains"] = tuple(unique(stained))
        return Sample(self.task, geometry, classes, diagnoses, sources, decision, **fields)


def _surroundings(
    sources: Sequence[SourceImage], diagnoses: Sequence[str]
) -> dict[int, SourceImage]:
    """The rest of each image that has one diagnosis and is learnt only inside its regions."""
    rest = {}
    for indices in groupby(lambda i: sources[i].facts.fingerprint, range(len(sources))).values():
        rows = [sources[index] for index in indices]
        labels = {label for source in rows for label in source.labels} & set(diagnoses)
        if len(labels) == 1 and all(source.has_outlines for source in rows):
            drawn = [replace(r, excluded=True) for source in rows for r in source.facts.regions]
            row = replace(rows[0].row, label=labels.pop())
            rest[indices[0]] = SourceImage(row, replace(rows[0].facts, regions=drawn))
    return rest


def _without_scant_tumour(sample: Sample) -> Sample:
    """None of a slide's tumour is used if there is too little for a verdict."""
    slides, used = sample.groups("slide"), sample.roles == Role.USED
    diagnostic = sample.diagnostic[sample.labels]
    tumour, tissue = (np.bincount(slides, sample.areas * diagnostic * part) for part in (used, 1))
    scant = diagnostic & (tumour < LEAST_SHARE * tissue)[slides]
    names = unique(sample.sources[index].row.slide for index in sample.source[scant])
    roles = np.where(used & scant, Role.OTHER, sample.roles)
    return replace(sample, roles=roles, without_tumour=tuple(names))


def _draw(
    geometry: Geometry, task: Task, seed: int, finder: Finder | None, job: _SamplingJob
) -> Arrays:
    """The columns of one image's patches. Its labels are indices of the source's own."""
    source, search, patches = job.source, None, []
    damaged = immunostain = False
    with source.open() as slide:
        grid = geometry.grid(slide)
        if task == "tissue" and max(grid.extent) <= FIELD_PATCHES * geometry.span:
            cover = np.ones(grid.shape, np.float32)  # Even glass and fat can be classes here.
        else:
            cover = usable_tissue(tissue := find_tissue(slide), grid, geometry)
            damaged = bool((tissue.kinds == Kind.DAMAGED).any())
            if task == "diagnosis" and source.is_immunostain(tissue):
                cover[:], immunostain = 0, True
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
    flags = {store.DAMAGED: np.array(damaged), "immunostain": np.array(immunostain)}
    return dict(zip(COLUMNS[1:], columns, strict=True)) | flags


def _corners(
    stratum: Stratum, geometry: Geometry, grid: Grid, rng: np.random.Generator
) -> np.ndarray:
    places = np.unique(geometry.corners(grid, stratum.cells) @ [grid.shape[1], 1])
    # Patches that mostly overlap teach little more than one of them.
    distinct = math.ceil(len(places) / stratum.examined / geometry.span)
    chosen = np.sort(rng.choice(places, min(stratum.quota, len(places), distinct), replace=False))
    return np.stack(np.divmod(chosen, grid.shape[1]), axis=1)
