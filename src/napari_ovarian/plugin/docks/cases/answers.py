"""A case's list of slides, and the answers that appear once a diagnosis is committed."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem, QWidget

from napari_ovarian.exports.report import TRAINED_ON
from napari_ovarian.plugin.controllers.worklist import WorklistController
from napari_ovarian.plugin.docks.wording import TISSUE_MODEL
from napari_ovarian.plugin.layers.outlines import headline
from napari_ovarian.plugin.widgets.basic import Text, column, keep_updated, tooltip
from napari_ovarian.plugin.widgets.gallery import Gallery
from napari_ovarian.reading import case_verdicts
from napari_ovarian.reading.blinding import VisibleCase, VisibleImage
from napari_ovarian.reading.case_findings import PATCHES, CaseFindings
from napari_ovarian.reading.colleagues import stain_remarks
from napari_ovarian.reading.settings.panel import StainPanel
from napari_ovarian.text import listed

MOST_LINES = 5
SIGNED_WITH = "This verdict is from the model that you signed with, {}. The heatmap is from {}."


class SlideList(QListWidget):
    """A line for each image of a case that has several. A click shows the image."""

    def __init__(self, worklist: WorklistController) -> None:
        super().__init__()
        self._worklist = worklist
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemClicked.connect(self._choose)
        self.itemActivated.connect(self._choose)
        keep_updated(self._update, worklist.changed)

    def _choose(self, item: QListWidgetItem) -> None:
        self._worklist.show_image(self.row(item))

    def _update(self) -> None:
        case = self._worklist.case
        lines = [_line(image, case.findings) for image in case.images] if case else []
        if self.count() != len(lines):
            self.clear()
            self.addItems(lines)
        for place, line in enumerate(lines):
            if item := self.item(place):
                item.setText(line)
                item.setToolTip(tooltip(line))
        self.setCurrentRow(self._worklist.image)
        self.setVisible(len(lines) > 1)
        self.setFixedHeight(max(0, self.sizeHintForRow(0)) * min(len(lines), MOST_LINES) + 6)


class AnswersPanel(QWidget):
    def __init__(self, worklist: WorklistController) -> None:
        super().__init__()
        self._worklist = worklist
        self._disputed: object = None
        self.verdict, self.facts = Text(style="heading"), Text(style="small")
        self.flags, self.premise = Text(style="warning"), Text(style="small")
        self.disputed = Gallery(PATCHES)
        column(self, self.verdict, self.flags, self.facts, self.disputed, self.premise)
        self.disputed.chosen.connect(worklist.show_evidence)
        keep_updated(self._update, worklist.changed, worklist.settings.changed)

    def _update(self) -> None:
        case, model, in_use = self._worklist.case, self._worklist.case_model, self._worklist.model
        found, verdict, facts = case.findings if case else CaseFindings(), [], []
        if case and case.revealed:
            verdict, facts = [f"Model: {_headline(case)}"], [f"Case name: {case.own_name}"]
            if model.card.note:
                facts.append(f"About the model: {model.card.note}.")
            if case.reference:
                verdict.append(f"Reference: {listed(case.reference)}")
            if model is not in_use:
                facts.append(SIGNED_WITH.format(model.name, in_use.name))
            if not model.card.diagnoses:
                facts.append(TISSUE_MODEL)
        self.verdict.set(*verdict)
        self.facts.set(*facts)
        self.flags.set(*(_flags(case, self._worklist.settings.panel) if case else ()))
        self.premise.set(case_verdicts.premise(found.results.values()))
        if found.disputed is not self._disputed:
            self._disputed = found.disputed
            pictures = [(e.picture, e.patch.label, e) for e in found.disputed]
            self.disputed.set(pictures, "Evidence (click to view)")


def _line(image: VisibleImage, findings: CaseFindings) -> str:
    if not (name := image.result_name):
        return image.title
    result = findings.results.get(name)
    mark = "≠ " if name in case_verdicts.at_odds(findings.results) else ""
    block = f" ({image.block})" if image.block else ""
    return f"{mark}{name}{block}: {headline(result) if result else 'classifying…'}"


def _headline(case: VisibleCase) -> str:
    results = list(case.findings.results.values())
    if not case.mapped:
        return "still classifying…"
    if not results:
        return "no verdict, since the case has no H&E slide"
    if len(results) == 1:
        return headline(results[0])
    words = case_verdicts.case_call(results) or "no diagnosis for the case"
    return f"{words} (provisional)" if any(result.provisional for result in results) else words


def _flags(case: VisibleCase, panel: StainPanel) -> list[str]:
    results, read = case.findings.results, case.history.latest
    flags = list(case.problems[:MOST_LINES])
    flags += case_verdicts.flags(read.diagnosis if read else None, results)
    flags += case_verdicts.cautions(results)
    if read:
        agrees = [case_verdicts.same(read.diagnosis, label) for label in case.reference]
        if agrees and not any(agrees):
            flags.append("Your diagnosis differs from the reference diagnosis.")
        flags += panel.flags(read.diagnosis, case.stain_results)
    flags += stain_remarks(case.history, case.shared)
    if case.findings.trained_on:
        flags.append(TRAINED_ON)
    return flags
