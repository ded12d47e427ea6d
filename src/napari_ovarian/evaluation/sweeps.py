"""One recipe at several dictionary sizes."""

from collections.abc import Sequence

from pydantic import ValidationError

from napari_ovarian.errors import OvarianError
from napari_ovarian.models.recipe import Recipe

BASELINE = "colour-histogram"
# If both parts have a dictionary, it is the encoding's that is resized.
_PARTS = "encoding", "encoder"


def variants(recipes: Sequence[Recipe], sizes: Sequence[int]) -> list[list[Recipe]]:
    """Each recipe at each dictionary size. The baseline stays as it is."""
    swept = [bool(sizes and dictionary_size(r) and r.name != BASELINE) for r in recipes]
    if sizes and not any(swept):
        raise OvarianError(
            "None of these recipes has a dictionary to resize; leave out --dictionary-size, or "
            "add a recipe such as psd-spm."
        )
    return [
        [with_dictionary(recipe, size) for size in sorted(set(sizes))] if sweep else [recipe]
        for recipe, sweep in zip(recipes, swept, strict=True)
    ]


def dictionary_size(recipe: Recipe) -> int | None:
    """None if the recipe learns no dictionary."""
    parts = (getattr(recipe, name) for name in _PARTS)
    return next((getattr(part, part.size_setting) for part in parts if part.size_setting), None)


def with_dictionary(recipe: Recipe, size: int) -> Recipe:
    for name in _PARTS:
        part = getattr(recipe, name)
        if setting := part.size_setting:
            try:
                part = part.model_validate(part.model_dump() | {setting: size})
            except ValidationError as error:
                cause = error.errors()[0]["msg"].lower()
                raise OvarianError(
                    f"The recipe {recipe.name} cannot have {size} {setting} ({cause}); choose "
                    "another --dictionary-size."
                ) from error
            return recipe.model_copy(update={name: part})
    return recipe
