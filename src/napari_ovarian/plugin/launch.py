"""napari with our docks, as `napari-ovarian view` opens it."""

import gc
from pathlib import Path

import napari
from napari.utils.notifications import Notification, notification_manager, show_warning
from qtpy.QtCore import Qt
from qtpy.QtGui import QIcon
from qtpy.QtWidgets import QApplication, QDockWidget, QTabBar, QTabWidget

from napari_ovarian.errors import OvarianError
from napari_ovarian.models.model import Model
from napari_ovarian.plugin.jobs import error_message
from napari_ovarian.plugin.napari_internals import (
    main_qt_viewer,
    main_window,
    open_files_first,
    replace_welcome,
)
from napari_ovarian.plugin.reader import is_worklist
from napari_ovarian.plugin.widgets.preview import preview
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.workflows.catalogue import load_model
from napari_ovarian.workflows.recent_models import remember_model

PLUGIN = "napari-ovarian"
DOCK_WIDTHS = 290, 360  # left and right


def view(
    path: str | Path | None = None,
    model: Model | str | Path | None = "tissue",
    mpp: float | None = None,
    classify: bool = False,
) -> None:
    """Show a slide, a cohort or a folder of results, until the window is closed."""
    _viewer = open_window(path, model, mpp, classify)
    _run()


def view_dropped(paths: list[str]) -> None:
    """The window opens first, since it is the only place in which to say what is wrong."""
    from napari_ovarian.plugin.welcome import Welcome

    viewer = open_window()
    if paths and (welcome := main_window(viewer).findChild(Welcome)):
        welcome.open_or_refuse(paths)
    _run()


def _run() -> None:
    notification_manager.notification_ready.connect(log_if_unexpected)
    gc.freeze()  # napari collects garbage whenever a layer is removed, which would stutter.
    napari.run()


def log_if_unexpected(notification: Notification) -> None:
    error = getattr(notification, "exception", None)
    if isinstance(error, Exception) and not isinstance(error, OvarianError):
        show_warning(error_message(error))


def open_window(
    path: str | Path | None = None,
    model: Model | str | Path | None = "tissue",
    mpp: float | None = None,
    classify: bool = False,
) -> napari.Viewer:
    """A bad model or slide is refused before any window opens."""
    given, model = model, load_model(model or "tissue")
    if isinstance(given, str | Path):
        remember_model(given, model)
    cases = path is not None and is_worklist(path)
    slide = open_slide(path, mpp) if path is not None and not cases else None
    viewer = napari.Viewer(title="napari-ovarian (research use only)")
    window, qt_viewer = main_window(viewer), main_qt_viewer(viewer)
    window.setWindowIcon(QIcon(str(Path(__file__).with_name("icon.png"))))
    if screen := window.screen():
        window.setGeometry(screen.availableGeometry())
    window.showMaximized()
    with preview(viewer, slide):  # The rest takes seconds, of which these imports take half.
        from napari_ovarian.plugin.welcome import Welcome
        from napari_ovarian.plugin.workstation import Workstation

        station = Workstation.of(viewer)
        station.pane.state.set_model(model)
        docks = arrange_docks(viewer, cases_in_front=slide is None)
        welcome = Welcome(viewer, docks["Cases"].raise_)
        replace_welcome(qt_viewer, welcome)
        open_files_first(qt_viewer, welcome.open)
        if cases and path is not None:
            station.worklist.open(path, mpp)
        elif slide is not None:
            station.open(slide)
    if classify and station.pane.ready():
        station.classify_slide()
    return viewer


def arrange_docks(viewer: napari.Viewer, cases_in_front: bool) -> dict[str, QDockWidget]:
    """Cases shares the left with napari's layers, and Review shares the right with Train."""
    window, qt_viewer = main_window(viewer), main_qt_viewer(viewer)
    docks = {}
    for name, area in ("Cases", "left"), ("Review", "right"), ("Train", "right"):
        docks[name], _ = viewer.window.add_plugin_dock_widget(PLUGIN, name, False, area)
        docks[name].setWindowTitle(name)
    window.tabifyDockWidget(docks["Cases"], qt_viewer.dockLayerList)
    qt_viewer.dockLayerControls.hide()  # The Window menu brings it back.
    window.tabifyDockWidget(docks["Review"], docks["Train"])
    window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
    for bar in window.findChildren(QTabBar):
        bar.setDrawBase(False)
    window.resizeDocks([docks["Cases"], docks["Review"]], DOCK_WIDTHS, Qt.Orientation.Horizontal)
    QApplication.processEvents()  # Tabs can be raised only once they have been laid out.
    docks["Review"].raise_()
    (docks["Cases"] if cases_in_front else qt_viewer.dockLayerList).raise_()
    return docks
