"""The immunostain panel, as advice that never reaches the model.

The default's sources are in docs/stain-sources.md; change the two together.
"""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

from pydantic import Field, model_validator

from napari_ovarian.models.recipe import Record
from napari_ovarian.models.subtypes import subtype_code
from napari_ovarian.reading.settings.file import LabSettings, Words, require_different
from napari_ovarian.text import listed

UNCLEAR = "equivocal", "failed"


class Marker(Record):
    name: Words
    other_names: tuple[Words, ...] = ()
    first_line: bool = False
    results: tuple[Words, ...] = ("positive", "negative")
    groups: dict[Words, tuple[Words, ...]] = Field(default_factory=dict)
    usual: dict[Words, Words] = Field(default_factory=dict)  # a result or a group, by diagnosis
    often_otherwise: tuple[Words, ...] = ()  # diagnoses in which an exception is no surprise

    @model_validator(mode="after")
    def _results_are_known(self) -> Self:
        for name in (*self.usual.values(), *self.groups):
            self.require_known(name)
        return self

    def require_known(self, result: str) -> None:
        if unknown := set(self.meaning(result)) - {*self.results, *UNCLEAR}:
            raise ValueError(f"{min(unknown)!r} is not a result of {self.name}")

    @property
    def choices(self) -> list[str]:
        return list(dict.fromkeys([*self.results, *UNCLEAR]))

    def meaning(self, name: str) -> tuple[str, ...]:
        """The results that the name of a result or a group stands for."""
        return self.groups.get(name, (name,))

    def usual_in(self, diagnosis: str) -> str | None:
        return next((r for name, r in self.usual.items() if _key(name) == _key(diagnosis)), None)


class Prompt(Record):
    diagnoses: tuple[Words, ...]
    results: dict[Words, Words] = Field(default_factory=dict)
    markers: tuple[Words, ...] = ()
    text: str

    def is_about(self, diagnosis: str) -> bool:
        return any(
            _key(name) == _key(diagnosis) or re.search(rf"\b{re.escape(name)}\b", diagnosis, re.I)
            for name in self.diagnoses
        )

    @property
    def advice(self) -> str:
        return f"{self.text} Suggested: {listed(self.markers)}." if self.markers else self.text


class StainPanel(LabSettings):
    file_name: ClassVar[str] = "panel.toml"
    caveat: str = ""
    markers: tuple[Marker, ...]
    prompts: tuple[Prompt, ...] = ()

    @model_validator(mode="after")
    def _markers_are_known(self) -> Self:
        require_different(names := [marker.name for marker in self.markers])
        for prompt in self.prompts:
            if unknown := {*prompt.markers, *prompt.results} - {*names}:
                raise ValueError(f"a prompt names {min(unknown)!r}, which is not a marker")
            for name, result in prompt.results.items():
                self.marker(name).require_known(result)
        return self

    def marker(self, name: str) -> Marker:
        """By any of its names. One that is not in the panel is simply positive or negative."""
        by_name = {_letters(other): one for one in self.markers for other in one.other_names}
        by_name |= {_letters(one.name): one for one in self.markers}
        return by_name.get(_letters(name)) or Marker(name=name[:200])

    def separating(self, differential: Sequence[str], first_line: bool = True) -> dict[str, str]:
        """The markers that tell some of these diagnoses apart, each with what to expect."""
        names, advice = self.covered(differential), {}
        for marker in self.markers:
            usual = {name: marker.usual_in(name) for name in names}
            results = dict.fromkeys(filter(None, usual.values()))
            if marker.first_line == first_line and len(results) > 1:
                expected = [
                    f"{result} in {listed(name for name in names if usual[name] == result)}"
                    for result in results
                ]
                advice[marker.name] = f"Usually {', and '.join(expected)}."
                if either := [name for name in names if not usual[name]]:
                    advice[marker.name] += f" In {listed(either)} it may be either."
        return advice

    def covered(self, diagnoses: Sequence[str]) -> list[str]:
        """Those of which the panel knows something, each once."""
        names = dict.fromkeys(subtype_code(name) or name for name in diagnoses)
        return [name for name in names if any(marker.usual_in(name) for marker in self.markers)]

    def unusual(self, diagnosis: str, results: Mapping[str, str]) -> list[str]:
        """A sentence for each result that goes against a diagnosis. An unclear one never does."""
        return [
            f"The {marker.name} result ({result}) is unusual for {diagnosis}, which is usually "
            f"{marker.name} {usual}."
            for marker in self.markers
            if (usual := marker.usual_in(diagnosis))
            and (result := results.get(marker.name)) in marker.results
            and result not in (*marker.meaning(usual), *UNCLEAR)
            and _key(diagnosis) not in map(_key, marker.often_otherwise)
        ]

    def prompted(self, diagnoses: Sequence[str], results: Mapping[str, str]) -> list[Prompt]:
        return [
            prompt
            for prompt in self.prompts
            if any(map(prompt.is_about, diagnoses))
            and all(results.get(m) in self.marker(m).meaning(r) for m, r in prompt.results.items())
        ]

    def flags(self, diagnosis: str, results: Mapping[str, str]) -> list[str]:
        """The unusual results, and the prompts whose markers do not all have a result yet."""
        due = (
            prompt.advice
            for prompt in self.prompted([diagnosis], results)
            if not (prompt.markers and results.keys() >= set(prompt.markers))
        )
        return [*self.unusual(diagnosis, results), *due]


def _key(diagnosis: str) -> str:
    return subtype_code(diagnosis) or diagnosis.casefold()


def _letters(marker: str) -> str:
    return re.sub(r"[\W_]", "", marker.casefold())
