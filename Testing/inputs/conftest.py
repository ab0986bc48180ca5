import numpy as np
import pytest
import SimpleITK as sitk

from riblabel.io.radiograph import read_radiograph


@pytest.fixture(scope="session")
def the_full_ct(the_demo_ct):
    """The demo CT as ITK reads it, so that no reader of ours has a hand in what the tests expect."""
    image = sitk.DICOMOrient(sitk.Clamp(sitk.ReadImage(the_demo_ct), sitk.sitkInt16, -1024, 3071), "LPS")
    for key in image.GetMetaDataKeys():
        image.EraseMetaData(key)
    return image


@pytest.fixture(scope="session")
def the_small_ct(the_full_ct):
    """64 x 50 x 40 voxels of 2.8 x 4.2 x 2.5 mm: no two axes are alike, so none can stand in for another."""
    return the_full_ct[20:276:4, 150:450:6, 50:90]


@pytest.fixture(scope="session")
def the_picture(the_demo_radiograph):
    """The demo radiograph as 8-bit pixels, bone bright, 245 rows of 231."""
    return np.rint(read_radiograph(the_demo_radiograph).pixels[::8, ::8] * 255).astype(np.uint8)
