"""How much each patch counts when a slide's patches are combined into one result."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny

from napari_ovarian.features.parts import Part


class Aggregator(Part):
    """Weights the patches in the geometric mean of their probabilities."""

    def weights(self, logs: np.ndarray) -> np.ndarray:
        """From one slide's log probabilities (patches, diagnoses), a weight for each patch."""
        return np.ones(len(logs))

    def candidates(self, slides: Sequence[np.ndarray], truth: np.ndarray) -> Sequence["Aggregator"]:
        """Fitted aggregators, given those log probabilities and the diagnosis of each slide.

        The first is used unless another is clearly better on held-out patients.
        """
        return [self]


class GeometricMean(Aggregator):
    kind: Literal["geometric-mean"] = "geometric-mean"
    focus: float = Field(0, ge=0, le=50)  # how much more a decisive patch counts

    def weights(self, logs: np.ndarray) -> np.ndarray:
        information = np.vecdot(np.exp(logs), logs) / np.log(logs.shape[1])  # from −1 to 0
        return np.exp(self.focus * information)


class LearntFocus(Aggregator):
    """The geometric mean, with the focus that does best on the cohort's held-out patients."""

    kind: Literal["learnt"] = "learnt"

    def candidates(self, slides: Sequence[np.ndarray], truth: np.ndarray) -> Sequence[Aggregator]:
        return [GeometricMean(focus=focus) for focus in (0, 3, 6, 12)]


def _from_settings(settings: Any) -> Aggregator:
    """A name alone stands for that kind with its default settings."""
    return Aggregator.from_settings({"kind": settings} if isinstance(settings, str) else settings)


AnyAggregator = Annotated[SerializeAsAny[Aggregator], BeforeValidator(_from_settings)]
