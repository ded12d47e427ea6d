"""The optional items of a report, such as the site and the stage."""

from typing import ClassVar, Self

from pydantic import model_validator

from napari_ovarian.models.recipe import Record
from napari_ovarian.reading.settings.file import LabSettings, Words, require_different


class ItemChoices(Record):
    name: Words
    choices: tuple[Words, ...] = ()


class ReportItems(LabSettings):
    file_name: ClassVar[str] = "report-items.toml"
    items: tuple[ItemChoices, ...] = ()

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        require_different(item.name for item in self.items)
        return self

    def in_order(self, answers: dict[str, str]) -> dict[str, str]:
        """An answer to an item that has since been removed comes last."""
        return {i.name: answers[i.name] for i in self.items if i.name in answers} | answers
