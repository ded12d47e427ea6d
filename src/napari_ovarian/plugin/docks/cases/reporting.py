"""The case's report, as a page or as text."""

from pathlib import Path

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices, QGuiApplication
from qtpy.QtWidgets import QLineEdit, QWidget

from napari_ovarian.exports.report import case_name, report_text, write_report
from napari_ovarian.parallel import Progress
from napari_ovarian.plugin import dialogs
from napari_ovarian.plugin.docks.cases.desk import Desk
from napari_ovarian.plugin.docks.cases.findings import Findings
from napari_ovarian.plugin.widgets import SMALL, button, column, row, show_text, text_label
from napari_ovarian.reading.records import Name
from napari_ovarian.reading.workup import Workup
from napari_ovarian.workflows.report import file_name


class Reporting(QWidget):
    def __init__(self, desk: Desk, findings: Findings) -> None:
        super().__init__()
        self._desk, self._findings = desk, findings
        self.name = QLineEdit()
        self.name.setMaxLength(200)
        self.name.setToolTip("The only thing that the report says of the patient")
        self.page = button("Save report…", self._save_page)
        self.text = button("Copy text", self._copy_text, "A few lines for the laboratory system")
        self.state = text_label(style=SMALL)
        column(self, row("Report as", self.name), row(self.page, self.text), self.state)
        self.name.editingFinished.connect(self._rename)
        desk.leaving.connect(self._rename)
        desk.case_changed.connect(self._follow_case)
        findings.changed.connect(self._follow)
        self._follow_case()

    def _rename(self) -> None:
        desk = self._desk
        if desk.case and desk.revealed and self.name.isModified():
            self.name.setModified(False)
            desk.record(Name(text=self.name.text().strip()))
            self._follow()

    def _save_page(self) -> None:
        self._rename()
        workup, history, journal = self._desk.workup, self._desk.history, self._desk.journal
        assert workup and journal
        model = self._desk.case_model
        suggested = file_name(workup.case, history, journal.reader)
        path = dialogs.file_to_save(self, "Save the report", suggested, {"Web page": ".html"})
        if path is None:
            return

        def work(progress: Progress) -> Path:
            workup.save()
            with Workup(workup.project, workup.case, model) as own:  # the reader may move on
                own.fill(own.unfinished, progress)
                write_report(path, own, history)
            return path

        def then(page: Path) -> None:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(page)))
            if self._desk.workup is workup:
                show_text(self.state, "The report is saved.")

        self._desk.jobs.start(f"report {path}", work, then)

    def _copy_text(self) -> None:
        self._rename()
        workup, history = self._desk.workup, self._desk.history
        assert workup

        def then(text: str) -> None:
            if clipboard := QGuiApplication.clipboard():
                clipboard.setText(text)
                show_text(self.state, "The text is on the clipboard.")

        self._desk.jobs.start("text", lambda _: report_text(workup, history), then)

    def _follow_case(self) -> None:
        self.name.clear()
        self.name.setModified(False)
        show_text(self.state, "")
        self._follow()

    def _follow(self) -> None:
        case, revealed = self._desk.case, self._desk.revealed
        self.setVisible(revealed)
        mapped = bool(case and len(self._findings.found.results) == len(case.slides))
        for action in self.page, self.text:
            action.setEnabled(revealed and mapped)
        if case and revealed and not self.name.isModified():
            self.name.setText(case_name(case, self._desk.history))
