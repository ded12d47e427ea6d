"""Everything that imports napari, magicgui or Qt. Start at workstation.py."""
