"""A model's card in plain words, for the terminal, the viewer and reports."""

from napari_ovarian.models.calibration import Calibration, Rules
from napari_ovarian.models.card import Card, TrainingData, Validation
from napari_ovarian.models.diagnosis_names import is_other
from napari_ovarian.models.model import Model
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.percentages import as_percent
from napari_ovarian.text import area_text, listed

_UNITS = {"slide": "slides", "patch": "patches"}
_STAGES = {
    "stain": "a correction of the stain",
    "classifier": "a change to the classifier",
    "novelty": "the limit for unfamiliar tissue",
    "calibration": "the calibration",
}


def describe(model: Model) -> dict[str, str]:
    """Headings with their text: what the model is for, how good it is, and then how it was made."""
    card = model.card
    resolutions = listed(f"{mpp:.3g}" for mpp in card.geometry.resolutions)
    lines = {
        "Purpose": _purpose(card),
        "Note": card.note,
        **_adaptation(card),
        **_accuracy(card),
        **(_verdicts(card.calibration, card) if card.calibration else {}),
        **_second_look(card),
        "Adapted on" if card.parent else "Trained on": _trained_on(card),
        "Tumour finder": tumour_finder(model),
        "Pretrained network": _network(card),
        "Patches": f"{card.geometry.patch_um:.0f} µm across, read at {resolutions} µm per pixel",
        "Colour": card.colour,
        "Model": f"{model.name}, recipe {card.recipe.name}, checksum {model.checksum[:12]}",
        "Credit": card.credit,
        "Tumour finder credit": model.finder.model.card.credit if model.finder else "",
    }
    return {heading: text for heading, text in lines.items() if text}


def tumour_finder(model: Model) -> str:
    """How a diagnosis model finds the tumour, or why it does not."""
    card = model.card
    if card.task != "diagnosis":
        return ""
    if not (model.finder and card.finder):
        because = f", because {card.no_finder_because}" if card.no_finder_because else ""
        return f"None{because}. The model reads all the tissue, whether or not it is tumour."
    note = f" ({model.finder.model.card.note})" if model.finder.model.card.note else ""
    text = (
        f"The tissue model with checksum {card.finder.checksum[:12]}{note} finds the tumour, and "
        f"only that is subtyped. The rest is mapped as {listed(card.finder.tissues, 'or')}."
    )
    if missed := card.finder.corrected_for:
        text += f" It missed {listed(missed)} at first, and was corrected on the training slides."
    return text


def _purpose(card: Card) -> str:
    if not card.calibration:
        return (
            f"Maps and measures these types of tissue: {listed(card.classes)}. It gives a "
            "heatmap, and never a diagnosis."
        )
    rules = card.calibration.rules
    if card.second_look:
        rules += card.second_look.calibration.rules
    called = [name for name in card.diagnoses if any(name in one.call_at for one in rules)]
    names = (f"{SUBTYPES[k].lower()} ({k})" if k in SUBTYPES else k for k in card.diagnoses)
    text = f"Suggests whether a slide shows {listed(names, 'or')}. "
    if others := [name for name in card.diagnoses if is_other(name) and name not in called]:
        text += f"It never calls {listed(others, 'or')}, which it can only list in a differential. "
    if not called:
        return text + "It gives differentials only, because its validation did not support calls."
    which = "any of them" if len(called) == len(card.diagnoses) else f"only {listed(called, 'or')}"
    return text + f"When confident it can call {which}. Otherwise it gives a differential."


def _adaptation(card: Card) -> dict[str, str]:
    parent, after = card.parent, card.validation
    if not (parent and after):
        return {}

    def score(value: float, interval: tuple[float, float], tested: int) -> str:
        low, high = map(as_percent, interval)
        return (
            f"Balanced accuracy {as_percent(value)} (95% confidence interval {low} to {high}), on "
            f"{tested:,} local {_UNITS[after.unit]}"
        )

    before = score(parent.balanced_accuracy, parent.interval, parent.tested) + "."
    if verdicts := parent.verdicts:
        before += (
            f" Marked as unfamiliar: {verdicts.unfamiliar:,}. Calls made: {verdicts.calls:,}. "
            f"Calls that were right: {verdicts.right_calls:,}."
        )
    now = score(after.balanced_accuracy, after.interval, sum(map(sum, after.confusion)))
    images = "slides" if card.diagnoses else "images"
    redone = listed(_STAGES[stage] for stage in parent.redone) if parent.redone else "nothing"
    return {
        "Adapted from": f"The model with checksum {parent.checksum[:12]}, which learnt from "
        f"{parent.training_slides:,} {images}. Fitted to the local slides: {redone}.",
        "Before adapting": before,
        "After adapting": f"{now}, with each patient held out in turn.",
    }


def _accuracy(card: Card) -> dict[str, str]:
    validation = card.validation
    if validation is None:
        return {"Accuracy": "This model's file records no validation."}
    units, (low, high) = _UNITS[validation.unit], map(as_percent, validation.interval)
    rows = enumerate(zip(validation.classes, validation.confusion, strict=True))
    each = ", ".join(f"{name} {_fraction(row[k], sum(row))}" for k, (name, row) in rows)
    sites = f", from {card.training.sites} laboratories" if card.training.sites > 1 else ""
    cohort = "the local cohort" if card.parent else "its own training cohort"
    return {
        "Sensitivity": f"How often its first choice was right, for the {units} of each class: "
        f"{each}. The mean, or balanced accuracy, is {as_percent(validation.balanced_accuracy)} "
        f"(95% confidence interval {low} to {high}).",
        "Measured on": f"{sum(map(sum, validation.confusion)):,} {units} of {cohort}"
        f"{sites}, each held out in turn by cross-validation ({validation.split}). "
        f"{_patients(card.training)}",
        "Limits": _limits(validation, card),
    }


def _limits(validation: Validation, card: Card) -> str:
    text = "This card's figures are optimistic: the same slides were used to choose its settings."
    if card.recipe.teacher and card.recipe.can_be_tuned and not card.parent:
        text += " The encoder was also tuned on them, without their labels."
    if not validation.names_patients:
        text += " Not every patient is named, so some may have been used both to train and to test."
    if card.parent:
        text += " They hold only for the laboratory to which it was adapted."
    elif not validation.other_site:
        text += " The model was not tested on slides from another laboratory."
    return text


def _verdicts(calibration: Calibration, card: Card) -> dict[str, str]:
    *small, whole = calibration.rules
    lines = {"Verdicts on slides": _outcomes(whole, "slides")}
    for rules in small:
        lines["Small areas"] = (
            f"Areas under {area_text(whole.from_mm2)} mm² have their own thresholds, which were "
            f"tested on parts of the same slides. {_outcomes(rules, 'areas')}"
        )
    if confounded := calibration.confounded_with_site:
        lines["Never called"] = (
            f"{listed(confounded)}. The training slides did not come from the same laboratories as "
            "those of the other diagnoses, so the model may recognise the stain and not the tumour."
        )
    least, most = calibration.areas_mm2
    weights = " Patches that clearly favour one diagnosis count more." if calibration.focus else ""
    shares = ", ".join(f"{k} {as_percent(share)}" for k, share in calibration.frequencies.items())
    cohort = "local" if card.parent else "training"
    lines["Probabilities"] = (
        f"They assume that each diagnosis is as common as in the {cohort} cohort ({shares}). They "
        f"were validated for {area_text(least)} to {area_text(most)} mm² of tissue.{weights}"
    )
    return lines


def _network(card: Card) -> str:
    if not (network := card.recipe.teacher):
        return ""
    use = "The encoder was tuned to it. " if card.recipe.can_be_tuned else ""
    licence = f"Its licence is {network.licence}" if network.licence else "Check its licence"
    return (
        f"{network.name}, SHA-256 {network.sha256[:12]}. {use}The heatmap does not need it. "
        f"{licence}, which may also limit how this model is used and shared."
    )


def _second_look(card: Card) -> dict[str, str]:
    facts, network = card.second_look, card.recipe.teacher
    if not (network and card.calibration):
        return {}
    if facts is None:
        because = card.no_second_look_because or "it was not validated at this laboratory"
        return {"Second look": f"None, because {because}."}
    low, high = map(as_percent, facts.validation.interval)
    return {
        "Second look": f"Where {network.name} is installed, it reads up to {facts.patches} patches "
        f"of each slide's tumour, and has a weight of {as_percent(facts.weight)} in the verdict. "
        "The figures above are without it. With it, the balanced accuracy was "
        f"{as_percent(facts.validation.balanced_accuracy)} ({low} to {high}). "
        f"{_outcomes(facts.calibration.rules[-1], 'slides')}"
    }


def _outcomes(rules: Rules, units: str) -> str:
    text = (
        f"The call or differential included the reference diagnosis in "
        f"{as_percent(rules.coverage)} of {rules.cases:,} {units}."
    )
    if not rules.call_at:
        return f"{text} No calls were made."
    right = ", ".join(f"{k} {rules.right_calls[k]} of {rules.calls[k]}" for k in rules.call_at)
    least = listed(f"{as_percent(needed)} for {name}" for name, needed in rules.call_at.items())
    typical = ", and tissue that is typical of the diagnosis" if rules.lead_at else ""
    return (
        f"{text} Calls made: {sum(rules.calls.values()):,}. Calls that were right: {right}. "
        f"A call needs a probability of at least {least}{typical}."
    )


def _trained_on(card: Card) -> str:
    data = card.training
    images = "slides" if card.task == "diagnosis" else "slides or fields of view"
    sentences = [f"{data.patches:,} patches from {data.slides:,} {images}."]
    if data.empty_slides:
        sentences.append(f"{data.empty_slides:,} more had no usable tissue.")
    if data.slides_without_tumour:
        sentences.append(f"{data.slides_without_tumour:,} more had too little tumour.")
    if data.patients and card.validation is None:
        sentences.append(_patients(data))
    if data.mpp_assumed:
        sentences.append("Some or all of the pixel sizes were assumed.")
    return " ".join(sentences)


def _patients(data: TrainingData) -> str:
    counts = ", ".join(f"{name} {count:,}" for name, count in data.patients.items())
    return f"Patients in each class: {counts}."


def _fraction(count: int, total: int) -> str:
    return f"{as_percent(count / total)} ({count:,} of {total:,})" if total else "not tested"
