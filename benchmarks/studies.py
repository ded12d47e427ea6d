"""The two labelled sets, their outer folds, and their vectors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image
from scipy.stats import binomtest

from benchmarks.big_slide import DATA, ROOT
from napari_ovarian.cohorts.checks import image_facts
from napari_ovarian.diagnosis.aggregation import Patches, aggregate
from napari_ovarian.features import store
from napari_ovarian.models.classifiers import log_softmax
from napari_ovarian.models.recipe import load_recipe
from napari_ovarian.parallel import silent
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.training import scores
from napari_ovarian.training.extraction import extract, fit_extractors
from napari_ovarian.training.patches.sampling import Sampler
from napari_ovarian.training.patches.source_image import SourceImage, labelled_sources
from napari_ovarian.training.splits import patient_folds

DEFAULT = load_recipe("default")


def kept(compute, *key):
    """An array, computed once for its key."""
    return store.cached(lambda: {"array": compute()}, "benchmark", key)["array"]


@dataclass
class Study:
    name: str
    task: str

    @cached_property
    def sample(self):
        """One patch from each image."""
        sources = labelled_sources(DATA / self.name, self.task, None, silent)
        return Sampler(sources, self.task, DEFAULT).draw()

    @cached_property
    def patients(self):
        return np.array([source.row.patient for source in self.sample.sources])[self.sample.source]

    @cached_property
    def shuffles(self):
        """For each shuffle, the test masks of its folds."""
        if self.task == "tissue":
            return [[self.patients == patient for patient in np.unique(self.patients)]]
        patients = self.sample.groups("patient")
        return [patient_folds(self.sample.labels, patients, 5, seed) for seed in range(3)]

    @cached_property
    def reserved(self):
        """The patches of a third of the patients, on whom no rule for calls may be designed."""
        return patient_folds(self.sample.labels, self.sample.groups("patient"), 3, 2027)[0]

    @cached_property
    def units(self):
        """What is scored, slides or tiles: the patches of each, its class, and its patient."""
        patches, truth = zip(*self.sample.by_slide(), strict=True)
        return patches, np.array(truth), self.patients[[index[0] for index in patches]]

    def images(self):
        paths = (self.sample.sources[index].row.path for index in self.sample.source)
        return np.stack([np.asarray(Image.open(path)) for path in paths])

    def vectors(self, recipe, change=None, only=None):
        """Of all patches or `only` some; after a `change` to the images, with no augmentation."""
        sample = self.sample if only is None else self.sample.take(only)
        extractors = fit_extractors(sample, recipe)
        if change:
            return extract(self.changed(sample, change), extractors)
        return extract(sample, extractors, recipe.augmentation)

    def changed(self, sample, change):
        """The same patches, of changed copies of the images."""
        folder = ROOT / "build" / "changed" / self.name / change.__name__
        folder.mkdir(parents=True, exist_ok=True)
        sources = list(sample.sources)
        for index in np.unique(sample.source):
            row, path = sources[index].row, folder / f"{index}.png"
            if not path.exists():
                with Image.open(row.path) as image:
                    change(image, np.random.default_rng(index)).save(path, compress_level=0)
            with open_slide(path, sources[index].facts.pixel_size) as slide:
                sources[index] = SourceImage(replace(row, path=path), image_facts(slide))
        return replace(sample, sources=tuple(sources))

    def opinions(self, probabilities):
        """The logarithm of each unit's geometric mean, from (patches, classes)."""
        ones, every = np.ones(len(probabilities)), np.ones(probabilities.shape[1], bool)
        patches = Patches(probabilities, ones, self.sample.areas)
        return np.array([aggregate(patches.take(i), every, 2).logs for i in self.units[0]])

    def score(self, logs, times=None):
        """Balanced accuracy, as the mean over the shuffles of (shuffles, units, classes)."""
        truth, count = self.units[1], len(self.sample.classes)
        counts = (scores.confusion(truth, chosen, count, times) for chosen in logs.argmax(2))
        return np.mean([scores.balanced_accuracy(each) for each in counts])

    def auc(self, logs, times):
        """One class against the rest, as the mean over classes and shuffles."""
        areas = []
        for values in log_softmax(logs):
            for k, order in enumerate(np.argsort(values, axis=0).T):
                own = (times * (self.units[1] == k))[order]
                other = times[order] - own
                areas.append(own @ np.cumsum(other) / (own.sum() * other.sum()))
        return np.mean(areas)

    def figure(self, measure, sign=""):
        """A measure of how often each unit counts, with its interval over patients."""
        low, high = scores.interval(measure, self.units[2])
        value = measure(np.ones(len(self.units[2])))
        return f"{value:{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"


OVARIAN, COLORECTAL = Study("ovarian-low-power", "diagnosis"), Study("colorectal", "tissue")


def without_subtype(sample, k):
    """The sample with one class fewer, and which patches to learn from. The rest get any label."""
    others, patients = sample.classes[:k] + sample.classes[k + 1 :], sample.groups("patient")
    labels = np.maximum(sample.labels - (sample.labels >= k), 0)
    kept = ~np.isin(patients, patients[sample.labels == k])
    return replace(sample, classes=others, diagnoses=others, labels=labels), kept


def share(flags):
    """With Wilson's interval."""
    low, high = binomtest(int(sum(flags)), len(flags)).proportion_ci(method="wilson")
    return f"{np.mean(flags):.3f} ({low:.3f} to {high:.3f})"


def mean_share(shares, patients):
    """With its interval over patients."""
    low, high = scores.interval(lambda times: np.average(shares, weights=times), patients)
    return f"{np.mean(shares):.3f} ({low:.3f} to {high:.3f})"


def table(header, rows):
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
