import shutil

import imagecodecs
import numpy as np
import openslide
import pydicom
import pytest
from pydicom import encaps, uid

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.opening import open_slide
from tests.slides import made_files as made
from tests.slides.made_files import difference, stored

RGB = made.detailed(640, 896)
TILE = 128


def item(**elements):
    dataset = pydicom.Dataset()
    dataset.update(elements)
    return dataset


def write(path, planes, mpp=0.5, encode=None, places=None, frames=slice(None), **elements):
    """One file of a slide. With `places`, it holds only those tiles, and each states its place."""
    height, width = planes[0].shape[:2]
    grid = list(np.ndindex(-(-height // TILE), -(-width // TILE)))
    padded = [np.pad(plane, [(0, TILE), (0, TILE), (0, 0)]) for plane in planes]
    tiles = [
        plane[row * TILE :, column * TILE :][:TILE, :TILE].copy()
        for plane in padded
        for row, column in places or grid
    ][frames]
    index, syntax = elements.pop("index", "basic"), elements.pop("syntax", uid.JPEGBaseline8Bit)
    measures = item(PixelMeasuresSequence=[item(PixelSpacing=[f"{mpp / 1000:.6g}"] * 2)])
    image = item(
        SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage,
        SOPInstanceUID=uid.generate_uid(entropy_srcs=[path.name]),
        SeriesInstanceUID="2.25.1",
        ImageType=["ORIGINAL", "PRIMARY", "VOLUME", "NONE"],
        DimensionOrganizationType="TILED_SPARSE" if places else "TILED_FULL",
        PhotometricInterpretation="RGB",
        SamplesPerPixel=3,
        PlanarConfiguration=0,
        BitsAllocated=8,
        BitsStored=8,
        HighBit=7,
        PixelRepresentation=0,
        Rows=TILE,
        Columns=TILE,
        NumberOfFrames=len(tiles),
        TotalPixelMatrixRows=height,
        TotalPixelMatrixColumns=width,
        TotalPixelMatrixFocalPlanes=len(planes),
        SharedFunctionalGroupsSequence=[measures],
    )
    image.update(elements)
    if places:
        positions = [
            item(
                RowPositionInTotalImagePixelMatrix=row * TILE + 1,
                ColumnPositionInTotalImagePixelMatrix=column * TILE + 1,
            )
            for row, column in places * len(planes)
        ]
        image.PerFrameFunctionalGroupsSequence = [
            item(PlanePositionSlideSequence=[each]) for each in positions
        ]
    if encode is None:
        syntax, image.PixelData = uid.ExplicitVRLittleEndian, np.array(tiles).tobytes()
    elif index == "extended":
        data = encaps.encapsulate_extended([encode(tile) for tile in tiles])
        image.PixelData, image.ExtendedOffsetTable, image.ExtendedOffsetTableLengths = data
    else:
        pieces = 2 if index == "divided" else 1
        image.PixelData = encaps.encapsulate([encode(t) for t in tiles], pieces, index != "none")
    image.file_meta = pydicom.FileMetaDataset()
    image.file_meta.TransferSyntaxUID = syntax
    image.save_as(path, enforce_file_format=True)
    return path


def jpeg(**options):
    return lambda tile: imagecodecs.jpeg8_encode(tile, 98, **options)


def origin(x=0, z=0):
    offsets = {"XOffsetInSlideCoordinateSystem": x, "ZOffsetInSlideCoordinateSystem": z}
    return {"TotalPixelMatrixOriginSequence": [item(**offsets)]}


@pytest.mark.parametrize("name", ["dicom-padded-levels", "dicom-tag-rgb"])
@pytest.mark.parametrize("mpp", [0.5, 2, 8])
def test_the_reported_slides_look_like_their_control(data, name, mpp):
    box = mpp, 0, 0, int(960 / mpp), int(1280 / mpp)
    failing = data / "failing"
    with open_slide(failing / name) as slide, open_slide(failing / "control.svs") as control:
        assert difference(slide.read_at(*box)[0], control.read_at(*box)[0]) < 2


@pytest.mark.parametrize("name", ["dicom_CMU-1-Small-Region", "dicom_boxes", "dicom_camelyon_jpeg"])
def test_real_files_agree_with_openslide(data, name):
    with open_slide(data / "slides" / name) as slide:
        peer = openslide.OpenSlide(slide.source.files[0])
        expected = np.asarray(peer.read_region((0, 0), 0, peer.dimensions))[..., :3]
        assert difference(stored(slide), expected) < 0.5
        assert {*slide.source.associated_images} == {*peer.associated_images} - {"thumbnail"}
        for extra, read in slide.source.associated_images.items():
            assert difference(read(), np.asarray(peer.associated_images[extra])[..., :3]) < 0.5


def test_padded_levels_are_placed_by_their_pixel_size(tmp_path):
    write(tmp_path / "1.dcm", [RGB])
    small = made.resized(RGB, 160, 224)
    write(tmp_path / "4.dcm", [np.pad(small, [(0, 96), (0, 32), (0, 0)])], mpp=2.001)
    with open_slide(tmp_path) as slide:
        np.testing.assert_array_equal(slide.overview((160, 224)).rgb, small)
        np.testing.assert_array_equal(slide.levels[-1].shape, (320, 448, 3))


@pytest.mark.parametrize("mpp", [0.5, 0.5 * 895 / 447], ids=["repeated", "true"])
def test_a_level_at_a_fractional_downsample_is_not_blurred(tmp_path, mpp):
    write(tmp_path / "1.dcm", [RGB[:639, :895]])
    small = made.detailed(319, 447)
    write(tmp_path / "2.dcm", [small], mpp=mpp)
    with open_slide(tmp_path) as slide:
        np.testing.assert_array_equal(slide.source.levels[1].read(range(319), range(447))[0], small)


@pytest.mark.parametrize("tag", ["RGB", "YBR_FULL_422"])
@pytest.mark.parametrize(
    "options", [{"subsampling": "444"}, {"subsampling": "422"}, {"outcolorspace": "RGB"}]
)
def test_the_colours_of_a_jpeg_frame_do_not_depend_on_the_tag(tmp_path, tag, options):
    write(tmp_path / "a.dcm", [RGB], encode=jpeg(**options), PhotometricInterpretation=tag)
    with open_slide(tmp_path) as slide:
        assert difference(stored(slide), RGB) < 2


@pytest.mark.parametrize("index", ["basic", "extended", "none", "divided"])
def test_frames_are_found_with_any_index(tmp_path, index):
    def encode(tile):
        return imagecodecs.jpeg2k_encode(tile, codecformat="j2k", reversible=True)

    write(tmp_path / "a.dcm", [RGB], encode=encode, syntax=uid.JPEG2000Lossless, index=index)
    with open_slide(tmp_path) as slide:
        np.testing.assert_array_equal(stored(slide), RGB)


def test_frames_that_state_their_positions(tmp_path):
    write(tmp_path / "a.dcm", [made.blurred(RGB), RGB], places=[(3, 5), (0, 1)])
    expected = np.full_like(RGB, 255)
    for tile in np.s_[384:512, 640:768], np.s_[:128, 128:256]:
        expected[tile] = RGB[tile]
    with open_slide(tmp_path) as slide:
        np.testing.assert_array_equal(stored(slide), expected)


def test_an_image_divided_among_files(tmp_path):
    for name, number, frames in ("b", 1, slice(20)), ("a", 2, slice(20, None)):
        whole = {"ConcatenationUID": "2.25.2", "InConcatenationNumber": number}
        write(tmp_path / name, [RGB], frames=frames, **whole)
    shutil.copy(tmp_path / "b", tmp_path / "copy of b")
    with open_slide(tmp_path) as slide:
        np.testing.assert_array_equal(stored(slide), RGB)
    (tmp_path / "a").unlink()
    with pytest.raises(OvarianError, match="only a part"):
        open_slide(tmp_path)


@pytest.mark.parametrize("files", [1, 3])
def test_the_sharpest_plane_is_used(tmp_path, files):
    planes = [made.blurred(RGB), made.blurred(RGB, 1), RGB]
    for z, held in enumerate(np.split(np.array(planes), files)):
        write(tmp_path / f"{9 - z}.dcm", held, **origin(z=z))
    write(tmp_path / "half.dcm", [made.halved(RGB)], mpp=1)
    with open_slide(tmp_path) as slide:
        np.testing.assert_array_equal(stored(slide), RGB)
        assert slide.stored_levels == 2
        assert slide.source.remarks == [
            "The scan has 3 focal planes. The sharpest, plane 3, is used."
        ]


def test_every_scene_is_used(tmp_path):
    scenes = RGB, made.detailed(640, 896, seed=1)
    for x, scene in enumerate(scenes):
        write(tmp_path / f"{x}.dcm", [scene], **origin(x=10 * x))
        write(tmp_path / f"half {1 - x}.dcm", [made.halved(scene)], mpp=1, **origin(x=10 * x))
    with open_slide(tmp_path) as slide:
        for left, scene in zip((0, 768), scenes, strict=True):
            half = slide.read_at(1, 0, left, 320, 448)[0]
            np.testing.assert_array_equal(half, made.halved(scene))


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ({"ImageType": ["ORIGINAL", "PRIMARY", "LABEL", "NONE"]}, "only the label"),
        ({"PhotometricInterpretation": "MONOCHROME2"}, "fluorescence"),
        ({"syntax": uid.RLELossless, "encode": np.ndarray.tobytes}, "variant of the DICOM.*RLE"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, elements, cause):
    with pytest.raises(OvarianError, match=cause):
        open_slide(write(tmp_path / "a.dcm", [RGB], **elements))


def test_a_damaged_frame_spoils_only_itself(tmp_path):
    def encode(tile):
        return jpeg()(tile)[: 900 if (tile == RGB[:TILE, :TILE]).all() else None]

    with open_slide(write(tmp_path / "a.dcm", [RGB], encode=encode)) as slide:
        damaged = slide.read_at(0.5, 0, 0, 640, 896)[1]
    assert damaged[:TILE, :TILE].all() and damaged.sum() == TILE**2


@pytest.mark.parametrize("name", ["1.dcm", "1"])
def test_a_level_cut_in_its_header_is_not_skipped(tmp_path, name):
    whole = write(tmp_path / name, [RGB]).read_bytes()
    half = write(tmp_path / name.replace("1", "2"), [made.halved(RGB)], mpp=1)
    series = whole.index(b"\x20\0\x0e\0UI")
    for size in *range(0, series, 13), *range(series, series + 30), 700:
        (tmp_path / name).write_bytes(whole[:size])
        for path in tmp_path, half:
            with pytest.raises(OvarianError, match=rf"{name} is truncated"):
                open_slide(path)


def test_other_files_beside_a_slide_are_not_taken_for_cut_levels(tmp_path):
    write(tmp_path / "1.dcm", [RGB])
    index = item(FileSetID="SLIDES")
    index.file_meta = pydicom.FileMetaDataset()
    index.file_meta.MediaStorageSOPClassUID = uid.MediaStorageDirectoryStorage
    index.file_meta.MediaStorageSOPInstanceUID = "2.25.3"
    index.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    index.save_as(tmp_path / "DICOMDIR", enforce_file_format=True)
    for name in "LOCKFILE", "._1.dcm", "notes.txt":
        (tmp_path / name).touch()
    with open_slide(tmp_path) as slide:
        assert slide.shape == RGB.shape[:2]
