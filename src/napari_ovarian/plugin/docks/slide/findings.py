"""The verdict, with its reason and premise, and what the tissue is made of."""

from qtpy.QtWidgets import QWidget

from napari_ovarian.diagnosis.result import Result
from napari_ovarian.exports.colours import legend
from napari_ovarian.exports.composition import share_of
from napari_ovarian.percentages import as_percent
from napari_ovarian.plugin.docks.slide import wording
from napari_ovarian.plugin.examination import Subject
from napari_ovarian.plugin.layers.heatmap import map_classes
from napari_ovarian.plugin.painting import LEFT_OUT
from napari_ovarian.plugin.widgets import (
    HEADING,
    SMALL,
    WARNING,
    Bar,
    Bars,
    chooser,
    column,
    show_text,
    text_label,
)
from napari_ovarian.plugin.workstation import Workstation

NEXT = {
    "slide": "Press Slide to classify the whole slide, or tick Live and look around.",
    "view": "Press View to classify what is on the screen.",
}


class FindingsPage(QWidget):
    def __init__(self, station: Workstation) -> None:
        super().__init__()
        self._station = station
        self.subject = chooser()
        self.headline = text_label(style=f"{HEADING} font-size: 13pt;")
        self.provisional, self.reason = text_label(style=WARNING), text_label()
        self.cautions, self.premise = text_label(style=WARNING), text_label(style=SMALL)
        self.tissue, self.left_out = text_label(style=HEADING), text_label(style=HEADING)
        self.probabilities, self.composition, self.causes = Bars(), Bars(), Bars()
        column(
            self,
            *(self.subject, self.headline, self.provisional, self.reason, self.cautions),
            *(self.probabilities, self.premise),
            *(self.tissue, self.composition, self.left_out, self.causes),
        ).addStretch()
        self.subject.activated.connect(self._choose)
        for signal in station.result_changed, station.subject_changed, station.blind_changed:
            signal.connect(self._follow)
        for signal in station.analysis_changed, station.heatmap.look_changed, station.live.changed:
            signal.connect(self._follow)
        self._follow()

    def _subjects(self) -> list[Subject]:
        return ["slide", "view", *range(len(self._station.regions))]

    def _choose(self, index: int) -> None:
        self._station.set_subject(self._subjects()[index])

    def _follow(self) -> None:
        station, subjects = self._station, self._subjects()
        titles = [station.title(subject) for subject in subjects]
        if titles != [self.subject.itemText(i) for i in range(self.subject.count())]:
            self.subject.clear()
            self.subject.addItems(titles)
        self.subject.setCurrentIndex(subjects.index(station.subject))
        self.subject.setVisible(station.slide is not None and not station.blind)
        result = station.shown(station.subject)
        self._show_verdict(result)
        self._show_tissue(result)
        self._show_left_out()

    def _show_verdict(self, result: Result | None) -> None:
        station = self._station
        diagnoses = bool(station.model.card.diagnoses)
        if result is None:
            lines = [self._next_step(), "" if diagnoses else wording.NO_DIAGNOSIS]
        else:
            reason = wording.NO_DIAGNOSIS if result.status == "mapped" else result.reason
            lines = [wording.in_full(result), reason]
        show_text(self.headline, result.headline if result else "")
        show_text(self.provisional, wording.PROVISIONAL if result and result.provisional else "")
        show_text(self.reason, ("\n" if result else "\n\n").join(filter(None, lines)))
        show_text(self.cautions, "\n".join(result.cautions) if result else "")
        show_text(self.premise, result.premise if result else "")
        shares = result.probabilities if result and diagnoses else {}
        colours = dict(legend(map_classes(station)))
        ranked = sorted(shares.items(), key=lambda item: -item[1])
        self.probabilities.show_bars(
            [Bar(name, colours[name], share, wording.percent(share)) for name, share in ranked]
        )

    def _next_step(self) -> str:
        station, subject = self._station, self._station.subject
        if station.blind:
            return wording.BLIND
        if station.slide is None:
            return "Open a slide, and its findings will stand here."
        if subject == "view" and station.live.on:
            return "The findings for a view stand here once all of it is mapped."
        if not isinstance(subject, int):
            return NEXT[subject]
        if station.regions[subject].excluded:
            return "This region's tissue is excluded from every verdict."
        return "This region is not classified yet. If nothing is under way, press Regions."

    def _show_tissue(self, result: Result | None) -> None:
        station = self._station
        entries = legend(map_classes(station))
        if station.heatmap.look.left_out or station.blind or station.analysis is None:
            heading, bars = "", []
        elif result is None or not result.area_mm2:
            heading, bars = "Legend", [Bar(*entry) for entry in entries]
        else:
            heading, bars = f"Tissue: {wording.area(result.area_mm2)} mm²", []
            if station.model.card.finder:
                tumour = sum(share_of(result, name) for name in station.model.card.diagnoses)
                heading += f", {as_percent(tumour)} tumour"
            for name, colour in entries:
                share, mm2 = share_of(result, name), result.composition.get(name, 0.0)
                bars.append(Bar(name, colour, share, as_percent(share), f"{wording.area(mm2)} mm²"))
        show_text(self.tissue, heading)
        self.composition.show_bars(bars)

    def _show_left_out(self) -> None:
        station = self._station
        whole, layer = station.shown("slide"), station.heatmap.look.left_out and not station.blind
        areas = whole.left_out_mm2 if whole and (layer or station.subject == "slide") else {}
        bars = [
            Bar(
                words,
                colour if layer else "",
                None,
                f"{wording.area(areas[words])} mm²" if words in areas else "",
            )
            for words, colour in LEFT_OUT.values()
            if layer or areas.get(words)
        ]
        show_text(self.left_out, "Left out of the slide" if bars else "")
        self.causes.show_bars(bars)
