"""A capped, seeded choice of patches from each patient. It holds places, never pixels."""

import math
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from napari_ovarian.cohorts.checks import RowFacts
from napari_ovarian.cohorts.rows import Row
from napari_ovarian.cohorts.sites import confounded_with_site
from napari_ovarian.diagnosis.analysis import usable_tissue
from napari_ovarian.diagnosis.tumour_search import TumourSearch
from napari_ovarian.diagnosis.verdict import LEAST_SHARE
from napari_ovarian.models.card import Task
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.model import Finder, identities
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.parallel import Mapper, Progress, silent, threaded
from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.tissue.mask import find_tissue
from napari_ovarian.training.tumour_cells import Find, Part, divide

FIELD_PATCHES = 2  # an image of at most so many patches a side is a field that someone picked


class Source(NamedTuple):
    row: Row
    facts: RowFacts

    def open(self) -> Slide:
        return open_slide(self.row.path, self.facts.pixel_size)

    @property
    def labels(self) -> list[str]:
        drawn = {region.label or "" for region in self.facts.regions if not region.excluded}
        return sorted(drawn) or [self.row.label or ""]

    @property
    def has_outlines(self) -> bool:
        """Whether only some regions of the image are learnt from."""
        return not all(region.excluded for region in self.facts.regions)

    def cells_of(self, label: str, grid: Grid) -> np.ndarray:
        """A mask of the cells to which a label applies."""
        regions = self.facts.regions
        inside = np.full(grid.shape, not self.has_outlines)
        # Where outlines overlap, the smaller is the more specific; of two equal ones, neither is.
        for region in sorted(
            regions, key=lambda r: (r.excluded, -r.outline.area, r.label != label)
        ):
            inside[grid.cells_in(region.outline)] = region.label == label and not region.excluded
        return inside

    def classed_cells(self, grid: Grid) -> np.ndarray:
        """A mask of the cells to which a person gave a class, so that no finder need be asked."""
        cells = np.zeros(grid.shape, bool)
        for region in self.facts.classed:
            cells[grid.cells_in(region.outline)] = True
        return cells

    @property
    def file_fingerprint(self) -> str:
        return self.facts.file_fingerprint or self.facts.fingerprint

    def rng(self, *purpose: int) -> np.random.Generator:
        """Seeded by the image's content, so that neither its place nor its row matters."""
        return np.random.default_rng([zlib.crc32(self.file_fingerprint.encode()), *purpose])


class Finding(NamedTuple):
    """How the tumour of a cohort is found, or why it is not."""

    finder: Finder | None = None
    corrected_for: tuple[str, ...] = ()  # diagnoses
    held_out: Mapping[str, np.ndarray] = {}  # by patient, a correction learnt from the others
    why_not: str = ""


NO_FINDER = Finding()


@dataclass(frozen=True, eq=False)
class Sample:
    """The arrays have an entry for each patch, in the order of the sources."""

    task: Task
    geometry: Geometry
    classes: tuple[str, ...]
    sources: tuple[Source, ...]
    source: np.ndarray
    corners: np.ndarray  # (n, 2): the top left cell
    labels: np.ndarray  # indices of classes
    areas: np.ndarray  # mm² of usable tissue that the patch stands for
    finds: np.ndarray  # of Find
    finding: Finding
    without_tumour: tuple[str, ...] = ()  # the slides in which the finder found too little

    def __len__(self) -> int:
        return len(self.source)

    def take(self, index: np.ndarray) -> Self:
        """Some patches, by a mask or by ascending indices."""
        arrays = ("source", "corners", "labels", "areas", "finds")
        return replace(self, **{name: getattr(self, name)[index] for name in arrays})

    def groups(self, column: str) -> np.ndarray:
        """A number for each patch's "patient", "slide" or "site"."""
        names = [getattr(source.row, column) or "" for source in self.sources]
        return np.unique(names, return_inverse=True)[1][self.source]

    def images(self) -> np.ndarray:
        """The identity of each patch's image."""
        return identities(source.file_fingerprint for source in self.sources)[self.source]

    def by_source(self, most: int) -> Iterator[tuple[Source, np.ndarray]]:
        """Each source with the corners of its patches, in runs of at most `most`."""
        for run in np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.source)) + 1):
            for start in range(0, len(run), most):
                yield self.sources[self.source[run[0]]], self.corners[run[start : start + most]]

    def fair_share(self, count: int, seed: int) -> np.ndarray:
        """Ascending indices of at most `count` patches, spread evenly over patients and classes."""
        order = np.random.default_rng(seed).permutation(len(self))
        groups = (self.groups("patient") * len(self.classes) + self.labels)[order]
        by_group = np.argsort(groups, kind="stable")
        turn = np.empty(len(self), np.intp)
        turn[by_group] = np.arange(len(self)) - np.searchsorted(groups[by_group], groups[by_group])
        return np.sort(order[np.argsort(turn, kind="stable")[:count]])

    def used(self) -> Self:
        """Without the patches that the finder passed over."""
        return self.take(self.finds == Find.USED)

    def patients(self) -> dict[str, int]:
        """How many each class has."""
        patients = self.groups("patient")
        return {name: len(set(patients[self.labels == k])) for k, name in enumerate(self.classes)}

    def confounded_with_site(self) -> tuple[str, ...]:
        pairs = np.unique(np.stack([self.labels, self.source], axis=1), axis=0)
        labelled = ((self.classes[k], self.sources[index].row) for k, index in pairs)
        diagnoses = self.diagnoses
        return confounded_with_site(pair for pair in labelled if pair[0] in diagnoses)

    @property
    def diagnoses(self) -> tuple[str, ...]:
        return diagnoses_of(self.sources, self.classes) if self.task == "diagnosis" else ()


def classes_of(sources: Sequence[Source]) -> tuple[str, ...]:
    found = {label for source in sources for label in source.labels}
    return (*(code for code in SUBTYPES if code in found), *sorted(found - SUBTYPES.keys()))


def diagnoses_of(sources: Sequence[Source], classes: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The classes that can be a slide's diagnosis, unlike stroma or necrosis beside it."""
    classes = classes or classes_of(sources)
    named = {source.row.label for source in sources} | SUBTYPES.keys()
    possible = [name for name in classes if not is_bystander(name)]
    chosen = [name for name in possible if name in named]
    return tuple(chosen if len(chosen) > 1 else possible if len(possible) > 1 else classes)


def is_bystander(name: str) -> bool:
    words = ("stroma", "necrosis", "normal", "normal tissue", "fat", "adipose", "background")
    return name.casefold() in words


class _Job(NamedTuple):
    source: Source
    quotas: dict[str, int]  # by label
    correction: np.ndarray | None  # in place of the finder's own, which this patient taught


def draw_sample(
    sources: Sequence[Source],
    geometry: Geometry,
    task: Task,
    recipe: Recipe,
    progress: Progress = silent,
    mapper: Mapper = threaded,
    finding: Finding = NO_FINDER,
    diagnoses: tuple[str, ...] = (),
) -> Sample:
    """At least one patch from each image with tissue, and about the recipe's cap per patient.

    The finder searches the tissue under the `diagnoses`, which by default are the cohort's own.
    """
    cap = recipe.megapixels * 1e6 / geometry.views[0] ** 2
    shares = Counter((s.row.patient, label) for s in sources for label in s.labels)
    classes, finder = classes_of(sources), finding.finder
    jobs = [
        _Job(
            source,
            {
                label: int(np.ceil(cap / shares[source.row.patient, label]))
                for label in source.labels
            },
            finding.held_out.get(source.row.patient),
        )
        for source in sources
    ]
    diagnoses = diagnoses or diagnoses_of(sources)
    work = partial(_draw, geometry, task, recipe.seed, finder, diagnoses)
    columns: list[tuple[np.ndarray, ...]] = []
    for index, drawn in enumerate(mapper(work, jobs)):
        progress("Finding tumour" if finder else "Finding tissue", index + 1, len(jobs))
        for label, (corners, areas, finds) in drawn.items():
            each = np.ones(len(corners), np.intp)
            columns.append((each * index, corners, each * classes.index(label), areas, finds))
    source, corners, labels, areas, finds = map(np.concatenate, zip(*columns, strict=True))
    sample = Sample(
        task, geometry, classes, tuple(sources), source, corners, labels, areas, finds, finding
    )
    return _without_strays(sample, diagnoses) if finder and len(sample) else sample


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
            row, facts = rows[0]
            drawn = [replace(r, excluded=True) for source in rows for r in source.facts.regions]
            rest = Source(replace(row, label=labels.pop()), replace(facts, regions=drawn))
            surroundings[indices[0]] = rest
    if not surroundings:
        return sample
    sources = list(surroundings.values())
    more = draw_sample(
        sources, sample.geometry, sample.task, recipe, progress, mapper, sample.finding, diagnoses
    )
    added: dict[str, Any] = {
        "source": np.array(list(surroundings))[more.source],
        "corners": more.corners,
        "labels": np.array([sample.classes.index(name) for name in more.classes])[more.labels],
        "areas": more.areas,
        "finds": np.where(more.finds == Find.USED, Find.OUTSIDE, more.finds),
    }
    added = {name: np.concatenate([getattr(sample, name), new]) for name, new in added.items()}
    return replace(sample, **added)


def _without_strays(sample: Sample, diagnoses: tuple[str, ...]) -> Sample:
    """Pass over all of a slide's tumour if it is too little for a verdict."""
    slides, used = sample.groups("slide"), sample.finds == Find.USED
    diagnostic = np.isin(sample.classes, diagnoses)[sample.labels]
    tumour, tissue = (np.bincount(slides, sample.areas * diagnostic * part) for part in (used, 1))
    scant = diagnostic & (tumour < LEAST_SHARE * tissue)[slides]
    names = dict.fromkeys(sample.sources[index].row.slide for index in sample.source[scant])
    finds = np.where(used & scant, Find.OTHER, sample.finds)
    return replace(sample, finds=finds, without_tumour=tuple(names))


def _draw(
    geometry: Geometry,
    task: Task,
    seed: int,
    finder: Finder | None,
    diagnoses: tuple[str, ...],
    job: _Job,
) -> dict[str, tuple[np.ndarray, ...]]:
    """For each label, the corners, areas and finds of its patches."""
    source, drawn, search = job.source, {}, None
    with source.open() as slide:
        grid = geometry.grid(slide)
        if task == "tissue" and max(grid.extent) <= FIELD_PATCHES * geometry.span:
            cover = np.ones(grid.shape, np.float32)  # even glass and fat are classes here
        else:
            cover = usable_tissue(tissue := find_tissue(slide), grid, geometry)
            if finder and job.correction is not None:
                finder = finder._replace(correction=job.correction)
            search = finder and TumourSearch(slide, tissue, finder)
        for label, quota in job.quotas.items():
            cells = np.argwhere(source.cells_of(label, grid) & (cover > 0))
            if search and label in diagnoses:
                outlined = source.classed_cells(grid)[tuple(cells.T)]
                parts = divide(search, geometry, cover, cells, outlined, quota, source.rng(seed, 2))
            else:
                area = grid.areas_mm2(*cells.T) @ cover[tuple(cells.T)]
                parts = [Part(Find.USED, cells, area, quota, 1.0)]
            patches = [_patches(part, geometry, grid, source.rng(seed)) for part in parts]
            drawn[label] = tuple(map(np.concatenate, zip(*patches, strict=True)))
    return drawn


def _patches(
    part: Part, geometry: Geometry, grid: Grid, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    places = np.unique(geometry.corners(grid, part.cells) @ [grid.shape[1], 1])
    # Patches that mostly overlap teach little more than one of them.
    count = min(part.quota, len(places), math.ceil(len(places) / part.examined / geometry.span))
    chosen = np.sort(rng.choice(places, count, replace=False))
    corners = np.stack(np.divmod(chosen, grid.shape[1]), axis=1)
    return corners, np.full(count, part.area / max(count, 1)), np.full(count, part.find)
