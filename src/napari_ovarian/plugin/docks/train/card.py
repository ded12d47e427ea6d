"""A model's card, with the confusion matrix of its validation."""

from collections.abc import Sequence
from html import escape

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QTextBrowser, QWidget

from napari_ovarian.models.card import Validation
from napari_ovarian.models.model import Model
from napari_ovarian.models.summary import describe
from napari_ovarian.plugin.matrix import matrix_html
from napari_ovarian.plugin.widgets import WARNING, button, column
from napari_ovarian.plugin.workstation import Workstation


class CardPage(QWidget):
    """Of the model in use, or of one that has just been trained."""

    def __init__(self, station: Workstation) -> None:
        super().__init__()
        self._station = station
        self.use = button("Use this model", self._use)
        self.text = QTextBrowser()
        self.text.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        column(self, self.use, self.text).setContentsMargins(4, 4, 4, 4)
        station.model_changed.connect(self._follow)
        self._follow()

    def show_model(self, model: Model, remarks: Sequence[str] = ()) -> None:
        """The remarks are those of its training, which may name slides and are in no file."""
        self.model = model
        self.use.setVisible(model is not self._station.model)
        parts = [
            f"<p><b>{escape(heading)}:</b> {escape(text)}</p>"
            for heading, text in describe(model).items()
        ]
        if model.card.validation:
            parts.insert(2, _matrix(model.card.validation))
        notes = [f'<p style="{WARNING}">{escape(remark)}</p>' for remark in remarks]
        self.text.setHtml("".join([*notes, *parts]))

    def _follow(self) -> None:
        self.show_model(self._station.model)

    def _use(self) -> None:
        self._station.set_model(self.model)


def _matrix(validation: Validation) -> str:
    unit = {"slide": "Slides", "patch": "Fields"}[validation.unit]
    return (
        f"<p><b>{unit} held out:</b> the label by row, and the model's first choice by column.</p>"
        + matrix_html(validation.classes, validation.confusion)
    )
