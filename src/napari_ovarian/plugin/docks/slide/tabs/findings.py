"""The Findings tab: the verdict, the reason for it, and the composition of the tissue."""

from qtpy.QtWidgets import QWidget

from napari_ovarian.diagnosis.result import Result
from napari_ovarian.exports.colours import legend
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.percentages import as_percent, as_probability
from napari_ovarian.plugin.docks.slide.tabs.second_look import SecondLookPanel
from napari_ovarian.plugin.docks.wording import BLIND, TISSUE_MODEL, area
from napari_ovarian.plugin.drawings import Subject
from napari_ovarian.plugin.layers.heatmap import Heatmap
from napari_ovarian.plugin.layers.heatmap_arrays import LEFT_OUT
from napari_ovarian.plugin.slide_state import SlideState
from napari_ovarian.plugin.widgets.basic import Text, column, drop_down, keep_updated
from napari_ovarian.plugin.widgets.legend import Legend, LegendEntry

PROVISIONAL = "Provisional: based on a sample of the tissue until the whole slide is classified."
SAMPLING = "The first findings appear as soon as a sample of the tissue has been classified."
NO_SUBTYPE = (
    f"{TISSUE_MODEL} For a subtype, train a model on your own labelled slides, in the Train dock."
)
NEXT_STEP = {
    "slide": "Press Slide to classify the whole slide, or tick Live to classify as you move.",
    "view": "The findings appear once the whole view is classified. Press View, or tick Live.",
}


class FindingsTab(QWidget):
    def __init__(self, state: SlideState, heatmap: Heatmap) -> None:
        super().__init__()
        self._state, self._heatmap = state, heatmap
        self._sampling = False
        self.subject = drop_down()
        self.headline = Text(style="headline")
        self.provisional, self.reason = Text(style="warning"), Text()
        self.cautions, self.premise = Text(style="warning"), Text(style="small")
        self.probabilities_heading = Text(style="heading")
        self.tissue, self.left_out = Text(style="heading"), Text(style="heading")
        self.probabilities, self.composition, self.causes = Legend(), Legend(), Legend()
        self.second_look = SecondLookPanel(state)
        column(
            self,
            *(self.subject, self.headline, self.provisional, self.reason, self.cautions),
            self.second_look.words,
            *(self.probabilities_heading, self.probabilities, self.premise),
            *(self.tissue, self.composition, self.left_out, self.causes),
            self.second_look.gallery,
        ).addStretch()
        self.subject.activated.connect(self._choose)
        signals = state.result_changed, state.subject_changed, state.analysis_changed
        keep_updated(self._update, *signals, heatmap.settings_changed)
        state.jobs.ticked.connect(self._on_tick)

    def _on_tick(self) -> None:
        if (sampling := self._state.jobs.running("sample")) != self._sampling:
            self._sampling = sampling
            self._update()

    def _subjects(self) -> list[Subject]:
        return ["slide", "view", *range(len(self._state.regions))]

    def _choose(self, index: int) -> None:
        self._state.set_subject(self._subjects()[index])

    def _update(self) -> None:
        state, subjects = self._state, self._subjects()
        titles = [state.title(subject) for subject in subjects]
        if titles != [self.subject.itemText(i) for i in range(self.subject.count())]:
            self.subject.clear()
            self.subject.addItems(titles)
        self.subject.setCurrentIndex(subjects.index(state.subject))
        self.subject.setVisible(state.slide is not None)
        result = state.result_of(state.subject)
        self._show_verdict(result)
        self.second_look.show(result)
        self._show_tissue(result)
        self._show_left_out()

    def _show_verdict(self, result: Result | None) -> None:
        diagnoses = self._state.model.card.diagnoses
        if result is None:
            self.reason.set(self._next_step(), "" if diagnoses else f"\n{NO_SUBTYPE}")
        elif result.status == "mapped":
            self.reason.set(NO_SUBTYPE)
        else:
            names = [result.diagnosis] if result.diagnosis else result.differential
            in_full = " or ".join(SUBTYPES[name].lower() for name in names if name in SUBTYPES)
            self.reason.set(in_full.capitalize(), result.reason)
        self.headline.set(result.headline if result else "")
        self.provisional.set(PROVISIONAL if result and result.provisional else "")
        self.cautions.set(*(result.cautions if result else ()))
        self.premise.set(result.premise if result else "")
        shares = result.probabilities if result and diagnoses else {}
        colours = dict(legend(self._state.classes))
        ranked = sorted(shares.items(), key=lambda item: -item[1])
        self.probabilities_heading.set("Probability of each diagnosis" if shares else "")
        self.probabilities.set_entries(
            [LegendEntry(name, colours[name], p, as_probability(p)) for name, p in ranked]
        )

    def _next_step(self) -> str:
        state, subject = self._state, self._state.subject
        if state.blind:
            return BLIND
        if state.slide is None:
            return "Open a slide to see its findings here."
        if subject == "slide" and self._sampling:
            return SAMPLING
        if not isinstance(subject, int):
            return NEXT_STEP[subject]
        if state.regions[subject].excluded:
            return "The tissue in this region is excluded from all results."
        return "This region has not been classified yet. If no progress is shown, press Regions."

    def _show_tissue(self, result: Result | None) -> None:
        state, card = self._state, self._state.model.card
        if self._heatmap.settings.left_out or state.analysis is None:
            heading, entries = "", []
        elif result is None or not result.area_mm2:
            heading, entries = "Legend", [LegendEntry(*entry) for entry in legend(state.classes)]
        else:
            heading, entries = f"Tissue: {area(result.area_mm2)} mm²", []
            if card.finder:
                tumour = sum(result.shares.get(name, 0) for name in card.diagnoses)
                heading += f", {as_percent(tumour)} tumour"
            for name, colour in legend(state.classes):
                share, mm2 = result.shares.get(name, 0), area(result.composition.get(name, 0.0))
                entries.append(LegendEntry(name, colour, share, as_percent(share), f"{mm2} mm²"))
        self.tissue.set(heading)
        self.composition.set_entries(entries)

    def _show_left_out(self) -> None:
        state, whole = self._state, self._state.result_of("slide")
        as_layer = self._heatmap.settings.left_out and state.analysis is not None
        areas = whole.left_out_mm2 if whole and (as_layer or state.subject == "slide") else {}
        texts = {cause: f"{area(mm2)} mm²" for cause, mm2 in areas.items()}
        entries = [
            LegendEntry(cause, colour if as_layer else "", None, texts.get(cause, ""))
            for cause, colour in LEFT_OUT.values()
            if as_layer or areas.get(cause)
        ]
        self.left_out.set("Excluded from the analysis" if entries else "")
        self.causes.set_entries(entries)
