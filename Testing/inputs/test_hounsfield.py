import numpy as np
import pytest
import SimpleITK as sitk

from riblabel.io.scan import read_scan
from Testing.inputs.checks import assert_same_anatomy, refusal, voxels, with_voxels

NOT_HU = {
    "8-bit window": lambda hu: ((hu.clip(-160, 240) + 160) / 400 * 255).astype(np.uint8),
    "8-bit window in 16 bits": lambda hu: ((hu.clip(-1000, 1000) + 1000) / 2000 * 255).astype(np.int16),
    "0 to 1": lambda hu: (hu - hu.min()) / np.ptp(hu),
    "z-scores": lambda hu: (hu - hu.mean()) / hu.std(),
    "full 16-bit range": lambda hu: ((hu - hu.min()) / np.ptp(hu) * 65535).astype(np.uint16),
    "soft tissue window": lambda hu: hu.clip(-160, 240),
    "bone window": lambda hu: hu.clip(-200, 1000),
    "lung window": lambda hu: hu.clip(-1000, 400),
    "intercept applied twice": lambda hu: hu - 1024,
    "doubled": lambda hu: hu * 2,
    "negated": lambda hu: -hu,
    "like MR": lambda hu: np.where(hu < -400, 15, (700 - 5 * hu).clip(50, 1500)),
    "like PET": lambda hu: (hu + 1024) * np.random.default_rng(0).exponential(size=hu.shape),
    "a mask": lambda hu: (hu > 200).astype(np.int16),
    "air alone": lambda hu: np.full_like(hu, -1000),
    "noise": lambda hu: np.random.default_rng(0).uniform(-1000, 1500, hu.shape),
}


@pytest.fixture(scope="module")
def the_chest(the_full_ct):
    return the_full_ct[::8, ::8, ::4]


@pytest.mark.parametrize("name", NOT_HU)
def test_values_that_are_not_hounsfield_units_are_refused(name, the_chest):
    image = with_voxels(the_chest, NOT_HU[name](voxels(the_chest).astype(np.float32)))
    refusal("Hounsfield units.*give the original CT", read_scan, image)


def test_colour_voxels_are_refused(the_chest):
    refusal("colours", read_scan, sitk.Compose([the_chest] * 3))


@pytest.mark.parametrize("padding", [0, -2000])
def test_an_offset_of_1024_is_removed(padding, the_chest):
    hu = voxels(the_chest)
    scan = read_scan(with_voxels(the_chest, np.where(hu == -1024, padding, hu + 1024)))
    assert_same_anatomy(scan, the_chest)
    assert "plus 1024" in scan.warnings[0]


@pytest.mark.parametrize("padding", [-2000, -3024, -32768])
def test_padding_becomes_air(padding, the_chest):
    hu = voxels(the_chest)
    scan = read_scan(with_voxels(the_chest, np.where(hu == -1024, padding, hu)))
    assert_same_anatomy(scan, the_chest)
    assert scan.warnings == ()


def test_a_very_noisy_scan_with_metal_is_still_a_ct(the_chest):
    hu = voxels(the_chest) + np.random.default_rng(0).normal(0, 150, voxels(the_chest).shape)
    hu[10:14, 30:34, 30:34] = 30000
    assert read_scan(with_voxels(the_chest, hu)).warnings == ()


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
def test_nan_around_the_field_of_view_is_air(suffix, the_chest, tmp_path):
    hu = voxels(the_chest).astype(np.float32)
    outside = np.hypot(*np.mgrid[-32:32, -32:32]) > 30
    hu[:, outside] = np.nan
    sitk.WriteImage(with_voxels(the_chest, hu), tmp_path / f"ct{suffix}")
    scan = read_scan(tmp_path / f"ct{suffix}")
    assert_same_anatomy(scan, with_voxels(the_chest, np.nan_to_num(hu, nan=-1024)))
    assert "NaN" in scan.warnings[0]


@pytest.mark.parametrize("hole", [np.s_[15], np.s_[10:20, 20:30, 5:15], np.s_[:]], ids=["slice", "block", "all"])
def test_nan_in_place_of_anatomy_is_refused(hole, the_chest):
    hu = voxels(the_chest).astype(np.float32)
    hu[hole] = np.nan
    refusal("NaN", read_scan, with_voxels(the_chest, hu))
