"""The `view` command."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from napari_ovarian.cli.shared import MODEL_HELP, Mpp
from napari_ovarian.errors import OvarianError
from napari_ovarian.extras import missing_extra
from napari_ovarian.slides.location import location

_BINDINGS = "PyQt6", "PySide6", "PyQt5"
_TRIAL = "from qtpy.QtGui import QGuiApplication as A; a = A([]); print(a.platformName())"


def view(
    path: Annotated[
        str | None,
        typer.Argument(
            metavar="[SLIDE | COHORT]",
            help="A slide or its Deep Zoom address, a cohort, or a folder of results.",
        ),
    ] = None,
    model: Annotated[str, typer.Option(metavar="FILE|NAME", help=MODEL_HELP)] = "tissue",
    mpp: Mpp = None,
) -> None:
    """Open napari on a slide, a cohort or a folder of results."""
    if path and isinstance(place := location(path), Path) and not place.exists():
        raise OvarianError(f"{path} does not exist; check the path.")
    if reason := why_no_window():
        raise OvarianError(reason)
    from napari_ovarian.plugin import launch

    launch.view(path, model, mpp, classify=False)


def why_no_window() -> str | None:
    if not any(map(find_spec, _BINDINGS)):
        return missing_extra("app", "The viewer")
    if sys.platform != "linux":
        return None
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return "There is no display for the viewer; run this on a desktop, or use `classify`."
    # In another process, since Qt aborts the one in which it cannot start.
    trial = subprocess.run([sys.executable, "-P", "-c", _TRIAL], capture_output=True, text=True)
    if trial.returncode or trial.stdout.strip() in ("offscreen", "minimal"):
        return (
            "Qt cannot open a window on this display; check DISPLAY and QT_QPA_PLATFORM, and "
            "install Qt's system libraries (`sh scripts/system_packages.sh viewer` names them)."
        )
    return None
