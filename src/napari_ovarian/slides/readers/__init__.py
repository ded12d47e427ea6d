"""One module for each file format. To add a format, write its module and list it here.

A module has two functions. `recognises(file)` says whether a `SlideFile` is in its format, and
`read(file)` returns a `Source`. Deep Zoom is not in the list, since it may be a web address.
Formats that cannot be read yet are named in `slides/unsupported.py`.
"""

from napari_ovarian.slides.readers import (
    aperio,
    dicom,
    hamamatsu,
    leica,
    openslide_formats,
    png_jpeg,
    tiff,
)

# The first that recognises a file reads it. A DICOM file may also be a valid TIFF, most scanners'
# files are TIFFs, and a MIRAX file is a JPEG of its preview.
READERS = dicom, aperio, leica, hamamatsu, openslide_formats, tiff, png_jpeg
