"""Editing the laboratory's immunostain panel, or the items of its reports."""

from qtpy.QtCore import Qt
from qtpy.QtGui import QFontDatabase
from qtpy.QtWidgets import QDialog, QPlainTextEdit, QWidget

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin.controllers.lab_settings import SettingsController
from napari_ovarian.plugin.widgets.basic import Text, button, column, row
from napari_ovarian.reading.settings.file import DEFAULTS, LabSettings

SHARED = "This is saved as {} in the review folder, for every reader of the worklist."


class SettingsDialog(QDialog):
    def __init__(
        self, parent: QWidget, title: str, settings: SettingsController, kind: type[LabSettings]
    ) -> None:
        super().__init__(parent)
        self._settings, self._kind = settings, kind
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.editor, self.problem = QPlainTextEdit(), Text(style="warning")
        self.editor.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.editor.setTabChangesFocus(True)
        self.save = button("Save", self._save)
        buttons = row(
            button("Use the default", self._reset), self.save, button("Cancel", self.reject)
        )
        self.save.setDefault(True)
        column(
            self, Text(SHARED.format(kind.file_name)), self.editor, self.problem, buttons, margin=8
        )
        self.resize(820, 600)
        try:
            self.editor.setPlainText(settings.text(kind))
        except OvarianError as error:
            self.problem.set(str(error))

    def _reset(self) -> None:
        self.editor.selectAll()  # Unlike setting the text, this can be undone.
        self.editor.insertPlainText(self._kind.text(DEFAULTS))

    def _save(self) -> None:
        try:
            self._settings.save(self._kind, self.editor.toPlainText())
        except OvarianError as error:
            self.problem.set(f"Not saved. {error}")
        else:
            self.accept()
