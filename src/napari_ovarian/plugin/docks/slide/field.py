"""The field under the cursor and what drove its class; a chosen field and those like it."""

from collections import Counter
from typing import Any

import numpy as np
from PIL import Image
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QLabel, QWidget

from napari_ovarian.diagnosis import evidence
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.exports.colours import legend
from napari_ovarian.parallel import Progress
from napari_ovarian.plugin.docks.slide import wording
from napari_ovarian.plugin.docks.slide.evidence import thumbnails
from napari_ovarian.plugin.jobs import delay
from napari_ovarian.plugin.widgets import (
    HEADING,
    SMALL,
    Bar,
    Bars,
    Gallery,
    column,
    pixmap,
    row,
    show_text,
    text_label,
)
from napari_ovarian.plugin.workstation import Workstation

SIDE = 128
REST_MS = 150  # the cursor must rest so long before its field is explained
HINT = (
    "Point at a mapped part of the slide to see why it has its class. Click to find more like it."
)
UNCLASSIFIED = {State.GLASS: "Glass", State.DAMAGED: "Damaged", State.BLURRED: "Out of focus"}


class FieldPage(QWidget):
    def __init__(self, station: Workstation, readout: QLabel) -> None:
        super().__init__()
        self._station, self._readout = station, readout
        self._cell: evidence.Cell | None = None
        self.heading, self.caption = text_label(), text_label(style=SMALL)
        self.plain, self.lit, self.bars = QLabel(), QLabel(), Bars()
        self.on_slide, self.in_training = text_label(style=HEADING), text_label(style=HEADING)
        self.similar, self.examples, self.classes = Gallery(), Gallery(), text_label()
        pictures = row(self.plain, self.lit)
        pictures.addStretch()
        column(
            self,
            *(self.heading, self.bars, pictures, self.caption, self.on_slide, self.similar),
            *(self.in_training, self.examples, self.classes),
        ).addStretch()
        self._resting = delay(self, self._explain)
        self.similar.chosen.connect(station.show_field)
        station.field_changed.connect(self._follow_chosen)
        station.microscope.pointed.connect(self._point)
        station.microscope.clicked.connect(self._click)
        self._follow_chosen()

    def showEvent(self, event: QShowEvent | None) -> None:
        self._follow_chosen()

    def _cell_at(self, position: np.ndarray) -> tuple[evidence.Cell | None, State]:
        analysis = None if self._station.blind else self._station.analysis
        if analysis is None or (cell := analysis.map.grid.cell_at(*position)) is None:
            return None, State.EMPTY
        state = State(analysis.map.state[cell])
        return cell if state in (State.MAPPED, State.UNFAMILIAR) else None, state

    def _point(self, position: np.ndarray) -> None:
        (cell, state), analysis = self._cell_at(position), self._station.analysis
        text = UNCLASSIFIED.get(state, "")
        if cell and analysis:
            field = evidence.field_at(analysis, cell)
            text = f"{field.label} {wording.percent(field.probability)}"
        self._readout.setText("Unfamiliar" if state == State.UNFAMILIAR else text)
        if self._station.field is None and cell != self._cell and self.isVisible():
            self._show(cell)

    def _click(self, position: np.ndarray) -> None:
        station, (cell, _) = self._station, self._cell_at(position)
        if not self.isVisible():
            cell = None
        if cell and station.analysis and not (station.field and station.field.cell == cell):
            station.choose_field(evidence.field_at(station.analysis, cell))
        elif station.field:
            station.choose_field(None)

    def _show(self, cell: evidence.Cell | None) -> None:
        station, analysis, self._cell = self._station, self._station.analysis, cell
        station.jobs.cancel("influence")
        for picture in self.plain, self.lit:
            picture.clear()
            picture.setFixedSize(SIDE, SIDE if cell else 0)
        self.caption.setText("")
        if cell is None or analysis is None:
            self.heading.setText(wording.BLIND if station.blind else HINT)
            self.bars.show_bars([])
            return
        heading = "The chosen field; click it to let go" if station.field else "Under the cursor"
        if analysis.map.state[cell] == State.UNFAMILIAR:
            heading += ". It is unfamiliar, so these figures mean little."
        self.heading.setText(heading)
        shares, entries = analysis.map.probabilities[cell], legend(analysis.map.classes)
        ranked: list[int] = np.argsort(-shares)[:5].tolist()
        self.bars.show_bars(
            [Bar(*entries[i], shares[i], wording.percent(shares[i])) for i in ranked]
        )
        self._resting.start(REST_MS)

    def _explain(self) -> None:
        analysis, cell = self._station.analysis, self._cell
        if analysis is None or cell is None:
            return
        label = evidence.field_at(analysis, cell).label

        def show(pictures: tuple[np.ndarray, np.ndarray]) -> None:
            for place, picture in zip((self.plain, self.lit), pictures, strict=True):
                place.setPixmap(pixmap(picture))
            self.caption.setText(f"On the right, the parts that speak for {label} are lit.")

        self._station.jobs.start("influence", lambda _: spotlit(analysis, cell), show)

    def _follow_chosen(self) -> None:
        station, field, analysis = self._station, self._station.field, self._station.analysis
        station.jobs.cancel("similar")
        self._readout.setText("")
        self._show(field.cell if field and self.isVisible() else None)
        self._show_similar(([], []))
        if field and analysis and self.isVisible():

            def work(progress: Progress) -> tuple[list[Any], list[Any]]:
                fields = evidence.similar_fields(analysis, field.cell, 4)
                examples = evidence.similar_examples(analysis, field.cell, 4)
                return thumbnails(analysis.slide, fields, named=True), examples

            station.jobs.start("similar", work, self._show_similar)

    def _show_similar(self, found: tuple[list[Any], list[Any]]) -> None:
        fields, examples = found
        pictured = [(picture, label, None) for label, picture in examples if picture is not None]
        counts = Counter(label for label, picture in examples if picture is None)
        classes = ", ".join(f"{count} of {label}" for label, count in counts.most_common())
        show_text(self.on_slide, "Most like it, in what is mapped" * bool(fields))
        show_text(self.in_training, "Most like it, among the model's examples" * bool(examples))
        show_text(self.classes, classes and f"{classes}. This model holds no pictures of them.")
        self.similar.show_pictures(fields)
        self.examples.show_pictures(pictured)


def spotlit(analysis: Analysis, cell: evidence.Cell) -> tuple[np.ndarray, np.ndarray]:
    """A field, and the same dimmed wherever it did not speak for its class."""
    picture = analysis.slide.picture(*evidence.field_at(analysis, cell).box, SIDE)
    weights = np.maximum(evidence.influence(analysis, cell), 0).astype(np.float32)
    weights = Image.fromarray(weights / (weights.max() or 1))
    light = np.asarray(weights.resize(picture.shape[1::-1], Image.Resampling.BILINEAR))
    return picture, (picture * (0.3 + 0.7 * np.sqrt(light)[..., None])).astype(np.uint8)
