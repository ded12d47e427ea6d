"""One recipe at several dictionary sizes."""

from pydantic import ValidationError

from napari_ovarian.errors import OvarianError
from napari_ovarian.models.recipe import Recipe

# A recipe's dictionary is the last one that its descriptors meet.
_PARTS = "encoding", "encoder"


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
