import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid

from riblabel.io.kinds import modality_of
from riblabel.io.scan import read_scan
from Testing.inputs.checks import assert_same_anatomy, moved, refusal, voxels, with_voxels
from Testing.inputs.dicom_files import SECRETS, ct_slices, dataset, write


@pytest.fixture(scope="module")
def the_chest(the_full_ct):
    return the_full_ct[20:420:10, 100:420:10, 20:100:4]


@pytest.fixture(scope="module")
def the_second_phase(the_chest):
    return with_voxels(the_chest, voxels(the_chest) + 30)


def localiser(chest, **tags):
    return ct_slices(sitk.DICOMOrient(chest, "LIP"), 1, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], **tags)[:2]


def test_the_one_plain_series_is_chosen_and_named(the_chest, the_second_phase, tmp_path):
    derived = {"ImageType": ["DERIVED", "SECONDARY", "REFORMATTED"]}
    write(localiser(the_chest), tmp_path, "scout{}")
    write(ct_slices(the_chest, 3, ConvolutionKernel="B30f"), tmp_path, "axial{}")
    write(ct_slices(sitk.DICOMOrient(the_second_phase, "LIP"), 4, **derived), tmp_path, "coronal{}")
    write(ct_slices(the_second_phase, 5, **derived), tmp_path, "mip{}")
    write(ct_slices(the_second_phase, 6, Modality="PT"), tmp_path, "pet{}")
    write(ct_slices(the_second_phase, 7, ImagePositionPatient=[0, 0, 0]), tmp_path, "bolus{}")
    write([dataset(uid.SecondaryCaptureImageStorage, "CT", np.ones((64, 64), np.uint8), SeriesNumber=999)], tmp_path)
    scan = read_scan(tmp_path)
    assert_same_anatomy(scan, the_chest)
    assert "series 3 (axial, 20 slices 10 mm apart, kernel B30f), one of 3" in scan.description
    assert_same_anatomy(read_scan(tmp_path, series=4), the_second_phase)


def test_a_localiser_inside_the_series_is_left_out(the_chest, tmp_path):
    slices = ct_slices(the_chest)
    scout = localiser(the_chest, SeriesInstanceUID=slices[0].SeriesInstanceUID, SeriesNumber=2)
    assert_same_anatomy(read_scan(write(scout + slices, tmp_path)), the_chest)


def test_a_localiser_alone_is_refused(the_chest, tmp_path):
    refusal("localiser", read_scan, write(localiser(the_chest), tmp_path))


def test_two_plain_series_are_listed_and_one_can_be_chosen(the_chest, the_second_phase, tmp_path):
    second = ct_slices(the_second_phase, 5)
    write(ct_slices(the_chest, 2) + second, tmp_path)
    message = refusal(r"--series: 2 \(axial, 20 slices 10 mm apart\), 5 \(axial", read_scan, tmp_path)
    assert not any(secret in message for secret in SECRETS)
    assert_same_anatomy(read_scan(tmp_path, series="2"), the_chest)
    assert_same_anatomy(read_scan(tmp_path, series=second[0].SeriesInstanceUID), the_second_phase)
    refusal("no CT series 9; choose", read_scan, tmp_path, series=9)


@pytest.mark.parametrize("told_by", ["AcquisitionNumber", "TemporalPositionIdentifier", "instance alone"])
def test_phases_that_share_a_series_are_never_mixed(told_by, the_chest, the_second_phase, tmp_path):
    slices = ct_slices(the_chest, SeriesInstanceUID="1.2") + ct_slices(the_second_phase, SeriesInstanceUID="1.2")[::-1]
    for index, one in enumerate(slices):
        one.InstanceNumber = index
        if " " not in told_by:
            setattr(one, told_by, index // 20)
    refusal(r"2\.1 \(axial.*2\.2 \(axial", read_scan, write(slices, tmp_path))
    assert_same_anatomy(read_scan(tmp_path, series="2.1"), the_chest)
    assert_same_anatomy(read_scan(tmp_path, series="2.2"), the_second_phase)


def test_two_acquisitions_whose_slices_interleave_are_not_one_thin_series(the_chest, tmp_path):
    later = sitk.Image(the_chest)
    later.SetOrigin(np.add(later.GetOrigin(), [0, 0, 4]).tolist())
    slices = [
        one
        for acquisition, image in enumerate([the_chest, later])
        for one in ct_slices(image, SeriesInstanceUID="1.2", AcquisitionNumber=acquisition)
    ]
    refusal("2 CT series", read_scan, write(slices, tmp_path))


def test_a_step_and_shoot_scan_with_many_acquisition_numbers_is_one_volume(the_chest, tmp_path):
    slices = ct_slices(the_chest)
    for index, one in enumerate(slices):
        one.AcquisitionNumber = index // 10
    assert_same_anatomy(read_scan(write(slices, tmp_path)), the_chest)


def test_a_short_original_series_is_not_preferred_to_a_long_derived_one(the_chest, tmp_path):
    write(ct_slices(moved(the_chest, np.diag([1, 1, 0.6])), 2), tmp_path, "heart{}")
    write(ct_slices(the_chest, 3, ImageType=["DERIVED", "PRIMARY", "AXIAL"]), tmp_path, "chest{}")
    refusal("2 CT series", read_scan, tmp_path)


def test_no_series_is_chosen_among_several_patients(the_chest, tmp_path):
    other = ct_slices(sitk.DICOMOrient(the_chest, "LIP"), 3, PatientID="someone else")
    refusal("several studies or patients", read_scan, write(ct_slices(the_chest) + other, tmp_path))


@pytest.mark.parametrize(("modality", "words"), [("MR", "an MR scan"), ("PT", "a PET scan"), ("RTDOSE", "no CT image")])
def test_other_modalities_are_refused_by_name(modality, words, the_chest, tmp_path):
    refusal(words, read_scan, write(ct_slices(the_chest, Modality=modality), tmp_path))
    assert modality_of(tmp_path) is None
