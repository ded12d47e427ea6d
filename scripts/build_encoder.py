"""Learn the default encoder's dictionaries: `python -m scripts.build_encoder fine coarse`.

This is predictive sparse decomposition with a supervised target. The codes are sparse and
predicted in one step, but what they must reconstruct is the teachers' description of an image
rather than its pixels, however the image has been restained, blurred or turned.
"""

import argparse
from itertools import cycle, pairwise
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import nn
from torch.nn import functional

from napari_ovarian.features.encoders.network import BUNDLED, POOLED
from napari_ovarian.features.kernels.convolution import DENSITY
from napari_ovarian.features.restaining import restain
from scripts.lessons import lesson
from scripts.quantising import USUAL_DENSITY, in_bytes


class Plan(NamedTuple):
    widths: tuple[int, ...]  # the first three layers are 3 × 3 and pooled; the rest are 1 × 1
    lessons: tuple[str, ...]
    jitter: float
    steps: int


PLANS = {
    "fine": Plan((32, 64, 128, 256), ("tiles",), 1.0, 3000),
    "coarse": Plan((32, 96, 192, 384, 512), ("tiles", "collages"), 0.6, 8000),
}
BATCH_PIXELS = 32 * 72 * 72
TARGET_AXES = 128  # of each teacher
SPARSITY = 0.01
RATE = 6e-3


def layer(inputs, outputs, pooled):
    """Batch normalisation speeds up learning, and then folds into the filters and thresholds."""
    size, norm = 3 if pooled else 1, nn.BatchNorm2d(outputs)
    nn.init.constant_(norm.bias, -0.3)
    filters = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(filters, nn.MaxPool2d(2) if pooled else nn.Identity(), norm, nn.ReLU())


def folded(filters, _pool, norm, _relu):
    """A layer's filters (size, size, inputs, outputs) and thresholds."""
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    scaled = filters.weight.permute(2, 3, 1, 0) * gain
    return scaled.numpy(), (gain * norm.running_mean - norm.bias).numpy()


def targets(maps):
    """The teachers' leading principal components, half whitened, as (n, axes, rows, columns)."""
    parts = []
    for teacher in maps:
        some = teacher.flatten(0, 2)[::11].float()
        centre, spread = some.mean(0), some.std(0) + 0.05 * some.std()
        variances, axes = torch.linalg.eigh(torch.cov(((some - centre) / spread).T))
        axes = axes[:, -TARGET_AXES:] / variances[-TARGET_AXES:] ** 0.25 / spread[:, None]
        part = torch.cat([(batch.float() - centre) @ axes for batch in teacher.split(200)])
        parts.append(part / part.std())
    return torch.cat(parts, 3).permute(0, 3, 1, 2)


def batch(images, wanted, jitter, rng):
    """Restained images as densities, turned together with their targets."""
    chosen = rng.integers(len(images), size=BATCH_PIXELS // images[0, ..., 0].size)
    x = np.stack([restain(image, rng, jitter, turn=False) for image in images[chosen]])
    pair = torch.tensor(DENSITY[x] - USUAL_DENSITY).permute(0, 3, 1, 2), wanted[chosen]
    turns, flips = rng.integers(4), [3] * rng.integers(2)
    x, y = (part.rot90(turns, (2, 3)).flip(flips) for part in pair)
    return x.contiguous(memory_format=torch.channels_last), y


def build(plan, path, without=()):
    """Write a dictionary that has seen nothing of the patients named."""
    torch.manual_seed(0)
    rng, courses = np.random.default_rng(0), []
    for name in plan.lessons:
        material = lesson(name).without(list(without))
        decoder = nn.Conv2d(plan.widths[-1], 2 * TARGET_AXES, 1)
        courses.append((material.images.numpy(), targets(material.maps), decoder))
    arrays = {"images": np.sort(material.sources)}
    del material
    shapes = enumerate(pairwise((3, *plan.widths)))
    layers = nn.ModuleList(layer(*shape, pooled=index < POOLED) for index, shape in shapes)
    everything = nn.ModuleList([layers, *(decoder for *_, decoder in courses)])
    everything.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(everything.parameters(), RATE, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, plan.steps, pct_start=0.1)
    for step, (images, wanted, decoder) in zip(range(plan.steps), cycle(courses)):
        codes, y = batch(images, wanted, plan.jitter, rng)
        with torch.autocast("cpu", torch.bfloat16):
            for stage in layers:
                codes = stage(codes)
            guess = decoder(functional.adaptive_avg_pool2d(codes, y.shape[2:]))
        error = guess.float() - y
        nearby, overall = functional.avg_pool2d(error, 3, 1), error.mean((2, 3))
        loss = nearby.square().mean() + 2 * overall.square().mean() + SPARSITY * codes.mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        for _, _, norm, _ in layers:
            norm.weight.data.clamp_(min=0.02)  # only a positive gain can pass through a maximum
        if step % 500 == 499:
            zeros = (codes == 0).float().mean()
            print(f"{path.stem}: step {step + 1}, loss {loss:.3f}, {zeros:.0%} zeros", flush=True)

    tiles = courses[0][0]
    typical = np.stack([restain(tile, rng) for tile in tiles[rng.integers(len(tiles), size=256)]])
    arrays |= in_bytes([folded(*stage) for stage in layers.requires_grad_(False)], typical)
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file(arrays, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=PLANS)
    for name in parser.parse_args().names:
        build(PLANS[name], BUNDLED / f"{name}.safetensors")
