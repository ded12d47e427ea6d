"""The napari layers of a pane."""
