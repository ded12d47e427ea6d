"""Discs and rings of a fixed size on the screen, drawn as OpenGL's points.

Only their own pixels are drawn. Without a graphics card, an image of them slows a pan by a fifth,
and napari's Points layer works in Python on every point whenever any of them changes.
"""

from typing import Any

import numpy as np
from vispy.gloo import VertexBuffer
from vispy.scene.visuals import create_visual_node
from vispy.visuals import Visual
from vispy.visuals.transforms import MatrixTransform

_VERTEX = """
varying vec4 fill;
varying float radius;
void main() {
    gl_Position = $transform(vec4($point.xy, 0.0, 1.0));
    gl_PointSize = 2.0 * $pixel_ratio * ($point.z + 1.0);
    fill = $fill;
    radius = $point.z;
}
"""

_FRAGMENT = """
#version 120
varying vec4 fill;
varying float radius;
void main() {
    float beyond = length(2.0 * gl_PointCoord - 1.0) * (radius + 1.0) - radius;
    gl_FragColor.rgb = fill.rgb * clamp(0.5 - beyond, 0.0, 1.0);
    gl_FragColor.a = clamp(2.0 - 2.0 * beyond, 0.0, 1.0) * max(fill.a, step(-2.5, beyond));
}
"""


class DiscsVisual(Visual):
    """Each has a black edge. One whose colour has no opacity is a ring."""

    def __init__(self) -> None:
        self._points, self._fills = VertexBuffer(), VertexBuffer()
        super().__init__(_VERTEX, _FRAGMENT)
        self._draw_mode = "points"
        self.set_gl_state("translucent", depth_test=False)

    def set_data(self, places: np.ndarray, radii: np.ndarray, colours: np.ndarray) -> None:
        """Places (n, 2) are (row, column), radii in screen pixels, and colours RGBA up to 1."""
        if len(places):
            self._points.set_data(np.column_stack([places[:, ::-1], radii]).astype(np.float32))
            self._fills.set_data(colours.astype(np.float32))
            self.shared_program.vert["point"] = self._points
            self.shared_program.vert["fill"] = self._fills
        self.visible = len(places) > 0
        self.update()

    def _prepare_transforms(self, view: Any) -> None:
        view.view_program.vert["transform"] = view.get_transform()

    def _prepare_draw(self, view: Any) -> None:
        view.view_program.vert["pixel_ratio"] = float(view.transforms.pixel_scale)


def discs_on(parent: Any) -> Any:
    """They move, hide and are removed with the node of a napari layer."""
    discs = create_visual_node(DiscsVisual)(parent=parent)
    discs.transform = MatrixTransform()  # napari expects this of a node's children.
    return discs
