import numpy as np
import pytest
from scipy import ndimage

from riblabel import curves, label_radiograph
from riblabel.ct.volume import Volume
from riblabel.io.radiograph import read_radiograph
from riblabel.ribs import Rib, RibSet
from Testing.cxr.checks import image_of
from training.cxr.example import Example
from training.cxr.slabs import Slabs


@pytest.fixture(scope="session")
def the_pixels(the_demo_radiograph):
    """The real demo radiograph, which the model has not trained on, as conventionally shown and reduced."""
    return Example.of("demo", read_radiograph(the_demo_radiograph), RibSet("CXR", ())).pixels


@pytest.fixture(scope="session")
def the_result(the_pixels):
    return label_radiograph(image_of(the_pixels))


@pytest.fixture(scope="session")
def a_pair_of_ribs():
    """Two half hoops of bone in a block of water, the left one denser."""
    angles = np.linspace(0.15, 2.6, 150)
    hoop = np.stack([70 * np.sin(angles), 50 * np.cos(angles), 25 - 18 * angles], axis=1)
    ribs = RibSet("CT", (Rib("L5", curves.resample(hoop)), Rib("R5", curves.resample(hoop * (-1, 1, 1)))))
    volume = Volume(np.zeros((60, 90, 110), np.int16), np.array([-80.0, -65, -45]), 1.5)
    for rib, hu in zip(ribs, (1400, 700), strict=True):
        volume.array[tuple(np.rint(volume.lps_to_index(rib.points)).astype(int).T)] = hu
    volume.array[:] = ndimage.grey_dilation(volume.array, 3)
    return Slabs.of(volume, ribs)
