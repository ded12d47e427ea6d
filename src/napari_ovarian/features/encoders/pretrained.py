"""The base of encoders whose weights are too large, or not free, to copy into a model file."""

import hashlib
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from napari_ovarian.errors import OvarianError
from napari_ovarian.features.parts import Encoder, Shapes


class PretrainedEncoder(Encoder):
    """The model file holds only the SHA-256 of the weights, and opens without them."""

    learns: ClassVar[bool] = False

    @abstractmethod
    def locate_weights(self) -> Path:
        """Where the weights should be on this computer."""

    def fit(self, patches: np.ndarray, seed: int = 0) -> Self:
        self.learnt["sha256"] = _sha256(self.locate_weights())
        return self

    def verified_weights(self) -> Path:
        """The file that the model was trained with. Call this once, when first encoding."""
        path = self.locate_weights()
        if not np.array_equal(_sha256(path), self.learnt["sha256"]):
            raise OvarianError(
                f"{path} holds other weights than this model was trained with; restore the file "
                f"whose SHA-256 is {self.learnt['sha256'].tobytes().hex()}, or train again."
            )
        return path

    def shapes(self) -> Shapes:
        return {"sha256": (32,)}

    def _has_valid_values(self, name: str) -> bool:
        return name == "sha256" or super()._has_valid_values(name)


def _sha256(path: Path) -> np.ndarray:
    try:
        with path.open("rb") as file:
            return np.frombuffer(hashlib.file_digest(file, "sha256").digest(), np.uint8)
    except OSError as error:
        raise OvarianError(
            f"Cannot read the encoder's weights, {path} ({error.strerror}); copy them there."
        ) from error
