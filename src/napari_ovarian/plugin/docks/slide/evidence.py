"""The fields that speak most for the leading class and for its rival."""

from collections.abc import Sequence

import numpy as np
import shapely
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QWidget

from napari_ovarian.diagnosis.evidence import Field, evidence
from napari_ovarian.diagnosis.result import Result
from napari_ovarian.parallel import Progress
from napari_ovarian.plugin.docks.slide import wording
from napari_ovarian.plugin.widgets import HEADING, Gallery, column, show_text, text_label
from napari_ovarian.plugin.workstation import Workstation
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide

Thumbnail = tuple[np.ndarray, str, Field]


def thumbnails(slide: Slide, fields: Sequence[Field], named: bool = False) -> list[Thumbnail]:
    return [
        (
            slide.picture(*field.box, 2 * Gallery.SIDE),
            field.label if named else wording.percent(field.probability),
            field,
        )
        for field in fields
    ]


class EvidencePage(QWidget):
    """It looks for evidence only while it is on show, or when a key asks for the next field."""

    def __init__(self, station: Workstation) -> None:
        super().__init__()
        self._station = station
        self.hint = text_label()
        self.headings = [text_label(style=HEADING) for _ in range(2)]
        self.galleries = [Gallery() for _ in range(2)]
        self.fields: list[Field] = []
        self._result: Result | None = None
        self._asked = False
        self._step = 0
        pairs = (part for pair in zip(self.headings, self.galleries, strict=True) for part in pair)
        column(self, self.hint, *pairs).addStretch()
        for gallery in self.galleries:
            gallery.chosen.connect(station.show_field)
        for signal in station.result_changed, station.subject_changed, station.blind_changed:
            signal.connect(self._follow)
        self._clear()

    def step(self, step: int) -> None:
        """Go to the next or the previous field."""
        station = self._station
        if not self.fields:
            self._step = step
            self._look()
        elif station.field in self.fields:
            place = self.fields.index(station.field) + step
            station.show_field(self.fields[place % len(self.fields)])
        else:
            station.show_field(self.fields[min(step, 0)])

    def showEvent(self, event: QShowEvent | None) -> None:
        self._follow()

    @property
    def _subject(self) -> int | None:
        """A view has no evidence of its own, since going there would change the view."""
        return self._station.subject if isinstance(self._station.subject, int) else None

    def _follow(self) -> None:
        result = self._station.shown("slide" if self._subject is None else self._subject)
        if result is None or result != self._result:
            self._result = result
            self._clear()
        if self.isVisible():
            self._look()

    def _clear(self) -> None:
        station, result = self._station, self._result
        station.jobs.cancel("evidence")
        self._asked, self._step = False, 0
        self._show({})
        if station.blind:
            hint = wording.BLIND
        elif result is None:
            hint = "Classify the slide or draw a region, and the most telling fields stand here."
        elif not result.probabilities:
            hint = f"There is no evidence to show. {result.reason}"
        else:
            title = station.title("slide" if self._subject is None else self._subject)
            hint = f"{title}. Click a field to go there, or press E for the next."
        self.hint.setText(hint)

    def _look(self) -> None:
        station, result, analysis = self._station, self._result, self._station.analysis
        if self._asked or result is None or analysis is None:
            return
        self._asked, regions = True, list(station.regions)
        if self._subject is not None:
            whole = shapely.box(0, 0, *analysis.slide.shape)
            regions.append(Region(whole - regions[self._subject].outline, excluded=True))

        def work(progress: Progress) -> dict[str, list[Thumbnail]]:
            found = evidence(analysis, result, regions, count=8)
            return {name: thumbnails(analysis.slide, fields) for name, fields in found.items()}

        station.jobs.start("evidence", work, self._show)

    def _show(self, found: dict[str, list[Thumbnail]]) -> None:
        groups = [*found.items(), ("", []), ("", [])]
        for heading, gallery, (name, pictures) in zip(
            self.headings, self.galleries, groups, strict=False
        ):
            text = f"Most like {name}" if pictures else f"No field looks most like {name}."
            show_text(heading, text * bool(name))
            gallery.show_pictures(pictures)
        self.fields = [field for pictures in found.values() for *_, field in pictures]
        step, self._step = self._step, 0
        if step and self.fields:
            self.step(step)
