"""Scoring a finished model on slides that are new to it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from napari_ovarian.cohorts.rows import Labels, listed
from napari_ovarian.diagnosis.aggregation import aggregate
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.result import Result, counted, findings, gather
from napari_ovarian.diagnosis.verdict import Verdict
from napari_ovarian.errors import OvarianError
from napari_ovarian.evaluation.comparison import SEEN, Workshop, finder_saw
from napari_ovarian.evaluation.results import Entry
from napari_ovarian.evaluation.sweeps import dictionary_size
from napari_ovarian.evaluation.trials import try_model
from napari_ovarian.models.model import Model
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.slides.regions import Region
from napari_ovarian.training.sampling import Finding, Source, classes_of, draw_sample


def new_to(model: Model, sources: Sequence[Source], cohort: Path) -> tuple[list[Source], list[str]]:
    """The rows of patients none of whose images trained the model, and a note of the others."""
    seen = [model.has_seen(source.facts) for source in sources]
    trained = [source.row for source, known in zip(sources, seen, strict=True) if known]
    patients, slides = {row.patient for row in trained}, {row.slide for row in trained}
    new = [source for source in sources if source.row.patient not in patients]
    if not new:
        raise OvarianError(
            f"The model {model.name} was trained on every patient in {cohort}, so nothing is left "
            "to test; give slides of new patients, or leave out --model to cross-validate."
        )
    others = {source.row.slide for source in sources if source.row.patient in patients} - slides
    note = (
        f"Slides left out: {len(slides):,} that the model was trained on, and {len(others):,} more "
        "of the same patients."
    )
    return new, [note] * bool(trained)


def score_model(model: Model, sources: Sequence[Source], cohort: Path, shop: Workshop) -> Entry:
    card, spelt = model.card, Labels(model.card.task)
    known = {spelt(name): k for k, name in enumerate(card.classes)}
    needed = {label for source in sources for label in _must_know(source, card.task)}
    if lacking := sorted(label for label in needed if spelt(label) not in known):
        raise OvarianError(
            f"{cohort} has {listed(map(repr, lacking))}, which the model {model.name} lacks; leave "
            f"out those rows, or relabel them as one of {', '.join(card.classes)}."
        )
    searched = set(map(spelt, card.diagnoses))
    diagnoses = tuple(name for name in classes_of(sources) if spelt(name) in searched)
    sample = draw_sample(
        sources,
        card.geometry,
        card.task,
        card.recipe,
        shop.progress,
        shop.resuming,
        Finding(model.finder),
        diagnoses,
    )
    labels = np.array([known.get(spelt(name), -1) for name in sample.classes])[sample.labels]
    respelt = tuple(
        source._replace(row=replace(source.row, label=card.classes[k]))
        if (k := known.get(spelt(source.row.label or ""))) is not None
        else source
        for source in sources
    )
    sample = replace(sample, classes=card.classes, labels=labels, sources=respelt).take(labels >= 0)
    trial = try_model(sample, model, shop.progress, shop.resuming) if len(sample) else None
    if trial is None or not len(trial.places):
        raise OvarianError(
            f"{cohort} has no usable tissue in patches of {card.geometry.patch_um:.0f} µm; check "
            "its pixel sizes, or give larger images."
        )
    return Entry(
        card.recipe.name,
        "slides that are new to the model",
        sample,
        [[trial]],
        [SEEN] * trial.encoder_saw_them + finder_saw(sample),
        dictionary_size(card.recipe),
        model=model.name,
        name=f"model {model.name}",
        classified=_classified(model, sources, shop) if card.task == "diagnosis" else {},
    )


def _classified(
    model: Model, sources: Sequence[Source], shop: Workshop
) -> Mapping[str, tuple[Verdict, np.ndarray]]:
    """Every slide as `classify` judges it, on all of its tissue."""
    slides: dict[str, list[Source]] = {}
    for source in sources:
        slides.setdefault(source.row.slide, []).append(source)
    answers, classified = shop.resuming(partial(_classify, model), slides.values()), {}
    for name, answer in zip(slides, answers, strict=True):
        result, logs = answer["slide"]
        classified[name] = Result.from_json(json.loads(str(result))), logs
        shop.progress("Classifying the slides", len(classified), len(slides))
    return classified


def _classify(model: Model, sources: Sequence[Source]) -> dict[str, tuple[np.ndarray, ...]]:
    """One slide's result, and the log probabilities of its forced choice."""
    card, analyses = model.card, []
    drawn: dict[str, list[Region]] = {}
    for source in sources:
        if (path := str(source.row.path)) not in drawn:
            with source.open() as slide:
                analyses.append(analysis := Analysis(slide, model))
                list(analysis.fill(workers=1))
        regions = drawn.setdefault(path, [])
        regions += [region for region in source.facts.drawn if region not in regions]
    result = findings(analyses, list(drawn.values()), "")
    cells = [counted(*pair) for pair in zip(result.maps, drawn.values(), strict=True)]
    # Where the finder sees no tumour, the choice is forced on all the tissue.
    for maps in result.maps, [analysis.subtyped for analysis in analyses]:
        patches, _ = gather(list(zip(maps, cells, strict=True)))
        focus = card.calibration.focus if card.calibration else 0.0
        opinion = aggregate(patches, card.diagnostic, card.novelty_limit, focus)
        if opinion.area:
            break
    return {"slide": (np.array(json.dumps(result.to_json())), opinion.logs)}


def _must_know(source: Source, task: str) -> list[str]:
    """A model need not know the stroma or necrosis that is drawn beside a diagnosis."""
    if task != "diagnosis" or not source.row.label:
        return source.labels
    return [label for label in source.labels if label == source.row.label or label in SUBTYPES]
