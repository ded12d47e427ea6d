"""Tuning the `fine` dictionary to the tissue classes, which is supervised dictionary learning.

Its first layer stays as it is, and runs on the product's own kernel. The new codes must also still
predict the old ones, so that they keep what tells one tumour from another.
"""

import numpy as np
import torch
from torch import nn

from napari_ovarian.features.encoders.network import SparseNetwork
from napari_ovarian.features.encodings.moments import BYTE_UNIT, Moments
from napari_ovarian.features.extractor import Extractor
from napari_ovarian.features.kernels.convolution import Layer, density_codes
from napari_ovarian.features.pooling import Pooling
from scripts.build_encoder import folded
from scripts.quantising import layers_in_bytes
from scripts.tissue.augmentation import draws
from scripts.tissue.classifier import head, loss

START = SparseNetwork(dictionary="fine", layers=(3, 4)).at_view(0)
BATCH, RATE = 48, 4e-3
SPARSITY, FIDELITY = 0.02, 2.0  # the weights of those two losses, against that of the classes
SIZES = 62, 70, 78, 86  # pixels, with the margin; parts of a patch are quicker to learn from


def _arrays(number):
    return [START.learnt[f"{name}{number}"] for name in ("filters", "gains", "thresholds")]


FIRST = Layer(*_arrays(1))


def _first_codes(images):
    codes = np.stack([FIRST.encode(density_codes(image)) for image in images])
    return (torch.tensor(codes).float() * BYTE_UNIT).permute(0, 3, 1, 2)


@torch.no_grad()
def _in_floats(number, codes):
    """A layer that gives the codes that it gave, with batch normalisation as in `build_encoder`."""
    filters, gains, thresholds = map(torch.tensor, _arrays(number))
    size, _, inputs, outputs = filters.shape
    convolution, norm = nn.Conv2d(inputs, outputs, size, bias=False), nn.BatchNorm2d(outputs)
    pool = nn.MaxPool2d(2) if size == 3 else nn.Identity()
    weights = (filters * gains).permute(3, 2, 0, 1)
    lengths = weights.flatten(1).norm(dim=1)
    convolution.weight.copy_(weights / lengths[:, None, None, None])
    responses = pool(convolution(codes))
    norm.weight.copy_(responses.std((0, 2, 3)) * lengths)
    norm.bias.copy_(responses.mean((0, 2, 3)) * lengths - thresholds * BYTE_UNIT)
    return nn.Sequential(convolution, pool, norm, nn.ReLU())


def _old_vectors(images):
    extractor = Extractor(START, (Moments(), Moments()), Pooling())
    return torch.tensor(np.stack([extractor.transform(image) for image in images]))


def _moments(maps):
    """As the encoding `moments` has them."""
    parts = []
    for codes in maps:
        mean = codes.mean((2, 3))
        parts += [mean, codes.square().mean((2, 3)) - mean.square()]
    return (torch.cat(parts, 1).clamp(min=0) + 1e-4).sqrt()


def tuned_encoder(patches, steps):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    images = [image for image, _ in draws(patches, [SIZES[-1]] * 512, rng)]
    typical, old = _first_codes(images), _old_vectors(images)
    centre, spread = old.mean(0), old.std(0) + 0.1 * old.std()
    layers = nn.Sequential()
    for number in 2, 3, 4:
        layers.append(_in_floats(number, layers(typical).detach()))
    length = len(centre)
    classifier = head(length)
    decoder = nn.Sequential(nn.BatchNorm1d(length, affine=False), nn.Linear(length, length))
    nn.init.eye_(decoder[1].weight)
    everything = nn.ModuleList([layers, classifier, decoder]).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(everything.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, steps, pct_start=0.1)
    drawn, errors = draws(patches, rng.choice(SIZES, steps).repeat(BATCH), rng), []
    for step in range(1, steps + 1):
        images, allowed = zip(*(next(drawn) for _ in range(BATCH)), strict=True)
        with torch.autocast("cpu", enabled=torch.cpu.get_capabilities().get("avx512_bf16", False)):
            third = layers[:2](_first_codes(images))
            fourth = layers[2](third)
        vectors = _moments([third.float(), fourth.float()])
        error = loss(classifier(vectors), torch.tensor(np.stack(allowed)))
        drift = (decoder(vectors) - (_old_vectors(images) - centre) / spread).square().mean()
        optimiser.zero_grad()
        (error + FIDELITY * drift + SPARSITY * fourth.float().mean()).backward()
        optimiser.step()
        schedule.step()
        for _, _, norm, _ in layers:
            norm.weight.data.clamp_(min=0.02)  # only a positive gain can pass through a maximum
        errors.append(error.item())
        if step % 1000 == 0:
            recent, zeros = np.mean(errors[-500:]), (fourth == 0).float().mean()
            print(f"Step {step}: loss {recent:.3f}, {zeros:.0%} zeros", flush=True)

    floats = [folded(*layer) for layer in layers.requires_grad_(False)]
    encoder = SparseNetwork(dictionary="tissue", layers=START.layers)
    encoder.learnt.update(START.learnt)
    encoder.learnt.update(layers_in_bytes(floats, typical, np.full(32, BYTE_UNIT), first=2))
    encoder.learnt["images"] = np.union1d(START.learnt["images"], patches.identities)
    return encoder
