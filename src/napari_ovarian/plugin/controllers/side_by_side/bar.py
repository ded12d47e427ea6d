"""The bar below slides that are side by side, which says how well they are aligned."""

from qtpy.QtWidgets import QCheckBox, QFrame, QSizePolicy

from napari_ovarian.plugin.controllers.panes import Panes
from napari_ovarian.plugin.controllers.side_by_side.alignments import Alignments
from napari_ovarian.plugin.controllers.side_by_side.borrowing import Borrowing
from napari_ovarian.plugin.controllers.side_by_side.correcting import Correcting
from napari_ovarian.plugin.controllers.side_by_side.linking import Fit, Linking
from napari_ovarian.plugin.pane import Pane
from napari_ovarian.plugin.widgets.basic import STYLES, Text, button, column, keep_updated, row

SENTENCES = {
    Fit.NO_PIXEL_SIZE: "A slide cannot move with the others until its pixel size is given.",
    Fit.NONE: "Not aligned: no matching tissue was found. The slides may be from different "
    "blocks, or cut far apart.",
    Fit.WAITING: "Aligning the sections…",
    Fit.UNSURE: "Unsure of the alignment here: little of the tissue in view could be matched.",
    Fit.SURE: "The sections are aligned.",
}
HOW_TO_CORRECT = (
    "Click the same feature on each slide. If a slide is rotated or mirrored, click three "
    "features that are far apart."
)


class AlignmentBar(QFrame):
    def __init__(self, panes: Panes) -> None:
        super().__init__()
        self._panes = panes
        self.alignments = alignments = Alignments(panes)
        self.linking = linking = Linking(panes, alignments)
        self.borrowing = Borrowing(panes, alignments)
        self.correcting = correcting = Correcting(panes, alignments, linking)
        self.linked, self.status = QCheckBox("Move together"), Text()
        self.linked.clicked.connect(linking.switch)
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.correct = button("Correct…", correcting.begin, "Align the slides with a few clicks")
        self.undo = button("Undo", correcting.undo, "Remove the last point")
        self.reset = button("Reset", correcting.reset, "Forget all corrections of these slides")
        self.cancel = button("Cancel", correcting.cancel)
        self.done = button("Done", correcting.finish, "Each slide needs the same number of points")
        buttons = self.correct, self.undo, self.reset, self.cancel, self.done
        column(self, row(self.linked, self.status, *buttons, stretch=self.status), margin=2)
        self.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 12)
        panes.grid.add_bar(self)
        panes.added.connect(self._watch)
        self._watch(panes.first)
        keep_updated(self._update, panes.changed, linking.changed, correcting.changed)

    def _watch(self, pane: Pane) -> None:
        for part in self.alignments, self.linking, self.borrowing, self.correcting:
            part.watch(pane)

    def _update(self) -> None:
        shown, fits, correcting = self._panes.shown, self.linking.fits, self.correcting
        worst = next((fit for fit in Fit if fit in fits.values()), Fit.WAITING)
        self.linked.setChecked(self.linking.on)
        self.status.set(HOW_TO_CORRECT if correcting.on else SENTENCES[worst])
        calm = correcting.on or worst in (Fit.SURE, Fit.WAITING)
        self.status.setStyleSheet(STYLES["plain" if calm else "warning"])
        for title, pane in zip(self._panes.grid.titles, shown, strict=False):
            title.set_remark(fits.get(pane, Fit.SURE).value)
        for widget in self.linked, self.correct:
            widget.setVisible(not correcting.on)
        for widget in self.undo, self.cancel, self.done:
            widget.setVisible(correcting.on)
        self.reset.setVisible(correcting.on and correcting.can_reset)
        self.correct.setEnabled(not {Fit.WAITING, Fit.NO_PIXEL_SIZE} & set(fits.values()))
        self.undo.setEnabled(correcting.can_undo)
        self.done.setEnabled(correcting.complete)
