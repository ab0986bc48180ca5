import numpy as np
import pytest
from scipy import ndimage

from riblabel import curves
from riblabel.ct.volume import Volume
from riblabel.ribs import Rib, RibSet
from training.cxr.chimera import chimera
from training.cxr.slabs import HU_PER_STEP, VOXEL_MM, Slabs


def chest(half_width, gap, tissue_hu, numbers=range(2, 7)):
    angles = np.linspace(0.15, 2.6, 300)
    hoop = np.stack([half_width * np.sin(angles), 50 * np.cos(angles), -4 * angles], axis=1)
    ribs = [
        Rib(f"{side}{number}", curves.resample(hoop * (x, 1, 1) + (0, 0, gap * (4 - number))))
        for side, x in (("L", 1), ("R", -1))
        for number in numbers
    ]
    volume = Volume(np.full((100, 90, 120), tissue_hu, np.int16), np.array([-90.0, -66, -80]), 1.5)
    volume.array[tuple(np.rint(volume.lps_to_index(np.vstack([rib.points for rib in ribs]))).astype(int).T)] = 900
    volume.array[:] = ndimage.grey_dilation(volume.array, 4)
    return Slabs.of(volume, RibSet("CT", tuple(ribs)))


@pytest.fixture(scope="module")
def chests():
    return chest(60, 18, 0), chest(70, 21, -200), chest(80, 26, -100)


@pytest.mark.parametrize("share", [-0.3, 0.5, 1.3])
def test_the_ribs_move_towards_the_other_cage_and_their_lines_stay_on_them(chests, share):
    mixed = chimera(*chests, share)
    assert mixed.lines["L5"][0, 1] - mixed.lines["L4"][0, 1] == pytest.approx(18 + 8 * share, abs=0.5)
    assert np.ptp(np.vstack(list(mixed.lines.values()))[:, 0]) == pytest.approx(120 + 40 * share, abs=2)
    bone = mixed.layers[:, 1] * HU_PER_STEP[1]
    for line in mixed.lines.values():
        voxels = line[:, ::-1] / VOXEL_MM + (np.array(bone.shape) - 1) / 2
        assert ndimage.map_coordinates(bone, voxels.T, order=1).min() > 250


def test_the_soft_tissue_is_the_second_scans(chests):
    assert np.median(chimera(*chests, 0.5).layers[:, 0]) * HU_PER_STEP[0] - 1000 == pytest.approx(-200, abs=16)


def test_scans_with_few_ribs_in_common_are_not_mixed(chests):
    assert chimera(*chests[:2], chest(80, 26, 0, numbers=[4]), 1.0) is chests[0]
