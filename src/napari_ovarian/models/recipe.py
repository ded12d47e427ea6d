"""A recipe: the parts of a method, their settings, and the size of its patches."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator

from napari_ovarian.errors import OvarianError
from napari_ovarian.features.augmentation import Augmentation
from napari_ovarian.features.encoders.network import SparseNetwork
from napari_ovarian.features.encoders.pretrained import PretrainedNetwork
from napari_ovarian.features.parts import AnyEncoder, AnyEncoding, Encoder, Needs
from napari_ovarian.features.pooling import Pooling
from napari_ovarian.models.aggregators import AnyAggregator, GeometricMean
from napari_ovarian.models.classifiers import AnyClassifier, LinearSvm

NAMED = Path(__file__).with_name("recipes")
MOST_BYTES = 100_000  # of a recipe's file
COARSE_MPP = 3.0  # At this pixel size nuclei are dots, and a slower encoder is affordable.


class Record(BaseModel):
    """Validated data that does not change."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Tuning(Record):
    """How the sparse encoder learns from a teacher."""

    steps: int = Field(4500, ge=0, le=1_000_000)  # at each resolution
    # Whether the layers that the tumour finder uses too are left as they are, which saves a pass.
    share_with_finder: bool = True
    classifier: AnyClassifier | None = None  # replaces the recipe's in a tuned diagnosis model


class Recipe(Record):
    name: str
    encoder: AnyEncoder
    coarse_encoder: AnyEncoder | None = None  # takes over from COARSE_MPP on
    encoding: AnyEncoding
    pooling: Pooling = Pooling()
    classifier: AnyClassifier = LinearSvm()
    # Training comes as near to these sizes as the cohort's images allow.
    resolutions: tuple[Annotated[float, Field(ge=0.1, le=32)], ...] = Field(
        (0.5,), min_length=1, max_length=4
    )
    patch_px: int = Field(256, ge=64, le=1024)  # at the finest resolution
    tissue_patch_px: int = Field(256, ge=64, le=1024)  # the same for a tissue model
    megapixels: float = Field(8, gt=0, le=1000)  # sampled from each patient and class, at most
    # The restained copies of each training patch. Released models and recipes say `jitter`.
    stain_augmentations: int = Field(
        0, ge=0, le=16, validation_alias=AliasChoices("stain_augmentations", "jitter")
    )
    aggregation: AnyAggregator = GeometricMean()
    teacher: PretrainedNetwork | None = None  # which `--encoder` names; it also takes a second look
    tuning: Tuning = Tuning()
    seed: int = Field(0, ge=0, lt=2**31)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        encoders = self.encoder, self.coarse_encoder or self.encoder
        if self.pooling.span > 1 and not all(encoder.convolutional for encoder in encoders):
            raise ValueError("a span above 1 needs a convolutional encoder, such as 'network'")
        if self.coarse_encoder and any(encoder.needs != Needs() for encoder in encoders):
            raise ValueError("an encoder that needs one patch size or resolution must be alone")
        if self.pooling.chi2 and self.encoding.signed:
            raise ValueError("the chi2 map needs an encoding with no negative entries")
        return self

    @property
    def augmentation(self) -> Augmentation:
        any_size = self.encoder.needs.patch_px is None
        cropped = any_size and self.encoding.averages and self.pooling.levels == 1
        degraded = self.classifier.needs_degraded_patches
        return Augmentation(
            self.stain_augmentations, degraded, cropped and self.stain_augmentations > 0
        )

    @property
    def can_be_tuned(self) -> bool:
        encoders = self.encoder, self.coarse_encoder
        return self.tuning.steps > 0 and any(isinstance(one, SparseNetwork) for one in encoders)

    def taught_by(self, teacher: PretrainedNetwork, diagnosis: bool) -> Self:
        tuned = diagnosis and self.can_be_tuned and self.tuning.classifier
        return self.model_copy(update={"teacher": teacher, "classifier": tuned or self.classifier})

    def encoder_at(self, mpp: float) -> Encoder:
        return self.coarse_encoder if self.coarse_encoder and mpp >= COARSE_MPP else self.encoder


def recipe_names() -> list[str]:
    return sorted(path.stem for path in NAMED.glob("*.toml"))


def load_recipe(recipe: str | Path | Recipe) -> Recipe:
    """A named recipe, or a user's TOML file."""
    if isinstance(recipe, Recipe):
        return recipe
    name = str(recipe).strip().lower()
    path = NAMED / f"{name}.toml" if name in recipe_names() else Path(recipe)
    if not os.path.isfile(path):  # noqa: PTH113, since it never raises
        names = ", ".join(recipe_names())
        raise OvarianError(f"There is no recipe {recipe}; give a TOML file or one of {names}.")
    if path.stat().st_size > MOST_BYTES:
        raise OvarianError(f"{path} is too large to be a recipe; give a TOML file or a name.")
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
        return Recipe.model_validate({"name": path.stem} | settings)
    except ValidationError as error:
        causes = "; ".join(
            f"{'.'.join(map(str, found['loc'])) or 'recipe'}: {found['msg']}"
            for found in error.errors()
        ).replace("Value error, ", "")
        raise OvarianError(f"{path} is not a valid recipe ({causes}); correct that.") from error
    except (OSError, ValueError, RecursionError) as error:
        raise OvarianError(f"Cannot read {path} ({error}); save it as UTF-8 TOML.") from error
