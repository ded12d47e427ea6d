"""The detector's network in floats: how it is trained, and how it becomes bytes."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from napari_ovarian.cells.network import CLASS_LOGITS, LOGIT_STEP, PEAKS, STAGES, ZERO_CODE
from napari_ovarian.features.kernels.byte_lanes import LARGEST_CODE
from napari_ovarian.features.kernels.convolution import DENSITY, DENSITY_STEP
from napari_ovarian.features.tuning.floats import USUAL_DENSITY, layer_in_bytes
from scripts.cells.crops import crop

# A batch's crops: of breast as it is, of breast altered, and of self-dotted patches, also altered.
PLAIN, ALTERED, SELF_DOTTED = 6, 2, 4
# The weights of the losses. Plain crops must lead in where a nucleus is, or specks are counted.
PLAIN_PEAKS, OTHER_PEAKS, CLASS_WEIGHT = 1.0, 0.06, 0.22
UNCLIPPED = 0.9999  # of each filter's codes. Peaks are rare, and must keep their shape.


class FloatNetwork(nn.Module):
    """`NucleusNetwork` with batch normalisation. Filters are matrices, as Muon needs them."""

    def __init__(self):
        super().__init__()
        widths, self.filters = [3], nn.ParameterList()
        for stage in STAGES[:-1]:
            inputs = (widths[-1] + (widths[stage.skip] if stage.skip else 0)) * stage.size**2
            self.filters.append(torch.randn(stage.outputs, inputs) / inputs**0.5)
            widths.append(stage.outputs)
        self.norms = nn.ModuleList(nn.BatchNorm2d(width, momentum=0.02) for width in widths[1:])
        self.head = nn.Conv2d(widths[-1], CLASS_LOGITS.stop, 1)
        nn.init.constant_(self.head.bias[PEAKS], -3)

    def maps(self, images):
        """Every stage's map of uint8 images (n, rows, columns, 3), after the padded input."""
        padded = np.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=255)
        maps = [torch.from_numpy((DENSITY - USUAL_DENSITY).take(padded)).permute(0, 3, 1, 2)]
        for stage, filters, norm in zip(STAGES, self.filters, self.norms, strict=False):
            below = maps[-1]
            if stage.skip:
                below = torch.cat(
                    [functional.interpolate(below, scale_factor=2), maps[stage.skip]], 1
                )
            filters = filters.view(stage.outputs, stage.size, stage.size, -1).permute(0, 3, 1, 2)
            responses = functional.conv2d(below, filters, None, stage.stride, int(stage.size == 3))
            maps.append(norm(responses).relu_())
        return [*maps, self.head(maps[-1])]


def train(network, dotted, self_dotted, steps, rng, rate=0.006):
    others = [*network.norms.parameters(), *network.head.parameters()]
    optimisers = [
        torch.optim.Muon(network.filters, 2 * rate, weight_decay=0.05, momentum=0.9, ns_steps=4),
        torch.optim.AdamW(others, rate, weight_decay=0),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda n: min((n + 1) / 30, 1.3 * (1 - n / steps), 1)
        )
        for each in optimisers
    ]
    # A field with few nuclei has less to teach.
    chances = np.sqrt([len(field.dots) + 30 for field in dotted])
    chances /= chances.sum()
    network.train()
    for _ in range(steps):
        fields = [dotted[k] for k in rng.choice(len(dotted), PLAIN + ALTERED, p=chances)]
        if self_dotted:
            fields += [self_dotted[k] for k in rng.choice(len(self_dotted), SELF_DOTTED)]
        crops = [crop(field, rng, altered=k >= PLAIN) for k, field in enumerate(fields)]
        images, *targets = map(np.stack, zip(*crops, strict=True))
        with torch.autocast("cpu", torch.bfloat16):
            logits = network.maps(images)[-1].float()
        _loss(logits, *(torch.from_numpy(t).permute(0, 3, 1, 2) for t in targets)).backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
    network.eval()


def _loss(logits, peaks, classes):
    trust = torch.where(torch.arange(len(peaks)) < PLAIN, PLAIN_PEAKS, OTHER_PEAKS)
    found = functional.pixel_shuffle(logits[:, PEAKS], 2)
    peak_loss = functional.binary_cross_entropy_with_logits(found, peaks, trust.view(-1, 1, 1, 1))
    smoothed = 0.97 * classes + 0.01 * classes.sum(1, keepdim=True)
    class_loss = -(smoothed * logits[:, CLASS_LOGITS].log_softmax(1)).sum(1).mean()
    return peak_loss + CLASS_WEIGHT * class_loss


@torch.no_grad()
def in_bytes(network, fields, rng):
    """The arrays of a `NucleusNetwork`, with the range of codes that crops of fields bring out."""
    images = np.stack([crop(fields[k], rng, k % 2)[0] for k in rng.choice(len(fields), 96)])
    arrays, steps = {}, [np.full(3, DENSITY_STEP)]
    for codes in network.maps(images)[1:-1]:
        tops = np.quantile(codes.transpose(0, 1).flatten(1).numpy(), UNCLIPPED, axis=1)
        steps.append(np.maximum(tops, 0.3 * np.median(tops)) / LARGEST_CODE)
    steps.append(np.full(STAGES[-1].outputs, LOGIT_STEP))
    for number, (stage, (filters, bias)) in enumerate(
        zip(STAGES, _folded(network), strict=True), 1
    ):
        filters = filters.numpy().reshape(
            -1, stage.size, stage.size, filters.shape[1] // stage.size**2
        )
        filters, thresholds = filters.transpose(1, 2, 3, 0), -bias.numpy()
        if number == 1:
            thresholds = thresholds + USUAL_DENSITY * filters.sum((0, 1, 2))
        below = np.concatenate([steps[number - 1], steps[stage.skip] if stage.skip else []])
        arrays |= layer_in_bytes(number, filters, thresholds, below, steps[number])
    return arrays


def _folded(network):
    """Each stage's filters and bias, with its normalisation folded in."""
    for filters, norm in zip(network.filters, network.norms, strict=True):
        gains = norm.weight / (norm.running_var + norm.eps).sqrt()
        yield filters * gains[:, None], norm.bias - gains * norm.running_mean
    filters, bias = network.head.weight.flatten(1).clone(), network.head.bias.clone()
    for values in filters, bias:  # Only differences between the classes matter.
        values[CLASS_LOGITS] -= values[CLASS_LOGITS].mean(0)
    lanes = torch.arange(STAGES[-1].outputs) % len(bias)
    yield filters[lanes], bias[lanes] + ZERO_CODE * LOGIT_STEP
