"""The Model card tab: a model's description, with the confusion matrix of its validation."""

from collections.abc import Sequence
from html import escape

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QTextBrowser, QWidget

from napari_ovarian.models.card import Validation
from napari_ovarian.models.model import Model
from napari_ovarian.models.summary import describe
from napari_ovarian.plugin.slide_state import SlideState
from napari_ovarian.plugin.widgets.basic import STYLES, button, column, keep_updated
from napari_ovarian.plugin.widgets.matrix import matrix_html


class CardTab(QWidget):
    """It shows the model in use, or one that has just been trained."""

    def __init__(self, state: SlideState) -> None:
        super().__init__()
        self._state = state
        self.use = button("Use this model", self._use)
        self.text = QTextBrowser()
        self.text.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        column(self, self.use, self.text, margin=4)
        keep_updated(self._update, state.model_changed)

    def show_model(self, model: Model, remarks: Sequence[str] = ()) -> None:
        """The remarks come from its training. They may name slides, so the model omits them."""
        self.model = model
        self.use.setVisible(model is not self._state.model)
        parts = []
        for heading, text in describe(model).items():
            parts.append(f"<p><b>{escape(heading)}:</b> {escape(text)}</p>")
            if heading == "Measured on" and model.card.validation:
                parts.append(_matrix(model.card.validation))
        notes = [f'<p style="{STYLES["warning"]}">{escape(remark)}</p>' for remark in remarks]
        self.text.setHtml("".join([*notes, *parts]))

    def _update(self) -> None:
        self.show_model(self._state.model)

    def _use(self) -> None:
        self._state.set_model(self.model)


def _matrix(validation: Validation) -> str:
    unit = {"slide": "Slides", "patch": "Patches"}[validation.unit]
    return (
        f"<p><b>{unit} in validation:</b> each row is a reference label, and each column is the "
        "class that the model found most likely.</p>"
        + matrix_html(validation.classes, validation.confusion)
    )
