"""Each class's share of the tissue, as the dock, the summary and the report give it."""

from napari_ovarian.diagnosis.result import Result


def share_of(result: Result, name: str) -> float:
    """From 0 to 1, of the tissue that was assessed. That includes what is unfamiliar."""
    return result.composition.get(name, 0.0) / result.area_mm2 if result.area_mm2 else 0.0


def largest_first(result: Result) -> list[str]:
    """The classes that have any area."""
    present = (name for name, mm2 in result.composition.items() if mm2)
    return sorted(present, key=lambda name: -result.composition[name])
