"""Awkward files give the ribs of the clean one."""

import shutil

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import ExifTags, Image
from scipy.spatial import KDTree

import riblabel
from Testing.inputs.checks import index_to_lps, moved, refusal, rotation, voxels
from Testing.inputs.dicom_files import another_instance, ct_slices, dicom, enhanced, write


@pytest.fixture(scope="module")
def the_chest(the_full_ct):
    return the_full_ct[::2, 60:460:2, :]


@pytest.fixture(scope="module")
def the_clean_ribs(the_chest):
    ribs = riblabel.extract_ribs(the_chest)
    assert len(ribs) >= 22
    return ribs


def assert_same_ribs(ribs, clean, tolerance):
    assert ribs.labels == clean.labels
    for rib in clean:
        assert np.median(KDTree(ribs[rib.label].points).query(rib.points)[0]) <= tolerance, rib.label


def sampled_along(chest, matrix, margin):
    """The same patient in the same place, scanned on a grid that is turned or sheared about its centre."""
    grid = moved(sitk.ConstantPad(chest, margin, margin), matrix)
    centres = [image.TransformIndexToPhysicalPoint([n // 2 for n in image.GetSize()]) for image in (chest, grid)]
    grid.SetOrigin((np.add(grid.GetOrigin(), centres[0]) - centres[1]).tolist())
    return sitk.Resample(chest, grid, defaultPixelValue=-1024)


def prone_and_feet_first_in_a_zip(chest, folder):
    return shutil.make_archive(folder / "ct", "zip", write(ct_slices(sitk.DICOMOrient(chest, "RAI")), folder / "ct"))


def sagittal_and_enhanced(chest, folder):
    return write([enhanced(ct_slices(sitk.DICOMOrient(chest, "PIL")))], folder)


def oblique(chest, folder):
    return write(ct_slices(sampled_along(chest, rotation((1, 2, 3), 15), (10, 10, 12))), folder)


def tilted_gantry(chest, folder):
    slant = np.radians(18)
    shear = np.array([[1, 0, 0], [0, np.cos(slant), 0], [0, np.sin(slant), 1]])
    return write(ct_slices(sampled_along(chest, shear, (0, 5, 15))), folder)


def missing_and_repeated_slices(chest, folder):
    slices = ct_slices(chest)
    kept = [one for k, one in enumerate(slices) if k not in (3, 5, 7, 9, 40, 77)]
    return write(kept + [another_instance(one) for one in slices[60:63]], folder)


def skewed_float_nifti_with_an_offset(chest, folder):
    affine = np.diag([-1, -1, 1, 1]) @ index_to_lps(chest)
    affine[0, 1] += 3e-4
    nibabel.save(nibabel.Nifti1Image(voxels(chest).T[..., None] + np.float32(1024), affine), folder / "ct.nii")
    return folder / "ct.nii"


@pytest.mark.parametrize(
    ("make", "tolerance_mm"),
    [
        (prone_and_feet_first_in_a_zip, 0.1),
        (sagittal_and_enhanced, 0.1),
        (skewed_float_nifti_with_an_offset, 0.1),
        (oblique, 1.5),
        (tilted_gantry, 1.5),
        (missing_and_repeated_slices, 1.5),
    ],
)
def test_an_awkward_ct_gives_the_clean_one_s_ribs(make, tolerance_mm, the_chest, the_clean_ribs, tmp_path):
    assert_same_ribs(riblabel.extract_ribs(make(the_chest, tmp_path)), the_clean_ribs, tolerance_mm)


@pytest.mark.parametrize("claimed", ["LPI", "LAS", "RAS"], ids=["upside down", "front to back", "supine as prone"])
def test_a_header_that_contradicts_the_anatomy_is_refused_until_the_orientation_is_stated(
    claimed, the_chest, the_clean_ribs
):
    wrong = sitk.Image(the_chest)
    wrong.SetDirection(sitk.DICOMOrientImageFilter.GetDirectionCosinesFromOrientation(claimed))
    refusal("--orientation", riblabel.extract_ribs, wrong)
    if claimed == "RAS":
        assert_same_ribs(riblabel.extract_ribs(wrong, orientation="LPS"), the_clean_ribs, 0.1)


def test_a_mirrored_negative_and_a_turned_picture_give_the_clean_radiograph_s_ribs(the_picture, tmp_path):
    clean = riblabel.label_radiograph(sitk.GetImageFromArray(the_picture))
    last = the_picture.shape[1] - 1
    tags = {"PatientOrientation": ["R", "F"], "PhotometricInterpretation": "MONOCHROME1"}
    mirrored = riblabel.label_radiograph(dicom(tmp_path, 255 - the_picture[:, ::-1], **tags))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(the_picture)).save(tmp_path / "turned.png", exif=exif)
    turned = riblabel.label_radiograph(tmp_path / "turned.png")
    assert mirrored.labels == turned.labels == clean.labels != []
    for rib in clean:
        column, row = rib.keypoint
        assert mirrored[rib.label].keypoint == pytest.approx([last - column, row], abs=0.1)
        assert turned[rib.label].keypoint == pytest.approx([row, last - column], abs=0.1)
