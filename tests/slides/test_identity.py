"""A slide's identity follows its pixels, and a converted copy is recognised."""

import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

from napari_ovarian import open_slide
from napari_ovarian.slides.identity import fingerprint as fingerprints
from napari_ovarian.slides.identity.likeness import UNKNOWN, originals, resembles, stacked
from napari_ovarian.slides.level import Level
from napari_ovarian.slides.pyramid import convert

NOISE = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)


def fingerprint(path):
    with open_slide(path) as slide:
        return slide.fingerprint


def likeness(path):
    with open_slide(path) as slide:
        return slide.likeness


def blank(side, spot=None):
    rgb = np.full((side, side, 3), 240, np.uint8)
    if spot:
        rgb[spot : spot + 2, spot : spot + 2] = 90
    return rgb


@pytest.mark.parametrize("name", ["CMU-1-Small-Region.svs", "TCGA-CR-7395-01A-01-TS1.svs"])
def test_de_identifying_a_scanned_slide_keeps_its_fingerprint(data, tmp_path, name):
    original = data / "slides" / name
    copy = shutil.copyfile(original, tmp_path / "anonymous.svs")
    with tifffile.TiffFile(copy, mode="r+b") as tiff:
        text = tiff.pages.first.description
        tiff.pages.first.tags["ImageDescription"].overwrite(text.partition("|")[0] + "|MPP = 0.5")
        for page in (page for page in tiff.pages[2:] if not page.is_tiled):  # label and macro
            for offset, count in zip(page.dataoffsets, page.databytecounts, strict=True):
                tiff.filehandle.seek(offset)
                tiff.filehandle.write(bytes(count))
    assert copy.read_bytes() != original.read_bytes()
    assert fingerprint(copy) == fingerprint(original)


@pytest.mark.parametrize("name", ["CMU-1-Small-Region.svs", "openslide_small.svs"])
def test_blanking_every_description_keeps_the_fingerprint(data, tmp_path, name):
    """The file is then a plain TIFF. The second one's thumbnail is as large as its scan."""
    copy = shutil.copyfile(data / "slides" / name, tmp_path / name)
    with tifffile.TiffFile(copy, mode="r+b") as tiff:
        for page in tiff.pages:
            page.tags["ImageDescription"].overwrite("")
    assert fingerprint(copy) == fingerprint(data / "slides" / name)


def test_removing_the_label_and_moving_the_tiles_keeps_the_fingerprint(tmp_path):
    for name, text in ("named", "Jane Doe " * 99), ("anonymous", ""):
        with tifffile.TiffWriter(tmp_path / f"{name}.tif") as tiff:
            for step in 1, 4:
                level = blank(2400, 100)[::step, ::step]
                options = {"description": text, "metadata": None, "compression": "zlib"}
                tiff.write(level, tile=(256, 256), **options)
            if text:
                tiff.write(NOISE, description="label", metadata=None)
    assert fingerprint(tmp_path / "named.tif") == fingerprint(tmp_path / "anonymous.tif")


def test_a_lossless_copy_of_a_field_of_view_has_its_fingerprint(tmp_path):
    Image.fromarray(NOISE).save(tmp_path / "a.png")
    tifffile.imwrite(tmp_path / "a.tif", NOISE, tile=(64, 64))
    assert fingerprint(tmp_path / "a.png") == fingerprint(tmp_path / "a.tif")


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("steps", [[1], [1, 8]])
def test_blank_slides_that_differ_in_four_pixels_differ(tmp_path, compression, steps):
    paths = [tmp_path / f"{spot}.tif" for spot in (0, 1201, 1305)]
    for path in paths:
        with tifffile.TiffWriter(path) as tiff:
            for step in steps:
                level = blank(3000, int(path.stem))[::step, ::step]
                tiff.write(level, tile=(256, 256), compression=compression)
    assert len(set(map(fingerprint, paths))) == 3


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_a_huge_flat_image_is_known_without_being_decoded(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(fingerprints, "MOST_FLAT_PIXELS", 100)
    monkeypatch.setattr(Level, "bands", None)
    changed, text = NOISE.copy(), PngImagePlugin.PngInfo()
    changed[150:158, 200:208] = 0
    text.add_text("patient", "Jane Doe")
    plain, named, other = (tmp_path / f"{name}.{suffix}" for name in "abc")
    Image.fromarray(NOISE).save(plain)
    Image.fromarray(NOISE).save(named, pnginfo=text, comment="Jane Doe", description="Jane Doe")
    Image.fromarray(changed).save(other)
    assert plain.read_bytes() != named.read_bytes()
    assert fingerprint(plain) == fingerprint(named) != fingerprint(other)


def test_converted_copies_resemble_their_slide_and_serial_sections_do_not(data, tmp_path):
    slides = sorted((data / "atlas").glob("biopsy-*.svs"))
    known = stacked([likeness(path) for path in slides])
    for index, path in enumerate(slides):
        convert(path, tmp_path / "converted.ome.tif")
        with open_slide(path) as slide:
            Image.fromarray(np.asarray(slide.levels[0])).save(tmp_path / "poor.jpg", quality=50)
        for copy in "converted.ome.tif", "poor.jpg":
            assert list(np.flatnonzero(resembles(likeness(tmp_path / copy), known))) == [index]


def test_only_copies_are_alike_among_small_fields(data, tmp_path):
    paths = sorted((data / "colorectal").glob("*/*.jpg"))[::20]
    with Image.open(paths[-1]) as image:
        image.save(tmp_path / "copy.jpg", quality=70)
    found = originals(
        [*map(str, paths), "copy"], [likeness(path) for path in (*paths, tmp_path / "copy.jpg")]
    )
    assert found == list(map(str, [*paths, paths[-1]]))


def test_small_pieces_with_one_outline_are_not_alike(data, tmp_path):
    found = []
    for tile in sorted((data / "colorectal" / "tumour").iterdir())[:2]:
        rgb = blank(3000)
        with Image.open(tile) as image:
            rgb[900:1050, 900:1050] = image
        tifffile.imwrite(tmp_path / "piece.tif", rgb, tile=(256, 256))
        found.append(likeness(tmp_path / "piece.tif"))
    assert originals(["a", "b"], found) == ["a", "b"]


def test_blank_images_resemble_nothing(tmp_path):
    Image.fromarray(blank(200)).save(tmp_path / "blank.png")
    assert likeness(tmp_path / "blank.png") == UNKNOWN
    assert originals(["a", "b"], [UNKNOWN, UNKNOWN]) == ["a", "b"]
