"""One recipe at several dictionary sizes."""

from pydantic import ValidationError

from napari_ovarian.errors import OvarianError
from napari_ovarian.models.recipe import Recipe

# A recipe's dictionary is the last one that its descriptors meet.
_SETTINGS = (
    ("encoding", "words"),
    ("encoding", "components"),
    ("encoder", "atoms"),
    ("encoder", "subspaces"),
)


def dictionary_size(recipe: Recipe) -> int | None:
    """None if the recipe learns no dictionary."""
    sizes = (getattr(getattr(recipe, part), setting, None) for part, setting in _SETTINGS)
    return next(filter(None, sizes), None)


def with_dictionary(recipe: Recipe, size: int) -> Recipe:
    for name, setting in _SETTINGS:
        if hasattr(part := getattr(recipe, name), setting):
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
