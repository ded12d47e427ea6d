"""A trained model, and what it predicts for patch vectors."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_ovarian.features.extractor import Extractor
from napari_ovarian.models.card import Card
from napari_ovarian.models.classifiers import Classifier, log_softmax
from napari_ovarian.models.familiarity import Familiarity
from napari_ovarian.slides.aliases import Identified, recorded_as
from napari_ovarian.slides.likeness import resembles, stacked


class Prediction(NamedTuple):
    probabilities: np.ndarray  # (n, classes), with all classes equally likely beforehand
    novelty: np.ndarray
    signature: np.ndarray
    glass: np.ndarray  # boolean (n,): the patch shows no tissue, whatever the mask said


class Examples(NamedTuple):
    """A few training patches of each class."""

    labels: np.ndarray  # indices of classes
    signatures: np.ndarray
    pictures: np.ndarray  # uint8 (n, size, size, 3); size is 0 unless the trainer asked for them


class Stated(NamedTuple):
    """What a model's file says, word for word, since its checksum is of those words."""

    version: int
    card: str


class Finder(NamedTuple):
    """The tissue model that tells a diagnosis model where the tumour is."""

    model: "Model"
    # Weights and then an offset. A vector that scores above 0 shows tumour that the model misses.
    correction: np.ndarray

    def finds(self, probabilities: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Where tumour, of whichever of the model's classes, is likelier than any other tissue."""
        other = np.isin(self.model.classes, self.model.card.other_tissues)
        found = probabilities[:, ~other].sum(axis=1) > probabilities[:, other].max(axis=1)
        return found | (vectors @ self.correction[:-1] + self.correction[-1] > 0)

    def rejects(self, unfamiliar: np.ndarray) -> np.ndarray:
        """What is foreign, such as an immunostain, and so no tumour to subtype.

        Only a model that screens can tell. To any other, a new patient may be unfamiliar.
        """
        return unfamiliar & self.model.card.screens


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    extractors: tuple[Extractor, ...] = field(repr=False)  # one for each resolution
    classifier: Classifier = field(repr=False)
    familiarity: Familiarity = field(repr=False)
    examples: Examples = field(repr=False)
    seen: np.ndarray = field(repr=False)  # the `identities` of the images that it was trained on
    name: str = "unsaved"  # the file's name, which the file itself does not hold
    stated: Stated | None = field(default=None, repr=False)  # if it was read from a file
    finder: Finder | None = field(default=None, repr=False)
    likenesses: np.ndarray = field(default_factory=lambda: stacked([]), repr=False)  # as `seen`

    @property
    def classes(self) -> tuple[str, ...]:
        """Those of its heatmap, which shows the finder's tissues where there is no tumour."""
        return self.card.map_classes if self.finder else self.card.classes

    @property
    def margins(self) -> list[int]:
        return [extractor.encoder.margin for extractor in self.extractors]

    @property
    def checksum(self) -> str:
        """Of all that the model holds: the same before saving, and in every later release."""
        from napari_ovarian.models.file import checksum

        return checksum(self)

    def save(self, path: str | Path) -> None:
        from napari_ovarian.models.file import write_model

        write_model(self, path)

    def has_seen(self, image: Identified) -> bool:
        """Whether it was trained on this image, or on a converted copy of it."""

        def is_listed(fingerprint: str) -> bool:
            return identities([fingerprint])[0] in self.seen

        if is_listed(recorded_as(image, is_listed)):
            return True
        return len(self.likenesses) > 0 and bool(resembles(image.likeness, self.likenesses).any())

    def predict(self, vectors: np.ndarray) -> Prediction:
        scores = self.classifier.scores(vectors) * np.float32(self.card.sharpness)
        novelty, signature = self.familiarity.transform(vectors)
        glass, count = np.zeros(len(scores), bool), len(self.card.classes)
        if self.card.screens:
            empty, foreign = np.exp(log_softmax(scores))[:, count:].T
            glass = empty > 0.5
            # A patch that is more likely foreign than not passes the limit.
            novelty = np.maximum(novelty, 2 * foreign * self.card.novelty_limit)
        return Prediction(np.exp(log_softmax(scores[:, :count])), novelty, signature, glass)


def identities(fingerprints: Iterable[str]) -> np.ndarray:
    """Slides' fingerprints, shortened to uint64."""
    return np.array([int(fingerprint[:16], 16) for fingerprint in fingerprints], np.uint64)
