"""A huge image without a pyramid would freeze napari, so it is converted or prepared first."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QMessageBox, QProgressDialog, QWidget

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import Progress
from napari_ovarian.plugin.widgets.file_dialogs import file_to_save
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.slide import Slide


def made_viewable(parent: QWidget, slide: Slide, may_convert: bool) -> Slide:
    """A converted copy if the user wants one, or else the slide with its coarse levels computed."""
    from napari_ovarian.slides.pyramid import convert

    target = ask_where(parent, slide) if may_convert else None
    if target is None:
        _wait_for(parent, "Reading the whole image…", slide.prepare)
        return slide
    size = slide.pixel_size
    _wait_for(parent, "Converting…", lambda progress: convert(slide.path, target, size, progress))
    return open_slide(target)


def ask_where(parent: QWidget, slide: Slide) -> Path | None:
    answer = QMessageBox.question(
        parent,
        "Convert this image?",
        f"This image has {math.prod(slide.shape) / 1e6:,.0f} megapixels and no low-power levels, "
        "so it is slow to open.\n\nSave a copy as a pyramidal TIFF, which opens quickly?",
    )
    if answer != QMessageBox.StandardButton.Yes:
        return None
    suggestion = slide.source.files[0].with_name(f"{slide.path.stem}-pyramid.ome.tif")
    return file_to_save(parent, "Save the copy", str(suggestion), {"OME-TIFF": ".ome.tif"})


def _wait_for(parent: QWidget, text: str, work: Callable[[Progress], None]) -> None:
    """Run work on a thread behind a progress bar, so that the window stays responsive."""
    dialog = QProgressDialog(text, "Cancel", 0, 100, parent)
    dialog.setWindowModality(Qt.WindowModality.WindowModal)
    dialog.show()
    percent, cancelled = 0, False

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal percent
        percent = 99 * done // total
        if cancelled:
            raise OvarianError("Opening the image was cancelled. No file was written.")

    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(work, progress)
        while not wait([job], timeout=0.03).done:
            cancelled = cancelled or dialog.wasCanceled()
            if not cancelled:
                dialog.setValue(percent)
            QApplication.processEvents()
    dialog.close()
    dialog.deleteLater()
    job.result()
