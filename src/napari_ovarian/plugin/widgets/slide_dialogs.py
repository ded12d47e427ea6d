"""Small windows about the slide itself. None of them names its file."""

import numpy as np
from magicgui.widgets import ComboBox, Container, FloatSpinBox
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLabel, QPushButton, QWidget

from napari_ovarian.plugin.widgets.basic import Text, column, pixmap
from napari_ovarian.slides.pixel_size import ALLOWED, OBJECTIVES

PICTURE_SIZE = 700, 260


class PixelSizeDialog(QDialog):
    """No value is chosen at first, so that pressing Enter cannot record a guess."""

    def __init__(self, parent: QWidget | None, mpp: float | None, source: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Pixel size")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        state = source if mpp is None else f"{mpp:g} µm, {source}"
        text = Text(
            f"This slide's pixel size is {state}.\n\nIt is needed for measuring and classifying. "
            "Choose the objective used for the scan, or type the value. It will be remembered."
        )
        usual = [(f"{name} (usually {size:g} µm)", size) for name, size in OBJECTIVES.items()]
        self.objective = ComboBox(label="Objective", choices=[("Choose…", 0.0), *usual])
        self.mpp = FloatSpinBox(label="µm per pixel", max=ALLOWED[1], step=0.05)
        self.mpp.native.setDecimals(4)
        self._form = Container(widgets=[self.objective, self.mpp])
        buttons = QDialogButtonBox()
        self.ok = QPushButton("OK")
        buttons.addButton(self.ok, QDialogButtonBox.ButtonRole.AcceptRole)
        self.ok.setEnabled(False)
        buttons.addButton("Not now", QDialogButtonBox.ButtonRole.RejectRole)
        column(self, text, self._form.native, buttons, margin=12)
        self.objective.changed.connect_setattr(self.mpp, "value", maxargs=1)
        self.mpp.changed.connect(lambda value: self.ok.setEnabled(value >= ALLOWED[0]))
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)


def pictures(parent: QWidget | None, images: dict[str, np.ndarray]) -> QDialog:
    dialog = QDialog(parent)
    dialog.setWindowTitle("Label and macro")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    form = QFormLayout(dialog)
    for name, rgb in images.items():
        label = QLabel()
        label.setPixmap(pixmap(rgb).scaled(*PICTURE_SIZE, Qt.AspectRatioMode.KeepAspectRatio))
        form.addRow(name.capitalize(), label)
    return dialog
