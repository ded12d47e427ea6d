"""How the names of slides and pictures end. A test checks napari.yaml against these lists."""

SCANS = (
    *(".svs", ".ndpi", ".mrxs", ".scn", ".bif", ".vms", ".vmu", ".svslide", ".czi", ".vsi"),
    *(".isyntax", ".dzi", ".qptiff", ".tif", ".tiff", ".btf"),
)
PICTURES = ".png", ".jpg", ".jpeg"
# A DICOM slide has many files and a Zarr slide is a folder, so neither is one file of a cohort.
READABLE = *SCANS, ".dcm", ".zarr", *PICTURES
