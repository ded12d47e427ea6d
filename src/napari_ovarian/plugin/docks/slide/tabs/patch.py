"""The Patch tab: why one patch has its class, and the patches that are most similar to it."""

from collections import Counter
from typing import Any

import numpy as np
from PIL import Image
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QLabel, QWidget
from superqt.utils import qdebounced

from napari_ovarian.diagnosis import evidence
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.exports.colours import legend
from napari_ovarian.parallel import Progress
from napari_ovarian.percentages import as_probability
from napari_ovarian.plugin.camera import SlideCamera
from napari_ovarian.plugin.docks.wording import BLIND
from napari_ovarian.plugin.layers.selected_patch import SelectedPatch
from napari_ovarian.plugin.slide_state import SlideState
from napari_ovarian.plugin.widgets.basic import Text, column, keep_updated, pixmap, row
from napari_ovarian.plugin.widgets.gallery import PICTURE_PX, Gallery, Thumbnail
from napari_ovarian.plugin.widgets.legend import Legend, LegendEntry

STILL_MS = 150  # The pointer must be still for this long before its patch is explained.
HINT = "Point at the heatmap to see a patch's probabilities. Click to find similar patches."


class PatchTab(QWidget):
    def __init__(self, state: SlideState, selected: SelectedPatch, camera: SlideCamera) -> None:
        super().__init__()
        self._state, self._selected = state, selected
        self._cell: evidence.Cell | None = None
        self.heading, self.caption, self.classes = Text(), Text(style="small"), Text()
        self.plain, self.highlighted, self.probabilities = QLabel(), QLabel(), Legend()
        self.similar, self.examples = Gallery(), Gallery()
        pictures = row(self.plain, self.highlighted)
        pictures.addStretch()
        column(
            self,
            *(self.heading, self.probabilities, pictures, self.caption),
            *(self.similar, self.examples, self.classes),
        ).addStretch()
        self._explain_when_still = qdebounced(self._explain, STILL_MS)
        self.similar.chosen.connect(selected.go_to)
        camera.pointed.connect(self._on_point)
        camera.clicked.connect(self._on_click)
        keep_updated(self._update, selected.changed)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._update()

    def _cell_at(self, position: np.ndarray) -> evidence.Cell | None:
        """None unless it is classified and this tab is visible."""
        analysis = self._state.analysis
        if analysis and self.isVisible() and (cell := analysis.map.grid.cell_at(*position)):
            return cell if analysis.map.state[cell] in (State.MAPPED, State.UNFAMILIAR) else None
        return None

    def _on_point(self, position: np.ndarray) -> None:
        if self._selected.patch is None and (cell := self._cell_at(position)) != self._cell:
            self._show(cell)

    def _on_click(self, position: np.ndarray) -> None:
        analysis, cell, patch = self._state.analysis, self._cell_at(position), self._selected.patch
        if cell and analysis and not (patch and patch.cell == cell):
            self._selected.select(evidence.patch_at(analysis, cell))
        elif patch:
            self._selected.select(None)

    def _show(self, cell: evidence.Cell | None) -> None:
        analysis, self._cell = self._state.analysis, cell
        self._state.jobs.cancel("influence")
        for picture in self.plain, self.highlighted:
            picture.clear()
            picture.setFixedSize(PICTURE_PX, PICTURE_PX if cell else 0)
        self.caption.set("")
        if cell is None or analysis is None:
            self.heading.set(BLIND if self._state.blind else HINT)
            self.probabilities.set_entries([])
            return
        heading = "The patch under the pointer."
        if self._selected.patch:
            heading = "The selected patch. Click it again to deselect it."
        if analysis.map.state[cell] == State.UNFAMILIAR:
            heading += " It is unlike the training tissue, so these probabilities are unreliable."
        self.heading.set(heading)
        shares, entries = analysis.map.probabilities[cell], legend(analysis.map.classes)
        ranked: list[int] = np.argsort(-shares)[:5].tolist()
        self.probabilities.set_entries(
            [LegendEntry(*entries[i], shares[i], as_probability(shares[i])) for i in ranked]
        )
        self._explain_when_still()

    def _explain(self) -> None:
        analysis, cell = self._state.analysis, self._cell
        if analysis is None or cell is None:
            return
        label = evidence.patch_at(analysis, cell).label

        def show(pictures: tuple[np.ndarray, np.ndarray]) -> None:
            self.plain.setPixmap(pixmap(pictures[0]))
            self.highlighted.setPixmap(pixmap(pictures[1]))
            self.caption.set(f"On the right, the brighter areas are those that support {label}.")

        self._state.jobs.start("influence", lambda _: _highlighted(analysis, cell), show)

    def _update(self) -> None:
        patch, analysis = self._selected.patch if self.isVisible() else None, self._state.analysis
        self._state.jobs.cancel("similar")
        self._show(patch.cell if patch else None)
        self._show_similar(([], []))
        if patch and analysis:

            def work(progress: Progress) -> tuple[list[Thumbnail], list[Any]]:
                found = evidence.similar_patches(analysis, patch.cell, 4)
                similar = [(analysis.slide.picture(*p.box, PICTURE_PX), p.label, p) for p in found]
                return similar, evidence.similar_examples(analysis, patch.cell, 4)

            self._state.jobs.start("similar", work, self._show_similar)

    def _show_similar(self, found: tuple[list[Thumbnail], list[Any]]) -> None:
        similar, examples = found
        self.similar.set(similar, "Most similar patches on this slide")
        pictured = [(picture, label, None) for label, picture in examples if picture is not None]
        self.examples.set(pictured, "Most similar training patches")
        counts = Counter(label for label, picture in examples if picture is None)
        classes = ", ".join(f"{n} labelled {label}" for label, n in counts.most_common())
        self.classes.set(
            f"Most similar training patches (not pictured): {classes}." if counts else ""
        )


def _highlighted(analysis: Analysis, cell: evidence.Cell) -> tuple[np.ndarray, np.ndarray]:
    """A patch, and a copy that is darkened wherever it did not support the patch's class."""
    picture = analysis.slide.picture(*evidence.patch_at(analysis, cell).box, PICTURE_PX)
    weights = np.maximum(evidence.influence(analysis, cell), 0).astype(np.float32)
    weights = Image.fromarray(weights / (weights.max() or 1))
    light = np.asarray(weights.resize(picture.shape[1::-1], Image.Resampling.BILINEAR))
    return picture, (picture * (0.3 + 0.7 * np.sqrt(light)[..., None])).astype(np.uint8)
