"""Accuracy on unseen patients and speed, beside frozen networks: `python -m benchmarks.accuracy`.

Every row gets the same folds and the same classifier, whose penalty is chosen on inner folds.
The first run builds three dictionaries, each without some colorectal patients. What has
been computed is kept in the product's store of feature vectors.
"""

import argparse
import time
from functools import partial

import numpy as np
from scipy.special import softmax

from benchmarks.big_slide import MPP, ROOT, big_slide
from benchmarks.changes import CHANGES, jpeg
from benchmarks.peers import PEERS, peer
from benchmarks.speed import peer_speed
from benchmarks.studies import COLORECTAL, DEFAULT, OVARIAN, kept, table
from napari_ovarian import classify
from napari_ovarian.features.encodings.fisher import FisherVector
from napari_ovarian.training.classifier import fit_classifier
from napari_ovarian.training.extraction import fit_extractors
from napari_ovarian.training.fitting import model_from
from scripts.build_encoder import PLANS, build
from scripts.tissue.dictionary import START

GROUPS = 3
FISHER = FisherVector(components=16, dimensions=32)
PEER_PENALTIES = (3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2)


def recipes(study):
    """Recipes, each with the patches that it may be tested on: those its dictionary never saw."""
    if study is OVARIAN:
        yield DEFAULT, np.ones(len(study.sample), bool)
        return
    for group in range(GROUPS):
        without = np.unique(study.patients)[group::GROUPS]
        path = ROOT / "build" / "dictionaries" / f"fine-{'-'.join(without)}.safetensors"
        if not path.exists():
            build(PLANS["fine"], path, without)
        encoder, unseen = START.starting_from(path), np.isin(study.patients, without)
        assert not encoder.has_seen(study.sample.images()[unseen]).any()
        yield DEFAULT.model_copy(update={"encoder": encoder}), unseen


def held_out(study, parts):
    """Log probabilities (versions, shuffles, units, classes).

    `parts` holds (recipe, testable patches, training vectors, versions of those patches' vectors).
    """
    content = [(recipe.classifier.model_dump(), *arrays) for recipe, *arrays in parts]
    return kept(partial(_held_out, study, parts), study.name, "logs", content)


def _held_out(study, parts):
    shape = len(parts[0][3]), len(study.shuffles), len(study.sample), len(study.sample.classes)
    probabilities = np.zeros(shape, np.float32)
    for recipe, testable, vectors, versions in parts:
        for shuffle, folds in enumerate(study.shuffles):
            for test in (test for test in folds if testable[test].all()):
                fit = fit_classifier(study.sample.take(~test), vectors[~test], recipe)
                for version, tested in enumerate(versions):
                    logits = fit.classifier.scores(tested[test[testable]]) * fit.sharpness
                    probabilities[version, shuffle, test] = softmax(logits, axis=1)
    return np.array([[study.opinions(each) for each in version] for version in probabilities])


def ours(study, edit=lambda recipe: recipe, changes=()):
    parts = []
    for recipe, testable in recipes(study):
        recipe = edit(recipe)
        vectors = study.vectors(recipe)
        versions = [vectors[testable], *(study.vectors(recipe, c, testable) for c in changes)]
        parts.append((recipe, testable, vectors, [v[:, 0] for v in versions]))
    return held_out(study, parts)


def theirs(study, name):
    def compute():
        images = study.images()
        network = peer(name, images.shape[1])
        return np.concatenate([network(images[i : i + 8]) for i in range(0, len(images), 8)])

    vectors = kept(compute, name, study.name, study.sample.source)
    classifier = DEFAULT.classifier.model_copy(
        update={"penalties": PEER_PENALTIES, "consistency": 0}
    )
    recipe, every = (
        DEFAULT.model_copy(update={"classifier": classifier, "stain_augmentations": 0}),
        np.ones(len(vectors), bool),
    )
    return held_out(study, [(recipe, every, vectors[:, None], [vectors])])[0]


def columns():
    """Each figure's study, and which of its units count."""
    tissue = COLORECTAL.units[1] != COLORECTAL.sample.classes.index("background")
    return (OVARIAN, 1), (COLORECTAL, 1), (COLORECTAL, tissue)


def figures(logs, baseline=None):
    """An AUC and the balanced accuracies, or their paired differences from a baseline's."""

    def measure(study, counted, times):
        less = study.score(baseline[study.name], times * counted) if baseline else 0
        return study.score(logs[study.name], times * counted) - less

    def auc(times):
        less = OVARIAN.auc(baseline[OVARIAN.name], times) if baseline else 0
        return OVARIAN.auc(logs[OVARIAN.name], times) - less

    sign = "+" * bool(baseline)
    balanced = [s.figure(partial(measure, s, counted), sign) for s, counted in columns()]
    return [OVARIAN.figure(auc, sign), *balanced]


def map_speed(model, slide, mpp=None):
    """Megapixels of tissue a second."""
    classify(big_slide(4096, 4096), model, mpp=mpp)  # This loads the kernels.
    start = time.perf_counter()
    result = classify(slide, model, mpp=mpp)
    return result.area_mm2 / (mpp or MPP) ** 2 / (time.perf_counter() - start)


def low_power_speed():
    extractors = fit_extractors(OVARIAN.sample, DEFAULT)
    model = model_from(OVARIAN.sample, OVARIAN.vectors(DEFAULT), DEFAULT, extractors)
    return map_speed(model, big_slide(8192, 8192), mpp=7.0)


def main(ablate):
    studies, names = (
        (OVARIAN, COLORECTAL),
        ("Ovarian AUC", "Ovarian", "Colorectal", "without background"),
    )
    versions = {study.name: ours(study, changes=CHANGES) for study in studies}
    default = {name: logs[0] for name, logs in versions.items()}
    peers = {name: {study.name: theirs(study, name) for study in studies} for name in PEERS}
    speeds = {name: peer_speed(name) for name in PEERS}
    fine, coarse = map_speed("tissue", big_slide(30_000, 20_000)), low_power_speed()
    rows = [(name, *figures(peers[name]), *[f"{speeds[name]:.1f}"] * 2) for name in PEERS]
    rows.append(("`default`", *figures(default), f"{fine:.1f}", f"{coarse:.1f}"))
    rows += [(f"`default` minus {name}", *figures(default, peers[name]), "", "") for name in PEERS]
    table(("Features", *names, "Megapixels/s at 0.5 µm", "at 7 µm"), rows)

    rows = [
        (change.__name__, *figures({k: v[i] for k, v in versions.items()}, default)[:3])
        for i, change in enumerate(CHANGES, 1)
    ]
    table(("Test images changed in", *names[:3]), rows)
    if ablate:
        rows = (ablated(name, edit, default) for name, edit in ABLATIONS.items())
        table(("Ablation", *names[:3], "Effect of compression"), rows)


def ablated(name, edit, default):
    clean, compressed = ours(OVARIAN, edit, [jpeg])
    logs = {OVARIAN.name: clean, COLORECTAL.name: ours(COLORECTAL, edit)[0]}
    loss = figures(logs | {OVARIAN.name: compressed}, logs)[1]
    return name, *figures(logs, default)[:3], loss


def _encoders(**settings):
    def edit(recipe):
        pair = {name: getattr(recipe, name) for name in ("encoder", "coarse_encoder")}
        return recipe.model_copy(update={k: e.model_copy(update=settings) for k, e in pair.items()})

    return edit


def _changed(**settings):
    return lambda recipe: recipe.model_copy(update=settings)


def _consistency(value):
    return _changed(classifier=DEFAULT.classifier.model_copy(update={"consistency": value}))


ABLATIONS = {
    "No augmentation": lambda recipe: _changed(stain_augmentations=0)(_consistency(0)(recipe)),
    "No degraded copies": _consistency(0),
    "No penalty on changes of score": _consistency(1e-9),
    "No half-size copy": _encoders(half_scale=False),
    "One orientation": _encoders(orientations=1),
    "Only the third layer": _encoders(layers=(3,)),
    "The fine dictionary at low power": _changed(coarse_encoder=START),
    "Fisher vectors in place of moments (optimistic)": _changed(encoding=FISHER),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ablate", action="store_true", help="also take each idea away in turn")
    main(parser.parse_args().ablate)
