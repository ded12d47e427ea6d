"""A trained model, and what it predicts for patch vectors."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import save

from napari_ovarian.features.extractor import Extractor
from napari_ovarian.features.parts import Arrays, digest
from napari_ovarian.models.card import Card
from napari_ovarian.models.classifiers import Classifier, LeastSquaresSvm, log_softmax
from napari_ovarian.models.novelty import NoveltyDetector
from napari_ovarian.slides.identity.aliases import Identified, recorded_as
from napari_ovarian.slides.identity.likeness import resembles, stacked
from napari_ovarian.storage import writing

VERSION = 2  # of the file's format
METADATA_KEY = "napari-ovarian"  # There is one entry, since safetensors writes them in any order.
FINDER_PREFIX = "finder."  # begins the names of the tumour finder's arrays
SECOND_CLASSIFIER = LeastSquaresSvm(
    standardise=True,
    slide_consistency=3,
    penalties=(3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2),
)


class Prediction(NamedTuple):
    probabilities: np.ndarray  # (n, classes), with all classes equally likely beforehand
    novelty: np.ndarray
    signature: np.ndarray
    glass: np.ndarray  # boolean (n,): the patch shows no tissue, whatever the mask said


class Examples(NamedTuple):
    """A few training patches of each class."""

    labels: np.ndarray  # indices of classes
    signatures: np.ndarray
    pictures: np.ndarray  # see `example_pictures`; empty unless the trainer asked for them


class StoredCard(NamedTuple):
    """The card exactly as a model's file has it, since the checksum is of that text."""

    version: int
    text: str

    def parsed(self) -> Card:
        card = Card.model_validate_json(self.text)
        if self.version > 1:
            return card
        # Models of format 1 were trained and validated on pixels as they are stored.
        geometry = card.geometry.model_copy(update={"white_balance": False})
        return card.model_copy(update={"geometry": geometry})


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
        """Which unfamiliar patches, such as those of an immunostain, must get no subtype.

        Only a model trained to screen for them can tell. Any other may find a new patient
        unfamiliar.
        """
        return unfamiliar & self.model.card.screens


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    extractors: tuple[Extractor, ...] = field(repr=False)  # one for each resolution
    classifier: Classifier = field(repr=False)
    novelty_detector: NoveltyDetector = field(repr=False)
    examples: Examples = field(repr=False)
    seen: np.ndarray = field(repr=False)  # the `identities` of the images that it was trained on
    name: str = "unsaved"  # the file's name, which the file itself does not hold
    stored: StoredCard | None = field(default=None, repr=False)  # if it was read from a file
    finder: Finder | None = field(default=None, repr=False)
    likenesses: np.ndarray = field(default_factory=lambda: stacked([]), repr=False)  # as `seen`
    second_classifier: Classifier | None = field(default=None, repr=False)  # for a second look

    @property
    def classes(self) -> tuple[str, ...]:
        """Those of its heatmap, which shows the finder's tissues where there is no tumour."""
        return self.card.map_classes if self.finder else self.card.classes

    @property
    def margins(self) -> list[int]:
        return [extractor.encoder.margin for extractor in self.extractors]

    @cached_property
    def checksum(self) -> str:
        """Of all that the model holds: the same before saving, and in every later release."""
        return digest(self._stored_card().text, self._arrays())

    @property
    def key(self) -> str:
        return self.checksum

    def save(self, path: str | Path) -> None:
        version, card = self._stored_card()
        with writing(path) as draft:
            header = f"{version}\n{self.checksum}\n{card}"
            draft.write_bytes(save(self._arrays(), {METADATA_KEY: header}))

    def has_seen(self, image: Identified) -> bool:
        """Whether it was trained on this image, or on a converted copy of it."""

        def is_listed(fingerprint: str) -> bool:
            return identities([fingerprint])[0] in self.seen

        if is_listed(recorded_as(image, is_listed)):
            return True
        return len(self.likenesses) > 0 and bool(resembles(image.likeness, self.likenesses).any())

    def predict(self, vectors: np.ndarray) -> Prediction:
        scores = self.classifier.scores(vectors) * np.float32(self.card.sharpness)
        novelty, signature = self.novelty_detector.transform(vectors)
        glass, count = np.zeros(len(scores), bool), len(self.card.classes)
        if self.card.screens:
            empty, foreign = np.exp(log_softmax(scores))[:, count:].T
            glass = empty > 0.5
            # A patch that is more likely foreign than not passes the limit.
            novelty = np.maximum(novelty, 2 * foreign * self.card.novelty_limit)
        return Prediction(np.exp(log_softmax(scores[:, :count])), novelty, signature, glass)

    def second_opinion(self, vectors: np.ndarray) -> np.ndarray:
        """The probabilities (n, diagnoses) of the second look, from its network's vectors."""
        assert self.second_classifier and self.card.second_look
        scores = self.second_classifier.scores(vectors) * self.card.second_look.sharpness
        return np.exp(log_softmax(scores))

    def _stored_card(self) -> StoredCard:
        """The file's own text unless the card has changed, since later releases add fields."""
        text = self.card.model_dump_json()
        if self.stored and self.stored.parsed().model_dump_json() == text:
            return self.stored
        return StoredCard(VERSION, text)

    def _arrays(self) -> Arrays:
        groups = {
            "classifier": self.classifier.learnt,
            "familiarity": self.novelty_detector.learnt,
            "aggregator": self.card.aggregator.learnt if self.card.aggregator else {},
            "examples": self.examples._asdict(),
            "training": {"seen": self.seen},
        }
        if len(self.likenesses):  # Older models have none, and must keep their checksums.
            groups["training"]["likenesses"] = self.likenesses
        for view, extractor in enumerate(self.extractors):
            groups[f"view{view}"] = {"maps": np.array([len(extractor.encodings)], np.int64)}
            groups[f"view{view}.encoder"] = extractor.encoder.learnt
            for layer, encoding in enumerate(extractor.encodings):
                groups[f"view{view}.encoding{layer}"] = encoding.learnt
        if self.second_classifier:
            groups["second_look"] = self.second_classifier.learnt
        if self.finder:
            card = np.frombuffer(self.finder.model._stored_card().text.encode(), np.uint8)
            groups["finder"] = {"card": card, "correction": self.finder.correction}
        arrays = {
            f"{group}/{name}": np.asarray(array, order="C")
            for group, learnt in groups.items()
            for name, array in learnt.items()
        }
        inner = self.finder.model._arrays() if self.finder else {}
        return arrays | {FINDER_PREFIX + name: array for name, array in inner.items()}


def identities(fingerprints: Iterable[str]) -> np.ndarray:
    """Slides' fingerprints, shortened to uint64."""
    return np.array([int(fingerprint[:16], 16) for fingerprint in fingerprints], np.uint64)
