"""The shapes that a model's arrays must have. The kernels trust them, and check no bounds."""

import numpy as np

from napari_ovarian.features.encoders.deconvolutional import DeconvolutionalNetwork
from napari_ovarian.features.encoders.network import SparseNetwork
from napari_ovarian.features.encoders.projection import Projection
from napari_ovarian.features.encoders.sparse_codes import PatchCodes, SiftCodes
from napari_ovarian.features.encodings.bag_of_words import BagOfWords
from napari_ovarian.features.encodings.fisher import FisherVector
from napari_ovarian.features.parts import Part
from napari_ovarian.models.classifiers import Perceptron, RbfSvm
from napari_ovarian.models.familiarity import SIGNATURE
from napari_ovarian.models.model import Model

Shapes = dict[str, tuple[int | str, ...]]  # a word stands for any size, the same wherever it recurs


def check_shapes(model: Model) -> None:
    """Raise a KeyError or a ValueError unless each part's arrays fit each other and the card."""
    for extractor in model.extractors:
        layers = getattr(extractor.encoder, "layers", None)
        if not extractor.encodings or (layers and len(extractor.encodings) != len(set(layers))):
            raise ValueError("an encoder's maps and their encodings differ in number")
        for part in extractor.encoder, *extractor.encodings:
            _check(part.learnt, _feature_shapes(part), in_bytes=isinstance(part, SparseNetwork))

    classes = len(model.card.classes)
    scores = classes + 2 * model.card.screens
    shapes: Shapes = {"matrix": ("vector", scores), "offset": (scores,)}
    if isinstance(model.classifier, RbfSvm):
        shapes = {"matrix": ("vector", "x"), "offset": ("x",), "support": ("n", "x")}
        shapes |= {"dual": ("n", scores), "bias": (scores,)}
    elif isinstance(model.classifier, Perceptron):
        shapes = {"matrix": ("vector", "x"), "offset": ("x",)}
        shapes |= {"output": ("x", scores), "bias": (scores,)}
    shapes |= {"centre": ("vector",), "scale": ("vector",), "axes": ("vector", "axes")}
    shapes |= {"variances": ("axes",), "rest": (1,)}
    _check(model.classifier.learnt | model.familiarity.learnt, shapes)

    labels, signatures, pictures = model.examples
    count = labels.size
    found = labels.shape, signatures.shape, pictures.shape[::3]
    if found != ((count,), (count, SIGNATURE), (count, 3)) or (labels >= classes).any():
        raise ValueError("its examples do not fit its classes")


def _feature_shapes(part: Part) -> Shapes:
    shapes: Shapes = {}
    match part:
        case SparseNetwork():
            for n in range(1, max(part.layers) + 1):
                below = 3 if n == 1 else f"maps{n - 1}"
                shapes[f"filters{n}"] = f"side{n}", f"side{n}", below, f"maps{n}"
                shapes[f"gains{n}"] = shapes[f"thresholds{n}"] = (f"maps{n}",)
        case DeconvolutionalNetwork():
            planes, side = (3, *part.maps), part.filter_sizes[0]
            for n in range(1, max(part.layers) + 1):
                shapes[f"filters{n}"] = planes[n], planes[n - 1], side, side
                shapes[f"gain{n}"] = (1,)
        case Projection():
            shapes = {"axes": (3 * part.window**2, "x"), "centre": ("x",), "weights": ("x", "n")}
        case PatchCodes() | SiftCodes():
            shapes = {"atoms": ("n", "x"), "gram": ("n", "n")}
        case BagOfWords():
            shapes = {"words": (part.words, "x"), "offsets": (part.words,)}
        case FisherVector():
            shapes = {"axes": ("descriptor", "x"), "centre": ("x",), "priors": (part.components,)}
            shapes |= dict.fromkeys(("means", "variances"), (part.components, "x"))
    return shapes


def _check(arrays: dict[str, np.ndarray], shapes: Shapes, in_bytes: bool = False) -> None:
    sizes: dict[str, int] = {}
    for name, shape in shapes.items():
        array = arrays[name]
        wanted = tuple(
            sizes.setdefault(size, found) if isinstance(size, str) else size
            for size, found in zip(shape, array.shape, strict=True)
        )
        if in_bytes and name.startswith("filters"):
            numbers = array.dtype == np.int8 and array.shape[-1] % 32 == 0
        else:
            numbers = array.dtype in (np.float32, np.float64) and bool(np.isfinite(array).all())
        if array.shape != wanted or not array.size or not numbers:
            raise ValueError(f"its array {name} does not fit")
