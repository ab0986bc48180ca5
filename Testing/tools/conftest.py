from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import riblabel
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
