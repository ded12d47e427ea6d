"""What a new model's card records about its training and validation."""

import numpy as np

from napari_ovarian.diagnosis.aggregation import Patches, aggregate
from napari_ovarian.models.aggregators import Aggregator
from napari_ovarian.models.card import FinderFacts, TrainingData, Validation
from napari_ovarian.training import scores
from napari_ovarian.training.classifier import FittedClassifier
from napari_ovarian.training.patches.sample import FinderDecision, Sample


def training_data(sample: Sample, whole: Sample) -> TrainingData:
    """Of the patches that were learnt from, which may be fewer than the `whole` sample has."""
    rows = [sample.sources[index].row for index in np.unique(sample.source)]
    return TrainingData(
        patients=sample.patients(),
        slides=len({row.slide for row in rows}),
        empty_slides=len(whole.used().without_tissue()),
        slides_without_tumour=len(sample.without_tumour),
        patches=len(sample),
        sites=len({row.site for row in rows if row.site}),
        mpp_assumed=any(row.mpp_assumed for row in rows),
    )


def finder_facts(decision: FinderDecision) -> FinderFacts | None:
    if decision.finder is None:
        return None
    model = decision.finder.model
    return FinderFacts(
        checksum=model.checksum,
        tissues=model.card.other_tissues,
        corrected_for=decision.corrected_for,
    )


def validation(
    sample: Sample,
    fit: FittedClassifier,
    patches: Patches,
    novelty_limit: float,
    aggregator: Aggregator | None,
) -> Validation:
    """The held-out results: of slides if there is an aggregator, and otherwise of patches."""
    classes, patients = sample.slide_classes, sample.groups("patient")
    truth, predicted = sample.labels, fit.held_out.argmax(axis=1)
    if aggregator:
        diagnostic, slides = sample.diagnostic, []
        for index, k in sample.by_slide():
            pooled = aggregate(patches.take(index), diagnostic, novelty_limit, aggregator)
            # Finding no tumour is an error, and must not count as choosing the first class.
            choice = int(pooled.logs.argmax()) if pooled.area else (k + 1) % len(classes)
            slides.append((k, choice, patients[index[0]]))
        truth, predicted, patients = np.transpose(slides)

    def balanced(times: np.ndarray) -> float:
        return scores.balanced_accuracy(scores.confusion(truth, predicted, len(classes), times))

    counts = scores.confusion(truth, predicted, len(classes))
    low, high = scores.interval(balanced, patients)
    rows = (source.row for source in sample.sources)
    return Validation(
        split=f"{len(fit.folds)} folds by {'site' if fit.by_site else 'patient'}",
        unit="slide" if aggregator else "patch",
        accuracy=scores.accuracy(counts),
        balanced_accuracy=scores.balanced_accuracy(counts),
        interval=(scores.perfect_bound(patients) if low == 1 else low, high),
        classes=classes,
        confusion=counts.tolist(),
        other_site=fit.by_site,
        names_patients=all(row.patient not in (row.slide, row.case) for row in rows),
    )
