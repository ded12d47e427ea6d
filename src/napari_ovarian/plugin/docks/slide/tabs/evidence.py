"""The Evidence tab: the patches that most support each class of the differential."""

import shapely
from qtpy.QtCore import Qt
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QGridLayout, QWidget

from napari_ovarian.diagnosis.evidence import EvidencePatch, candidates, evidence
from napari_ovarian.diagnosis.result import Result
from napari_ovarian.models.example_pictures import patch_picture
from napari_ovarian.parallel import Progress
from napari_ovarian.percentages import as_probability
from napari_ovarian.plugin.docks.slide.comparison import PatchComparison
from napari_ovarian.plugin.docks.wording import BLIND
from napari_ovarian.plugin.drawings import Subject
from napari_ovarian.plugin.layers.selected_patch import SelectedPatch
from napari_ovarian.plugin.slide_state import SlideState
from napari_ovarian.plugin.widgets.basic import Text, column, keep_updated
from napari_ovarian.plugin.widgets.gallery import LARGE_SIDE, Gallery, Thumbnail
from napari_ovarian.slides.regions import Region


class EvidenceTab(QWidget):
    """It searches only while it is visible, or when a key asks for the next patch."""

    def __init__(self, state: SlideState, selected: SelectedPatch) -> None:
        super().__init__()
        self._state, self._selected = state, selected
        self.hint, self.galleries = Text(), list[Gallery]()
        self.comparison = PatchComparison(state, self)
        self.patches: list[EvidencePatch] = []
        self._result: Result | None = None
        self._searched, self._step = False, 0
        self._grid = QGridLayout()
        column(self, self.hint, self._grid).addStretch()
        self.comparison.window.stepped.connect(self._step_in_window)
        keep_updated(self._update, state.result_changed, state.subject_changed)

    def step(self, step: int) -> None:
        """Go to the next or the previous patch."""
        if not self.patches:
            self._step = step
            self._search()
        elif self._selected.patch in self.patches:
            place = self.patches.index(self._selected.patch) + step
            self._selected.go_to(self.patches[place % len(self.patches)])
        else:
            self._selected.go_to(self.patches[min(step, 0)])

    def compare(self, patch: EvidencePatch) -> None:
        """Show a patch large, and go to it on the slide."""
        if self._result and patch in self.patches:
            self._selected.go_to(patch)
            place = f"{self.patches.index(patch) + 1} of {len(self.patches)}"
            self.comparison.open(patch, candidates(self._result), place)

    def _step_in_window(self, step: int) -> None:
        self.step(step)
        if self._selected.patch:
            self.compare(self._selected.patch)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._update()

    @property
    def _subject(self) -> Subject:
        """A view has no evidence of its own, since going to a patch would change the view."""
        return "slide" if self._state.subject == "view" else self._state.subject

    def _update(self) -> None:
        result = self._state.result_of(self._subject)
        if result is None or result != self._result:
            self._state.jobs.cancel("evidence")
            self._result, self._searched, self._step = result, False, 0
            self._show({})
            self.hint.set(self._hint(result))
        if self.isVisible():
            self._search()

    def _hint(self, result: Result | None) -> str:
        if self._state.blind:
            return BLIND
        if result is None:
            return "Classify the slide or draw a region to see the patches that support its result."
        if not result.probabilities:
            return f"There is no evidence to show. {result.reason}"
        title = self._state.title(self._subject)
        return f"{title}. Click a patch to see it large, or press E to go to each on the slide."

    def _search(self) -> None:
        result, analysis, subject = self._result, self._state.analysis, self._subject
        if self._searched or result is None or analysis is None:
            return
        self._searched, regions, slide = True, list(self._state.regions), analysis.slide
        if isinstance(subject, int):
            outside = shapely.box(0, 0, *slide.shape) - regions[subject].outline
            regions.append(Region(outside, excluded=True))

        def thumbnail(patch: EvidencePatch) -> Thumbnail:
            picture = patch_picture(slide, patch.box, analysis.model.card.geometry)
            return picture.rgb, as_probability(patch.probability), patch

        def work(progress: Progress) -> dict[str, list[Thumbnail]]:
            found = evidence(analysis, result, regions)
            return {name: list(map(thumbnail, patches)) for name, patches in found.items()}

        self._state.jobs.start("evidence", work, self._show)

    def _show(self, found: dict[str, list[Thumbnail]]) -> None:
        while len(self.galleries) < len(found):
            gallery = Gallery(1, LARGE_SIDE)
            self._grid.addWidget(
                gallery, *divmod(len(self.galleries), 2), Qt.AlignmentFlag.AlignTop
            )
            self.galleries.append(gallery)
            gallery.chosen.connect(self.compare)
        for gallery in self.galleries:
            gallery.set([])
        for gallery, (name, pictures) in zip(self.galleries, found.items(), strict=False):
            gallery.set(pictures, f"Supporting {name}")
            if not pictures:
                gallery.heading.set(f"No patch was classified as {name}.")
        self.patches = [patch for pictures in found.values() for *_, patch in pictures]
        step, self._step = self._step, 0
        if step and self.patches:
            self.step(step)
