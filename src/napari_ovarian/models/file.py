"""Reading a model file: safetensors arrays, with the card as JSON. No code in it is ever run."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from napari_ovarian.errors import OvarianError
from napari_ovarian.features.extractor import Extractor
from napari_ovarian.features.parts import Arrays, Part, digest
from napari_ovarian.models.card import Card
from napari_ovarian.models.model import (
    FINDER_PREFIX,
    METADATA_KEY,
    SECOND_CLASSIFIER,
    VERSION,
    Examples,
    Finder,
    Model,
    StoredCard,
)
from napari_ovarian.models.novelty import NoveltyDetector
from napari_ovarian.models.shapes import check_shapes
from napari_ovarian.slides.identity.likeness import stacked

SUFFIX = ".safetensors"

AnyPart = TypeVar("AnyPart", bound=Part)


def is_model(path: str | Path) -> bool:
    """Whether a file begins as a safetensors file does. It may still be damaged."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(10)[4:] == b'\0\0\0\0{"'


def read_model(path: str | Path) -> Model:
    try:
        with safe_open(path, "numpy") as file:
            version, expected, card = (file.metadata() or {})[METADATA_KEY].split("\n")
            if int(version) > VERSION:
                raise OvarianError(
                    f"{path} was written by a newer napari-ovarian (model format {version}); "
                    "upgrade to open it."
                )
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
        if digest(card, arrays) != expected:
            raise ValueError("its checksum is wrong")
        model = _assembled(StoredCard(int(version), card), arrays, Path(path).stem)
    except OSError as error:
        raise OvarianError(f"Cannot read the model {path} ({error}); check the path.") from error
    except ValidationError as error:  # The checksum was right, so the card is as it was written.
        first = error.errors()[0]
        setting, value = ".".join(map(str, first["loc"])), first["input"]
        value = value.get("kind") if isinstance(value, dict) else value
        raise OvarianError(
            f"{path} uses {value!r} as its {setting}, which this version of napari-ovarian does "
            "not have; upgrade to open it."
        ) from error
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise OvarianError(
            f"{path} is damaged, or is not a napari-ovarian model; copy or train it again."
        ) from error
    return model


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}


def _assembled(stored: StoredCard, arrays: Arrays, name: str) -> Model:
    def restored(part: AnyPart, prefix: str) -> AnyPart:
        part.learnt.clear()  # A bundled dictionary may have changed since the model was saved.
        part.learnt.update(_under(f"{prefix}/", arrays))
        return part

    card = stored.parsed()
    recipe, extractors = card.recipe, []
    for view, mpp in enumerate(card.geometry.resolutions):
        encoder = recipe.encoder_at(mpp).unfitted().at_view(view)
        encodings = tuple(
            restored(recipe.encoding.unfitted(), f"view{view}.encoding{layer}")
            for layer in range(min(int(arrays[f"view{view}/maps"][0]), 8))
        )
        encoder = restored(encoder, f"view{view}.encoder")
        extractors.append(Extractor(encoder, encodings, recipe.pooling))
    model = Model(
        card,
        tuple(extractors),
        restored(recipe.classifier.unfitted(), "classifier"),
        restored(NoveltyDetector(), "familiarity"),
        Examples(**_under("examples/", arrays)),
        arrays["training/seen"],
        name,
        stored,
        likenesses=stacked([arrays.get("training/likenesses", np.empty(0)).tobytes()]),
    )
    if card.aggregator:
        restored(card.aggregator, "aggregator").check()
    if card.second_look:
        second = restored(SECOND_CLASSIFIER.unfitted(), "second_look")
        second.check(scores=len(card.diagnoses))
        model = replace(model, second_classifier=second)
    check_shapes(model)
    return replace(model, finder=_finder(card, stored.version, arrays)) if card.finder else model


def _finder(card: Card, version: int, arrays: Arrays) -> Finder:
    stored = StoredCard(version, arrays["finder/card"].tobytes().decode())
    own = _under(FINDER_PREFIX, arrays)
    if stored.parsed().task != "tissue":
        raise ValueError("its finder is not a tissue model")
    model, correction = _assembled(stored, own, "tumour finder"), arrays["finder/correction"]
    tissues, length = model.card.other_tissues, len(model.classifier.learnt["matrix"])
    if not card.finder or tissues != card.finder.tissues or tissues == model.classes:
        raise ValueError("its finder's classes do not fit its card")
    shaped = correction.shape == (length + 1,) and correction.dtype == np.float32
    if not shaped or not np.isfinite(correction).all():
        raise ValueError("its finder's correction does not fit")
    return Finder(model, correction)
