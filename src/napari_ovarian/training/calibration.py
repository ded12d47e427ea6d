"""The aggregation and calibration stages: what held-out patients show about a model's verdicts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from napari_ovarian.cohorts.checks import is_loose_field
from napari_ovarian.diagnosis.aggregation import Patches, aggregate, diagnosis_logs
from napari_ovarian.diagnosis.verdict import calibrated, lead
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.aggregators import Aggregator
from napari_ovarian.models.calibration import Calibration, Rules
from napari_ovarian.models.classifiers import log_softmax
from napari_ovarian.models.diagnosis_names import is_other
from napari_ovarian.training.classifier import soft_targets
from napari_ovarian.training.novelty import novelty_limit
from napari_ovarian.training.patches.sample import Sample
from napari_ovarian.training.scores import clearly_lower

RIGHT, FEWEST_CALLED = 0.9, 9  # the share of a class's calls that must be right, and their patients
# A call needs these however well validation went. A few hundred slides cannot show where 90% of
# calls are right, so validation only raises the lead. Lowering it too made more calls wrong.
LEAST_PROBABILITY, LEAST_LEAD = 0.8, 2.5
LEADS = np.round(LEAST_LEAD * 1.05 ** np.arange(20), 2)
COVERAGE, CLASS_COVERAGE = 0.94, 0.88  # how often a verdict must include the true class
FAMILIAR = 0.97  # the share of held-out slides that count as familiar
MIXING_PENALTY = 30.0  # the penalty on letting one class's evidence count for another


class HeldOutCase(NamedTuple):
    """A held-out slide, or a part of one."""

    patches: Patches
    truth: int  # among the diagnoses
    patient: int
    whole: bool


class HeldOutCases(NamedTuple):
    cases: Sequence[HeldOutCase]
    diagnoses: tuple[str, ...]
    diagnostic: np.ndarray  # which of the patches' classes are diagnoses
    novelty_limit: float


def _informative_slides(sample: Sample) -> Iterator[tuple[np.ndarray, int, int]]:
    """The slides that show how far a diagnosis can be trusted, each with its patient.

    Fields of view with no slide or patient may all come from one patient, who is then on both
    sides of every fold. So they count as one patient, and only if their diagnosis has no other.
    """
    patients, slides = sample.groups("patient"), list(sample.by_slide())
    loose = np.array([is_loose_field(s.row, s.facts) for s in sample.sources])[sample.source]
    supported = {truth for index, truth in slides if not loose[index[0]]}
    for index, truth in slides:
        if not loose[index[0]]:
            yield index, truth, int(patients[index[0]])
        elif truth not in supported:
            yield index, truth, -1 - truth


def held_out_cases(sample: Sample, patches: Patches, seed: int) -> list[HeldOutCase]:
    """Each slide whole, and parts of it from one patch up, which stand for drawn regions."""
    rng, cases = np.random.default_rng(seed), []
    patch_area = (sample.geometry.patch_um / 1e3) ** 2
    for index, truth, patient in _informative_slides(sample):
        cases.append(HeldOutCase(patches.take(index), truth, patient, whole=True))
        for count in (1, 1, 2, 4, 16):
            if count < len(index):
                centre = rng.choice(index)
                distances = np.abs(sample.corners[index] - sample.corners[centre]).max(axis=1)
                elsewhere = sample.source[index] != sample.source[centre]
                part = patches.take(index[np.lexsort((distances, elsewhere))[:count]])
                if count == 1:
                    part = part._replace(areas=np.minimum(part.areas, patch_area))
                cases.append(HeldOutCase(part, truth, patient, whole=False))
    if not cases:
        raise OvarianError("No slide has one diagnosis throughout; train with --task tissue.")
    return cases


def choose_aggregator(evidence: HeldOutCases, aggregator: Aggregator) -> Aggregator:
    """The first of its candidates, or the best of those that beat that by a standard error."""
    slides = [case for case in evidence.cases if case.whole]
    logs = [diagnosis_logs(case.patches.probabilities, evidence.diagnostic) for case in slides]
    candidates = aggregator.candidates(logs, np.array([case.truth for case in slides]))
    if len(candidates) == 1:
        return candidates[0]
    losses = np.array([slide_losses(evidence, one) for one in candidates])
    clear = [clearly_lower(one, losses[0]) for one in losses]
    return candidates[int(np.argmax((losses[0] - losses).mean(axis=1) * clear))]


def slide_losses(evidence: HeldOutCases, aggregator: Aggregator) -> np.ndarray:
    """The log loss of each whole slide, after calibration."""
    pooled = _PooledCases(evidence, aggregator)
    probabilities = calibrated(_fitted(pooled), pooled.logs, pooled.areas)
    return -np.vecdot(pooled.targets, np.log(probabilities + 1e-12))[pooled.whole]


def calibrate(
    evidence: HeldOutCases, aggregator: Aggregator, confounded: tuple[str, ...] = ()
) -> Calibration:
    """The probabilities, and the rules for whole slides and for smaller regions."""
    pooled = _PooledCases(evidence, aggregator)
    calibration = _fitted(pooled).model_copy(update={"confounded_with_site": confounded})
    areas, whole = pooled.areas, pooled.whole
    slides_from = float(np.quantile(areas[whole], 0.02, method="lower"))
    bands = [(slides_from, whole)]
    if slides_from > calibration.areas_mm2[0] and not whole.all():
        small = areas <= max(slides_from, np.quantile(areas[~whole], 0.25))
        bands.insert(0, (calibration.areas_mm2[0], small))
    rules = tuple(_rules(start, calibration, pooled, band) for start, band in bands)
    return calibration.model_copy(update={"rules": rules})


class _PooledCases:
    """The aggregate of each case, as columns."""

    def __init__(self, evidence: HeldOutCases, aggregator: Aggregator) -> None:
        cases, self.diagnoses, diagnostic, novelty_limit = evidence
        results = [aggregate(case.patches, diagnostic, novelty_limit, aggregator) for case in cases]
        # A whole slide counts even if no tumour was found in it.
        kept = [
            (result.logs, result.area or case.patches.areas.sum(), result.novelty, *case[1:])
            for result, case in zip(results, cases, strict=True)
            if result.area or case.whole
        ]
        columns = map(np.array, zip(*kept, strict=True))
        self.logs, self.areas, self.novelty, self.truth, self.patients, self.whole = columns
        self.targets = soft_targets(self.truth, len(self.diagnoses), len(set(self.patients)))
        self.aggregator = aggregator


def _fitted(pooled: _PooledCases) -> Calibration:
    """A calibration without rules yet."""
    from scipy.optimize import minimize

    whole, targets, size = pooled.whole, pooled.targets, len(pooled.diagnoses)
    counts = np.bincount(pooled.truth[whole], minlength=size)
    priors = np.log((counts + 1) / (counts + 1).sum())
    weights = np.where(whole, 1, 0.5 * whole.sum() / max((~whole).sum(), 1))
    least, most = np.quantile(pooled.areas, [0.01, 0.99], method="nearest").tolist()
    spans = np.log(np.clip(pooled.areas, least, most) / least)
    centred = pooled.logs - pooled.logs.mean(axis=1, keepdims=True)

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
                (leads.T @ errors).ravel() + 2 * MIXING_PENALTY * mixing,
            ]
        )
        penalty = shifts @ shifts + MIXING_PENALTY * mixing @ mixing
        return penalty - weights @ np.vecdot(targets, logs), gradient

    free = size + size * size
    bounds = [(0, 0.5), (-4, 2)] + [(None, None)] * free
    values = minimize(loss, np.zeros(2 + free), jac=True, bounds=bounds).x
    matrix = np.exp(values[1]) * (np.eye(size) + values[2 + size :].reshape(size, size))
    return Calibration.model_construct(
        aggregator=pooled.aggregator,
        matrix=tuple(map(tuple, matrix.tolist())),
        growth=float(values[0]),
        biases=tuple((priors + values[2 : 2 + size]).tolist()),
        areas_mm2=(least, most),
        frequencies=dict(zip(pooled.diagnoses, (counts / counts.sum()).tolist(), strict=True)),
        rules=(),
    )


def _rules(start: float, calibration: Calibration, pooled: _PooledCases, band: np.ndarray) -> Rules:
    diagnoses = pooled.diagnoses
    probabilities = calibrated(calibration, pooled.logs, pooled.areas)[band]
    truth, patients = pooled.truth[band], pooled.patients[band]
    leader, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    right = leader == truth
    usual = float(np.median(pooled.novelty[band])) or 1.0
    leads = lead(calibration, probabilities, pooled.novelty[band] / usual)
    lead_at, called = {}, np.zeros(len(truth), bool)
    for k, name in enumerate(diagnoses):
        if name in calibration.confounded_with_site or is_other(name):
            continue
        for needed in LEADS:
            calls = (leader == k) & (confidence >= LEAST_PROBABILITY) & (leads >= needed)
            if len(set(patients[calls])) >= FEWEST_CALLED and right[calls].mean() >= RIGHT:
                lead_at[name] = float(needed)
                called |= calls
                break

    # Conformal thresholds. They make no difference to whether a call is right.
    held = np.where(called, np.where(right, 1.0, 0.0), probabilities[np.arange(len(truth)), truth])
    overall = _kept_above(held, COVERAGE)
    possible_at = [
        min(overall, _kept_above(held[truth == k], CLASS_COVERAGE)) for k in range(len(diagnoses))
    ]
    return Rules(
        from_mm2=start,
        call_at=dict.fromkeys(lead_at, LEAST_PROBABILITY),
        lead_at=lead_at,
        usual_novelty=usual,
        possible_at=dict(zip(diagnoses, possible_at, strict=True)),
        novelty_limit=novelty_limit(pooled.novelty[band], FAMILIAR),
        cases=len(truth),
        calls={name: int((leader[called] == k).sum()) for k, name in enumerate(diagnoses)},
        right_calls={n: int((leader[called & right] == k).sum()) for k, n in enumerate(diagnoses)},
        coverage=float(np.where(called, right, held >= np.array(possible_at)[truth]).mean()),
    )


def _kept_above(values: np.ndarray, coverage: float) -> float:
    """The threshold that a new value reaches with this probability; 0 if there are too few."""
    missed = int((1 - coverage) * (len(values) + 1))
    return float(np.sort(values)[missed - 1]) if missed else 0.0
