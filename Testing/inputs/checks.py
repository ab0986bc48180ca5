"""What the tests of the readers assert."""

import re

import numpy as np
import pytest
import SimpleITK as sitk

from riblabel import InputError


def voxels(image):
    return sitk.GetArrayFromImage(image)


def index_to_lps(image):
    """The 4 x 4 affine map."""
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    affine[:3, 3] = image.GetOrigin()
    return affine


def with_voxels(image, array):
    changed = sitk.GetImageFromArray(array)
    changed.CopyInformation(image)
    return changed


def moved(image, matrix):
    """The same voxels with their positions multiplied by a 3 x 3 matrix, which may shear."""
    affine = matrix @ index_to_lps(image)[:3]
    spacing = np.linalg.norm(affine[:, :3], axis=0)
    copy = sitk.Image(image)
    copy.SetOrigin(affine[:, 3].tolist())
    copy.SetSpacing(spacing.tolist())
    copy.SetDirection((affine[:, :3] / spacing).ravel().tolist())
    return copy


def rotation(axis, degrees):
    return np.reshape(sitk.VersorTransform(axis, np.radians(degrees)).GetMatrix(), (3, 3))


def difference(scan, clean):
    """HU between the scan and the clean image, at the places of the clean image's voxels."""
    direction = np.reshape(scan.image.GetDirection(), (3, 3))
    assert np.allclose(direction.T @ direction, np.eye(3), atol=1e-9)
    sampled = sitk.Resample(scan.image, clean, defaultPixelValue=-5000, outputPixelType=sitk.sitkFloat32)
    return np.abs(voxels(sampled) - voxels(clean))


def assert_same_anatomy(scan, clean):
    assert difference(scan, clean).max() < 1.5


def refusal(words, read, *args, **options):
    """Asserts that reading is refused with one sentence that has these words and a remedy."""
    with pytest.raises(InputError, match=words) as caught:
        read(*args, **options)
    message = str(caught.value)
    assert re.fullmatch(r"[^\n]+; [^\n]+\.", message)
    assert ". " not in message
    return message
