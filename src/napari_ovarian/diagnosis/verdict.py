"""What may be said of a region or a slide, and no more than validation supports."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from napari_ovarian.diagnosis.aggregation import Patches, aggregate, tumour
from napari_ovarian.models.card import Calibration, Card
from napari_ovarian.models.classifiers import log_softmax
from napari_ovarian.models.diagnoses import NO_DIAGNOSIS
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.percentages import as_percent, as_probability

Status = Literal["called", "differential", "unfamiliar", "insufficient", "mapped", "failed"]

LEAST_SHARE = 0.02  # of the tissue; a finder's stray mistakes can add up to nearly this much
PREMISE = (
    "Assumes a primary ovarian carcinoma; does not assess invasion, or exclude a metastasis or a "
    "borderline tumour."
)


@dataclass(frozen=True)
class Verdict:
    status: Status
    diagnosis: str | None = None
    differential: list[str] = field(default_factory=list)  # likeliest first
    # Empty when the tissue is unfamiliar or insufficient, since they would mean nothing.
    probabilities: dict[str, float] = field(default_factory=dict)
    reason: str = ""  # why it says no more
    premise: str = ""
    too_little_tumour: bool = False  # the tissue would have sufficed
    immunostain: bool = False  # or a special stain; the status is then "unfamiliar"

    @property
    def headline(self) -> str:
        if self.diagnosis:
            return f"{self.diagnosis} ({as_probability(self.probabilities[self.diagnosis])})"
        if self.differential:
            return f"Differential: {', '.join(self.differential)}"
        if self.immunostain:
            return "Immunostain or special stain"
        if self.too_little_tumour:
            return "Too little tumour"
        words = {"unfamiliar": "Unfamiliar tissue", "insufficient": "Too little tissue"}
        return words.get(self.status, "Tissue map" if self.status == "mapped" else "Failed")


IMMUNOSTAIN = Verdict(
    "unfamiliar",
    reason="This looks like an immunostain or a special stain, and a subtype is given only for "
    "H&E. Use the H&E section of this block.",
    immunostain=True,
)


def calibrated(calibration: Calibration, logs: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Probabilities from pooled logs (n, diagnoses). Past the validated areas, nothing grows."""
    least, most = calibration.areas_mm2
    gains = (np.clip(areas, least, most) / least) ** calibration.growth
    leads = (logs - logs.mean(axis=1, keepdims=True)) * gains[:, None]
    return np.exp(log_softmax(leads @ np.array(calibration.matrix) + calibration.biases))


def judge(patches: Patches, card: Card, focal: bool = False) -> Verdict:
    """With `focal`, the tumour is known to be more than stray patches, however small its share."""
    calibration, area = card.calibration, float(patches.areas.sum())
    needed = calibration.areas_mm2[0] if calibration else 0.0
    if not area:
        size = card.geometry.patch_um
        needed = needed or (size / 1e3) ** 2
        return Verdict(
            "insufficient",
            reason=f"No patch of {size:.0f} µm fits on usable tissue here; this model needs "
            f"{needed:.3g} mm².",
        )
    if area < needed:
        return Verdict(
            "insufficient",
            reason=f"There is {area:.3g} mm² of usable tissue to analyse, and this model needs "
            f"{needed:.3g} mm².",
        )
    if calibration is None:
        logs = aggregate(patches, np.ones(len(card.classes), bool), card.novelty_limit).logs
        shares = dict(zip(card.classes, np.exp(log_softmax(logs)).tolist(), strict=True))
        return Verdict("mapped", probabilities=shares, reason=NO_DIAGNOSIS)

    opinion = aggregate(patches, card.diagnostic, card.novelty_limit, calibration.focus)
    rules = calibration.rules[0]
    rules = next((r for r in calibration.rules[::-1] if opinion.area >= r.from_mm2), rules)
    strange = patches.areas[patches.novelty > card.novelty_limit].sum() > area / 2
    unfamiliar = opinion.novelty > rules.novelty_limit
    scant, scattered = opinion.area < needed, False
    if card.finder:
        found_mm2 = patches.areas[tumour(patches.probabilities, card.diagnostic)].sum()
        scattered = not focal and found_mm2 < LEAST_SHARE * area
        if scattered or found_mm2 < needed:
            unfamiliar = strange  # a few stray patches say nothing of the slide
    if unfamiliar or (scant and strange):
        return Verdict(
            "unfamiliar",
            reason="The tissue is unlike what this model was trained on; check the organ, the "
            "stain and the pixel size.",
        )
    if scant:
        found = f"{opinion.area:.3g} mm² was recognised, and this model needs {needed:.3g} mm²"
        return _too_little_tumour(found, card)
    if scattered:
        least = as_percent(LEAST_SHARE)
        found = f"only scattered patches, under {least} of the tissue, look like tumour"
        return _too_little_tumour(found, card)

    values = calibrated(calibration, opinion.logs[None], np.array([opinion.area]))[0]
    shares = dict(zip(card.diagnoses, values.tolist(), strict=True))
    ranked = sorted(shares, key=lambda name: -shares[name])
    leader, premise = ranked[0], PREMISE if SUBTYPES.keys() & shares.keys() else ""
    if leader in calibration.confounded_with_site:
        reason = (
            f"This model does not call {leader}, because it may know it only by the stain of the "
            "site that its training slides came from."
        )
    elif not rules.call_at:
        reason = "This model's validation supports no calls on tissue of this size."
    elif leader not in rules.call_at:
        reason = f"Validation made too few right calls of {leader} for this model to call it."
    elif shares[leader] < rules.call_at[leader]:
        threshold = as_percent(rules.call_at[leader])
        reason = f"{leader} does not reach the {threshold} that a call needs."
    elif strange:
        reason = "Most of the tissue is unlike what this model was trained on."
    else:
        return Verdict("called", leader, probabilities=shares, premise=premise)
    possible = [name for name in ranked[1:] if shares[name] >= rules.possible_at[name]]
    return Verdict(
        "differential", None, [leader, *(possible or ranked[1:2])], shares, reason, premise
    )


def _too_little_tumour(found: str, card: Card) -> Verdict:
    reason = f"There is too little tumour for a subtype: {found}."
    if card.finder:
        reason += " If tumour was missed, outline it and class the region as tumour."
    return Verdict("insufficient", reason=reason, too_little_tumour=True)
