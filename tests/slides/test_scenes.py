"""Every scene counts and the sharpest plane is used, in each format that can have them."""

import struct

import numpy as np
import openslide
import pytest
import tifffile

from napari_ovarian import classify
from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.readers import hamamatsu
from tests.slides import made_files as made
from tests.slides.made_files import difference, stored

RGB, OTHER = made.detailed(), made.detailed(seed=1)
PLANES = np.stack([made.blurred(RGB, 6), made.blurred(RGB, 1), RGB, made.blurred(RGB)])
LOSSLESS = {"tile": (128, 128), "photometric": "rgb"}
BESIDE = 1280  # where the second scene starts


def ome(path, images):
    """Each image is a name, pixels and a pixel size."""
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for name, rgb, mpp in images:
            size = {"PhysicalSizeX": mpp, "PhysicalSizeY": mpp} if mpp else {}
            axes = "ZYXS"[-rgb.ndim :]
            tiff.write(rgb, metadata={"Name": name, "axes": axes, **size}, **LOSSLESS)
    return path


def svs_stack(path):
    with tifffile.TiffWriter(path) as tiff:
        for index, plane in enumerate(PLANES):
            options = {"description": "Aperio Image Library\n|MPP = 0.5", "metadata": None}
            tiff.write(plane, **LOSSLESS, **options)
            if not index:
                tiff.write(plane[::16, ::16], **options)
            tiff.write(made.halved(plane), **LOSSLESS, **options)


def scn(path, images):
    """Each image is its planes, its offset in pixels of 0.5 µm, and its illumination."""
    xml = (  # The macro image spans the glass.
        '<image><pixels><dimension sizeX="100" sizeY="60" r="0" ifd="0"/></pixels><view '
        'sizeX="1000100" sizeY="600100" offsetX="0" offsetY="0"/><scanSettings>'
        "<illuminationSettings><illuminationSource>brightfield</illuminationSource>"
        "</illuminationSettings></scanSettings></image>"
    )
    pages = [OTHER[:60, :100]]
    for planes, (top, left), light in images:
        height, width = planes[0].shape[:2]
        dimensions = ""
        for z, plane in enumerate(planes):
            for r, level in enumerate([plane, made.resized(plane, height // 3, width // 3)]):
                size = f'sizeX="{level.shape[1]}" sizeY="{len(level)}"'
                dimensions += f'<dimension {size} r="{r}" z="{z}" ifd="{len(pages)}"/>'
                pages.append(level)
        xml += (
            f'<image><pixels>{dimensions}</pixels><view sizeX="{500 * width}" sizeY='
            f'"{500 * height}" offsetX="{500 * left}" offsetY="{500 * top}"/><scanSettings>'
            "<objectiveSettings><objective>20</objective></objectiveSettings>"
            f"<illuminationSettings><illuminationSource>{light}</illuminationSource>"
            "</illuminationSettings></scanSettings></image>"
        )
    xml = (
        '<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        f'<collection sizeX="1000100" sizeY="600100">{xml}</collection></scn>'
    )
    with tifffile.TiffWriter(path) as tiff:
        for index, page in enumerate(pages):
            tiff.write(page, description=None if index else xml, metadata=None, **LOSSLESS)
    return path


STACKS = {
    "SVS": svs_stack,
    "OME": lambda path: ome(path, [("a", PLANES, 0.5)]),
    "OME images": lambda path: ome(path, [("a", plane, 0.5) for plane in PLANES]),
    "OME channels": lambda path: tifffile.imwrite(
        path,
        PLANES.transpose(3, 0, 1, 2),
        ome=True,
        photometric="minisblack",
        metadata={"axes": "CZYX"},
    ),
    "ImageJ": lambda path: tifffile.imwrite(path, PLANES, imagej=True, metadata={"axes": "ZYXS"}),
    "pages": lambda path: tifffile.imwrite(path, PLANES, photometric="rgb", metadata=None),
    "volume": lambda path: tifffile.imwrite(path, PLANES, volumetric=True, **LOSSLESS),
    "SVS volume": lambda path: tifffile.imwrite(
        path, PLANES, volumetric=True, description="Aperio Image Library", metadata=None, **LOSSLESS
    ),
    "SCN": lambda path: scn(path, [(PLANES, (0, 0), "brightfield")]),
}


@pytest.mark.parametrize("kind", STACKS)
def test_the_sharpest_plane_is_used(tmp_path, kind):
    STACKS[kind](tmp_path / "a")
    with open_slide(tmp_path / "a", mpp=0.5) as slide:
        slide.require_analysable()
        np.testing.assert_array_equal(slide.read_at(0.5, 0, 0, 512, 768)[0], RGB)
        assert slide.source.remarks == [
            "The scan has 4 focal planes. The sharpest, plane 3, is used."
        ]


def test_pen_ink_does_not_choose_the_plane(tmp_path):
    inked = [RGB.copy(), made.blurred(RGB)]
    ink = np.random.default_rng(0).integers(0, 2, (512, 200, 1), np.uint8) * np.uint8([240] * 3)
    for plane, radius in zip(inked, (4, 0), strict=True):
        plane[:, 500:] = 240
        plane[:, 568:] = made.blurred(ink, radius)
    with open_slide(ome(tmp_path / "a", [("a", np.stack(inked[::-1]), 0.5)])) as slide:
        np.testing.assert_array_equal(stored(slide), inked[0])


def test_the_reported_stack_is_as_sharp_as_its_control(data):
    failing = data / "failing"
    with open_slide(failing / "zstack.svs") as slide, open_slide(failing / "control.svs") as plain:
        np.testing.assert_array_equal(stored(slide), stored(plain))


def test_the_sharpest_plane_of_an_ndpi_is_used(data, tmp_path):
    """A second plane is linked to the end of a real file: the same pages at another depth."""
    path = data / "slides" / "test3-DAPI-2-(387).ndpi"
    content = bytearray(path.read_bytes())
    with tifffile.TiffFile(path) as tiff:
        link = tiff.pages.next_page_offset
        for page in tiff.pages[:4]:
            length = 2 + 12 * len(page.tags)
            directory = content[page.offset :][:length] + bytes(8 + 4 * len(page.tags))
            at = page.tags[hamamatsu.FOCAL_PLANE].offset - page.offset + 8
            directory[at : at + 4] = struct.pack("<i", 1000)
            content[link : link + 8] = struct.pack("<Q", len(content))
            link = len(content) + length
            content += directory
    (tmp_path / "a.ndpi").write_bytes(content)
    with open_slide(tmp_path / "a.ndpi") as slide, open_slide(path) as plain:
        assert "2 focal planes" in slide.source.remarks[0]
        assert (slide.source.format, slide.mpp) == ("Hamamatsu", plain.mpp)
        for box in (plain.mpp, 2000, 2000, 500, 500), (2, 0, 0, 500, 400):
            (rgb, damaged), (expected, _) = slide.read_at(*box), plain.read_at(*box)
            assert damaged is None and expected.std() > 5 and difference(rgb, expected) < 0.5


SCENES = {
    "OME": lambda path: ome(path, [("a", RGB, 0.5), ("b", OTHER, 0.5)]),
    "OME without a size": lambda path: ome(path, [("a", RGB, None), ("b", OTHER, None)]),
    "time points": lambda path: tifffile.imwrite(
        path, np.stack([RGB, OTHER]), ome=True, metadata={"axes": "TYXS"}
    ),
    "ImageJ": lambda path: tifffile.imwrite(
        path, np.stack([RGB, OTHER]), imagej=True, metadata={"axes": "ZYXS"}
    ),
    "pages": lambda path: tifffile.imwrite(path, np.stack([RGB, OTHER]), metadata=None),
}


@pytest.mark.parametrize("kind", SCENES)
def test_every_scene_is_used(tmp_path, kind):
    SCENES[kind](tmp_path / "a")
    with open_slide(tmp_path / "a") as slide:
        rgb, gaps = slide.overview(slide.shape)
        assert slide.source.remarks[0].startswith("The file has 2 scenes. All are used")
    np.testing.assert_array_equal(rgb[:, :768], RGB)
    np.testing.assert_array_equal(rgb[:, BESIDE:], OTHER)
    assert gaps[:, 768:BESIDE].all() and gaps.sum() == 512 * 512


@pytest.mark.parametrize("mpp", [0.5, 1])
def test_a_smaller_scene_of_the_same_proportions_is_no_level(tmp_path, mpp):
    small = made.detailed(256, 384, seed=2)
    with open_slide(ome(tmp_path / "a", [("b", small, mpp), ("a", RGB, 0.5)])) as slide:
        np.testing.assert_array_equal(slide.read_at(0.5, 0, 0, 512, 768)[0], RGB)
        np.testing.assert_array_equal(slide.read_at(mpp, 0, int(640 / mpp), 256, 384)[0], small)


@pytest.mark.parametrize("mpp", [0.5, 1, None])
def test_levels_written_as_images_are_not_counted_twice(tmp_path, mpp):
    images = [("a #1", RGB, 0.5), ("a #2", made.halved(RGB), mpp)]
    with open_slide(ome(tmp_path / "a", images)) as slide:
        assert (slide.shape, slide.stored_levels, slide.source.remarks) == ((512, 768), 2, [])


@pytest.mark.parametrize(
    ("name", "mpp", "remarks"),
    [("a - label image", 0.5, 0), ("Overview", 1, 0), ("a #2", None, 1), ("a #2", 10, 1)],
)
def test_a_label_or_an_overview_is_no_scene(tmp_path, name, mpp, remarks):
    with open_slide(
        ome(tmp_path / "a", [("a", RGB, 0.5), (name, OTHER[:200, :200], mpp)])
    ) as slide:
        assert slide.shape == (512, 768)
        assert ["1 further image" in each for each in slide.source.remarks] == [True] * remarks


def test_both_reported_scenes_are_read_at_every_level(data):
    path = data / "failing" / "two-scenes.ome.tif"
    second = tifffile.imread(path, series=1)
    with open_slide(path) as slide:
        np.testing.assert_array_equal(slide.read_at(0.5, 0, 1792, 950, 1250)[0], second)
        coarse = slide.read_at(8, 0, 1792 // 16, 59, 78)[0]
    assert difference(coarse, made.resized(second[:944, :1248], 59, 78)) < 3


def test_leica_scenes_lie_where_openslide_puts_them_and_are_not_blurred(tmp_path):
    images = [([RGB], (101, 50), "brightfield"), ([OTHER], (650, 1111), "brightfield")]
    path = scn(tmp_path / "a.scn", [*images, ([RGB], (0, 900), "fluorescence")])
    with open_slide(path) as slide, openslide.OpenSlide(path) as peer:
        expected = np.array(peer.read_region((0, 0), 0, peer.dimensions))
        expected[expected[..., 3] == 0] = 255
        np.testing.assert_array_equal(stored(slide), expected[..., :3])
        coarse = slide.source.levels[1].read(range(34, 204), range(17, 273)).rgb
        np.testing.assert_array_equal(coarse, made.resized(RGB, 170, 256))
        np.testing.assert_array_equal(slide.source.associated_images["macro"](), OTHER[:60, :100])
        assert "2 scenes" in slide.source.remarks[0] and "1 further" in slide.source.remarks[1]
    with pytest.raises(OvarianError, match="is a fluorescence image"):
        open_slide(scn(tmp_path / "b.scn", [([RGB], (0, 0), "fluorescence")]))


def test_planes_that_cannot_be_read_are_reported(tmp_path):
    path = made.ventana(tmp_path / "a", RGB)
    path.write_bytes(path.read_bytes().replace(b'Magnification="20"', b'Z-layers="3"      '))
    with open_slide(path) as slide:
        assert "3 focal planes. Only the scanner's default" in slide.source.remarks[0]


@pytest.mark.parametrize(
    ("name", "remark"), [("two-scenes.ome.tif", "2 scenes"), ("zstack.svs", "sharpest, plane 2")]
)
def test_a_result_has_the_controls_tumour_and_says_what_was_read(data, name, remark):
    result, control = (classify(data / "failing" / n, "tissue") for n in (name, "control.svs"))
    assert result.composition["tumour"] == pytest.approx(control.composition["tumour"], rel=0.05)
    assert remark in " ".join(result.remarks)


@pytest.mark.parametrize("options", [LOSSLESS, {}], ids=["tiles", "strips"])
def test_a_smaller_page_of_the_same_proportions_is_a_scene_if_it_differs(tmp_path, options):
    smaller = OTHER[:384, :576]
    for name, second in ("scenes", smaller), ("copy", made.resized(RGB, 384, 576)):
        with tifffile.TiffWriter(tmp_path / name) as tiff:
            for page in RGB, second:
                tiff.write(page, metadata=None, **options)
    with open_slide(tmp_path / "scenes") as scenes, open_slide(tmp_path / "copy") as copy:
        np.testing.assert_array_equal(stored(scenes)[:384, BESIDE:], smaller)
        assert copy.shape == RGB.shape[:2] and not copy.source.remarks


@pytest.mark.parametrize("options", [LOSSLESS, {}], ids=["tiles", "strips"])
@pytest.mark.parametrize("fraction", [2, 3, 5])
def test_a_page_of_a_levels_size_is_a_scene_if_it_differs(tmp_path, options, fraction):
    height, width = np.floor_divide(RGB.shape[:2], fraction)
    smaller = OTHER[:height, :width]
    for name, second in ("scenes", smaller), ("pyramid", made.resized(RGB, height, width)):
        with tifffile.TiffWriter(tmp_path / name) as tiff:
            for page in RGB, second:
                tiff.write(page, metadata=None, **options)
    with open_slide(tmp_path / "scenes") as scenes, open_slide(tmp_path / "pyramid") as pyramid:
        np.testing.assert_array_equal(stored(scenes)[:height, BESIDE:], smaller)
        assert pyramid.shape == RGB.shape[:2] and not pyramid.source.remarks
        assert pyramid.stored_levels == 2 or not options
