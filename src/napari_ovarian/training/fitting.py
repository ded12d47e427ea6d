"""A sample and a recipe become a model."""

from dataclasses import replace

import numpy as np

from napari_ovarian.diagnosis.aggregation import Patches, aggregate
from napari_ovarian.diagnosis.calibration import calibrate, novelty_limit
from napari_ovarian.errors import OvarianError
from napari_ovarian.features.extractor import Extractor
from napari_ovarian.models.card import MOST_CLASSES, Card, FinderFacts, TrainingData, Validation
from napari_ovarian.models.familiarity import Familiarity
from napari_ovarian.models.model import Examples, Finder, Model
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Mapper, Progress, silent, threaded
from napari_ovarian.training import scores
from napari_ovarian.training.extraction import extract, fit_extractors, read_patches, vector_length
from napari_ovarian.training.sampling import Finding, Sample
from napari_ovarian.training.tumour_cells import Find
from napari_ovarian.training.validation import (
    AXIS_PATCHES,
    Fit,
    fit_classifier,
    held_out_cases,
    slides_of,
)

MOST_BYTES = 600e6  # of vectors; fitting holds a few copies of them
FAMILIAR_PATCHES = 0.99  # the share of held-out patches that count as familiar
EXAMPLES = 24  # of each class
PICTURE_PX = 96


def fit_model(
    sample: Sample,
    recipe: Recipe,
    progress: Progress = silent,
    mapper: Mapper = threaded,
    keep_pictures: bool = False,
) -> Model:
    check_classes(sample := sample.used())
    extractors = fit_extractors(sample, recipe, progress, mapper)
    sample = thinned(sample, affordable(sample, recipe, extractors))
    vectors = extract(sample, extractors, recipe.copies, recipe.seed, progress, mapper)
    return model_from(sample, vectors, recipe, extractors, progress, keep_pictures)


def affordable(sample: Sample, recipe: Recipe, extractors: tuple[Extractor, ...]) -> np.ndarray:
    """The indices of as many patches as fit in memory."""
    copies = recipe.copies
    versions = copies.taught + (copies.versions - copies.taught) / 3  # the rest are held only once
    each = 4 * versions * vector_length(extractors, sample.geometry)
    return sample.fair_share(int(MOST_BYTES / each), recipe.seed)


def thinned(sample: Sample, index: np.ndarray) -> Sample:
    """Some patches, which now also stand for the tissue of those dropped beside them."""
    groups = (sample.source * len(sample.classes) + sample.labels) * len(Find) + sample.finds
    before, after = (np.bincount(some)[groups[index]] for some in (groups, groups[index]))
    return replace(sample.take(index), areas=sample.areas[index] * before / after)


def check_classes(sample: Sample) -> None:
    if len(sample.classes) > MOST_CLASSES:
        raise OvarianError(f"The cohort has over {MOST_CLASSES} classes; check its label column.")
    thin = [name for name, count in sample.used().patients().items() if count < 2]
    if thin:
        raise OvarianError(
            f"Fewer than two patients have usable tissue of {', '.join(map(repr, thin))} in "
            f"patches of {sample.geometry.patch_um:.0f} µm; add slides, or draw larger regions."
        )


def model_from(
    sample: Sample,
    vectors: np.ndarray,
    recipe: Recipe,
    extractors: tuple[Extractor, ...],
    progress: Progress = silent,
    keep_pictures: bool = False,
) -> Model:
    """Fit all that follows the vectors, and calibrate it on held-out patients."""
    if not (taught := sample.finds == Find.USED).all():
        sample, vectors = sample.used(), vectors[taught]
    if not (sound := np.isfinite(vectors[:, 0, 0])).all():
        sample, vectors = sample.take(sound), vectors[sound]
        check_classes(sample)
    fit = fit_classifier(sample, vectors, recipe, progress)

    def familiarity_of(kept: np.ndarray) -> Familiarity:
        """The copies take part, so that a change of stain or of compression is not strange."""
        index = np.flatnonzero(kept)[:: kept.sum() // AXIS_PATCHES + 1]
        taught = vectors[index, : recipe.copies.taught]
        return Familiarity().fit(taught.reshape(-1, vectors.shape[2]), fit.scale)

    novelty = np.empty(len(sample), np.float32)
    for done, test in enumerate(fit.folds):
        progress("Calibrating", done, len(fit.folds))
        novelty[test] = familiarity_of(~test).transform(vectors[test, 0])[0]
    patches = Patches(fit.held_out.copy(), novelty, sample.areas)
    if sample.finding.finder:  # it will keep drawn stroma and the like out of a verdict
        beside = ~np.isin(sample.classes, sample.diagnoses)[sample.labels]
        patches.probabilities[beside] = np.eye(len(sample.classes))[sample.labels[beside]]
    limit, diagnoses, calibration = novelty_limit(novelty, FAMILIAR_PATCHES), sample.diagnoses, None
    if diagnoses:
        cases = held_out_cases(sample, patches, recipe.seed)
        if not cases:
            raise OvarianError("No slide has one diagnosis throughout; train with --task tissue.")
        diagnostic = np.isin(sample.classes, diagnoses)
        learnt, confounded = recipe.aggregation == "learnt", sample.confounded_with_site()
        calibration = calibrate(cases, diagnoses, diagnostic, limit, learnt, confounded)
    used = [sample.sources[index].row for index in np.unique(sample.source)]
    without_tumour = set(sample.without_tumour)
    card = Card(
        task=sample.task,
        classes=sample.classes,
        diagnoses=diagnoses,
        geometry=sample.geometry,
        recipe=recipe,
        sharpness=fit.sharpness,
        novelty_limit=limit,
        training=TrainingData(
            patients=sample.patients(),
            slides=len(slides := {row.slide for row in used}),
            empty_slides=len(
                {source.row.slide for source in sample.sources} - slides - without_tumour
            ),
            slides_without_tumour=len(without_tumour),
            patches=len(sample),
            sites=len({row.site for row in used if row.site}),
            mpp_assumed=any(row.mpp_assumed for row in used),
        ),
        validation=_validation(
            sample, fit, patches, limit, calibration.focus if calibration else 0
        ),
        calibration=calibration,
        finder=_finder_facts(sample.finding),
        no_finder_because=sample.finding.why_not,
    )
    familiarity = familiarity_of(np.ones(len(sample), bool))
    examples = _examples(sample, vectors[:, 0], familiarity, keep_pictures)
    seen, finder = np.unique(sample.images()), sample.finding.finder
    finder = finder and _without_pictures(finder)
    return Model(card, extractors, fit.classifier, familiarity, examples, seen, finder=finder)


def _finder_facts(finding: Finding) -> FinderFacts | None:
    if finding.finder is None:
        return None
    model = finding.finder.model
    return FinderFacts(
        checksum=model.checksum,
        tissues=model.card.other_tissues,
        corrected_for=finding.corrected_for,
    )


def _without_pictures(finder: Finder) -> Finder:
    """Nothing shows them, and whoever shares the model would not expect them in it."""
    examples = finder.model.examples
    examples = examples._replace(pictures=examples.pictures[:, :0, :0])
    return finder._replace(model=replace(finder.model, examples=examples))


def _validation(
    sample: Sample, fit: Fit, patches: Patches, limit: float, focus: float
) -> Validation:
    classes, patients = sample.diagnoses or sample.classes, sample.groups("patient")
    truth, predicted = sample.labels, fit.held_out.argmax(axis=1)
    if sample.diagnoses:
        diagnostic = np.isin(sample.classes, classes)

        def choice(index: np.ndarray, k: int) -> int:
            """Finding no tumour is a miss, not a vote for the first class."""
            opinion = aggregate(patches.take(index), diagnostic, limit, focus)
            return int(opinion.logs.argmax()) if opinion.area else (k + 1) % len(classes)

        slides = [(k, choice(index, k), patients[index[0]]) for index, k in slides_of(sample)]
        truth, predicted, patients = np.transpose(slides)

    def balanced(times: np.ndarray) -> float:
        return scores.balanced_accuracy(scores.confusion(truth, predicted, len(classes), times))

    counts = scores.confusion(truth, predicted, len(classes))
    low, high = scores.interval(balanced, patients)
    return Validation(
        split=f"{len(fit.folds)} folds by {'site' if fit.by_site else 'patient'}",
        unit="slide" if sample.diagnoses else "patch",
        accuracy=scores.accuracy(counts),
        balanced_accuracy=scores.balanced_accuracy(counts),
        interval=(scores.perfect_bound(patients) if low == 1 else low, high),
        classes=classes,
        confusion=counts.tolist(),
        other_site=fit.by_site,
        names_patients=all(row.patient not in (row.slide, row.case) for row, _ in sample.sources),
    )


def _examples(
    sample: Sample, vectors: np.ndarray, familiarity: Familiarity, keep_pictures: bool
) -> Examples:
    chosen = []
    for k in range(len(sample.classes)):
        index = np.flatnonzero(sample.labels == k)
        chosen.append(index[sample.take(index).fair_share(EXAMPLES, 0)] if len(index) else index)
    index = np.sort(np.concatenate(chosen))
    pictures = np.empty((len(index), 0, 0, 3), np.uint8)
    if keep_pictures:
        geometry = sample.geometry.model_copy(
            update={"views": (min(PICTURE_PX, sample.geometry.views[0]),)}
        )
        (pictures,) = read_patches(replace(sample.take(index), geometry=geometry), [0])
    # In order of class, since the order of the cohort's rows could hint at its patients.
    signatures = familiarity.transform(vectors[index])[1]
    order = np.lexsort((signatures[:, 0], sample.labels[index]))
    return Examples(
        sample.labels[index][order].astype(np.uint8), signatures[order], pictures[order]
    )
