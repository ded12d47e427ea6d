"""Training on one side of each fold, and predicting the other."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple, Self

import numpy as np

from napari_ovarian.evaluation.folds import Fold
from napari_ovarian.evaluation.sharing import Extractors, Pass, fit_together
from napari_ovarian.features.copies import NO_COPIES
from napari_ovarian.models.card import Card
from napari_ovarian.models.model import Model
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Mapper, Progress, silent
from napari_ovarian.training.fitting import MOST_BYTES, affordable, model_from, thinned
from napari_ovarian.training.sampling import Sample
from napari_ovarian.training.tumour_cells import Find

FILTERS = 64  # that are kept as pictures, of each layer


class Trial(NamedTuple):
    """What one model made of the undamaged patches that it was tested on."""

    card: Card
    places: np.ndarray  # into the sample
    probabilities: np.ndarray
    novelty: np.ndarray
    encoder_saw_them: bool  # whether a bundled encoder was built from any of their images
    filters: list[np.ndarray]  # at the finest resolution

    def to_arrays(self) -> tuple[np.ndarray, ...]:
        return (np.array(self.card.model_dump_json()), *map(np.asarray, self[1:-1]), *self.filters)

    @classmethod
    def from_arrays(cls, arrays: Sequence[np.ndarray]) -> Self:
        text, index, probabilities, novelty, saw, *filters = arrays
        card = Card.model_validate_json(str(text))
        return cls(card, index, probabilities, novelty, bool(saw), filters)


Runs = Iterator[tuple[np.ndarray, list[np.ndarray]]]


def try_model(sample: Sample, model: Model, progress: Progress, mapper: Mapper) -> Trial:
    shared = Pass([model.extractors], sample.geometry)
    runs = shared.runs(sample, np.arange(len(sample)), NO_COPIES, 0, mapper)
    return _tested(sample, [model], _reported(runs, "Testing", len(sample), progress))[0]


def try_afresh(
    sample: Sample, recipes: Sequence[Recipe], fold: Fold, progress: Progress, mapper: Mapper
) -> list[Trial]:
    """Fit every part of some kindred recipes on the fold's training rows."""
    train, test = _sides(sample, fold)
    known, copies, seed = sample.take(train), recipes[0].copies, recipes[0].seed
    members = fit_together(known.used(), recipes, progress, mapper)
    whole = Pass(members, sample.geometry)
    sizes = [4 * len(train) * copies.versions * len(columns) for columns in whole.columns]
    models: dict[int, Model] = {}
    for batch in _batches(sizes):
        kept = [train[affordable(known, recipes[i], members[i])] for i in batch]
        index = np.unique(np.concatenate(kept))
        shared = Pass([members[i] for i in batch], sample.geometry)
        vectors = [
            np.empty((len(index), copies.versions, len(c)), np.float32) for c in shared.columns
        ]
        _fill(vectors, index, shared.runs(sample, index, copies, seed, mapper), progress)
        for done, (i, own) in enumerate(zip(batch, kept, strict=True)):
            progress("Fitting the classifiers", done, len(batch))
            x = vectors.pop(0)
            x = x if len(own) == len(index) else x[np.searchsorted(index, own)]
            models[i] = model_from(thinned(sample, own), x, recipes[i], members[i])
    runs = _reported(
        whole.runs(sample, test, NO_COPIES, seed, mapper), "Testing", len(test), progress
    )
    return _tested(sample, [models[i] for i in range(len(recipes))], runs)


class Described(NamedTuple):
    """A whole sample's vectors, from extractors that learn nothing and so serve every fold."""

    recipe: Recipe
    extractors: Extractors
    vectors: np.ndarray

    def tried(self, sample: Sample, fold: Fold) -> Trial:
        train, test = _sides(sample, fold)
        train = train[affordable(sample.take(train), self.recipe, self.extractors)]
        model = model_from(
            thinned(sample, train), self.vectors[train], self.recipe, self.extractors
        )
        runs = np.split(test, range(256, len(test), 256))
        return _tested(sample, [model], ((run, [self.vectors[run, :1]]) for run in runs))[0]


@contextmanager
def described(
    sample: Sample, recipes: Sequence[Recipe], progress: Progress, mapper: Mapper
) -> Iterator[list[Described]]:
    """The vectors lie in temporary files, so that a large cohort need not fit in memory."""
    members, index = fit_together(sample, recipes, silent, mapper), np.arange(len(sample))
    shared, copies = Pass(members, sample.geometry), recipes[0].copies
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in recipes]
        runs = shared.runs(sample, index, copies, recipes[0].seed, mapper)
        for _, parts in _reported(runs, "Describing patches", len(sample), progress):
            for file, part in zip(files, parts, strict=True):
                file.write(part.tobytes())
                file.flush()
        vectors = (
            np.asarray(np.memmap(file, np.float32, "r")).reshape(len(sample), copies.versions, -1)
            for file in files
        )
        yield [Described(*each) for each in zip(recipes, members, vectors, strict=True)]


def _sides(sample: Sample, fold: Fold) -> tuple[np.ndarray, np.ndarray]:
    train = fold.train[sample.source] & (sample.finds == Find.USED)
    return np.flatnonzero(train), np.flatnonzero(fold.test[sample.source])


def _batches(sizes: Sequence[int]) -> list[list[int]]:
    """Indices of as many recipes at a time as have room for their training vectors."""
    batches: list[list[int]] = [[]]
    for i in sorted(range(len(sizes)), key=lambda i: sizes[i]):
        if batches[-1] and sum(sizes[j] for j in [*batches[-1], i]) > MOST_BYTES:
            batches.append([])
        batches[-1].append(i)
    return batches


def _fill(arrays: list[np.ndarray], index: np.ndarray, runs: Runs, progress: Progress) -> None:
    for run, parts in _reported(runs, "Describing patches", len(index), progress):
        for array, part in zip(arrays, parts, strict=True):
            array[np.searchsorted(index, run)] = part


def _reported(runs: Runs, stage: str, total: int, progress: Progress) -> Runs:
    done = 0
    progress(stage, done, total)
    for run, parts in runs:
        done += len(run)
        progress(stage, done, total)
        yield run, parts


def _tested(sample: Sample, models: Sequence[Model], runs: Runs) -> list[Trial]:
    found: list[list[tuple[np.ndarray, ...]]] = [[] for _ in models]
    for run, parts in runs:
        for model, vectors, own in zip(models, parts, found, strict=True):
            sound = np.isfinite(vectors[:, 0, 0])
            own.append((run[sound], *model.predict(vectors[sound, 0])[:2]))
    trials = []
    for model, own in zip(models, found, strict=True):
        index, probabilities, novelty = map(np.concatenate, zip(*own, strict=True))
        encoders, images = [e.encoder for e in model.extractors], sample.take(index).images()
        saw = any(encoder.has_seen(images).any() for encoder in encoders)
        filters = [layer[:FILTERS].astype(np.float16) for layer in encoders[0].filters()]
        trials.append(Trial(model.card, index, probabilities, novelty, saw, filters))
    return trials
