"""The verdicts on a case's slides, taken together and set against the reader's diagnosis."""

from collections.abc import Collection, Mapping

from napari_ovarian.cohorts.rows import Labels
from napari_ovarian.diagnosis.result import Result, discordant
from napari_ovarian.diagnosis.verdict import Verdict
from napari_ovarian.models.diagnosis_names import shared_diagnosis
from napari_ovarian.text import listed


def named(verdicts: Collection[Verdict]) -> list[str]:
    """The diagnoses that the model calls or finds possible, likeliest first."""
    each = [[v.diagnosis] if v.diagnosis else v.differential for v in verdicts]
    ranked = sorted((pair for names in each for pair in enumerate(names)), key=lambda p: p[0])
    return list(dict.fromkeys(name for _, name in ranked))


def case_call(verdicts: Collection[Verdict]) -> str | None:
    """A slide's call stands for the case if no other slide disagrees."""
    if any(discordant(list(verdicts))):
        return None
    return next((verdict.diagnosis for verdict in verdicts if verdict.diagnosis), None)


def at_odds(verdicts: Mapping[str, Verdict]) -> list[str]:
    """The slides that disagree with another of the case."""
    flags = discordant(list(verdicts.values()))
    return [name for name, flag in zip(verdicts, flags, strict=True) if flag]


def against(diagnosis: str, verdicts: Mapping[str, Verdict]) -> list[str]:
    """The slides for which the model names something, but not this diagnosis."""
    return [
        slide
        for slide, verdict in verdicts.items()
        if (names := named([verdict])) and not any(same(diagnosis, name) for name in names)
    ]


def flags(diagnosis: str | None, verdicts: Mapping[str, Verdict]) -> list[str]:
    """A sentence for each kind of disagreement."""
    sentences = []
    if odd := at_odds(verdicts):
        sentences.append(f"{listed(odd)} disagree with each other.")
    if diagnosis and (slides := against(diagnosis, verdicts)):
        where = f" on {listed(slides)}" if len(verdicts) > 1 else ""
        sentences.append(f"The model disagrees with the diagnosis of {diagnosis}{where}.")
    return sentences


def cautions(results: Mapping[str, Result]) -> list[str]:
    """Where a slide's heatmap shows more than its verdict says."""
    return [
        f"{slide}: {caution}" if len(results) > 1 else caution
        for slide, result in results.items()
        for caution in result.cautions
    ]


def premise(verdicts: Collection[Verdict]) -> str:
    return max((verdict.premise for verdict in verdicts), default="")


def same(one: str, other: str) -> bool:
    spelt = Labels("diagnosis")
    return shared_diagnosis(spelt(one), spelt(other)) is not None
