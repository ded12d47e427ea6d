"""Rebuild the nucleus detector: `python -m scripts.build_detector`."""

import numpy as np
import torch
from safetensors.numpy import save_file

from napari_ovarian.cells.detector import BUNDLED, detect
from napari_ovarian.cells.network import CLASS_LOGITS, LOGIT_STEP, STAGES, NucleusNetwork
from napari_ovarian.cells.nuclei import CLASSES, TUMOUR
from scripts.cells.fields import breast_fields, self_dotted, undotted_patches
from scripts.cells.learning import FloatNetwork, in_bytes, train

ROUNDS = 600, 700, 4700  # their steps
DOT_OFFSET = 1  # The breast set's dots lie this many pixels above and left of the nuclei's centres.


def build(dotted, rounds=ROUNDS):
    """The arrays of a network that has seen no dots but these.

    It first learns from them alone. Before each later round it dots patches of other organs, and
    then learns from both.
    """
    torch.manual_seed(0)
    network, rng, patches = FloatNetwork(), np.random.default_rng(0), undotted_patches()
    dotted = [field._replace(dots=field.dots + DOT_OFFSET) for field in dotted]
    arrays = None
    for steps in rounds:
        others = list(self_dotted(NucleusNetwork(arrays), patches)) if arrays else []
        train(network, dotted, others, steps, rng)
        arrays = in_bytes(network, dotted, rng)
    return unbiased(arrays, dotted)


def unbiased(arrays, dotted):
    """With the tumour logit shifted so that, on average, these fields get their true shares."""
    network = NucleusNetwork(arrays)
    found = [detect(network, field.image).logits for field in dotted]
    true = np.mean([field.classes[:, TUMOUR].mean() for field in dotted])

    def bias(codes):
        shift = codes * LOGIT_STEP * np.eye(len(CLASSES))[TUMOUR]
        shares = [np.mean((logits + shift).argmax(axis=1) == TUMOUR) for logits in found]
        return abs(np.mean(shares) - true)

    thresholds = arrays[name := f"thresholds{len(STAGES)}"].copy()
    thresholds[CLASS_LOGITS.start + TUMOUR] -= min(range(-25, 26), key=bias)
    return arrays | {name: thresholds}


if __name__ == "__main__":
    save_file(build(list(breast_fields().values())), BUNDLED)
