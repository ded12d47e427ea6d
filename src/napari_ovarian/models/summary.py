"""A model's card in plain words, for the terminal, the viewer and reports."""

from napari_ovarian.models.card import Calibration, Card, TrainingData, Validation
from napari_ovarian.models.model import Model


def describe(model: Model) -> dict[str, str]:
    """Headings with their sentences."""
    card = model.card
    resolutions = " and ".join(f"{mpp:.3g}" for mpp in card.geometry.resolutions)
    lines = {
        "Model": f"{model.name}, checksum {model.checksum[:12]}",
        "Note": card.note,
        "Gives": _gives(card),
        "Classes": ", ".join(card.classes),
        "Tumour finder": tumour_finder(model),
        "Patches": f"{card.geometry.patch_um:.0f} µm, seen at {resolutions} µm per pixel",
        "Recipe": card.recipe.name,
        "Colour": card.colour,
        "Trained on": _trained_on(card.training),
        "Validation": _validation(card.validation),
        **(_calibration(card.calibration) if card.calibration else {}),
        "Credit": card.credit,
        "Finder's credit": model.finder.model.card.credit if model.finder else "",
    }
    return {heading: text for heading, text in lines.items() if text}


def tumour_finder(model: Model) -> str:
    """How a diagnosis model finds the tumour, or why it does not."""
    card = model.card
    if card.task != "diagnosis":
        return ""
    if not (model.finder and card.finder):
        because = f", because {card.no_finder_because}" if card.no_finder_because else ""
        return f"none{because}; the model was trained without one, and reads all the tissue"
    words = f"the tissue model with checksum {card.finder.checksum[:12]}"
    if note := model.finder.model.card.note:
        words += f" ({note})"
    words += f"; only the tumour is subtyped, and the rest is {', '.join(card.finder.tissues)}"
    if bland := card.finder.corrected_for:
        words += f"; it missed the tumour of {', '.join(bland)}, and learnt that from the cohort"
    return words


def _trained_on(data: TrainingData) -> str:
    parts = [f"{data.patches:,} patches of {data.slides:,} slides"]
    if data.patients:
        parts.append("patients: " + ", ".join(f"{k} {n}" for k, n in data.patients.items()))
    if data.empty_slides:
        parts.append(f"{data.empty_slides:,} more had no usable tissue")
    if data.slides_without_tumour:
        parts.append(f"{data.slides_without_tumour:,} more had too little tumour")
    if data.mpp_assumed:
        parts.append("pixel sizes were assumed")
    return "; ".join(parts)


def _gives(card: Card) -> str:
    if not card.calibration:
        return "a heatmap and tissue composition; never a diagnosis"
    called = dict.fromkeys(name for rules in card.calibration.rules for name in rules.call_at)
    if not called:
        return "differentials only: its validation is too small or too weak to support calls"
    return f"calls of {', '.join(called)}; otherwise a differential"


def _validation(validation: Validation | None) -> str:
    if validation is None:
        return "none"
    low, high = validation.interval
    return (
        f"balanced accuracy {validation.balanced_accuracy:.2f} ({low:.2f} to {high:.2f}) per "
        f"{validation.unit}, in {validation.split}; "
        + ("each site was held out" if validation.other_site else "no other site was tested")
        + ". Optimistic, since the same patients chose the settings"
        + ("" if validation.names_patients else " and the cohort names no patients")
        + "; `evaluate` gives a figure that is not."
    )


def _calibration(calibration: Calibration) -> dict[str, str]:
    least, most = calibration.areas_mm2
    shares = ", ".join(f"{name} {share:.0%}" for name, share in calibration.frequencies.items())
    lines = {
        "Validated for": f"{least:.3g} to {most:.3g} mm² of tissue, and frequencies of {shares}",
        "Pooling": "decisive patches count more" if calibration.focus else "plain geometric mean",
    }
    for rules in calibration.rules:
        calls = ", ".join(
            f"{name} called from {at:.0%} (right in {rules.right_calls[name]} of "
            f"{rules.calls[name]})"
            for name, at in rules.call_at.items()
        )
        calls = calls or "no calls"
        lines[f"From {rules.from_mm2:.3g} mm²"] = (
            f"{calls}; the verdict held the truth in {rules.coverage:.0%} of {rules.cases} cases"
        )
    return lines
