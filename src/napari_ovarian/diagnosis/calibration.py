"""What held-out patients show about how far a model's opinions can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_ovarian.diagnosis.aggregation import Patches, aggregate
from napari_ovarian.diagnosis.verdict import calibrated
from napari_ovarian.models.card import Calibration, Rules
from napari_ovarian.models.classifiers import log_softmax

RIGHT = 0.9  # the share of a class's calls that validation must support, less one standard error
LEAST_PROBABILITY = 0.8  # of a call, however well validation went
COVERAGE, CLASS_COVERAGE = 0.94, 0.88  # how often a verdict must hold the true class
FAMILIAR = 0.97  # the share of held-out slides that count as familiar
FOCUSES = (3.0, 6.0, 12.0)
STIFFNESS = 2.0  # against letting one class's evidence count for another


class Case(NamedTuple):
    """A held-out slide, or a part of one."""

    patches: Patches
    truth: int  # among the diagnoses
    patient: int
    whole: bool


def fit_sharpness(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray, count: int) -> float:
    """The factor that makes held-out scores into log probabilities, given `count` examples."""
    from scipy.optimize import minimize_scalar

    targets = _softened(truth, scores.shape[1], count)
    found = minimize_scalar(
        lambda log: -weights @ np.vecdot(targets, log_softmax(scores * np.exp(log))),
        bounds=(-3, 4),
        options={"xatol": 1e-2},
    )
    return float(np.exp(found.x))


def calibrate(
    cases: Sequence[Case],
    diagnoses: tuple[str, ...],
    diagnostic: np.ndarray,
    novelty_limit: float,
    learn_focus: bool,
    confounded: tuple[str, ...] = (),
) -> Calibration:
    plain = _Opinions(cases, diagnostic, novelty_limit, 0.0)
    best, (calibration, losses) = plain, _fitted(plain, diagnoses)
    plain_losses = losses
    for focus in FOCUSES if learn_focus else ():
        opinions = _Opinions(cases, diagnostic, novelty_limit, focus)
        rival, rival_losses = _fitted(opinions, diagnoses)
        gains = plain_losses - rival_losses
        if gains.mean() > gains.std() / np.sqrt(len(gains)) and rival_losses.sum() < losses.sum():
            best, calibration, losses = opinions, rival, rival_losses

    probabilities = calibrated(calibration, best.logs, best.areas)
    slides_from = float(np.quantile(best.areas[best.whole], 0.02, method="lower"))
    bands = [(slides_from, best.whole)]
    if slides_from > calibration.areas_mm2[0] and not best.whole.all():
        small = best.areas <= max(slides_from, np.quantile(best.areas[~best.whole], 0.25))
        bands.insert(0, (calibration.areas_mm2[0], small))
    rules = tuple(
        _rules(start, probabilities[at], best, at, diagnoses, confounded) for start, at in bands
    )
    return calibration.model_copy(update={"rules": rules, "confounded_with_site": confounded})


class _Opinions:
    """The cases in which the model found tumour, as columns."""

    def __init__(
        self, cases: Sequence[Case], diagnostic: np.ndarray, novelty_limit: float, focus: float
    ) -> None:
        opinions = [aggregate(case.patches, diagnostic, novelty_limit, focus) for case in cases]
        # A slide in which it found none stays in, as a case on which it had nothing to say.
        kept = [
            (opinion.logs, opinion.area or case.patches.areas.sum(), opinion.novelty, *case[1:])
            for opinion, case in zip(opinions, cases, strict=True)
            if opinion.area or case.whole
        ]
        columns = map(np.array, zip(*kept, strict=True))
        self.logs, self.areas, self.novelty, self.truth, self.patients, self.whole = columns
        self.focus = focus


def _fitted(opinions: _Opinions, diagnoses: tuple[str, ...]) -> tuple[Calibration, np.ndarray]:
    """A calibration without rules yet, and its log loss on each whole slide."""
    from scipy.optimize import minimize

    whole, size = opinions.whole, len(diagnoses)
    counts = np.bincount(opinions.truth[whole], minlength=size)
    priors = np.log((counts + 1) / (counts + 1).sum())
    targets = _softened(opinions.truth, size, len(np.unique(opinions.patients)))
    weights = np.where(whole, 1, 0.5 * whole.sum() / max((~whole).sum(), 1))
    least, most = np.quantile(opinions.areas, [0.01, 0.99], method="nearest").tolist()
    spans = np.log(np.clip(opinions.areas, least, most) / least)
    centred = opinions.logs - opinions.logs.mean(axis=1, keepdims=True)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        """With its gradient. A penalty holds it near one sharpness and the class frequencies."""
        growth, sharpness, shifts, mixing = *values[:2], values[2 : 2 + size], values[2 + size :]
        leads = centred * np.exp(growth * spans + sharpness)[:, None]
        logits = leads + leads @ mixing.reshape(size, size)
        logs = log_softmax(logits + priors + shifts)
        errors = weights[:, None] * (np.exp(logs) - targets)
        stretch = np.vecdot(errors, logits)
        gradient = np.concatenate(
            [
                [stretch @ spans, stretch.sum()],
                errors.sum(axis=0) + 2 * shifts,
                (leads.T @ errors).ravel() + 2 * STIFFNESS * mixing,
            ]
        )
        penalty = shifts @ shifts + STIFFNESS * mixing @ mixing
        return penalty - weights @ np.vecdot(targets, logs), gradient

    free = size + size * size
    bounds = [(0, 0.5), (-4, 2)] + [(None, None)] * free
    values = minimize(loss, np.zeros(2 + free), jac=True, bounds=bounds).x
    matrix = np.exp(values[1]) * (np.eye(size) + values[2 + size :].reshape(size, size))
    calibration = Calibration.model_construct(
        focus=opinions.focus,
        matrix=tuple(map(tuple, matrix.tolist())),
        growth=float(values[0]),
        biases=tuple((priors + values[2 : 2 + size]).tolist()),
        areas_mm2=(least, most),
        frequencies=dict(zip(diagnoses, (counts / counts.sum()).tolist(), strict=True)),
        rules=(),
    )
    probabilities = calibrated(calibration, opinions.logs[whole], opinions.areas[whole])
    return calibration, -np.vecdot(targets[whole], np.log(probabilities + 1e-12))


def _softened(truth: np.ndarray, classes: int, count: int) -> np.ndarray:
    """Platt's targets: so few examples cannot show certainty, even if all were right."""
    doubt = 1 / (count + 2)
    return np.eye(classes)[truth] * (1 - doubt) + doubt / classes


def _rules(
    start: float,
    probabilities: np.ndarray,
    opinions: _Opinions,
    band: np.ndarray,
    diagnoses: tuple[str, ...],
    confounded: tuple[str, ...],
) -> Rules:
    truth, patients = opinions.truth[band], opinions.patients[band]
    leader, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    right = leader == truth
    call_at, called = {}, np.zeros(len(truth), bool)
    for k, name in enumerate(diagnoses):
        if name in confounded:
            continue
        for threshold in np.arange(LEAST_PROBABILITY, 1, 0.01):
            calls = (leader == k) & (confidence >= threshold)
            if (
                calls.any()
                and _lower_bound(right[calls].mean(), len(set(patients[calls]))) >= RIGHT
            ):
                call_at[name] = round(float(threshold), 2)
                called |= calls
                break

    # Conformal thresholds. A call holds the truth, or misses it, whatever they are.
    held = np.where(called, np.where(right, 1.0, 0.0), probabilities[np.arange(len(truth)), truth])
    overall = _kept_above(held, COVERAGE)
    possible_at = [
        min(overall, _kept_above(held[truth == k], CLASS_COVERAGE)) for k in range(len(diagnoses))
    ]
    return Rules(
        from_mm2=start,
        call_at=call_at,
        possible_at=dict(zip(diagnoses, possible_at, strict=True)),
        novelty_limit=novelty_limit(opinions.novelty[band], FAMILIAR),
        cases=len(truth),
        calls={name: int((leader[called] == k).sum()) for k, name in enumerate(diagnoses)},
        right_calls={n: int((leader[called & right] == k).sum()) for k, n in enumerate(diagnoses)},
        coverage=float(np.where(called, right, held >= np.array(possible_at)[truth]).mean()),
    )


def novelty_limit(held_out: np.ndarray, share: float) -> float:
    """The novelty that this share of new cases should stay under. Few cases leave more room."""
    quantile = np.quantile(held_out, share, method="higher")
    return float(quantile * (1 + 0.2 / ((1 - share) * len(held_out))))


def _kept_above(values: np.ndarray, coverage: float) -> float:
    """The threshold that a new value reaches with this probability; 0 if there are too few."""
    missed = int((1 - coverage) * (len(values) + 1))
    return float(np.sort(values)[missed - 1]) if missed else 0.0


def _lower_bound(share: float, count: int) -> float:
    """Wilson's, at one standard error. It takes nine patients, all right, to reach 0.9."""
    spread = np.sqrt(share * (1 - share) * count + 0.25)
    return round(float((share * count + 0.5 - spread) / (count + 1)), 6)
