"""The former names of `restaining`, until their users have moved."""

from napari_ovarian.features.restaining import UNMIX
from napari_ovarian.features.restaining import restain as jittered

__all__ = ["UNMIX", "jittered"]
