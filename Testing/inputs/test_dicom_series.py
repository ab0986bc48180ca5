import random
import shutil
import tempfile
import zipfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.fileset import FileSet

from riblabel.io.kinds import modality_of
from riblabel.io.scan import read_scan
from Testing.inputs import dicom_files
from Testing.inputs.checks import assert_same_anatomy, difference, moved, refusal, rotation, voxels
from Testing.inputs.dicom_files import another_instance, ct_slices, dataset, set_pixels, write

COMPRESSIONS = [uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless]


@pytest.fixture
def the_slices(the_small_ct):
    return ct_slices(the_small_ct)


@pytest.fixture
def a_private_temp(tmp_path, monkeypatch):
    folder = tmp_path / "Temporär, 一時"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_names_order_nesting_and_stray_files_do_not_matter(the_slices, the_small_ct, tmp_path):
    random.Random(0).shuffle(the_slices)
    for number, one in enumerate(the_slices):
        one.InstanceNumber = number
    folder = tmp_path / "Müller, 胸部 CT"
    write(the_slices[:15], folder / "a", "IM{}")
    write(the_slices[15:], folder / "b" / "c", "1.2.{}")
    write([dataset(uid.RTStructureSetStorage, "RTSTRUCT"), dataset(uid.BasicTextSRStorage, "SR")], folder)
    write([dataset(uid.RTDoseStorage, "RTDOSE", np.ones((9, 8, 8), np.uint16))], folder / "a")
    (folder / "README.txt").write_text("Open with any viewer.")
    (folder / "a" / "Thumbs.db").write_bytes(bytes(range(256)))
    (folder / "a" / "empty").touch()
    scan = read_scan(folder)
    assert_same_anatomy(scan, the_small_ct)
    assert scan.warnings == ()
    assert modality_of(folder) == "CT"


def test_a_disc_with_a_dicomdir_is_read_from_its_folder_its_index_or_a_zip(the_small_ct, tmp_path):
    disc = FileSet()
    for one in ct_slices(the_small_ct, StudyDate="20000101", StudyTime="1200", StudyID="1", PatientBirthDate=""):
        disc.add(one)
    disc.write(tmp_path / "disc")
    archive = shutil.make_archive(tmp_path / "étude 1", "zip", tmp_path / "disc")
    for path in (tmp_path / "disc", tmp_path / "disc" / "DICOMDIR", archive):
        assert_same_anatomy(read_scan(path), the_small_ct)
        assert modality_of(path) == "CT"


def test_one_slice_stands_for_its_own_series(the_slices, the_small_ct, tmp_path):
    write(ct_slices(the_small_ct[:, :, :20], number=1), tmp_path, "a{}")
    write(the_slices, tmp_path, "b{}")
    assert_same_anatomy(read_scan(tmp_path / "b7"), the_small_ct)
    assert read_scan(tmp_path / "a7").image.GetDepth() == 20


@pytest.mark.parametrize("form", ["no preamble", "implicit", "deflated", "big endian"])
def test_old_and_rare_encodings_are_read(form, the_slices, the_small_ct, tmp_path):
    for one in the_slices:
        if form == "big endian":
            one.PixelData = one.pixel_array.byteswap().tobytes()
        one.file_meta.TransferSyntaxUID = {
            "deflated": uid.DeflatedExplicitVRLittleEndian,
            "big endian": uid.ExplicitVRBigEndian,
        }.get(form, uid.ImplicitVRLittleEndian)
        if form == "no preamble":
            del one.file_meta
            one.save_as(tmp_path / str(one.InstanceNumber), implicit_vr=True)
    assert_same_anatomy(read_scan(tmp_path if form == "no preamble" else write(the_slices, tmp_path)), the_small_ct)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("syntax", COMPRESSIONS, ids=lambda syntax: syntax.keyword)
def test_compressed_slices_are_read_and_leave_no_copy(syntax, signed, the_small_ct, tmp_path, a_private_temp):
    clean = the_small_ct[:, :, :8]
    slices = ct_slices(clean, RescaleIntercept=0 if signed else -1024)
    for one, plane in zip(slices, voxels(clean), strict=True):
        if signed:
            set_pixels(one, plane)
        dicom_files.compress(one, syntax, tmp_path)
    assert_same_anatomy(read_scan(write(slices, tmp_path / "ct")), clean)
    assert not list(a_private_temp.iterdir())


@pytest.mark.parametrize("form", ["slices", "enhanced", "enhanced and compressed"])
def test_each_slice_has_its_own_rescale(form, the_slices, the_small_ct, tmp_path):
    for k, one in enumerate(the_slices):
        set_pixels(one, (one.pixel_array + k) * (1 + k % 4))
        one.RescaleSlope, one.RescaleIntercept = round(1 / (1 + k % 4), 8), -1024 - k
    files = the_slices if form == "slices" else [dicom_files.enhanced(the_slices[::-1])]
    if "compressed" in form:
        dicom_files.compress(files[0], uid.JPEGLosslessSV1, tmp_path)
    assert_same_anatomy(read_scan(write(files, tmp_path / "ct") / "000.dcm"), the_small_ct)


@pytest.mark.parametrize(("padding", "dtype"), [(-2000, np.int16), (-3024, np.int16), (63536, np.uint16)])
def test_padding_becomes_air(padding, dtype, the_slices, the_small_ct, tmp_path):
    for one in the_slices:
        stored = one.pixel_array.astype(dtype)
        stored[:, :5] = padding
        set_pixels(one, stored)
        one.add_new("PixelPaddingValue", "SS" if padding < 0 else "US", padding)
    read = voxels(read_scan(write(the_slices, tmp_path)).image)
    assert (read[..., :5] == -1024).all()
    assert (read[..., 5:] == voxels(the_small_ct)[..., 5:]).all()


@pytest.mark.parametrize("code", ["LPI", "RPI", "RAS", "LAI", "LIP", "PIR", "PIL"])
def test_feet_first_prone_coronal_and_sagittal_series_keep_their_positions(code, the_small_ct, tmp_path):
    assert_same_anatomy(read_scan(write(ct_slices(sitk.DICOMOrient(the_small_ct, code)), tmp_path)), the_small_ct)


def test_oblique_slices_keep_their_positions(the_small_ct, tmp_path):
    oblique = moved(the_small_ct, rotation((1, 2, 3), 25))
    assert_same_anatomy(read_scan(write(ct_slices(oblique), tmp_path)), oblique)


def test_a_tilted_gantry_is_straightened(the_small_ct, tmp_path):
    """Each slice lies one whole row further back than the last, so no interpolation blurs the comparison."""
    _, row, step = the_small_ct.GetSpacing()
    tilted = moved(the_small_ct, rotation((1, 0, 0), 29) @ [[1, 0, 0], [0, 1, row / step], [0, 0, 3]])
    assert_same_anatomy(read_scan(write(ct_slices(tilted), tmp_path)), tilted)


@pytest.mark.parametrize("missing", [[7], [3, 20, 21, 22], range(21, 39, 2)], ids=["one", "a few", "uneven"])
def test_missing_slices_are_bridged_and_the_others_stay_in_place(missing, the_slices, the_small_ct, tmp_path):
    kept = [k for k in range(len(the_slices)) if k not in missing]
    scan = read_scan(write([the_slices[k] for k in kept], tmp_path))
    errors = difference(scan, the_small_ct)
    assert errors[kept].max() < 1.5
    assert np.median(errors[list(missing)]) < 40
    assert "unevenly spaced" in scan.warnings[0]


def test_positions_rounded_to_a_tenth_of_a_millimetre_count_as_even(the_small_ct, tmp_path):
    slices = ct_slices(moved(the_small_ct, np.diag([1, 1, 0.25])))
    for one in slices:
        one.ImagePositionPatient = [round(value, 1) for value in one.ImagePositionPatient]
    scan = read_scan(write(slices, tmp_path))
    assert scan.warnings == ()
    assert (voxels(scan.image) == voxels(the_small_ct)).all()


def test_a_large_hole_is_refused(the_slices, tmp_path):
    refusal("gap of 17.5 mm", read_scan, write(the_slices[:15] + the_slices[21:], tmp_path))


def test_duplicate_slices_are_left_out(the_slices, the_small_ct, tmp_path):
    write(the_slices, tmp_path / "copy")
    scan = read_scan(write(the_slices + [another_instance(one) for one in the_slices[5:8]], tmp_path))
    assert_same_anatomy(scan, the_small_ct)
    assert scan.warnings == ("Slices that repeat a position were left out: 3.",)


def test_slices_that_an_anonymiser_gave_one_uid_are_all_read(the_small_ct, tmp_path):
    slices = ct_slices(the_small_ct, SOPInstanceUID="1.2.3", InstanceNumber=1)
    assert_same_anatomy(read_scan(write(slices, tmp_path)), the_small_ct)


def test_slices_that_an_anonymiser_gave_a_series_each_are_one_volume(the_slices, the_small_ct, tmp_path):
    slices = [another_instance(one, SeriesInstanceUID=uid.generate_uid()) for one in the_slices]
    assert_same_anatomy(read_scan(write(slices, tmp_path)), the_small_ct)


def test_a_series_that_simpleitk_has_stacked_is_read_from_memory(the_small_ct, tmp_path):
    thin = moved(the_small_ct, np.diag([1, 1, 0.28]))
    stacked = sitk.ReadImage(sorted(map(str, write(ct_slices(thin), tmp_path).iterdir())))
    assert_same_anatomy(read_scan(stacked), thin)
    refusal("an MR scan", read_scan, sitk.ReadImage(write(ct_slices(thin, Modality="MR"), tmp_path) / "000.dcm"))


def test_slices_shifted_against_each_other_are_refused(the_slices, tmp_path):
    for one in the_slices[20:]:
        one.ImagePositionPatient[1] += 30
    refusal("shifted against each other", read_scan, write(the_slices, tmp_path))


@pytest.mark.parametrize("tags", [["ImageOrientationPatient"], ["ImageOrientationPatient", "ImagePositionPatient"]])
def test_slices_without_orientation_are_read_only_once_it_is_stated(tags, the_small_ct, tmp_path):
    slices = ct_slices(sitk.DICOMOrient(the_small_ct, "LPI"), SliceThickness=2.5)
    for one in slices:
        for tag in tags:
            delattr(one, tag)
    refusal("left and right cannot be known.*--orientation", read_scan, write(slices, tmp_path))
    image = sitk.DICOMOrient(read_scan(tmp_path, orientation="LPI").image, "LPS")
    assert (voxels(image) == voxels(the_small_ct)).all()
    assert image.GetSpacing() == pytest.approx(the_small_ct.GetSpacing())


@pytest.mark.parametrize("syntax", [None, uid.JPEG2000Lossless])
def test_a_truncated_slice_is_refused(syntax, the_small_ct, tmp_path, a_private_temp, capfd):
    slices = ct_slices(the_small_ct[:, :, :10])
    for one in slices if syntax else []:
        dicom_files.compress(one, syntax, tmp_path)
    cut = write(slices, tmp_path / "ct") / "004.dcm"
    cut.write_bytes(cut.read_bytes()[:-2000])
    refusal("004.dcm is truncated", read_scan, tmp_path / "ct")
    assert capfd.readouterr() == ("", "")
    assert not list(a_private_temp.iterdir())


def test_a_slice_whose_header_is_cut_off_counts_as_missing(the_slices, tmp_path):
    cut = write(the_slices, tmp_path) / "004.dcm"
    cut.write_bytes(cut.read_bytes()[:400])
    missing, damaged = read_scan(tmp_path).warnings
    assert "Slices are missing" in missing
    assert "Damaged" in damaged


def test_a_few_slices_are_too_few(the_slices, tmp_path):
    refusal("only 3 slices", read_scan, write(the_slices[:3], tmp_path))


@pytest.mark.parametrize("name", ["../escaped.dcm", "/escaped.dcm", "C:\\escaped.dcm", "a\\..\\..\\escaped.dcm"])
def test_a_zip_that_points_out_of_its_folder_is_refused(name, tmp_path):
    with zipfile.ZipFile(tmp_path / "study.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), b"data")
    refusal("outside its own folder", read_scan, tmp_path / "study.zip")


@pytest.mark.parametrize("vendor", ["ge", "philips", "siemens"])
def test_real_headers_give_what_itk_gives(vendor, the_data_folder, tmp_path):
    real = pydicom.dcmread(the_data_folder / "dicom" / vendor / "1.dcm")
    x, y, z = real.ImagePositionPatient
    write([another_instance(real, ImagePositionPatient=[x, y, round(z - 2 * k, 3)]) for k in range(8)], tmp_path)
    by_itk = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path)), sitk.sitkInt16)
    assert_same_anatomy(read_scan(tmp_path), sitk.Clamp(by_itk, lowerBound=-1024))
