"""The patches that were chosen from a cohort. A sample holds their positions, not their pixels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np

from napari_ovarian.cohorts.sites import confounded_with_site
from napari_ovarian.models.card import Task
from napari_ovarian.models.diagnoses import diagnostic_mask
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.model import Finder, identities
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.training.patches.source_image import SourceImage

COLUMNS = "source", "corners", "labels", "areas", "roles"
NON_TUMOUR = "stroma", "necrosis", "normal", "normal tissue", "fat", "adipose", "background"


class Role(IntEnum):
    """Only the used patches are learnt from. The others count when a slide is judged."""

    USED = 0
    OTHER = 1  # The finder found no tumour in it.
    UNFAMILIAR = 2  # It is not tumour, and is unlike any tissue that the finder knows.
    OUTSIDE = 3  # It gets a subtype, but lies outside the regions that are learnt from.


class FinderDecision(NamedTuple):
    """The tumour finder that is used for a cohort, or why there is none."""

    finder: Finder | None = None
    corrected_for: tuple[str, ...] = ()  # diagnoses
    held_out: Mapping[str, np.ndarray] = {}  # by patient, a correction learnt from the others
    why_not: str = ""


@dataclass(frozen=True, eq=False)
class Sample:
    """Each of the `COLUMNS` has an entry for each patch."""

    task: Task
    geometry: Geometry
    classes: tuple[str, ...]
    diagnoses: tuple[str, ...]  # none for a tissue model
    sources: tuple[SourceImage, ...]
    finder_decision: FinderDecision
    source: np.ndarray  # indices of sources
    corners: np.ndarray  # (n, 2): the top left grid cell
    labels: np.ndarray  # indices of classes
    areas: np.ndarray  # mm² of usable tissue that the patch stands for
    roles: np.ndarray
    without_tumour: tuple[str, ...] = ()  # the slides in which the finder found too little
    immunostains: tuple[str, ...] = ()  # the slides that were left out because they are not H&E

    def __len__(self) -> int:
        return len(self.source)

    @property
    def slide_classes(self) -> tuple[str, ...]:
        """Those that a whole slide can be given."""
        return self.diagnoses or self.classes

    @property
    def diagnostic(self) -> np.ndarray:
        """Which of the classes those are."""
        return diagnostic_mask(self.classes, self.slide_classes)

    @property
    def pixels_key(self) -> object:
        """What its patches' pixels depend on, for the store."""
        images = [self.sources[index].pixels_key for index in self.source]
        return self.geometry, images, self.corners

    @property
    def key(self) -> object:
        """All that a model of it depends on, for the store."""
        sources = [(one.pixels_key, repr(one.row)) for one in self.sources]
        return vars(self) | {"sources": sources}

    def take(self, index: np.ndarray) -> Self:
        """Some patches, by a mask or by indices."""
        return replace(self, **{name: getattr(self, name)[index] for name in COLUMNS})

    def joined(self, other: Self) -> Self:
        """With the patches of another sample of the same sources."""
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in COLUMNS
        }
        return replace(self, **columns)

    def read_with(self, geometry: Geometry) -> Self:
        """The same patches, for a geometry that differs only in how it corrects their colour."""
        return replace(self, geometry=geometry)

    def used(self) -> Self:
        return self.take(self.roles == Role.USED)

    def groups(self, column: str) -> np.ndarray:
        """A number for each patch's "patient", "slide" or "site"."""
        names = [getattr(source.row, column) or "" for source in self.sources]
        return np.unique(names, return_inverse=True)[1][self.source]

    def images(self) -> np.ndarray:
        """The identity of each patch's image."""
        return identities(source.facts.file_fingerprint for source in self.sources)[self.source]

    def by_source(self, most: int) -> Iterator[tuple[SourceImage, int, np.ndarray]]:
        """Each source, a batch number from 0, and the corners of at most `most` of its patches."""
        for run in np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.source)) + 1):
            for number, start in enumerate(range(0, len(run), most)):
                corners = self.corners[run[start : start + most]]
                yield self.sources[self.source[run[0]]], number, corners

    def by_slide(self) -> Iterator[tuple[np.ndarray, int]]:
        """The patches of each slide that has one diagnosis, and its index among the diagnoses."""
        diagnoses, slides = self.slide_classes, self.groups("slide")
        order = np.argsort(slides, kind="stable")
        for index in np.split(order, np.flatnonzero(np.diff(slides[order])) + 1):
            named = {self.classes[label] for label in set(self.labels[index])} & set(diagnoses)
            if len(named) == 1:
                yield index, diagnoses.index(named.pop())

    def fair_share(self, count: int, seed: int) -> np.ndarray:
        """Ascending indices of at most `count` patches, spread evenly over patients and classes."""
        order = np.random.default_rng(seed).permutation(len(self))
        groups = (self.groups("patient") * len(self.classes) + self.labels)[order]
        by_group = np.argsort(groups, kind="stable")
        turn = np.empty(len(self), np.intp)
        turn[by_group] = np.arange(len(self)) - np.searchsorted(groups[by_group], groups[by_group])
        return np.sort(order[np.argsort(turn, kind="stable")[:count]])

    def thinned(self, count: int, seed: int) -> Self:
        """A fair share of the patches, which now also stand for the tissue of those dropped."""
        index, groups = self.fair_share(count, seed), self.source * len(self.classes) + self.labels
        before, after = (np.bincount(some)[groups[index]] for some in (groups, groups[index]))
        return replace(self.take(index), areas=self.areas[index] * before / after)

    def patients(self) -> dict[str, int]:
        """How many each class has."""
        patients = self.groups("patient")
        return {name: len(set(patients[self.labels == k])) for k, name in enumerate(self.classes)}

    def without_tissue(self) -> list[str]:
        """The slides that have no patch, and no other reason for that."""
        sampled = {self.sources[index].row.slide for index in set(self.source)}
        slides = {source.row.slide for source in self.sources}
        return sorted(slides - sampled - {*self.without_tumour, *self.immunostains})

    def confounded_with_site(self) -> tuple[str, ...]:
        pairs = np.unique(np.stack([self.labels, self.source], axis=1), axis=0)
        labelled = ((self.classes[k], self.sources[index].row) for k, index in pairs)
        return confounded_with_site(pair for pair in labelled if pair[0] in self.diagnoses)


def classes_of(sources: Sequence[SourceImage]) -> tuple[str, ...]:
    found = {label for source in sources for label in source.labels}
    return (*(code for code in SUBTYPES if code in found), *sorted(found - SUBTYPES.keys()))


def diagnoses_of(sources: Sequence[SourceImage]) -> tuple[str, ...]:
    """The classes that can be a slide's diagnosis, unlike stroma or necrosis beside it."""
    classes = classes_of(sources)
    named = {source.row.label for source in sources} | SUBTYPES.keys()
    possible = tuple(name for name in classes if name.casefold() not in NON_TUMOUR)
    chosen = tuple(name for name in possible if name in named)
    return next((some for some in (chosen, possible) if len(some) > 1), classes)
