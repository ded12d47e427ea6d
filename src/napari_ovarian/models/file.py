"""The model file: safetensors arrays, with the card as JSON. Reading it runs no code from it."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from napari_ovarian.errors import OvarianError
from napari_ovarian.features.extractor import Extractor
from napari_ovarian.features.parts import Part
from napari_ovarian.models.card import Card
from napari_ovarian.models.familiarity import Familiarity
from napari_ovarian.models.model import Examples, Finder, Model, Stated
from napari_ovarian.models.shapes import check_shapes
from napari_ovarian.storage import writing

VERSION = 2
SUFFIX = ".safetensors"
_KEY = "napari-ovarian"  # one entry, since safetensors writes several in no fixed order
_FINDER = "finder."  # begins the names of the arrays of the model within a model

Arrays = dict[str, np.ndarray]
AnyPart = TypeVar("AnyPart", bound=Part)
_checksums: WeakKeyDictionary[Model, str] = WeakKeyDictionary()


def checksum(model: Model) -> str:
    if model not in _checksums:
        _checksums[model] = _digest(_stated(model).card, _arrays(model))
    return _checksums[model]


def write_model(model: Model, path: str | Path) -> None:
    version, card = _stated(model)
    header = f"{version}\n{checksum(model)}\n{card}"
    with writing(path) as draft:
        draft.write_bytes(save(_arrays(model), {_KEY: header}))


def is_model(path: str | Path) -> bool:
    """Whether a file begins as safetensors do, however it goes on."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(10)[4:] == b'\0\0\0\0{"'


def read_model(path: str | Path) -> Model:
    try:
        with safe_open(path, "numpy") as file:
            version, expected, card = (file.metadata() or {})[_KEY].split("\n")
            if int(version) > VERSION:
                raise OvarianError(
                    f"{path} was written by a newer napari-ovarian (model format {version}); "
                    "upgrade to open it."
                )
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
        if _digest(card, arrays) != expected:
            raise ValueError("its checksum is wrong")
        model = _assembled(Stated(int(version), card), arrays, Path(path).stem)
    except OSError as error:
        raise OvarianError(f"Cannot read the model {path} ({error}); check the path.") from error
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise OvarianError(
            f"{path} is damaged, or is not a napari-ovarian model; copy or train it again."
        ) from error
    return model


def _stated(model: Model) -> Stated:
    """The file's own words unless the card has changed, since a later release adds fields."""
    if model.stated and Card.model_validate_json(model.stated.card) == model.card:
        return model.stated
    return Stated(VERSION, model.card.model_dump_json())


def _digest(card: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(card.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _arrays(model: Model) -> Arrays:
    groups = {
        "classifier": model.classifier.learnt,
        "familiarity": model.familiarity.learnt,
        "examples": model.examples._asdict(),
        "training": {"seen": model.seen},
    }
    for view, extractor in enumerate(model.extractors):
        groups[f"view{view}"] = {"maps": np.array([len(extractor.encodings)], np.int64)}
        groups[f"view{view}.encoder"] = extractor.encoder.learnt
        for layer, encoding in enumerate(extractor.encodings):
            groups[f"view{view}.encoding{layer}"] = encoding.learnt
    if model.finder:
        card = np.frombuffer(_stated(model.finder.model).card.encode(), np.uint8)
        groups["finder"] = {"card": card, "correction": model.finder.correction}
    arrays = {
        f"{group}/{name}": np.asarray(array, order="C")
        for group, learnt in groups.items()
        for name, array in learnt.items()
    }
    inner = _arrays(model.finder.model) if model.finder else {}
    return arrays | {_FINDER + name: array for name, array in inner.items()}


def _assembled(stated: Stated, arrays: Arrays, name: str) -> Model:
    def group(prefix: str) -> Arrays:
        return {k.partition("/")[2]: v for k, v in arrays.items() if k.startswith(f"{prefix}/")}

    def restored(part: AnyPart, prefix: str) -> AnyPart:
        part.learnt.clear()  # of a bundled dictionary, which may have changed since
        part.learnt.update(group(prefix))
        return part

    card = Card.model_validate_json(stated.card)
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
        restored(Familiarity(), "familiarity"),
        Examples(**group("examples")),
        arrays["training/seen"],
        name,
        stated,
    )
    check_shapes(model)
    return replace(model, finder=_finder(card, stated.version, arrays)) if card.finder else model


def _finder(card: Card, version: int, arrays: Arrays) -> Finder:
    stated = Stated(version, arrays["finder/card"].tobytes().decode())
    own = {k.removeprefix(_FINDER): v for k, v in arrays.items() if k.startswith(_FINDER)}
    if Card.model_validate_json(stated.card).task != "tissue":
        raise ValueError("its finder is not a tissue model")
    model, correction = _assembled(stated, own, "tumour finder"), arrays["finder/correction"]
    tissues, length = model.card.other_tissues, len(model.classifier.learnt["matrix"])
    if not card.finder or tissues != card.finder.tissues or tissues == model.classes:
        raise ValueError("its finder's classes do not fit its card")
    shaped = correction.shape == (length + 1,) and correction.dtype == np.float32
    if not shaped or not np.isfinite(correction).all():
        raise ValueError("its finder's correction does not fit")
    return Finder(model, correction)
