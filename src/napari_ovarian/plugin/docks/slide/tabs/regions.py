"""The Regions tab: the drawing tools, and the table of regions."""

import math

from qtpy.QtWidgets import QCheckBox, QWidget

from napari_ovarian.diagnosis.drawn_tumour import outlines_tumour
from napari_ovarian.diagnosis.result import Result
from napari_ovarian.percentages import as_percent
from napari_ovarian.plugin.camera import SlideCamera
from napari_ovarian.plugin.docks.drawing_tools import DRAWING, EDITING, ToolButtons
from napari_ovarian.plugin.docks.wording import TISSUE_MODEL, area
from napari_ovarian.plugin.layers.outlines import headline
from napari_ovarian.plugin.layers.regions import RegionsLayer
from napari_ovarian.plugin.slide_state import SlideState
from napari_ovarian.plugin.widgets.basic import Text, button, column, keep_updated, row
from napari_ovarian.plugin.widgets.table import RowTable, TableRow

AREA_COLUMN = 2  # This and those after it cannot be edited.
EMPTY = "Choose a shape above, and draw a region on the slide."
HINT = (
    "Untick a region to exclude its tissue from all results. Double-click its name or class to "
    "change it, or its findings to zoom to it."
)


class RegionsTab(QWidget):
    def __init__(self, state: SlideState, layer: RegionsLayer, camera: SlideCamera) -> None:
        super().__init__()
        self._state, self._camera = state, camera
        self.drawing, self.editing = ToolButtons(layer, DRAWING), ToolButtons(layer, EDITING)
        self.delete = button("Delete", state.delete_subject, "Delete the selected region (Delete)")
        self.undo = button("Undo", state.undo, "Undo the last change to regions or marks (Ctrl+Z)")
        self.table = table = RowTable(
            ["Name", "Class", "mm²", "Findings"], [80, 54, 40], AREA_COLUMN
        )
        self.tumour = QCheckBox("Treat the selected region as tumour")
        self.tumour.setToolTip("Subtype all of it, even where the model found no tumour")
        self.hint = Text(style="small")
        edits = row(self.editing, self.delete, self.undo)
        for place, share in enumerate((2, 1, 1)):
            edits.setStretch(place, share)
        column(self, self.drawing, edits, table, self.tumour, self.hint, margin=4)

        self.tumour.clicked.connect(self._label_as_tumour)
        table.edited.connect(self._on_edit)
        table.chosen.connect(state.set_subject)
        table.cellDoubleClicked.connect(self._zoom_to)
        state.subject_changed.connect(self._update_selection)
        keep_updated(self._update, state.result_changed, state.marks_changed)

    def _update(self) -> None:
        state = self._state
        self.table.set_rows([self._row(index) for index in range(len(state.regions))])
        no_diagnosis = state.regions and not state.model.card.diagnoses
        self.hint.set(HINT if state.regions else EMPTY, TISSUE_MODEL if no_diagnosis else "")
        self.undo.setEnabled(state.can_undo)
        self._update_selection()

    def _row(self, index: int) -> TableRow:
        state, region = self._state, self._state.regions[index]
        pixel = state.slide and state.slide.pixel_size
        mm2 = area(region.outline.area * math.prod(pixel) / 1e6) if pixel else ""
        if result := state.result_of(index):
            brief, full = _described(result)
        elif region.excluded:
            brief = full = "Excluded"
        else:
            brief = full = "Hidden until you commit" if state.blind else "Not classified yet"
        texts = state.title(index), region.label or "", mm2, brief
        return TableRow(texts, not region.excluded, full)

    def _update_selection(self) -> None:
        subject, card = self._state.subject, self._state.model.card
        index = subject if isinstance(subject, int) and not self._state.selected_mark else None
        self.table.select(index)
        region = None if index is None else self._state.regions[index]
        self.delete.setEnabled(region is not None)
        self.tumour.setVisible(card.finder is not None)
        self.tumour.setEnabled(region is not None and not region.excluded)
        self.tumour.setChecked(region is not None and outlines_tumour(region, card.diagnoses))

    def _label_as_tumour(self, tumour: bool) -> None:
        if isinstance(subject := self._state.subject, int):
            self._state.change_region(subject, label="Tumour" if tumour else None)

    def _on_edit(self, index: int, edited: TableRow) -> None:
        state, (text, label, *_) = self._state, edited.texts
        name = state.regions[index].name if text == state.title(index) else text
        # A class keeps its first spelling, so that "tumour" and "Tumour" are one class.
        others = (r.label for i, r in enumerate(state.regions) if r.label and i != index)
        known = (one for one in (*others, *state.classes) if one.casefold() == label.casefold())
        label = label if label == state.regions[index].label else next(known, label)
        state.change_region(index, name=name, label=label or None, excluded=not edited.ticked)
        self._update()

    def _zoom_to(self, index: int, place: int) -> None:
        if place >= AREA_COLUMN:
            self._camera.frame(self._state.regions[index].outline, 0.8)


def _described(result: Result) -> tuple[str, str]:
    """Any verdict, with each class that is at least 1% of the tissue; and every detail."""
    verdict = "" if result.status == "mapped" else headline(result)
    shares = {name: as_percent(share) for name, share in result.shares.items()}
    brief = [f"{name} {shares[name]}" for name, share in result.shares.items() if share >= 0.01]
    if verdict and brief:
        brief[0] = f"Area: {brief[0]}"
    reason = result.reason if verdict else ""
    lines = [verdict, reason, *result.cautions, f"{area(result.area_mm2)} mm² of tissue"]
    lines += [f"{n}: {share}, {area(result.composition[n])} mm²" for n, share in shares.items()]
    lines += [result.premise, result.note]
    return "\n".join(filter(None, [verdict, *brief])), "\n".join(filter(None, lines))
