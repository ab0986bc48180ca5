from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import riblabel
from riblabel.cli import main
from riblabel.grid import geometry_of
from riblabel.ribs import Geometry, Rib, RibSet


@pytest.fixture(scope="session")
def the_cage_file():
    """Centerlines of the demo CT's 24 ribs."""
    return Path(__file__).parents[2] / "training" / "labels" / "ct" / "lidc_0001.json"


@pytest.fixture(scope="session")
def a_cage(the_cage_file):
    ribs = riblabel.load(the_cage_file)
    return RibSet("CT", tuple(Rib(rib.label, rib.points, 0.95) for rib in ribs), anchor="both")


@pytest.fixture(scope="session")
def a_slab(a_cage):
    """Ribs 4, 5, 7 and 8 of the left side, unnumbered and labelled out of order."""
    names = {"L4": "L?c", "L5": "L?a", "L7": "L?d", "L8": "L?b"}
    ribs = tuple(replace(a_cage[old], label=new, notes=("Its number cannot be told.",)) for old, new in names.items())
    return RibSet("CT", ribs, warnings=("Neither end is in view, so the ribs are not numbered.",))


@pytest.fixture(scope="session")
def a_radiograph_result():
    across = np.linspace(0, 1, 120)
    ribs = []
    for side, sign in (("L", 1), ("R", -1)):
        for number in range(2, 10):
            points = np.c_[200 + sign * (15 + 130 * across), 30 * number + 60 * (across - 0.3) ** 2]
            ribs.append(Rib(f"{side}{number}", points, 0.9, keypoint=points[60]))
    geometry = Geometry((400, 380, 1), (0.8, 0.9, 1.0), (5.0, -7.0, 0.0), (1.0, 0, 0, 0, 1.0, 0, 0, 0, 1.0))
    return RibSet("CXR", tuple(ribs), anchor="model", geometry=geometry)


@pytest.fixture(scope="session")
def the_ct_image(the_demo_ct):
    return sitk.ReadImage(the_demo_ct)


@pytest.fixture(scope="session")
def a_result(a_cage, the_ct_image):
    """The demo CT's ribs with that scan's geometry."""
    return replace(a_cage, geometry=geometry_of(the_ct_image))


@pytest.fixture(scope="session")
def a_coarse_ct(the_ct_image, tmp_path_factory):
    """The demo CT with fewer voxels and its axes in another order, as a file whose header names a patient."""
    image = sitk.PermuteAxes(sitk.Flip(the_ct_image[::3, ::2, :], [True, False, False]), [1, 2, 0])
    image.SetMetaData("descrip", "Doe^Jane")
    path = tmp_path_factory.mktemp("coarse") / "coarse.nrrd"
    sitk.WriteImage(image, path)
    return path


@pytest.fixture
def a_result_file(a_cage, a_coarse_ct, tmp_path):
    """A result that belongs to `a_coarse_ct`."""
    replace(a_cage, geometry=geometry_of(sitk.ReadImage(a_coarse_ct))).save(tmp_path / "result" / "ribs.json")
    return tmp_path / "result" / "ribs.json"


@pytest.fixture
def run(capsys):
    """Runs a command line and returns its exit status with everything that it printed."""

    def run(*words):
        status = main([str(word) for word in words])
        return status, "".join(capsys.readouterr())

    return run
