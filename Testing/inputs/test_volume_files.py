import gzip
import itertools
import os
import sys

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from riblabel import InputError
from riblabel.io.kinds import modality_of
from riblabel.io.scan import orientation_doubt, read_scan
from Testing.inputs.checks import assert_same_anatomy, difference, index_to_lps, moved, refusal, rotation, voxels

CODES = ["".join(code) for axes in itertools.permutations(["LR", "PA", "SI"]) for code in itertools.product(*axes)]
UNKNOWN_SIDES = "left and right cannot be known.*--orientation"


def to_ras(image):
    return np.diag([-1, -1, 1, 1]) @ index_to_lps(image)


def nifti(image, kind=nibabel.Nifti1Image, array=None):
    return kind((voxels(image) if array is None else array).T, to_ras(image))


def saved(image, path):
    if isinstance(image, sitk.Image):
        sitk.WriteImage(image, path)
    else:
        nibabel.save(image, path)
    return path


def without_lines(path, *starts):
    lines = path.read_bytes().split(b"\n")
    path.write_bytes(b"\n".join(line for line in lines if not line.startswith(starts)))
    return path


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd"])
def test_every_format_is_read_from_any_path(suffix, compressed, the_small_ct, tmp_path):
    folder = tmp_path / "Müller, 胸部 CT"
    folder.mkdir()
    path = folder / f"scan é, 1{suffix}"
    sitk.WriteImage(sitk.DICOMOrient(the_small_ct, "SRA"), path, useCompression=compressed)
    scan = read_scan(path)
    assert_same_anatomy(scan, the_small_ct)
    assert (scan.warnings, modality_of(path), orientation_doubt(path)) == ((), "CT", "")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
@pytest.mark.parametrize("name", ["ct.nii.gz", "ct.nrrd", "ct.mhd"])
def test_a_folder_named_in_an_old_encoding_is_read(name, the_small_ct, tmp_path):
    (tmp_path / "plain").mkdir()
    saved(the_small_ct, tmp_path / "plain" / name)
    folder = (tmp_path / "plain").rename(tmp_path / os.fsdecode("Müller".encode("latin-1")))
    assert_same_anatomy(read_scan(folder / name), the_small_ct)


def test_the_demo_ct_is_read_as_itk_reads_it(the_demo_ct, the_full_ct):
    image = sitk.DICOMOrient(read_scan(the_demo_ct).image, "LPS")
    assert np.array_equal(sitk.GetArrayViewFromImage(image), sitk.GetArrayViewFromImage(the_full_ct))
    assert np.allclose(index_to_lps(image), index_to_lps(the_full_ct), atol=1e-4)


@given(st.sampled_from(CODES), st.sampled_from([0, 0.5, 30, 180]), st.sampled_from(["sform", "qform", "both"]))
def test_nifti_positions_are_right_in_any_axis_order(the_small_ct, tmp_path_factory, code, degrees, form):
    clean = moved(the_small_ct, rotation((3, 1, 2), degrees))
    file = nifti(sitk.DICOMOrient(clean, code))
    file.set_qform(file.affine, int(form != "sform"))
    file.set_sform(file.affine, int(form != "qform"))
    scan = read_scan(saved(file, tmp_path_factory.mktemp("nifti") / "ct.nii"))
    assert difference(scan, clean).max() < 3
    assert scan.warnings == ()


@pytest.mark.parametrize("form", ["float", "double", "scaled", "4D", "NIfTI-2", "big endian", "metres", "misnamed"])
def test_nifti_variants_give_the_same_scan(form, the_small_ct, tmp_path):
    array, path = voxels(the_small_ct), tmp_path / "ct.nii.gz"
    file = nifti(the_small_ct, nibabel.Nifti2Image if form == "NIfTI-2" else nibabel.Nifti1Image)
    if form in ("float", "double", "scaled"):
        file = nifti(the_small_ct, array=array.astype(np.float32 if form == "float" else float) + 0.25)
    if form == "scaled":
        file.set_data_dtype(np.uint16)
    if form == "4D":
        file = nifti(the_small_ct, array=array[None])
    if form == "big endian":
        file = nibabel.Nifti1Image(array.T, file.affine, file.header.as_byteswapped(">"))
    if form == "metres":
        file = nifti(moved(the_small_ct, np.eye(3) / 1000))
        file.header.set_xyzt_units("meter")
    saved(file, path)
    assert_same_anatomy(read_scan(path.rename(tmp_path / "CT.NII") if form == "misnamed" else path), the_small_ct)


@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
def test_a_fourth_axis_of_length_one_is_dropped(suffix, the_small_ct, tmp_path):
    assert_same_anatomy(read_scan(sitk.JoinSeries([the_small_ct])), the_small_ct)
    path = saved(the_small_ct, tmp_path / f"ct{suffix}")
    if suffix == ".mha":
        saved(sitk.JoinSeries([the_small_ct]), path)
    else:
        changes = {b"dimension: 3": b"dimension: 4", b"sizes: ": b"sizes: 1 ", b"kinds: ": b"kinds: list "}
        for old, new in (changes | {b"space directions: ": b"space directions: none "}).items():
            path.write_bytes(path.read_bytes().replace(old, new, 1))
    assert_same_anatomy(read_scan(path), the_small_ct)


@given(st.integers(1, 256_000), st.sampled_from([b"", bytes(512)]))
def test_a_file_of_several_gzip_streams_is_read(the_small_ct, tmp_path_factory, cut, padding):
    content, path = nifti(the_small_ct).to_bytes(), tmp_path_factory.mktemp("streams") / "ct.nii.gz"
    path.write_bytes(b"".join(gzip.compress(part, 1) for part in (content[:cut], content[cut:], b"")) + padding)
    assert np.array_equal(voxels(read_scan(path).image), voxels(the_small_ct))


def test_several_volumes_in_one_file_are_refused(the_small_ct, tmp_path):
    refusal("several volumes", read_scan, saved(sitk.JoinSeries([the_small_ct] * 2), tmp_path / "ct.nii"))


def test_slightly_skewed_axes_are_read_without_resampling(the_small_ct, tmp_path):
    skewed = moved(the_small_ct, np.array([[1, 4e-4, 0], [0, 1, 8e-4], [3e-4, 0, 1]]))
    scan = read_scan(saved(nifti(skewed), tmp_path / "ct.nii.gz"))
    assert np.array_equal(voxels(scan.image), voxels(the_small_ct))
    for corner in itertools.product(*[(0, n - 1) for n in skewed.GetSize()]):
        assert np.allclose(*(image.TransformIndexToPhysicalPoint(corner) for image in (scan.image, skewed)), atol=0.25)


def test_sheared_axes_keep_their_positions_in_a_file_and_in_memory(the_small_ct, tmp_path):
    _, row, step = the_small_ct.GetSpacing()
    sheared = moved(the_small_ct, np.array([[1, 0, 0], [0, 1, row / step], [0, 0, 3]]))
    file = nifti(sheared)
    file.set_qform(file.affine, 1)
    assert_same_anatomy(read_scan(saved(file, tmp_path / "ct.nii")), sheared)
    assert_same_anatomy(read_scan(sheared), sheared)


def unoriented(form, image, folder):
    if form == "Analyze":
        return saved(nifti(image, nibabel.AnalyzeImage), folder / "ct.img")
    if form == "NRRD":
        path = saved(image, folder / "ct.nrrd")
        path.write_bytes(path.read_bytes().replace(b"space: left-posterior-superior", b"space dimension: 3"))
        return path
    if form == "MetaImage":
        return without_lines(saved(image, folder / "ct.mhd"), b"TransformMatrix")
    if form == "MetaImage letters":
        path = saved(image, folder / "ct.mhd")
        matrix = b"TransformMatrix = 1 0 0 0 1 0 0 0 1\n"
        path.write_bytes(without_lines(path, b"TransformMatrix").read_bytes().replace(b"Offset", matrix + b"Offset"))
        return path
    file = nifti(image)
    if form == "no codes":
        file.set_sform(None, 0)
        file.set_qform(None, 0)
    else:
        file.set_qform(np.diag([-1, 1, 1, 1]) @ file.affine, 1)
        file.set_sform(to_ras(image), 1)
    return saved(file, folder / "ct.nii")


@pytest.mark.parametrize("form", ["no codes", "two orientations", "Analyze", "NRRD", "MetaImage", "MetaImage letters"])
def test_a_file_without_a_sure_orientation_is_read_only_once_it_is_stated(form, the_small_ct, tmp_path):
    path = unoriented(form, sitk.DICOMOrient(the_small_ct, "RAS"), tmp_path)
    assert refusal(UNKNOWN_SIDES, read_scan, path).startswith(orientation_doubt(path) or "no doubt")
    scan = read_scan(path, orientation="ras")
    image = sitk.DICOMOrient(scan.image, "LPS")
    assert np.array_equal(voxels(image), voxels(the_small_ct))
    assert image.GetSpacing() == pytest.approx(the_small_ct.GetSpacing())
    assert scan.warnings == ("Left and right rest on the stated orientation, RAS.",)


@pytest.mark.parametrize("form", ["no codes", "Analyze"])
def test_reading_such_a_file_with_itk_first_does_not_make_its_orientation_known(form, the_small_ct, tmp_path):
    refusal(UNKNOWN_SIDES, read_scan, sitk.ReadImage(unoriented(form, the_small_ct, tmp_path)))


def test_a_bare_array_has_no_orientation(the_small_ct, tmp_path):
    refusal(UNKNOWN_SIDES, read_scan, sitk.GetImageFromArray(voxels(the_small_ct)))
    refusal(UNKNOWN_SIDES, read_scan, saved(nibabel.Nifti1Image(voxels(the_small_ct), np.eye(4)), tmp_path / "a.nii"))
    refusal("no geometry", read_scan, voxels(the_small_ct))


@pytest.mark.parametrize("sform_code", [1, 2])
def test_where_sform_and_qform_differ_in_position_the_scan_lies_where_itk_puts_it(sform_code, the_small_ct, tmp_path):
    file = nifti(the_small_ct)
    file.set_qform(to_ras(moved(the_small_ct, rotation((0, 0, 1), 10))), 1)
    file.set_sform(to_ras(the_small_ct), sform_code)
    scan = read_scan(saved(file, tmp_path / "ct.nii"))
    assert_same_anatomy(scan, sitk.ReadImage(tmp_path / "ct.nii"))
    assert "sform and qform" in scan.warnings[0]


@given(st.sampled_from(CODES), st.sampled_from(CODES))
def test_a_stated_orientation_replaces_any_header(the_small_ct, true, claimed):
    image = sitk.DICOMOrient(the_small_ct, true)
    image.SetDirection(sitk.DICOMOrientImageFilter.GetDirectionCosinesFromOrientation(claimed))
    read = sitk.DICOMOrient(read_scan(image, orientation=true).image, "LPS")
    assert np.array_equal(voxels(read), voxels(the_small_ct))


def test_stating_the_header_s_own_orientation_moves_nothing(the_small_ct):
    oblique = moved(the_small_ct, rotation((1, 2, 3), 15))
    assert_same_anatomy(read_scan(oblique, orientation="LPS"), oblique)


@pytest.mark.parametrize("code", ["", "LP", "LRS", "LPSI", "XYZ", "L P"])
def test_a_wrong_orientation_code_is_refused(code, the_small_ct):
    refusal("not an orientation", read_scan, the_small_ct, orientation=code)


@pytest.mark.parametrize("scale", [(0.001,) * 3, (0.1,) * 3, (10,) * 3, (1, 1, 20)])
def test_absurd_spacing_is_refused(scale, the_small_ct, tmp_path):
    refusal("voxel spacing", read_scan, saved(moved(the_small_ct, np.diag(scale)), tmp_path / "ct.nrrd"))


def test_the_caller_s_image_is_not_changed_and_its_header_is_not_kept(the_small_ct):
    image = the_small_ct + 1024
    image.SetMetaData("0010|0010", "Quixote")
    before = sitk.Hash(image), image.GetDirection()
    assert read_scan(image, orientation="RAS").image.GetMetaDataKeys() == ()
    assert (sitk.Hash(image), image.GetDirection()) == before


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha"])
@pytest.mark.parametrize("share", [0.001, 0.5, 0.99])
def test_a_truncated_file_is_refused_and_no_library_speaks(suffix, compressed, share, the_small_ct, tmp_path, capfd):
    path = tmp_path / f"ct{suffix}"
    sitk.WriteImage(the_small_ct, path, useCompression=compressed)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    refusal("truncated or damaged", read_scan, path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_damage_inside_a_compressed_file_is_refused(suffix, the_small_ct, tmp_path, capfd):
    path = tmp_path / f"ct{suffix}"
    sitk.WriteImage(the_small_ct, path, useCompression=True)
    content = bytearray(path.read_bytes())
    content[-5000] ^= 4
    path.write_bytes(content)
    refusal("truncated or damaged", read_scan, path)
    assert capfd.readouterr() == ("", "")


def test_missing_empty_and_foreign_files_are_refused(the_small_ct, tmp_path):
    (tmp_path / "empty.nii.gz").touch()
    (tmp_path / "notes.txt").write_text("not a scan")
    (tmp_path / "notes.nii.gz").write_bytes(gzip.compress(b"not a scan" * 100))
    saved(the_small_ct, tmp_path / "ct.mhd")
    (tmp_path / "ct.raw").unlink()
    cases = {
        "absent.nii": "does not exist",
        "empty.nii.gz": "is empty",
        "notes.txt": "cannot be read as an image",
        "notes.nii.gz": "not a NIfTI image",
        "ct.mhd": "ct.raw does not exist",
        ".": "holds no DICOM files",
    }
    for name, words in cases.items():
        refusal(words, read_scan, tmp_path / name)
        assert modality_of(tmp_path / name) == ("CT" if name == "ct.mhd" else None)


@given(st.dictionaries(st.integers(0, 347), st.integers(0, 255), min_size=1, max_size=6))
def test_a_damaged_nifti_header_is_read_or_refused_but_never_crashes(the_small_ct, tmp_path_factory, changes):
    content = bytearray(nifti(the_small_ct).to_bytes())
    for place, value in changes.items():
        content[place] = value
    path = tmp_path_factory.mktemp("damaged") / "ct.nii"
    path.write_bytes(content)
    try:
        image = read_scan(path).image
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(index_to_lps(image)).all()
