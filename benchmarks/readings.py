"""What each of our readings of the papers is worth: `python -m benchmarks.readings`.

It uses only the ovarian development patients, at a recipe's finest resolution. The filters and
words are learnt once, from those patients, so its scores serve only to compare the rows.
"""

import argparse
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from toolz import groupby

from benchmarks.big_slide import DATA
from benchmarks.recipes import BUILD, development_patients, difference
from benchmarks.studies import table
from napari_ovarian import read_cohort
from napari_ovarian.evaluation.figures import Predictions
from napari_ovarian.features.encoders.deconvolutional import DeconvolutionalNetwork
from napari_ovarian.features.encodings.bag_of_words import BagOfWords
from napari_ovarian.features.encodings.fisher import FisherVector
from napari_ovarian.features.extractor import Extractor
from napari_ovarian.features.parts import digest
from napari_ovarian.features.pooling import Pooling
from napari_ovarian.models.recipe import Recipe, load_recipe
from napari_ovarian.parallel import silent
from napari_ovarian.storage import writing
from napari_ovarian.training.classifier import balanced_weights
from napari_ovarian.training.extraction import LEARNING_PIXELS, read_patches, sample_descriptors
from napari_ovarian.training.patches.sampling import Sampler
from napari_ovarian.training.patches.source_image import labelled_sources
from napari_ovarian.training.splits import patient_folds

PENALTY = 3e-3
FOLDS, REPEATS = 5, 3
DESCRIBING = {"quadrant", "step", "colour"}  # the network's settings that leave its maps the same


class Unsketched(Pooling):
    def vectors(self, encoding, statistics):
        return self.pyramid(encoding, statistics)


class Reading(NamedTuple):
    name: str
    recipe: Recipe

    def but(self, name, pooling=None, encoding=None, **encoder):
        recipe = self.recipe
        parts = {
            "encoder": recipe.encoder.model_copy(update=encoder).unfitted(),
            "encoding": encoding or recipe.encoding,
            "pooling": pooling or recipe.pooling,
        }
        return Reading(name, recipe.model_copy(update=parts))

    @property
    def path(self):
        """Where its kernel is kept."""
        parts = self.recipe.encoder, self.recipe.encoding, self.recipe.pooling
        return BUILD / f"kernel-{digest(repr(parts), {})[:12]}.npy"


def network_readings():
    final = Reading("With 128 crops and 60 rounds: the recipe", load_recipe("dn123-fv-spm"))
    quick = final.but("With 3, 2 and 2 iterations", sample=32, rounds=20)
    both = quick.but("Quadrants of 8 pixels and the mean colour", iterations=(10, 5, 5))
    plain = both.but("The encoder's defaults", quadrant=16, colour=False)
    return [
        plain,
        plain.but("No count sketch", pooling=Unsketched(levels=3)),
        plain.but("No pyramid", pooling=Pooling()),
        plain.but("64 principal components, not 16", encoding=FisherVector(components=128)),
        plain.but("The mean colour", colour=True),
        plain.but("Quadrants of 8 pixels, not 16", quadrant=8),
        both,
        quick,
        final,
        final.but("The recipe, with 16, 32 and 48 maps", maps=(16, 32, 48)),
    ]


def psd_readings():
    final = Reading("Both, with 1,024 words: the recipe", load_recipe("psd-spm"))
    both = final.but("Both", encoding=BagOfWords(words=512))
    plain = both.but("The encoder's defaults, with 512 words", step=8, dimensions=192)
    fisher = {"encoding": FisherVector(), "pooling": Pooling(levels=3)}
    return [
        plain,
        plain.but("No count sketch", pooling=Unsketched(levels=3, chi2=True)),
        plain.but("No pyramid", pooling=Pooling(chi2=True)),
        plain.but("48 principal components, not 192", dimensions=48),
        plain.but("A window every 4 pixels, not 8", step=4),
        both,
        final,
        both.but("Both, but a window every 2 pixels", step=2),
        both.but("Both, but a tenth of the penalty", penalty=0.03),
        both.but("Both, but windows of 4 pixels", window=4),
        both.but("Both, but a Fisher vector", **fisher),
        both.but("Both, but windows of 4 pixels and a Fisher vector", window=4, **fisher),
        both.but("The last, with no pyramid", Pooling(), FisherVector(), window=4),
    ]


def development_sample():
    cohort = read_cohort(DATA / "ovarian-low-power" / "cohort.csv")
    chosen = development_patients(cohort)
    cohort = replace(cohort, rows=tuple(row for row in cohort if row.patient in chosen))
    sources = labelled_sources(cohort, "diagnosis", None, silent)
    return Sampler(sources, "diagnosis", load_recipe("psd-spm")).draw()


def slow_part(reading):
    """Readings that agree in this share one pass over the images."""
    encoder = reading.recipe.encoder
    is_network = isinstance(encoder, DeconvolutionalNetwork)
    return encoder.model_dump_json(exclude=DESCRIBING if is_network else None)


def kernels(readings, patches, few):
    """For each reading, the dot products of the patches' vectors. They share their `slow_part`."""
    encoders = {}
    for one in readings:
        if (key := one.recipe.encoder.key) not in encoders:
            encoder = one.recipe.encoder.at_view(0).fit(few)
            encoders[key] = encoder, sample_descriptors(encoder, few, 0)
    extractors = []
    for one in readings:
        encoder, layers = encoders[one.recipe.encoder.key]
        encodings = tuple(one.recipe.encoding.unfitted().fit(layer) for layer in layers)
        extractors.append(Extractor(encoder, encodings, one.recipe.pooling))

    def vectors(patch):
        if isinstance(encoder, DeconvolutionalNetwork):
            activations = encoder.decompose(patch)
            return [e.summarise(e.encoder.describe(patch, activations)) for e in extractors]
        maps = encoder.transform(patch)
        return [extractor.summarise(maps) for extractor in extractors]

    return [x @ x.T for x in map(np.stack, zip(*map(vectors, patches), strict=True))]


def held_out(sample, kernel):
    """Each slide's mean scores from a least-squares SVM, in several divisions into folds."""
    kernel = kernel - kernel.mean(axis=0, dtype=float)
    kernel -= kernel.mean(axis=1, keepdims=True)
    kernel = kernel / kernel.diagonal().mean() + 1
    labels, patients, slides = sample.labels, sample.groups("patient"), list(sample.by_slide())
    signs, found = 2 * np.eye(len(sample.classes))[labels] - 1, []
    for repeat in range(REPEATS):
        scores = np.empty_like(signs)
        for test in patient_folds(labels, patients, FOLDS, repeat):
            ridge = np.diag(PENALTY / balanced_weights(labels[~test], patients[~test]))
            dual = cho_solve(cho_factor(kernel[~test][:, ~test] + ridge), signs[~test])
            scores[test] = kernel[test][:, ~test] @ dual
        found += [(k, scores[own].mean(axis=0), patients[own[0]]) for own, k in slides]
    return Predictions(sample.classes, *map(np.array, zip(*found, strict=True)))


def main():
    studies = {"dn123-fv-spm": network_readings, "psd-spm": psd_readings}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipes", nargs="+", choices=studies, default=list(studies))
    parser.add_argument("--afresh", action="store_true", help="forget the finished rows")
    options, sample = parser.parse_args(), development_sample()
    (patches,) = read_patches(sample, [0])
    few = patches[sample.fair_share(int(LEARNING_PIXELS / patches.shape[1] ** 2), 0)]
    patients, slides = len(set(sample.groups("patient"))), len(list(sample.by_slide()))
    print(f"{len(sample)} fields of {slides} slides, from {patients} patients.")
    for name in options.recipes:
        readings = [
            *studies[name](),
            Reading("`colour-histogram`", load_recipe("colour-histogram")),
        ]
        missing = [one for one in readings if options.afresh or not one.path.exists()]
        for group in groupby(slow_part, missing).values():
            for one, kernel in zip(group, kernels(group, patches, few), strict=True):
                with writing(one.path) as draft, draft.open("wb") as file:
                    np.save(file, kernel)
        found = [held_out(sample, np.load(one.path)) for one in readings]
        table(
            (f"`{name}`", "Balanced accuracy", "AUC", "Change in AUC"),
            (
                (
                    one.name,
                    own.figures["balanced_accuracy"].centre,
                    f"{own.figures['auc'].value:.3f}",
                    difference(own, found[0], "auc", digits=3) if own is not found[0] else "",
                )
                for one, own in zip(readings, found, strict=True)
            ),
        )


if __name__ == "__main__":
    main()
