"""The former names of `novelty`, until their users have moved."""

from napari_ovarian.models.novelty import SIGNATURE, principal_axes
from napari_ovarian.models.novelty import NoveltyDetector as Familiarity

__all__ = ["SIGNATURE", "Familiarity", "principal_axes"]
