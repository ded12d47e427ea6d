"""The splits that `evaluate` offers. They divide a cohort's rows, so every recipe gets the same."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.identity.likeness import originals
from napari_ovarian.training.patches.source_image import SourceImage
from napari_ovarian.training.splits import patient_folds

SPLITS = {
    "patients": "{folds} folds by patient",
    "each-patient": "each patient left out",
    "each-site": "each site left out",
    "halves": "half of the patients for training, and half for testing",
    "per-class": "a fixed number of images per class for training, and the rest for testing",
    "tiles": "{folds} folds over tiles",
}
_FOLDS = {"patients": 5, "tiles": 10}
_REPEATS = {"halves": 3, "per-class": 10}  # as BenTaieb et al. and Chang et al. did


class Fold(NamedTuple):
    train: np.ndarray  # a mask of rows
    test: np.ndarray
    repeat: int
    size: int | None  # the images of each class in `train`, at most


@dataclass(frozen=True)
class Split:
    name: str
    count: int  # of folds, where that can be chosen
    repeats: int
    seed: int
    sizes: tuple[int, ...]  # of training; none means all that the split leaves

    def folds(self, sources: Sequence[SourceImage]) -> list[Fold]:
        labels = _numbered([source.row.label or source.labels[0] for source in sources])
        patients = _numbered([source.row.patient for source in sources])
        facts = [source.facts for source in sources]
        images = _numbered(originals([f.fingerprint for f in facts], [f.likeness for f in facts]))
        sizes: Sequence[int | None] = self.sizes or [None]
        if self.name == "per-class":
            least = int(np.bincount(labels).min())
            sizes = self.sizes or [least // 2]
            if max(self.sizes, default=1) >= least:
                raise OvarianError(
                    f"The smallest class has {least} images, which would leave none to test; "
                    "choose a --train-size below that."
                )
        folds = []
        for repeat in range(self.repeats):
            order = np.random.default_rng([self.seed, repeat]).permutation(len(labels))
            seed = (self.seed * self.repeats + repeat) % 2**32
            for train, test in self._pairs(sources, labels, patients, images, seed):
                for size in sizes:
                    kept = train if size is None else _first(size, train, labels, order)
                    if len(set(patients[kept])) < 2 or len(set(labels[kept])) < 2:
                        raise OvarianError(
                            f"The split {self.name!r} leaves fewer than two patients or classes "
                            "to train on; add slides, or choose another split or --train-size."
                        )
                    folds.append(Fold(kept, test & ~np.isin(images, images[kept]), repeat, size))
        return folds

    def description(self, folds: Sequence[Fold]) -> str:
        count = sum(fold.repeat == 0 and fold.size == folds[0].size for fold in folds)
        text = SPLITS[self.name].format(folds=count)
        return f"{text}, {self.repeats} times" if self.repeats > 1 else text

    def _pairs(
        self,
        sources: Sequence[SourceImage],
        labels: np.ndarray,
        patients: np.ndarray,
        images: np.ndarray,
        seed: int,
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The rows that may train, and those that may be tested."""
        if self.name == "per-class":
            yield np.ones(len(labels), bool), np.ones(len(labels), bool)
            return
        groups = images if self.name == "tiles" else patients
        if self.name in ("each-site", "each-patient"):
            left_out = _sites(sources) if self.name == "each-site" else patients
            tests = [left_out == one for one in np.unique(left_out)]
        elif self.name == "halves":
            tests = [_half(labels, patients, seed)]
        else:
            tests = patient_folds(labels, groups, self.count, seed)
        for test in tests:
            yield ~np.isin(groups, groups[test]), test


def choose_split(
    name: str, folds: int | None, repeats: int | None, seed: int, sizes: Sequence[int]
) -> Split:
    name = name.strip().lower()
    name = {"patient": "patients", "site": "each-site"}.get(name, name)
    if name not in SPLITS:
        raise OvarianError(f"There is no split {name!r}; choose one of {', '.join(SPLITS)}.")
    if folds is not None and name not in _FOLDS:
        raise OvarianError(f"The split {name!r} sets its own folds; leave out --folds.")
    if (repeats or 1) > 1 and name.startswith("each-") and not sizes:
        raise OvarianError(f"The split {name!r} is the same every time; leave out --repeats.")
    limits = [("folds", folds, 2, 1000), ("repeats", repeats, 1, 100), ("seed", seed, 0, 2**31)]
    for option, value, low, high in [*limits, *(("train-size", n, 1, 10**7) for n in sizes)]:
        if value is not None and not low <= value <= high:
            raise OvarianError(f"--{option} cannot be {value}; choose from {low} to {high:,}.")
    count, repeats = folds or _FOLDS.get(name, 0), repeats or _REPEATS.get(name, 1)
    return Split(name, count, repeats, seed, tuple(sorted(set(sizes))))


def shares_patients(sources: Sequence[SourceImage], folds: Sequence[Fold]) -> bool:
    patients = _numbered([source.row.patient for source in sources])
    return any(np.isin(patients[fold.test], patients[fold.train]).any() for fold in folds)


def _numbered(names: Sequence[str]) -> np.ndarray:
    return np.unique(names, return_inverse=True)[1]


def _first(size: int, rows: np.ndarray, labels: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The first of each class's rows in one order, so that a larger size holds a smaller."""
    kept = np.zeros(len(rows), bool)
    for label in np.unique(labels):
        kept[order[(rows & (labels == label))[order]][:size]] = True
    return kept


def _half(labels: np.ndarray, patients: np.ndarray, seed: int) -> np.ndarray:
    """Every other patient, once they are shuffled within their commonest class."""
    counts = np.zeros((patients.max() + 1, labels.max() + 1), np.intp)
    np.add.at(counts, (patients, labels), 1)
    order = np.lexsort((np.random.default_rng(seed).random(len(counts)), counts.argmax(axis=1)))
    return np.isin(patients, order[1::2])


def _sites(sources: Sequence[SourceImage]) -> np.ndarray:
    names = [(source.row.site or "").casefold() for source in sources]
    if not all(names) or len(set(names)) < 2:
        raise OvarianError(
            "Leaving out each site needs a site on every row, and at least two sites; fill in "
            "the cohort's site column, or choose another split."
        )
    return _numbered(names)
