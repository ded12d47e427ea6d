"""What an empty window offers, and what becomes of the files that are opened or dropped on it."""

from collections.abc import Callable, Sequence
from pathlib import Path

import napari
from qtpy.QtWidgets import QWidget

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin import samples
from napari_ovarian.plugin.jobs import Jobs
from napari_ovarian.plugin.reader import get_reader, is_worklist
from napari_ovarian.plugin.widgets import file_dialogs
from napari_ovarian.plugin.widgets.basic import Text, button, column
from napari_ovarian.plugin.workstation import Workstation
from napari_ovarian.slides.opening import is_slide, open_slide
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.suffixes import READABLE
from napari_ovarian.slides.unsupported import refuse_if_unsupported

DROP = "You can also drop a slide, a folder of slides or a table of them on this window."
WIDTH = 340


class Welcome(QWidget):
    def __init__(self, viewer: napari.Viewer, show_cases: Callable[[], object]) -> None:
        super().__init__()
        self._viewer, self._station, self._show_cases = viewer, Workstation.of(viewer), show_cases
        self.jobs, self.problem = Jobs(self), Text(style="warning")
        self.slide = button("Open a slide…", self._choose_slide)
        self.worklist = button("Open a worklist…", self._choose_worklist, "A folder of slides")
        self.sample = button("See a real ovarian slide (online)", self._open_sample)
        parts = self.slide, self.worklist, self.sample, Text(DROP), self.problem
        column(self, Text("napari-ovarian", "headline"), Text("For research use only."), *parts)
        self.setFixedWidth(WIDTH)
        self.jobs.failed.connect(self._on_failure)
        self.jobs.ticked.connect(self._update)

    def open(self, paths: Sequence[str]) -> bool:
        """Open what is ours, without asking which reader to use. False leaves it to napari."""
        self.problem.set()
        if self._station.guard.refuses():
            return True
        try:
            if len(paths) > 1 and all(map(is_slide, paths)):
                self._open_side_by_side(paths)
            elif len(paths) != 1:
                return False
            elif get_reader(paths[0]) and not (Path(paths[0]).is_dir() and is_worklist(paths[0])):
                self._viewer.open(paths[0], plugin="napari-ovarian")
            elif is_worklist(paths[0]):
                self._open_worklist(paths[0])
            else:
                refuse_if_unsupported(Path(paths[0]))
                return False
        except Exception as error:
            self._on_failure("", error)
        return True

    def _open_side_by_side(self, paths: Sequence[str]) -> None:
        # Every file of one DICOM slide may have been chosen, and the panes show a slide only once.
        first, *others = paths
        self._viewer.open(first, plugin="napari-ovarian")
        self._station.pane.ready()
        for path in others:
            self._station.open_beside(path)

    def open_or_refuse(self, paths: Sequence[str]) -> None:
        if not self.open(paths):
            try:
                for path in paths:
                    open_slide(path).close()
            except OvarianError as error:
                self._on_failure("", error)

    def _choose_slide(self) -> None:
        if path := file_dialogs.file_to_open(self, "Open a slide", "Slide", *READABLE):
            self.open_or_refuse([str(path)])

    def _choose_worklist(self) -> None:
        if path := file_dialogs.folder_to_open(self, "Open a folder of slides or results"):
            self.open([str(path)])

    def _open_worklist(self, path: str) -> None:
        if self._station.worklist.index is not None:  # A slip of the mouse must not end a read.
            raise OvarianError("A worklist is open. Press Close in its List tab, and try again.")
        self._station.worklist.open(path)
        self._show_cases()

    def _open_sample(self) -> None:
        self.problem.set()
        self.jobs.start("sample", lambda progress: samples.ovary_slide(), self._show_sample)
        self._update()

    def _show_sample(self, slide: Slide) -> None:
        if self.isVisible():  # The user may have moved on meanwhile.
            samples.caption_ovary(self._viewer)
            self._station.open(slide)

    def _update(self) -> None:
        self.sample.setEnabled(not self.jobs.running())

    def _on_failure(self, job: str, error: Exception) -> None:
        self._say(self._station.panes.active.state.error_message(error))

    def _say(self, text: str) -> None:
        if self.isVisible():
            self.problem.set(text)
        else:
            self._station.panes.active.state.message.emit(text)
