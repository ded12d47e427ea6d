"""The reasons why a figure may be higher than it would be for new patients."""

from collections.abc import Sequence

from napari_ovarian.evaluation.trials import Trial
from napari_ovarian.training.sample import Sample

SHARED = "Some patients have images in both the training set and the test set."
UNNAMED = "Not every patient is named, so some may be in both the training set and the test set."
SEEN = "The bundled encoder was built from some of the test images."
FINDER_SAW = "The tumour finder was trained on some of the test images."
ONE_SITE = "A model can recognise {} by the stain of the site that the slides come from."
BEST = "This is the best of several sizes, and was chosen by the same test that scores it."


def seen_before(sample: Sample, trials: Sequence[Trial]) -> list[str]:
    reasons = [SEEN] if any(trial.encoder_saw_them for trial in trials) else []
    finder = sample.finder_decision.finder
    if finder and any(finder.model.has_seen(source.facts) for source in sample.sources):
        reasons.append(FINDER_SAW)
    return reasons
