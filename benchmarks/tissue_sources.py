"""The `tissue` model with each source left out in turn: `python -m benchmarks.tissue_sources`.

The frozen encoders get the same pixels, the same augmentation and the same kind of classifier.
The first run makes five builds, which are shorter than the bundled one, and keeps them in build/.
"""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy import held_out
from benchmarks.big_slide import ROOT
from benchmarks.peers import MIDDLE_BLOCKS, peer
from benchmarks.studies import COLORECTAL, DEFAULT, kept, table
from napari_ovarian import load_model
from napari_ovarian.training import scores
from scripts.build_tissue_model import GEOMETRY, build
from scripts.tissue.augmentation import augmented, chances
from scripts.tissue.classifier import fitted_classifier
from scripts.tissue.dictionary import START
from scripts.tissue.patches import CLASSES, SIDE, SOURCES, all_patches

STEPS, DRAWS = 1500, 12_000
PEER_DRAWS = 9000
TESTED = 1500  # patches of each source, at most
PIXELS = GEOMETRY.views[0]


def without(source, patches):
    path = ROOT / "build" / "tissue" / f"without-{source}.safetensors"
    if not path.exists():
        build(patches.take(patches.sources != source), STEPS, DRAWS).save(path)
    return load_model(path)


def test_patches(patches):
    """Those that are surely tumour or surely other tissue, in equal numbers from each patient."""
    allowed, chosen = patches.allowed, []
    sure = (patches.labels == "tumour") | (~allowed[:, 0] & allowed[:, : len(CLASSES)].any(axis=1))
    for source in SOURCES:
        patients = np.unique(patches.patients[patches.sources == source])
        for patient in patients:
            own = np.flatnonzero(sure & (patches.patients == patient))
            chosen += [*np.random.default_rng(0).permutation(own)[: TESTED // len(patients)]]
    return patches.take(np.array(chosen))


def middle(images, size):
    edge = (SIDE - size) // 2
    return images[:, edge : edge + size, edge : edge + size]


def ours(patches, tests):
    """For each source, its test patches' scores."""
    for source in SOURCES:
        model = without(source, patches)
        images = middle(tests.images[tests.sources == source], PIXELS + 2 * model.margins[0])
        yield model.classifier.scores(np.stack([*map(model.extractors[0].transform, images)]))


def frozen(name, patches, tests):
    rng, allowed = np.random.default_rng(0), patches.allowed
    chosen = rng.choice(len(allowed), PEER_DRAWS, p=chances(patches))
    drawn = [augmented(patches.images[index], allowed[index], PIXELS, rng) for index in chosen]
    images, allowed = map(np.array, zip(*drawn, strict=True))
    images = np.concatenate([images, middle(tests.images, PIXELS)])

    def encode():
        network = peer(name, PIXELS)
        return np.concatenate([network(images[i : i + 16]) for i in range(0, len(images), 16)])

    vectors = kept(encode, name, images[::100])
    learnt, tested = np.split(vectors / vectors[:PEER_DRAWS].std(axis=0).mean(), [PEER_DRAWS])
    for source in SOURCES:
        others = patches.sources[chosen] != source
        classifier = fitted_classifier(learnt[others], allowed[others], steps=1000)
        yield classifier.scores(tested[tests.sources == source])


def figures(found, tests):
    """Tumour against the rest: each source's balanced accuracy, their mean, and the mean AUC."""
    lead = np.concatenate([each[:, 0] - each[:, 1 : len(CLASSES)].max(axis=1) for each in found])
    called, truth = lead > 0, (tests.labels == "tumour").astype(int)

    def figure(sources):
        masks = [tests.sources == source for source in sources]

        def balanced(times):
            counts = (scores.confusion(truth, called, 2, times * mask) for mask in masks)
            # A resample that lacks tumour, or other tissue, has no balanced accuracy.
            return np.mean([c.diagonal() / np.where(c.any(1), c.sum(1), np.nan) for c in counts])

        low, high = scores.interval(balanced, tests.patients)
        return f"{balanced(1.0):.3f} ({low:.3f} to {high:.3f})"

    own = [tests.sources == source for source in SOURCES]
    auc = np.mean([roc_auc_score(truth[mask], lead[mask]) for mask in own])
    return [*(figure([source]) for source in SOURCES), figure(SOURCES), f"{auc:.3f}"]


def colorectal(patches):
    """That set's own eight classes, with each patient left out of the usual classifier."""
    tuned = without("colorectal", patches).extractors[0].encoder
    every, logs = np.ones(len(COLORECTAL.sample), bool), {}
    for name, encoder in ("Distilled", START), ("Tuned on the other sources", tuned):
        recipe = DEFAULT.model_copy(update={"encoder": encoder})
        vectors = COLORECTAL.vectors(recipe)
        logs[name] = held_out(COLORECTAL, [(recipe, every, vectors, [vectors[:, 0]])])[0]
        yield name, COLORECTAL.figure(lambda times, name=name: COLORECTAL.score(logs[name], times))
    before, after = logs.values()

    def gain(times):
        return COLORECTAL.score(after, times) - COLORECTAL.score(before, times)

    yield "Difference", COLORECTAL.figure(gain, "+")


def main():
    patches = all_patches()
    tests = test_patches(patches)
    columns = {"`tissue`": ours(patches, tests)}
    columns |= {name: frozen(name, patches, tests) for name in (MIDDLE_BLOCKS, "ResNet-50")}
    names = [*SOURCES, "Mean", "Mean AUC"]
    rows = zip(names, *(figures(one, tests) for one in columns.values()), strict=True)
    table(("Source left out", *columns), rows)
    table(("Dictionary", "Colorectal"), colorectal(patches))


if __name__ == "__main__":
    main()
