"""Images for the bundled dictionaries to learn from, and what pretrained networks see in them.

Only the colorectal tiles and CMU-1-Small-Region.svs are used.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from benchmarks.big_slide import DATA
from benchmarks.peers import PEERS, ResNet, standardised
from napari_ovarian import open_slide, read_cohort
from napari_ovarian.features.restaining import restain
from napari_ovarian.models.model import identities

CACHE = Path(__file__).parents[1] / "build" / "lessons"
TILE, COLLAGE = 144, 96  # pixels


class Lesson(NamedTuple):
    images: torch.Tensor  # uint8 (n, size, size, 3), as the encoder is to see them
    maps: list[torch.Tensor]  # for each teacher, (n, rows, columns, channels)
    patients: np.ndarray  # "" for the skin slide
    sources: np.ndarray  # the identities of the colorectal files behind the images

    def without(self, patients):
        kept = ~np.isin(self.patients, patients)
        maps = [teacher[kept] for teacher in self.maps]
        sources = self.sources[kept[: len(self.sources)]]
        return Lesson(self.images[kept], maps, self.patients[kept], sources)


def lesson(name):
    """ "tiles": the teachers see twice the detail that the encoder does. "collages": low power."""
    path = CACHE / f"{name}.pt"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        torch.save(tuple({"tiles": _tiles, "collages": _collages}[name]()), path)
    return Lesson(*torch.load(path, weights_only=False))


def _colorectal():
    rows, tiles, prints = read_cohort(DATA / "colorectal", task="tissue").rows, [], []
    for row in rows:
        with open_slide(row.path, row.mpp) as slide:
            tiles.append(slide.read_at(row.mpp, 3, 3, TILE, TILE)[0])
            prints.append(slide.file_fingerprint)
    patients, labels = np.array([(row.patient, row.label) for row in rows]).T
    return torch.tensor(np.stack(tiles)), patients, labels, identities(prints)


def _skin(count, size, reductions, rng):
    """Squares with tissue, at random places and scales."""
    with open_slide(DATA / "slides" / "CMU-1-Small-Region.svs") as slide:
        image = slide.read_at(slide.mpp, 0, 0, *slide.shape)[0]
    crops = []
    while len(crops) < count:
        side = int(size * np.exp(rng.uniform(*np.log(reductions))))
        top, left = rng.integers(np.array(image.shape[:2]) - side)
        crop = np.rot90(image[top : top + side, left : left + side], rng.integers(4))
        if crop[::8, ::8].mean() < 210:
            crops.append(_resized(torch.tensor(crop.copy())[None], size))
    return torch.cat(crops)


def _tiles():
    tiles, patients, _, sources = _colorectal()
    images = torch.cat([tiles, _skin(600, TILE, (1, 6), np.random.default_rng(0))])
    patients = np.append(patients, [""] * 600)
    return Lesson(_resized(images, TILE // 2), _taught(images), patients, sources)


def _collages():
    """No low-power sections may be used, so shrunken tiles are cut into lobes and slits."""
    tiles, patients, labels, sources = _colorectal()
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    shrunk = [_resized(tiles, TILE // factor) for factor in (2, 3, 4, 6, 8, 12)]

    def texture(patient, small):
        own = patients == patient
        side = small.shape[1]
        count = -(-COLLAGE // side)
        chosen = rng.choice(np.flatnonzero(own & (labels == rng.choice(labels[own]))), count**2)
        grid = small[chosen].rot90(rng.integers(4), (1, 2)).reshape(count, count, side, side, 3)
        return grid.transpose(1, 2).reshape(count * side, -1, 3)[:COLLAGE, :COLLAGE].float()

    images = list(_skin(1500, COLLAGE, (2, 14), rng))
    while len(images) < 6000:
        patient, small = rng.choice(patients), shrunk[rng.integers(len(shrunk))]
        image = texture(patient, small)
        for _ in range(2):
            noise = torch.randn(1, 1, *[rng.integers(3, 14)] * 2)
            relief = functional.interpolate(noise, COLLAGE, mode="bicubic")[0, 0, ..., None]
            relief = relief if rng.random() < 0.5 else 0.8 - 2 * relief.abs()
            other = texture(patient, small) if rng.random() < 0.7 else torch.full_like(image, 240)
            image = image.lerp(other, torch.sigmoid(8 * (relief - rng.uniform(0, 1.2))))
        if image.mean() < 215:
            images.append(image.round().byte())
    images = torch.tensor(np.stack([restain(image.numpy(), rng, 0.5) for image in images]))
    return Lesson(images, _taught(images), np.array([""] * len(images)), sources)


def _resized(images, size):
    parts = (part.permute(0, 3, 1, 2).float() for part in images.split(256))
    small = torch.cat([functional.interpolate(part, size, mode="area") for part in parts])
    return small.round().byte().permute(0, 2, 3, 1).contiguous()


@torch.no_grad()
@torch.autocast("cpu", torch.bfloat16)
def _taught(images):
    """Maps with a cell for every 16 pixels."""
    from transformers import AutoModel

    resnet, dino = ResNet(PEERS["ResNet-50"]), AutoModel.from_pretrained(PEERS["DINOv2-small"])
    cells, convolved, attended = images.shape[1] // 16, [], []
    for batch in images.split(32):
        x = standardised(batch)
        _, second, third = resnet(x)
        both = torch.cat([functional.avg_pool2d(second, 2), third], 1)
        convolved.append(both.sqrt().permute(0, 2, 3, 1).bfloat16())
        tokens = dino(functional.interpolate(x, 14 * cells, mode="bilinear")).last_hidden_state
        attended.append((tokens[:, 1:] + tokens[:, :1] / 2).unflatten(1, (cells, cells)).bfloat16())
    return [torch.cat(convolved), torch.cat(attended)]
