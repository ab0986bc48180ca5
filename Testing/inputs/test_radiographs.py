import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import ExifTags, Image
from pydicom import Dataset, uid

from riblabel.io.kinds import modality_of
from riblabel.io.radiograph import read_radiograph
from riblabel.io.scan import read_scan
from Testing.inputs import dicom_files
from Testing.inputs.checks import refusal
from Testing.inputs.dicom_files import ct_slices, dicom, radiograph, write

# How a conventional picture is stored under each EXIF orientation and each DICOM PatientOrientation.
STORED_AS = {
    (1, "LF"): lambda pixels: pixels,
    (2, "RF"): np.fliplr,
    (3, "RH"): lambda pixels: np.rot90(pixels, 2),
    (4, "LH"): np.flipud,
    (5, "FL"): np.transpose,
    (6, "FR"): np.rot90,
    (7, "HR"): lambda pixels: np.rot90(pixels, 2).T,
    (8, "HL"): lambda pixels: np.rot90(pixels, -1),
}


def assert_shows(read, picture, tolerance=1e-4):
    assert read.pixels.dtype == np.float32
    assert np.abs(read.pixels - (picture - picture.min()) / np.ptp(picture)).max() <= tolerance


def assert_points_land_on_the_same_pixels(read, picture, stored):
    points = np.random.default_rng(0).integers(0, picture.shape[::-1], (50, 2))
    there = read.to_stored(points)
    columns, rows = there.astype(int).T
    assert np.array_equal(stored[rows, columns], picture[points[:, 1], points[:, 0]])
    assert np.allclose(read.from_stored(there), points)
    assert read.geometry.size == (*stored.shape[::-1], 1)


def lut(values):
    item = Dataset()
    item.add_new("LUTDescriptor", "US", [len(values), 0, 16])
    item.add_new("LUTData", "US", [int(value) for value in values])
    return [item]


def test_the_demo_radiograph_is_inverted_once_however_it_arrives(the_demo_folder, the_demo_radiograph):
    negative = -pydicom.dcmread(the_demo_radiograph).pixel_array.astype(int)
    for source in (the_demo_radiograph, the_demo_folder / "chest_radiograph_j2k.dcm"):
        read = read_radiograph(source)
        assert_shows(read, negative)
        assert (read.spacing, read.warnings, read.orientation_assumed) == (None, (), False)
    assert_shows(read_radiograph(sitk.ReadImage(the_demo_radiograph)), negative)


@pytest.mark.parametrize(
    "tags",
    [
        {"PhotometricInterpretation": "MONOCHROME1"},
        {"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "INVERSE"},
        {"PresentationLUTShape": "INVERSE"},
        {"RescaleSlope": -1, "RescaleIntercept": 255},
        {"PresentationLUTSequence": lut(np.linspace(65535, 0, 256))},
        {"ModalityLUTSequence": lut(np.linspace(65535, 0, 256))},
        {"VOILUTSequence": lut(np.linspace(65535, 0, 256))},
    ],
    ids=" and ".join,
)
def test_a_negative_that_the_header_declares_is_shown_with_bone_bright(tags, the_picture, tmp_path):
    path = dicom(tmp_path, 255 - the_picture.astype(np.uint16), **tags)
    assert_shows(read_radiograph(path), the_picture, 0.01)
    if not any(tag.endswith("Sequence") for tag in tags):
        assert_shows(read_radiograph(sitk.ReadImage(path)), the_picture)


def test_two_inversions_cancel(the_picture, tmp_path):
    path = dicom(tmp_path, the_picture, PhotometricInterpretation="MONOCHROME1", RescaleSlope=-2, RescaleIntercept=0)
    assert_shows(read_radiograph(path), the_picture)


@pytest.mark.parametrize("syntax", [uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.RLELossless])
def test_compressed_radiographs_are_read(syntax, the_picture, tmp_path):
    data = radiograph(4095 - the_picture.astype(np.uint16) * 16, PhotometricInterpretation="MONOCHROME1")
    dicom_files.compress(data, syntax, tmp_path)
    assert_shows(read_radiograph(write([data], tmp_path) / "000.dcm"), the_picture)


@pytest.mark.parametrize(
    ("tags", "spacing", "warned"),
    [
        ({"ImagerPixelSpacing": [1.6, 1.6]}, 1.6, False),
        ({"ImagerPixelSpacing": [1.6, 1.6], "PixelSpacing": [1.5, 1.5]}, 1.5, False),
        ({"ImagerPixelSpacing": [1.6, 1.6], "PixelSpacing": [0, 0]}, 1.6, False),
        ({"PixelSpacing": [0, 0]}, None, False),
        ({"PixelSpacing": [0.14, 0.14]}, None, True),
        ({"PixelSpacing": [140, 140]}, None, True),
        ({"PixelSpacing": [-1.6, -1.6]}, None, True),
        ({}, None, False),
    ],
)
def test_only_a_plausible_spacing_is_used(tags, spacing, warned, the_picture, tmp_path):
    path = dicom(tmp_path, the_picture, **tags)
    read = read_radiograph(path)
    assert (read.spacing, bool(read.warnings)) == (spacing, warned)
    assert read_radiograph(path, spacing=1.4).spacing == 1.4


@pytest.mark.parametrize("spacing", [0, -1, 140, float("nan")])
def test_an_implausible_stated_spacing_is_refused(spacing, the_picture):
    refusal("spacing", read_radiograph, sitk.GetImageFromArray(the_picture), spacing=spacing)


@pytest.mark.parametrize("tags", [{"ImagerPixelSpacing": [3.2, 1.6]}, {"PixelAspectRatio": [2, 1]}])
def test_oblong_pixels_are_made_square(tags, the_picture, tmp_path):
    read = read_radiograph(dicom(tmp_path, the_picture[:244:2], **tags))
    assert read.pixels.shape == (244, 231)
    assert np.allclose(read.to_stored([[10, 0.5], [230, 242.5]]), [[10, 0], [230, 121]])


@pytest.mark.parametrize("key", STORED_AS, ids=str)
def test_a_patient_orientation_is_undone_and_points_return_to_the_stored_grid(key, the_picture, tmp_path):
    stored = STORED_AS[key](the_picture)
    path = dicom(tmp_path, stored, PatientOrientation=list(key[1]))
    for read in (read_radiograph(path), read_radiograph(sitk.ReadImage(path))):
        assert_shows(read, the_picture)
        assert_points_land_on_the_same_pixels(read, the_picture, stored)
        assert not read.orientation_assumed


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("key", STORED_AS, ids=str)
def test_an_exif_rotation_is_undone_and_points_return_to_the_stored_grid(key, suffix, the_picture, tmp_path):
    stored, exif = STORED_AS[key](the_picture), Image.Exif()
    exif[ExifTags.Base.Orientation] = key[0]
    options = {"quality": 100} if suffix == ".jpg" else {}
    Image.fromarray(stored).save(tmp_path / f"x{suffix}", exif=exif, **options)
    read = read_radiograph(tmp_path / f"x{suffix}")
    assert_shows(read, the_picture, 0.02)
    assert_points_land_on_the_same_pixels(read, the_picture, stored)
    assert read.orientation_assumed


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("mode", ["L", "I;16", "RGB", "RGBA", "LA", "P"])
def test_grey_colour_and_deep_pictures_give_the_same_pixels(mode, suffix, the_picture, tmp_path):
    deep = mode == "I;16"
    picture = (
        Image.fromarray(the_picture.astype(np.uint16) * 250) if deep else Image.fromarray(the_picture).convert(mode)
    )
    path = tmp_path / f"Röntgen, 胸 1{suffix}"
    picture.save(path, dpi=(72, 72))
    read = read_radiograph(path)
    assert_shows(read, the_picture)
    assert (read.spacing, modality_of(path)) == (None, "CXR")


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_tiff_in_which_zero_is_white_is_inverted(dtype, the_picture, tmp_path):
    path = tmp_path / "x.tif"
    Image.fromarray((255 - the_picture).astype(dtype)).save(path)
    entry = b"\x06\x01\x03\x00\x01\x00\x00\x00"
    path.write_bytes(path.read_bytes().replace(entry + b"\x01", entry + b"\x00", 1))
    assert_shows(read_radiograph(path), the_picture)


def test_transparent_pixels_are_black(the_picture, tmp_path):
    alpha = np.full_like(the_picture, 255)
    alpha[:, :20] = 0
    Image.fromarray(np.dstack([np.where(alpha, the_picture, 255).astype(np.uint8), alpha])).save(tmp_path / "x.png")
    assert_shows(read_radiograph(tmp_path / "x.png"), np.where(alpha, the_picture, 0))


def test_one_slice_volumes_and_colour_images_in_memory_are_read(the_picture, tmp_path):
    volume = sitk.GetImageFromArray(the_picture[None])
    volume.SetSpacing((1.6, 1.6, 1))
    sitk.WriteImage(volume, tmp_path / "x.nrrd")
    for source in (volume, tmp_path / "x.nrrd", sitk.Compose([volume] * 3)):
        read = read_radiograph(source)
        assert_shows(read, the_picture)
        assert read.spacing == 1.6


def test_the_frontal_view_is_taken_from_a_study_and_the_lateral_one_is_refused(the_picture, tmp_path):
    views = [radiograph(the_picture.T.copy(), ViewPosition="LL"), radiograph(the_picture, ViewPosition="PA")]
    study = write(views, tmp_path / "study")
    for path in (study, shutil.make_archive(study, "zip", study)):
        assert_shows(read_radiograph(path), the_picture)
        assert modality_of(path) == "CXR"
    refusal("lateral view", read_radiograph, study / "000.dcm")
    refusal("lateral view", read_radiograph, dicom(tmp_path, the_picture, PatientOrientation=["A", "F"]))
    refusal("2 radiographs", read_radiograph, write([views[1]] * 2, study))


def test_the_wrong_command_names_the_right_one(the_picture, the_small_ct, the_demo_ct, the_demo_radiograph, tmp_path):
    Image.fromarray(the_picture).save(tmp_path / "x.png")
    flat = sitk.GetImageFromArray(the_picture)
    sitk.WriteImage(flat, tmp_path / "x.nii")
    study = dicom(tmp_path / "study", the_picture).parent
    for source in (the_demo_radiograph, study, tmp_path / "x.png", tmp_path / "x.nii", flat):
        refusal("`riblabel cxr`", read_scan, source)
    series = write(ct_slices(the_small_ct), tmp_path / "ct")
    for source in (the_demo_ct, the_small_ct, series, series / "003.dcm", sitk.ReadImage(series / "003.dcm")):
        refusal("`riblabel ct`", read_radiograph, source)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".dcm"])
@pytest.mark.parametrize("share", [0.002, 0.6])
def test_a_truncated_radiograph_is_refused(suffix, share, the_picture, tmp_path, capfd):
    path = dicom(tmp_path, the_picture).with_suffix(suffix)
    if suffix != ".dcm":
        Image.fromarray(the_picture).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    refusal("truncated|cannot be read as an image", read_radiograph, path)
    assert capfd.readouterr() == ("", "")


def test_blank_tiny_and_not_a_number_images_are_refused(the_picture):
    cases = {"blank": the_picture * 0, "only 30 x 30": the_picture[:30, :30], "NaN": the_picture * np.nan}
    for words, pixels in cases.items():
        refusal(words, read_radiograph, sitk.GetImageFromArray(pixels))
