"""What the docks of one napari window share."""

from pathlib import Path

import napari
from qtpy.QtCore import QObject

from napari_ovarian.diagnosis.result import Result
from napari_ovarian.plugin.controllers.blind_guard import BlindGuard
from napari_ovarian.plugin.controllers.panes import Panes
from napari_ovarian.plugin.controllers.ranking import RankingController
from napari_ovarian.plugin.controllers.side_by_side.bar import AlignmentBar
from napari_ovarian.plugin.controllers.teaching import TeachingController
from napari_ovarian.plugin.controllers.worklist import WorklistController
from napari_ovarian.plugin.napari_internals import main_qt_viewer, main_window
from napari_ovarian.plugin.pane import Pane
from napari_ovarian.slides.slide import Slide


class Workstation(QObject):
    """A dock hands each of its widgets only the parts that it needs. The methods are for users."""

    @classmethod
    def of(cls, viewer: napari.Viewer) -> "Workstation":
        return main_window(viewer).findChild(cls) or cls(viewer)

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(main_window(viewer))
        self.pane = Pane(main_qt_viewer(viewer), main_window(viewer))
        self.worklist = WorklistController(self.pane)
        self.guard = BlindGuard(self.pane, self.worklist)
        self.panes = Panes(self.pane, self.worklist)
        self.alignment_bar = AlignmentBar(self.panes)
        self.ranking = RankingController(self.panes, self.worklist)
        self.teaching = TeachingController(self.pane.state, self.pane.show_heatmap_of_view)
        # Where an earlier reader stopped would be a hint to the next.
        self.worklist.worklist_changed.connect(self.pane.places.clear)

    def open(self, slide: Slide | str | Path) -> None:
        self.guard.check()
        self.pane.open(slide)

    def open_beside(self, slide: Slide | str | Path) -> None:
        """Show another slide of the case beside the open ones."""
        self.panes.open(slide)

    def classify_slide(self) -> None:
        """Start classifying in the background."""
        self.pane.state.classify_slide()

    @property
    def result(self) -> Result | None:
        """None until the slide has been classified, and during a blind read."""
        return self.pane.state.result
