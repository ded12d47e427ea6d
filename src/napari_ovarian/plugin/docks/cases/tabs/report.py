"""The Report tab: the report's optional items and its comment. They are saved as they change."""

from itertools import pairwise

from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QPlainTextEdit, QWidget
from superqt.utils import signals_blocked

from napari_ovarian.plugin.controllers.worklist import WorklistController
from napari_ovarian.plugin.docks.cases.controls import NoWheelComboBox
from napari_ovarian.plugin.docks.cases.report_controls import ReportControls
from napari_ovarian.plugin.docks.cases.settings_dialog import SettingsDialog
from napari_ovarian.plugin.widgets.basic import Text, button, column, keep_updated, scrolling
from napari_ovarian.reading.history import History
from napari_ovarian.reading.settings.report_items import ReportItems

OPTIONAL = "These are optional. Fill them in before you sign, since the signature covers them."
UNSIGNED = "These differ from what you signed. To sign them, press Amend (Read tab)."


class ReportTab(QWidget):
    def __init__(self, worklist: WorklistController) -> None:
        super().__init__()
        self._worklist = worklist
        self.answers: dict[str, NoWheelComboBox] = {}
        self._choices: dict[str, tuple[str, ...]] = {}
        self.comment, self.problem = QPlainTextEdit(), Text(style="warning")
        self.comment.setTabChangesFocus(True)
        self.comment.setFixedHeight(80)
        self.comment.setStyleSheet("QPlainTextEdit { border: 1px solid gray; }")
        self._fields, page = QWidget(), QWidget()
        self.edit = button("Edit the list of items…", self._edit)
        parts = Text(OPTIONAL, "small"), self._fields, Text("Comment"), self.comment, self.edit
        self._layout = column(page, *parts)
        self._layout.addStretch()
        self.report = ReportControls(worklist)
        column(self, scrolling(page), self.problem, self.report, margin=4)
        self.comment.textChanged.connect(self._on_comment)
        worklist.changed.connect(self._update)
        keep_updated(self._fill, worklist.case_changed, worklist.settings.changed)

    def hideEvent(self, event: QEvent | None) -> None:
        self._worklist.save()

    def _fill(self) -> None:
        """An answer to an item that the laboratory has since removed can still be changed."""
        draft = self._worklist.draft
        choices = {item.name: item.choices for item in self._worklist.settings.items.items}
        choices |= {name: () for name in draft.items if name not in choices}
        if list(choices.items()) != list(self._choices.items()):
            self._make_fields(choices)
        for name, box in self.answers.items():
            with signals_blocked(box):
                box.setCurrentIndex(0)
                box.setEditText(draft.items.get(name, ""))
        self.comment.setPlainText(draft.comment)
        self._update()

    def _make_fields(self, choices: dict[str, tuple[str, ...]]) -> None:
        fields = QWidget()
        layout, self.answers, self._choices = column(fields), {}, choices
        layout.setSpacing(2)
        for name, offered in choices.items():
            box = self.answers[name] = NoWheelComboBox("Not stated")
            box.addItems(["", *offered])
            box.editTextChanged.connect(self._on_answer)
            layout.addWidget(Text(name))
            layout.addWidget(box)
        self._layout.replaceWidget(self._fields, fields)
        self._fields.setParent(None)
        self._fields = fields
        for first, second in pairwise([*self.answers.values(), self.comment, self.edit]):
            self.setTabOrder(first, second)

    def _update(self) -> None:
        case = self._worklist.case
        now = case.history if case else History()
        same = (now.items, now.comment) == (now.as_signed.items, now.as_signed.comment)
        problem = self._worklist.settings.problems.get(ReportItems, "")
        self.problem.set(problem, "" if same else UNSIGNED)

    def _on_answer(self) -> None:
        answers = {name: box.currentText().strip() for name, box in self.answers.items()}
        self._worklist.type(items=answers)

    def _on_comment(self) -> None:
        if (text := self.comment.toPlainText().strip()) != self._worklist.draft.comment:
            self._worklist.type(comment=text)

    def _edit(self) -> None:
        SettingsDialog(self, "Items of the report", self._worklist.settings, ReportItems).open()
