"""Training on one side of a fold, and testing on the other."""

from typing import NamedTuple

import numpy as np

from napari_ovarian.diagnosis.aggregation import Patches
from napari_ovarian.diagnosis.second_look import covers
from napari_ovarian.evaluation.folds import Fold
from napari_ovarian.features import store
from napari_ovarian.features.augmentation import NO_AUGMENTATION, Augmentation
from napari_ovarian.features.parts import Arrays
from napari_ovarian.models.card import Card
from napari_ovarian.models.model import Model
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Mapper, Progress
from napari_ovarian.training.extraction import shares_vectors, starting_encoders, stream_vectors
from napari_ovarian.training.fitting import fit_model
from napari_ovarian.training.patches.sample import Role, Sample
from napari_ovarian.training.second_look import read_patches_of_tumour, weighed_by_slide

FILTERS = 64  # that are kept as pictures, of each layer


class Trial(NamedTuple):
    """One model's predictions for the undamaged patches that it was tested on."""

    card: Card
    places: np.ndarray  # indices of the sample's patches
    probabilities: np.ndarray
    novelty: np.ndarray
    encoder_saw_them: bool  # whether a bundled encoder was built from any of their images
    filters: list[np.ndarray]  # at the finest resolution
    # The probabilities once a second look is weighed in; NaN in the slides that get none.
    weighed: np.ndarray = np.empty(0)

    def after_second_look(self) -> list["Trial"]:
        """As two trials: of the slides that the second look judged, and of the rest."""
        if not len(self.weighed):
            return [self]
        judged = np.isfinite(self.weighed[:, 0])
        second = self._replace(card=self.card.after_second_look(), probabilities=self.weighed)
        return [one._take(at) for one, at in ((second, judged), (self, ~judged)) if at.any()]

    def _take(self, at: np.ndarray) -> "Trial":
        return self._replace(
            places=self.places[at], probabilities=self.probabilities[at], novelty=self.novelty[at]
        )


def try_fold(
    sample: Sample, recipe: Recipe, fold: Fold, progress: Progress, mapper: Mapper
) -> Trial:
    """The result is stored, so that an interrupted evaluation resumes after its last fold."""

    def run() -> Arrays:
        model = fit_model(sample.take(fold.train[sample.source]), recipe, progress, mapper)
        # If other folds can train on these vectors, their augmented versions are made now too.
        shared = shares_vectors(recipe, sample.geometry)
        augmentation = recipe.augmentation if shared else NO_AUGMENTATION
        test = np.flatnonzero(fold.test[sample.source])
        trial = try_model(sample, test, model, progress, mapper, augmentation)
        found = with_second_opinions(trial, sample, model, progress, mapper)._asdict()
        filters = {f"filters{number}": one for number, one in enumerate(found.pop("filters"))}
        found["card"] = trial.card.model_dump_json()
        return {name: np.asarray(value) for name, value in found.items()} | filters

    encoders = starting_encoders(recipe, sample.geometry)  # The recipe only names their weights.
    arrays = store.cached(run, "fold", sample, recipe, encoders, fold.train, fold.test)
    return Trial(
        Card.model_validate_json(str(arrays["card"])),
        *(arrays["places"], arrays["probabilities"], arrays["novelty"]),
        bool(arrays["encoder_saw_them"]),
        [one for name, one in arrays.items() if name.startswith("filters")],
        arrays["weighed"],
    )


def try_model(
    sample: Sample,
    places: np.ndarray,
    model: Model,
    progress: Progress,
    mapper: Mapper,
    augmentation: Augmentation = NO_AUGMENTATION,
) -> Trial:
    tested, seed, found = sample.take(places), model.card.recipe.seed, []
    for vectors in stream_vectors(tested, model.extractors, augmentation, seed, progress, mapper):
        undamaged = np.isfinite(vectors[:, 0, 0])
        found.append((undamaged, *model.predict(vectors[undamaged, 0])[:2]))
    undamaged, probabilities, novelty = map(np.concatenate, zip(*found, strict=True))
    encoders = [extractor.encoder for extractor in model.extractors]
    saw = any(encoder.has_seen(tested.images()[undamaged]).any() for encoder in encoders)
    filters = [layer[:FILTERS].astype(np.float16) for layer in encoders[0].filters()]
    return Trial(model.card, places[undamaged], probabilities, novelty, saw, filters)


def with_second_opinions(
    trial: Trial, sample: Sample, model: Model, progress: Progress, mapper: Mapper
) -> Trial:
    """The trial with its `weighed` probabilities, if the model has a second look."""
    card, facts, tested = model.card, model.card.second_look, sample.take(trial.places)
    if facts is None:
        return trial
    patches = Patches(trial.probabilities, trial.novelty, tested.areas)
    read, vectors = read_patches_of_tumour(tested, patches, card, facts.patches, progress, mapper)
    if not len(read):
        return trial
    seen = model.second_opinion(vectors)
    weighed = weighed_by_slide(tested, patches, read, seen, facts.weight).probabilities
    slides, judged = tested.groups("slide"), np.isin(tested.roles, (Role.USED, Role.OUTSIDE))
    for slide in np.unique(slides):
        own = patches.take((slides == slide) & judged)
        if slide not in slides[read] or not covers(own, tested.diagnostic, card):
            weighed[slides == slide] = np.nan
    return trial._replace(weighed=weighed)
