import pickle
import shutil

import numpy as np
import pytest

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.display import HATCH
from napari_ovarian.slides.opening import is_slide, open_slide
from napari_ovarian.slides.pyramid import convert
from napari_ovarian.slides.viewing import view_levels
from tests.slides.made_pyramids import noise, tiles_of, write_deepzoom, write_properties


@pytest.fixture
def path(tmp_path):
    return write_deepzoom(tmp_path / "case" / "HE.dzi", noise())


@pytest.mark.parametrize("shape", [(700, 900), (512, 509), (1, 1), (3, 1025)])
@pytest.mark.parametrize(("tile_size", "overlap"), [(254, 1), (256, 0), (100, 7), (2048, 2)])
def test_any_tile_size_and_overlap_gives_the_pixels(tmp_path, shape, tile_size, overlap):
    rgb = noise(shape)
    slide = open_slide(
        write_deepzoom(tmp_path / "a.dzi", rgb, tile_size=tile_size, overlap=overlap)
    )
    assert np.array_equal(slide.levels[0].compute(), rgb)
    assert all(np.asarray(level).shape == level.shape for level in slide.levels)
    assert len(slide.fingerprint) == 32


def test_transparent_tiles_are_laid_on_white_and_grey_ones_are_not_analysed(tmp_path):
    clear = open_slide(write_deepzoom(tmp_path / "a.dzi", np.zeros((40, 40, 4), np.uint8)))
    assert clear.thumbnail(10).min() == 255
    grey = write_deepzoom(tmp_path / "b.dzi", noise()[..., 0], ".jpg")
    with pytest.raises(OvarianError, match="greyscale"):
        open_slide(grey, 0.5).require_analysable()


def test_coarse_levels_are_placed_exactly_although_their_sizes_are_rounded_up(tmp_path):
    rgb = np.full((4097, 2049, 3), 255, np.uint8)
    rgb[4000:4032, 1984:2016] = 0
    slide = open_slide(write_deepzoom(tmp_path / "a.dzi", rgb), 1)
    for step in 2, 4, 8, 16, 32:
        side = 32 // step
        seen, _ = slide.read_at(step, 4000 // step - 1, 1984 // step - 1, side + 2, side + 2)
        assert np.array_equal(seen[..., 0], np.pad(np.zeros((side, side)), 1, constant_values=255))


SCAN = {"openslide.mpp-x": 0.25, "openslide.mpp-y": 0.26, "xres": 1, "yres": 1}


def level(index, height, width, downsample=1):
    facts = {"height": height, "width": width, "downsample": downsample}
    return {f"openslide.level[{index}].{name}": value for name, value in facts.items()}


@pytest.mark.parametrize(
    ("values", "size"),
    [
        (SCAN | level(0, 700, 900), (0.26, 0.25)),
        (SCAN | level(0, 5000, 1000), (0.26, 0.25)),  # cropped
        (SCAN | level(0, 1400, 1800), None),  # resized
        (SCAN | level(1, 700, 900, 4) | {"slide-level": 1}, (1.04, 1.0)),
        ({"xres": 2000, "yres": 2000}, (0.5, 0.5)),
        ({"xres": 1, "yres": 1}, None),
        ({"xres": 72 / 25.4, "yres": 72 / 25.4}, None),
        ({"xres": "none", "yres": 0}, None),
        ({"xres": "<"}, None),
    ],
)
def test_the_pixel_size_comes_from_vips_properties(path, values, size):
    assert open_slide(path).pixel_size is None
    write_properties(path, values)
    assert open_slide(path).pixel_size == size


def test_its_folders_stand_for_the_slide(path):
    for name in path, tiles_of(path), path.parent:
        assert is_slide(name)
        assert pickle.loads(pickle.dumps(open_slide(name))).path == path
    write_deepzoom(path.with_name("CK7.dzi"), noise((9, 9)))
    assert not is_slide(path.parent)
    with pytest.raises(OvarianError, match="2 Deep Zoom slides"):
        open_slide(path.parent)


def test_the_fingerprint_follows_the_content(path, tmp_path):
    copy = shutil.copytree(path.parent, tmp_path / "copy")
    changed = noise()
    changed[5:25, 800:820] = 0
    other = write_deepzoom(tmp_path / "HE.dzi", changed)
    assert open_slide(copy).fingerprint == open_slide(path).fingerprint
    assert open_slide(other).fingerprint != open_slide(path).fingerprint


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<Image", "<html><Image", "is a web page"),
        ("</Image>", "", "does not describe a Deep Zoom image"),
        ('"png"', '"../webp"', "JPEG or PNG tiles"),
        ('"254"', '"0"', "tiles of 0 pixels"),
        ('"900"', '"9000000000"', "a size of"),
        ('"254"', '"256"', "does not match its tiles"),
        ('Overlap="1"', 'Overlap="0"', "does not match its tiles"),
        ("</Image>", "</Image>" + " " * 10**6, "too large"),
    ],
    ids=range(8),
)
def test_a_wrong_descriptor_is_refused(path, old, new, cause):
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(OvarianError, match=cause):
        open_slide(path).thumbnail(900)


def test_missing_tiles_are_errors_and_never_glass(path, tmp_path):
    tile = tiles_of(path) / "10" / "1_2.png"
    tile.write_text("<!DOCTYPE html><title>Not found</title>")
    with pytest.raises(OvarianError, match=r"tile 10/1_2\.png is a web page"):
        open_slide(path, 1).read_at(1, 0, 0, 700, 900)
    tile.unlink()
    with pytest.raises(OvarianError, match=r"tile 10/1_2\.png is missing"):
        convert(path, tmp_path / "copy.ome.tif")

    errors = []
    shown = view_levels(open_slide(path), errors.append)[0][:, :].compute()
    assert "is missing" in str(*errors)
    assert np.isin(shown[508:, 254:508], HATCH).all()
    assert np.array_equal(shown[:508], noise()[:508])

    shutil.rmtree(tiles_of(path))
    with pytest.raises(OvarianError, match="'HE_files', which is missing"):
        open_slide(path)


def test_a_tile_that_is_cut_short_is_marked_as_damaged(tmp_path):
    path = write_deepzoom(tmp_path / "a.dzi", noise(), ".jpeg")
    tile = tiles_of(path) / "10" / "0_0.jpeg"
    tile.write_bytes(tile.read_bytes()[:5000])
    _, damaged = open_slide(path, 1).read_at(1, 0, 0, 700, 900)
    assert damaged[:254, :254].all() and damaged.sum() == 254**2


def test_convert_does_not_overwrite_the_descriptor(path):
    with pytest.raises(OvarianError, match="the image itself"):
        convert(path, path)
