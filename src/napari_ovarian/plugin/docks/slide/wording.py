"""Findings in a pathologist's words."""

from napari_ovarian.diagnosis.result import Result
from napari_ovarian.exports.composition import largest_first, share_of
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.percentages import as_percent

BLIND = "The model's opinion is hidden until you have committed your own."
NO_DIAGNOSIS = (
    "This model maps tissue and gives no diagnosis. For a subtype, make a model from your "
    "labelled slides in the Train dock, or open one under Model."
)
PROVISIONAL = "Provisional: from a sample of the tissue, until the map is complete."


def area(mm2: float) -> str:
    decimals = sum(mm2 < limit for limit in (100, 10, 0.1)) if mm2 else 0
    return f"{mm2:,.{decimals}f}"


def percent(share: float) -> str:
    """Never a round 0 or 100, which no model can know."""
    return "<1%" if share < 0.005 else ">99%" if share > 0.995 else f"{share:.0%}"


def in_full(result: Result) -> str:
    names = [result.diagnosis] if result.diagnosis else result.differential
    return " or ".join(SUBTYPES[name].lower() for name in names if name in SUBTYPES).capitalize()


def main_classes(result: Result) -> str:
    """The two classes with the most area, in percent."""
    names = largest_first(result)[:2]
    return ", ".join(f"{name} {as_percent(share_of(result, name))}" for name in names)


def composition(result: Result) -> str:
    """The area of the tissue, and then a line for each class in it."""
    lines = [f"{area(result.area_mm2)} mm² of tissue"]
    for name in largest_first(result):
        share, mm2 = share_of(result, name), result.composition[name]
        lines.append(f"{name}: {as_percent(share)}, {area(mm2)} mm²")
    return "\n".join(lines)
