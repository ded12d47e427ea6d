"""Accuracy and calls after tuning, and with the second look: `python -m benchmarks.teacher`.

This is `evaluate --encoder` on the ovarian set, so each of five dictionaries is tuned without the
patients on whom it is tested. What has been computed is kept in the product's store.
"""

from functools import partial

import numpy as np

from benchmarks.big_slide import DATA
from benchmarks.studies import DEFAULT, OVARIAN, share, table, without_subtype
from napari_ovarian import evaluate
from napari_ovarian.cli.progress import ProgressLog
from napari_ovarian.evaluation.figures import Predictions
from napari_ovarian.evaluation.results import EvaluationEntry
from napari_ovarian.evaluation.trials import try_model, with_second_opinions
from napari_ovarian.features.encoders.pretrained import PretrainedNetwork, pooled
from napari_ovarian.models.classifiers import log_softmax
from napari_ovarian.models.model import SECOND_CLASSIFIER
from napari_ovarian.parallel import silent, threaded
from napari_ovarian.training import scores
from napari_ovarian.training.classifier import fit_classifier
from napari_ovarian.training.extraction import extract, fit_extractors
from napari_ovarian.training.fitting import model_from
from napari_ovarian.training.network_maps import stream_maps

NETWORK = "facebook/dinov2-small"


def network_alone(entry):
    """The frozen network on every patch, in the same folds, with the second classifier."""
    sample, network = entry.sample, PretrainedNetwork.named(NETWORK)
    vectors = np.vstack([pooled(maps) for maps in stream_maps(sample, network, silent, threaded)])
    plain = DEFAULT.model_copy(update={"classifier": SECOND_CLASSIFIER, "stain_augmentations": 0})
    logs = np.zeros((len(sample), len(sample.classes)))
    for trial in entry.trials[0]:
        rest = ~np.isin(np.arange(len(sample)), trial.places)
        fit = fit_classifier(sample.take(rest), vectors[rest, None], plain)
        logs[~rest] = log_softmax(fit.classifier.scores(vectors[~rest]) * fit.sharpness)
    means = np.array([logs[slide.places].mean(axis=0) for slide in entry.slides])
    tested = entry.slide
    return Predictions(tested.classes, tested.truth, np.exp(log_softmax(means)), tested.patients)


def balanced_accuracy(tested, times):
    return scores.balanced_accuracy(tested.confusion(times))


def auc(tested, times):
    pairs = enumerate(tested.probabilities.T)
    return np.mean([scores.area_under_curve(tested.truth == k, own)(times) for k, own in pairs])


def in_order(entry, as_shown=False):
    """Its slides' predictions, in an order that every entry shares.

    A verdict shows probabilities that allow for how common each subtype is, if it shows any.
    """
    order, tested = np.argsort([slide.row.slide for slide in entry.slides]), entry.slide
    shown = [[*(one.verdict.probabilities or one.probabilities).values()] for one in entry.slides]
    columns = tested.truth, np.array(shown) if as_shown else tested.probabilities, tested.patients
    return Predictions(tested.classes, *(column[order] for column in columns))


def figure(measure, tested, less=None):
    def value(times):
        return measure(tested, times) - (measure(less, times) if less else 0)

    low, high = scores.interval(value, tested.patients)
    sign = "+" * bool(less)
    return f"{value(np.ones(len(tested.truth))):{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"


def accuracy_table(entries):
    bundled, measures = in_order(entries[0]), (balanced_accuracy, auc)
    rows = [
        (
            entry.name,
            *(figure(one, in_order(entry), less) for less in (None, bundled) for one in measures),
        )
        for entry in entries
    ]
    peer = network_alone(entries[0])
    rows.append((f"{NETWORK} alone", *(figure(one, peer) for one in measures), "", ""))
    gains = "Gain in balanced accuracy", "Gain in AUC"
    table(("Model", "Balanced accuracy", "AUC", *gains), rows)
    print(f"\n{entries[-1].split}")


def reserved_table(entries):
    """Only the patients on whom no setting of the classifier or of the calls was chosen."""
    sample, rows = OVARIAN.sample, []
    names = {sample.sources[index].row.slide for index in sample.source[OVARIAN.reserved]}
    for entry in entries:
        kept = np.array([slide.row.slide in names for slide in entry.slides])
        tested, calls = entry.slide, [slide.verdict.diagnosis for slide in entry.slides]
        columns = tested.truth, tested.probabilities, tested.patients
        tested = Predictions(tested.classes, *(column[kept] for column in columns))
        right = np.equal(calls, [slide.truth for slide in entry.slides])[kept].sum()
        figures = (figure(measure, tested) for measure in (balanced_accuracy, auc))
        rows.append((entry.name, *figures, f"{right} of {np.count_nonzero(np.array(calls)[kept])}"))
    table((f"The {len(names)} reserved slides", "Balanced accuracy", "AUC", "Calls right"), rows)


def verdicts_table(entries):
    """The calls, and how often the subtype that a verdict lists first is right."""
    rows, classes = [], entries[0].sample.classes
    for entry in entries:
        calls = (entry.calls.get(name, {"right": 0, "made": 0}) for name in classes)
        figures = (entry.verdicts[name] for name in ("called", "calls_right", "holds_truth"))
        shown = in_order(entry, as_shown=True)
        recalls = shown.confusion().diagonal() / shown.confusion().sum(axis=1)
        leader = figure(balanced_accuracy, shown), recalls.round(2)
        counts = ("{right} of {made}".format(**one) for one in calls)
        rows.append((entry.name, *figures, *counts, *leader))
    leader = "Balanced accuracy of the leading subtype", "Its sensitivities"
    table(("Model", "Called", "Right", "Reference included", *classes, *leader), rows)


def untaught_table(entry):
    """Each subtype's slides, judged by a model of the other four on the first fold's dictionary."""
    sample, first, rows = entry.sample, entry.trials[0][0], []
    recipe, every = first.card.recipe, np.arange(len(sample))
    extractors = fit_extractors(sample.take(~np.isin(every, first.places)), recipe)
    vectors = extract(sample, extractors, recipe.augmentation)
    for k, name in enumerate(sample.classes):
        rest, kept = without_subtype(sample, k)
        model = model_from(rest.take(kept), vectors[kept], recipe, extractors, second_look=True)
        trial = try_model(rest, every[sample.labels == k], model, silent, threaded)
        both = with_second_opinions(trial, rest, model, silent, threaded).after_second_look()
        entries = (EvaluationEntry(name, "", rest, [trials], []) for trials in ([trial], both))
        called = ([slide.verdict.status == "called" for slide in one.slides] for one in entries)
        rows.append((name, *map(share, called), bool(model.card.second_look)))
    table(("Subtype left out", "Wrongly called", "With any second look", "It was kept"), rows)


def main():
    run = partial(evaluate, DATA / OVARIAN.name, progress=ProgressLog())
    entries = [run()[0], *run(encoder=NETWORK)[:-1]]
    accuracy_table(entries)
    reserved_table(entries)
    verdicts_table(entries)
    untaught_table(entries[1])


if __name__ == "__main__":
    main()
