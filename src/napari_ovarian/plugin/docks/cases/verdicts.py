"""A case's slides side by side, and the answers that a committed read uncovers."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem, QWidget

from napari_ovarian.cohorts.rows import listed
from napari_ovarian.exports.report import TRAINED_ON
from napari_ovarian.plugin.docks.cases.desk import Desk
from napari_ovarian.plugin.docks.cases.findings import FIELDS, Findings
from napari_ovarian.plugin.widgets import (
    HEADING,
    SMALL,
    WARNING,
    Gallery,
    column,
    show_text,
    text_label,
)
from napari_ovarian.reading import second_opinion, stains
from napari_ovarian.reading.workup import Exhibit

MOST_LINES = 5
NO_DIAGNOSIS = "This model gives no diagnosis; make one that does in the Train dock."
SIGNED_WITH = "This is the opinion of {}, with which you signed. The heatmap is that of {}."
HIDDEN_PROBLEM = "{} cannot be opened. The reason names its file, so it shows after Look early."


class SlideStrip(QListWidget):
    """A line for each image of a case that has several. A click shows the image."""

    def __init__(self, desk: Desk, findings: Findings) -> None:
        super().__init__()
        self._desk, self._findings = desk, findings
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemClicked.connect(self._choose)
        self.itemActivated.connect(self._choose)
        findings.changed.connect(self._follow)
        self._follow()

    def _choose(self, item: QListWidgetItem) -> None:
        if case := self._desk.case:
            self._desk.show(case.rows[self.row(item)])

    def _follow(self) -> None:
        case, verdicts = self._desk.case, self._findings.verdicts
        images, odd = case.images if case else {}, second_opinion.at_odds(verdicts)
        slides = {rows[0]: name for name, rows in case.slides.items()} if case else {}
        if self.count() != len(images):
            self.clear()
            self.addItems([""] * len(images))
        for place, (row, words) in enumerate(images.items()):
            if self._desk.revealed and row in slides:  # a slide's first field speaks for them all
                verdict = verdicts.get(slides[row])
                words = slides[row] + f" ({row.block})" * bool(row.block)
                words += f": {verdict.headline}" if verdict else ": mapping…"
                words += ", provisional" * bool(verdict and verdict.provisional)
                words = "≠ " * (slides[row] in odd) + words
            if item := self.item(place):
                item.setText(words)
            if row == self._desk.row and place != self.currentRow():
                self.setCurrentRow(place)
        self.setVisible(len(images) > 1)
        self.setFixedHeight(max(0, self.sizeHintForRow(0)) * min(len(images), MOST_LINES) + 6)


class Answers(QWidget):
    def __init__(self, desk: Desk, findings: Findings) -> None:
        super().__init__()
        self._desk, self._findings = desk, findings
        self._shown: object = None
        self.verdict, self.facts = text_label(style=HEADING), text_label(style=SMALL)
        self.flags, self.disputed = text_label(style=WARNING), Gallery(FIELDS)
        self.premise = text_label(style=SMALL)
        column(self, self.verdict, self.facts, self.flags, self.disputed, self.premise)
        self.disputed.chosen.connect(self._visit)
        findings.changed.connect(self._follow)
        self._follow()

    def _visit(self, exhibit: Exhibit) -> None:
        desk = self._desk
        desk.show(exhibit.row)
        if desk.row == exhibit.row and desk.station.model is desk.case_model:
            desk.station.show_field(exhibit.field)

    def _follow(self) -> None:
        desk, found = self._desk, self._findings.found
        verdict, facts, flags = "", [], self._problems()
        if desk.case and desk.revealed:
            verdicts, latest = self._findings.verdicts, desk.history.latest
            verdict = f"Model: {self._headline()}"
            reference = listed(desk.case.labels) if desk.case.labels else ""
            verdict += f"\nReference: {reference}" * bool(reference)
            model = desk.case_model
            facts = [desk.case.own_name, model.card.note]
            if model is not desk.model:
                facts.append(SIGNED_WITH.format(model.name, desk.model.name))
            if not model.card.diagnoses:
                facts.append(NO_DIAGNOSIS)
            flags += second_opinion.flags(latest.diagnosis if latest else None, verdicts)
            flags += second_opinion.cautions(verdicts)
            if latest:
                agrees = (second_opinion.same(latest.diagnosis, one) for one in desk.case.labels)
                if reference and not any(agrees):
                    flags.append(f"The reference disagrees with {latest.diagnosis}.")
                flags += stains.unusual(latest.diagnosis, desk.history.stains)
            flags += [TRAINED_ON] * found.trained_on
        show_text(self.verdict, verdict)
        show_text(self.facts, "\n".join(filter(None, facts)))
        show_text(self.flags, "\n".join(flags))
        show_text(self.premise, second_opinion.premise(found.results.values()))
        if found is not self._shown:
            self._shown = found
            exhibits = [exhibit for side in found.disputed.values() for exhibit in side]
            self.disputed.show_pictures([(e.picture, f"For {e.field.label}", e) for e in exhibits])

    def _headline(self) -> str:
        assert self._desk.case
        verdicts = list(self._findings.verdicts.values())
        if len(verdicts) < len(self._desk.case.slides):
            return "still mapping…"
        if len(verdicts) == 1:
            words = verdicts[0].headline
        else:
            words = second_opinion.case_call(verdicts) or "no call for the case"
        return words + ", provisional" * any(verdict.provisional for verdict in verdicts)

    def _problems(self) -> list[str]:
        workup, revealed = self._desk.workup, self._desk.revealed
        if workup is None:
            return []
        problems = workup.problems
        if revealed:
            return list(problems.values())[:MOST_LINES]
        closed = [workup.case.images[row] for row in problems if row not in workup.slides]
        return [HIDDEN_PROBLEM.format(listed(closed[:MOST_LINES]))] if closed else []
