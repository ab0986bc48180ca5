import numpy as np
import pytest

import riblabel
from riblabel.ct.phantom_chest import draw_chest
from riblabel.ct.preprocess import as_image, resample
from riblabel.io.scan import read_scan


@pytest.fixture(scope="session")
def a_phantom():
    """Voxels and true ribs. Copy the voxels before changing them."""
    return draw_chest(np.random.default_rng(101))


@pytest.fixture(scope="session")
def a_real_chest(the_demo_ct):
    """The demo scan on the network's grid, and the ribs found in it."""
    hu = resample(read_scan(the_demo_ct).image)
    return hu, riblabel.extract_ribs(as_image(hu))
