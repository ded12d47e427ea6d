"""Slides of the kinds that the real test files lack, written from their formats' descriptions."""

import struct

import imagecodecs
import numpy as np
import tifffile
from PIL import Image, ImageFilter

TILED = {"tile": (128, 128), "photometric": "rgb", "compression": "jpeg", "metadata": None}


def texture(height=512, width=768, seed=0):
    """Smooth pink and purple blotches, which survive JPEG."""
    depth = np.random.default_rng(seed).random((height // 16 + 1, width // 16 + 1, 1))
    coarse = (np.array([235, 170, 205]) - depth * [120, 110, 50]).astype(np.uint8)
    return resized(coarse, height, width, Image.Resampling.BICUBIC)


def resized(rgb, height, width, how=Image.Resampling.BOX):
    return np.array(Image.fromarray(rgb).resize((width, height), how))


def halved(rgb):
    return resized(rgb, len(rgb) // 2, rgb.shape[1] // 2)


def stored(slide):
    """All of level 0 as analysis sees it."""
    return slide.overview(slide.shape).rgb


def difference(one, other):
    return np.abs(one.astype(int) - other).mean()


def png(path, samples):
    path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(samples)))
    return path


def ome(path, rgb, factors=(2,), planar=False, mpp=(0.5, 0.5), **options):
    """Lossless, with SubIFD levels at any factors."""
    levels = [rgb, *(resized(rgb, int(len(rgb) / f), int(rgb.shape[1] / f)) for f in factors)]
    metadata = {"PhysicalSizeY": mpp[0], "PhysicalSizeX": mpp[1]}
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for index, level in enumerate(levels):
            tiff.write(
                np.moveaxis(level, 2, 0) if planar else level,
                photometric="rgb",
                planarconfig="separate" if planar else "contig",
                tile=(128, 128),
                subifds=None if index else len(factors),
                subfiletype=int(index > 0),
                metadata=None if index else metadata,
                **options,
            )
    return path


def svs(path, rgb, factors=(2,)):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(rgb, description="Aperio Image Library\n|MPP = 0.5|User = Jane Roe", **TILED)
        tiff.write(rgb[::16, ::16], description="Aperio Image Library", metadata=None)
        for factor in factors:
            level = resized(rgb, int(len(rgb) / factor), int(rgb.shape[1] / factor))
            tiff.write(level, description="Aperio Image Library", **TILED)
    return path


def ventana(path, rgb):
    """Its first image is the label and its second the thumbnail."""
    xmp = b'<?xml version="1.0"?><iScan Magnification="20" ScanRes="0.5"/>'
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        tags = [(700, 1, len(xmp), xmp, False)]
        tiff.write(rgb[:90, :40], description="Label Image", extratags=tags, metadata=None)
        tiff.write(rgb[::8, ::8], description="Thumbnail", metadata=None)
        tiff.write(rgb, description="level=0 mag=20 quality=95", **TILED)
        tiff.write(halved(rgb), description="level=1 mag=10 quality=95", **TILED)
    return path


def philips(path, rgb):
    def spacing(mm):
        return f'<Attribute Name="DICOM_PIXEL_SPACING">"{mm}" "{mm}"</Attribute>'

    levels = "".join(
        f'<DataObject ObjectType="PixelDataRepresentation">{spacing(mm)}</DataObject>'
        for mm in (0.0005, 0.001)
    )
    xml = (
        '<?xml version="1.0"?><DataObject ObjectType="DPUfsImport">'
        '<Attribute Name="PIM_DP_SCANNED_IMAGES"><Array><DataObject ObjectType="DPScannedImage">'
        f'<Attribute Name="PIM_DP_IMAGE_TYPE">WSI</Attribute>{spacing(0.0005)}'
        f'<Attribute Name="PIIM_PIXEL_DATA_REPRESENTATION_SEQUENCE"><Array>{levels}</Array>'
        "</Attribute></DataObject></Array></Attribute></DataObject>"
    )
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(rgb, description=xml, software="Philips DP v1.0", **TILED)
        tiff.write(halved(rgb), subfiletype=1, **TILED)
    return path


def leica(path, rgb):
    """The scan lies 128 rows and 256 columns into the glass."""
    height, width = rgb.shape[:2]
    xml = (
        '<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        f'<collection sizeX="{500 * (width + 256)}" sizeY="{500 * (height + 128)}"><image>'
        f'<pixels><dimension sizeX="{width}" sizeY="{height}" r="0" ifd="0"/></pixels>'
        f'<view sizeX="{500 * width}" sizeY="{500 * height}" offsetX="128000" offsetY="64000"/>'
        "<scanSettings><objectiveSettings><objective>20</objective></objectiveSettings>"
        "<illuminationSettings><illuminationSource>brightfield</illuminationSource>"
        "</illuminationSettings></scanSettings></image></collection></scn>"
    )
    tifffile.imwrite(path, rgb, description=xml, resolution=(2e4, 2e4), resolutionunit=3, **TILED)
    return path


def mirax(path, rgb, kind="BRIGHTFIELD"):
    """One level of 128 px images; the first row of them and two columns were not scanned."""
    down, across = len(rgb) // 128 + 1, rgb.shape[1] // 128 + 2
    folder = path.with_suffix("")
    folder.mkdir()
    path.write_bytes(imagecodecs.jpeg8_encode(rgb[::16, ::16].copy()))
    data, records = b"", []
    for row, column in np.ndindex(down - 1, across - 2):
        tile = imagecodecs.jpeg8_encode(rgb[128 * row :, 128 * column :][:128, :128].copy(), 95)
        records += [(row + 1) * across + column + 2, len(data), len(tile), 0]
        data += tile
    (folder / "Data0000.dat").write_bytes(data)
    at = len("01.02made")
    index = [at + 8, 0, at + 12, 0, at + 20, len(records) // 4, 0, *records]
    (folder / "Index.dat").write_bytes(b"01.02made" + struct.pack(f"<{len(index)}i", *index))
    (folder / "Slidedat.ini").write_text(
        f"[GENERAL]\nSLIDE_ID=made\nSLIDE_VERSION=01.03\nSLIDE_TYPE=SLIDE_TYPE_{kind}\n"
        f"IMAGENUMBER_X={across}\nIMAGENUMBER_Y={down}\nOBJECTIVE_MAGNIFICATION=20\n"
        "[HIERARCHICAL]\nHIER_COUNT=1\nNONHIER_COUNT=1\nINDEXFILE=Index.dat\n"
        "HIER_0_NAME=Slide zoom level\nHIER_0_COUNT=1\nHIER_0_VAL_0_SECTION=LEVEL\n"
        "NONHIER_0_NAME=None\nNONHIER_0_COUNT=1\nNONHIER_0_VAL_0=None\n"
        "[DATAFILE]\nFILE_COUNT=1\nFILE_0=Data0000.dat\n"
        "[LEVEL]\nIMAGE_CONCAT_FACTOR=0\nOVERLAP_X=0\nOVERLAP_Y=0\nIMAGE_FORMAT=JPEG\n"
        "MICROMETER_PER_PIXEL_X=0.5\nMICROMETER_PER_PIXEL_Y=0.5\nIMAGE_FILL_COLOR_BGR=0\n"
        "DIGITIZER_WIDTH=128\nDIGITIZER_HEIGHT=128\n"
    )
    return path


def overwrite_tile(path, index, change, page=0):
    with tifffile.TiffFile(path) as tiff:
        offset, count = (
            each[index] for each in (tiff.pages[page].dataoffsets, tiff.pages[page].databytecounts)
        )
    data = bytearray(path.read_bytes())
    data[offset : offset + count] = change(bytes(data[offset : offset + count]))
    path.write_bytes(data)
    return path


def zeros(data):
    return bytes(len(data))


def detailed(height=512, width=768, seed=0):
    """Blotches with a fine grain, so that any blur shows."""
    grain = np.random.default_rng(seed).integers(-15, 16, (height, width, 1))
    return (texture(height, width, seed) + grain).astype(np.uint8)


def blurred(rgb, radius=3):
    return np.array(Image.fromarray(rgb).filter(ImageFilter.GaussianBlur(radius)))


def empty_tiles(path, page, indices):
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tag = tiff.pages[page].tags["TileByteCounts"]
        tag.overwrite([0 if i in indices else count for i, count in enumerate(tag.value)])
    return path
