"""A progress bar for background jobs."""

from collections.abc import Callable, Sequence

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QProgressBar, QWidget
from superqt.utils import qthrottled

from napari_ovarian.plugin.jobs import Jobs
from napari_ovarian.plugin.widgets.basic import button, column, row


class JobProgress(QWidget):
    """The progress of the first running job among `names`, with a Cancel button."""

    def __init__(
        self, jobs: Jobs, names: Sequence[str], cancel: Callable[[], object], keep_room: bool = True
    ) -> None:
        super().__init__()
        self._jobs, self._names = jobs, names
        self.bar, self.cancel = QProgressBar(), button("Cancel", cancel)
        self.bar.setAlignment(Qt.AlignmentFlag.AlignCenter)
        column(self, row(self.bar, self.cancel))
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(keep_room)
        self.setSizePolicy(policy)
        self.hide()
        jobs.ticked.connect(qthrottled(self._update, 250))  # Each change redraws the whole window.

    def _update(self) -> None:
        report = next(filter(None, map(self._jobs.progress, self._names)), None)
        self.setVisible(report is not None)
        if report:
            stage, done, total = report
            self.bar.setFormat(f"{stage}: %p%" if stage else "Preparing…")
            self.bar.setValue(100 * done // max(total, 1))
