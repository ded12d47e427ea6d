"""External validation: scoring a finished model on slides that are new to it."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from toolz import groupby, unique

from napari_ovarian.diagnosis.aggregation import aggregate
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.diagnosis.result import counted, findings, gather, take_second_look
from napari_ovarian.diagnosis.second_look import opinion_of, weighed
from napari_ovarian.diagnosis.verdict import Verdict
from napari_ovarian.errors import OvarianError
from napari_ovarian.evaluation.results import EvaluationEntry
from napari_ovarian.evaluation.trials import try_model
from napari_ovarian.features import store
from napari_ovarian.features.parts import Arrays
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Mapper, Progress
from napari_ovarian.training.patches.model_sampling import sample_for
from napari_ovarian.training.patches.sampling import Sampler
from napari_ovarian.training.patches.source_image import SourceImage


def new_to(
    model: Model, sources: Sequence[SourceImage], cohort: Path
) -> tuple[list[SourceImage], list[str]]:
    """The rows of patients none of whose images trained the model, and a note of the others."""
    trained = [source.row for source in sources if model.has_seen(source.facts)]
    patients, slides = {row.patient for row in trained}, {row.slide for row in trained}
    new = [source for source in sources if source.row.patient not in patients]
    if not new:
        raise OvarianError(
            f"The model {model.name} was trained on every patient in {cohort}, so nothing is left "
            "to test it on; give slides of new patients."
        )
    others = {source.row.slide for source in sources if source.row.patient in patients} - slides
    note = (
        f"Slides left out: {len(slides):,} that the model was trained on, and {len(others):,} more "
        "of the same patients."
    )
    return new, [note] if trained else []


def score_model(
    model: Model, sources: Sequence[SourceImage], progress: Progress, mapper: Mapper
) -> EvaluationEntry:
    card = model.card
    sampler = Sampler(sources, card.task, card.recipe, progress, mapper, card.geometry)
    sample = sample_for(model, sampler)
    trial = try_model(sample, np.arange(len(sample)), model, progress, mapper) if sample else None
    if trial is None or not len(trial.places):
        raise OvarianError(
            f"The cohort has no usable tissue in patches of {card.geometry.patch_um:.0f} µm; check "
            "its pixel sizes, or give larger images."
        )
    name, split = f"model {model.name}", "slides that are new to the model"
    classified = _classified(model, sources, progress, mapper) if card.diagnoses else {}
    return EvaluationEntry(name, split, sample, [[trial]], [], None, model.name, classified)


def _classified(
    model: Model, sources: Sequence[SourceImage], progress: Progress, mapper: Mapper
) -> Mapping[str, tuple[Verdict, np.ndarray]]:
    """Every slide as `classify` judges it, on all of its tissue."""
    slides = groupby(lambda source: source.row.slide, sources)
    answers, classified = store.cached_map(partial(_classify, model), slides.values(), mapper), {}
    for name, answer in zip(slides, answers, strict=True):
        classified[name] = Verdict(**json.loads(str(answer["verdict"]))), answer["logs"]
        progress("Classifying the slides", len(classified), len(slides))
    return classified


def _classify(model: Model, sources: Sequence[SourceImage]) -> Arrays:
    """One slide's verdict, and the log probabilities of its first choice."""
    card, analyses, drawn = model.card, [], []
    images = groupby(lambda source: str(source.row.path), sources).values()
    for rows in images:
        drawn.append(list(unique(region for row in rows for region in row.facts.drawn)))
        with rows[0].open() as slide:
            analyses.append(analysis := Analysis(slide, model))
            list(analysis.fill(workers=1))
            list(take_second_look(analysis, drawn[-1], len(images)))
    result = findings(analyses, drawn, "")
    cells = [counted(*pair) for pair in zip(result.maps, drawn, strict=True)]
    # Where the finder sees no tumour, the first choice is made from all the tissue.
    for maps in result.maps, [analysis.subtyped for analysis in analyses]:
        patches, _ = gather(selections := list(zip(maps, cells, strict=True)))
        if result.second_look_patches and (opinion := opinion_of(analyses, selections)):
            assert card.second_look
            patches = weighed(patches, card.diagnostic, opinion[1], card.second_look.weight)
        pooled = aggregate(patches, card.diagnostic, card.novelty_limit, card.aggregator)
        if pooled.area:
            break
    verdict = {name: getattr(result, name) for name in vars(Verdict("failed"))}
    damaged = np.array(any((one.state == State.DAMAGED).any() for one in result.maps))
    damaged |= any(one.no_second_look_because for one in analyses)  # so it is not stored
    return {"verdict": np.array(json.dumps(verdict)), "logs": pooled.logs, store.DAMAGED: damaged}
