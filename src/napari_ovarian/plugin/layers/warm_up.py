"""napari loads or compiles code for seconds at its first shape, so that is done ahead."""

from functools import cache

import numpy as np
from napari.layers import Image
from qtpy.QtCore import QObject
from superqt.utils import qdebounced

from napari_ovarian.plugin.jobs import Jobs
from napari_ovarian.plugin.napari_internals import compile_shape_code

DELAY_MS = 300  # The window and its first slide come first.

_compile_once = cache(compile_shape_code)


class WarmUp(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._start_soon = qdebounced(self._start, DELAY_MS)
        self._start_soon()

    def _start(self) -> None:
        Image(np.zeros((2, 2)))  # The first layer loads pint's units, which is not thread-safe.
        Jobs(self).start("warm", lambda _: _compile_once())
