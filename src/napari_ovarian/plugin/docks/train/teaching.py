"""The page on which regions are labelled, to get a heatmap from them."""

from dataclasses import replace

from qtpy.QtWidgets import QWidget

from napari_ovarian.errors import OvarianError
from napari_ovarian.exports.colours import class_colours
from napari_ovarian.plugin import dialogs
from napari_ovarian.plugin.docks.slide.tools import DRAWING, Tools
from napari_ovarian.plugin.docks.train.teacher import Teacher
from napari_ovarian.plugin.layers.regions import MOVE
from napari_ovarian.plugin.widgets import (
    SMALL,
    WARNING,
    Bar,
    Bars,
    Busy,
    button,
    chooser,
    column,
    row,
    show_text,
    text_label,
)
from napari_ovarian.plugin.workstation import Workstation

SUGGESTED = "Tumour", "Stroma", "Necrosis", "Normal", "Fat"
INTRODUCTION = (
    "Choose or type a class, and draw around an example of it. From the second class on, a "
    "heatmap appears. Where it is wrong, draw again, on this slide or on others."
)
CAVEAT = (
    "A taught model maps tissue and gives no diagnosis. That needs validation by patient: see "
    "Cohort."
)


class TeachingPage(QWidget):
    def __init__(self, station: Workstation) -> None:
        super().__init__()
        self._station, self.teacher = station, Teacher.of(station)
        self.label = chooser()
        self.label.setEditable(True)
        self.label.addItems(SUGGESTED)
        self.tools = Tools(station, DRAWING, self._label)
        self.relabel = button("Give the chosen region this class", self._relabel)
        self.learn = button("Learn from the labelled regions", self._toggle)
        self.learn.setCheckable(True)
        self.classes, self.state, self.problem = Bars(), text_label(), text_label(style=WARNING)
        self.save = button("Save as a model…", self._save)
        self.forget = button("Start again", self.teacher.forget, "Regions stay on their slides")
        column(
            self,
            *(text_label(INTRODUCTION), row("Class", self.label), self.tools, self.relabel),
            *(self.learn, Busy(self.teacher.jobs, ["teach"], self.teacher.jobs.cancel)),
            *(self.problem, self.classes, self.state, row(self.save, self.forget)),
            text_label(CAVEAT, SMALL),
        ).addStretch()
        self.label.currentTextChanged.connect(self._change_label)
        station.regions_layer.tool_changed.connect(self._begin_with_tool)
        for signal in self.teacher.changed, station.subject_changed, station.result_changed:
            signal.connect(self._follow)
        self._follow()

    def _label(self) -> str:
        """As it was first spelt, so that "tumour" does not become a second class."""
        typed = " ".join(self.label.currentText().split()) or "Unnamed"
        known = (*self.teacher.classes, *SUGGESTED)
        return next((name for name in known if name.casefold() == typed.casefold()), typed)

    def _change_label(self) -> None:
        layer = self._station.regions_layer
        if layer.new_label is not None:
            layer.new_label = self._label()

    def _begin_with_tool(self) -> None:
        layer = self._station.regions_layer
        if layer.new_label is not None and layer.tool != MOVE:
            self.teacher.set_active(True)

    def _relabel(self) -> None:
        if isinstance(self._station.subject, int):
            self._station.change_region(self._station.subject, label=self._label())
            self.teacher.set_active(True)

    def _toggle(self) -> None:
        self.teacher.set_active(self.learn.isChecked())

    def _save(self) -> None:
        model = self.teacher.model
        if model and (path := dialogs.file_to_save(self, "Save", "taught", dialogs.MODELS)):
            try:
                replace(model, name=path.stem).save(path)
                self.state.setText(f"Saved as {path.name}.")
            except OvarianError as error:
                show_text(self.problem, str(error))

    def _follow(self) -> None:
        teacher, station, counts = self.teacher, self._station, self.teacher.classes
        names, slides = sorted(counts), len(teacher.lessons)
        self.classes.show_bars(
            [
                Bar(name, colour, None, f"{counts[name]} region" + "s" * (counts[name] > 1))
                for name, colour in zip(names, class_colours(names), strict=True)
            ]
        )
        self.label.addItems([name for name in names if self.label.findText(name) < 0])
        if station.slide is None:
            state = "Open a slide first."
        elif len(names) == 1:
            state = "Now draw an example of another class."
        else:
            state = f"Examples from {slides} slide{'s' * (slides > 1)}." * bool(names)
        self.state.setText(state)
        show_text(self.problem, teacher.problem)
        self.learn.setChecked(teacher.active)
        self.learn.setText("Stop learning" if teacher.active else "Learn from the labelled regions")
        self.relabel.setEnabled(isinstance(station.subject, int))
        self.save.setEnabled(teacher.model is not None and not teacher.jobs.running())
        self.forget.setEnabled(bool(names))
