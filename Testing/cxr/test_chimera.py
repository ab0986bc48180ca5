import numpy as np
import pytest
from scipy import ndimage

from riblabel import curves
from riblabel.ct.volume import Volume
from riblabel.ribs import Rib, RibSet
from training.cxr.chimera import Donors, blended, cage_of, chimera, random_plan
from training.cxr.slabs import HU_PER_STEP, VOXEL_MM, Slabs


def chest(half_width, gap, tissue_hu, numbers=range(2, 7), bone_hu=900):
    angles = np.linspace(0.15, 2.6, 300)
    hoop = np.stack([half_width * np.sin(angles), 50 * np.cos(angles), -4 * angles], axis=1)
    ribs = [
        Rib(f"{side}{number}", curves.resample(hoop * (x, 1, 1) + (0, 0, gap * (4 - number))))
        for side, x in (("L", 1), ("R", -1))
        for number in numbers
    ]
    volume = Volume(np.full((100, 90, 120), tissue_hu, np.int16), np.array([-90.0, -66, -80]), 1.5)
    volume.array[tuple(np.rint(volume.lps_to_index(np.vstack([rib.points for rib in ribs]))).astype(int).T)] = bone_hu
    volume.array[:] = ndimage.grey_dilation(volume.array, 4)
    return Slabs.of(volume, RibSet("CT", tuple(ribs)))


@pytest.fixture(scope="module")
def chests():
    return chest(60, 18, 0), chest(70, 21, -200, bone_hu=1400), chest(80, 26, -100)


def bone_along(slabs, label):
    bone = slabs.layers[:, 1] * HU_PER_STEP[1]
    voxels = slabs.lines[label][:, ::-1] / VOXEL_MM + (np.array(bone.shape) - 1) / 2
    return ndimage.map_coordinates(bone, voxels.T, order=1)


@pytest.mark.parametrize("share", [-0.3, 0.5, 1.3])
def test_ribs_of_any_scan_move_onto_the_blended_cage_and_their_lines_stay_on_them(chests, share):
    cage = blended([cage_of(chests[0]), cage_of(chests[2])], np.array([1 - share, share]))
    mixed = chimera(Donors(chests, chests[0], chests[1]), cage)
    assert mixed.lines["L5"][0, 1] - mixed.lines["L4"][0, 1] == pytest.approx(18 + 8 * share, abs=0.5)
    assert np.ptp(np.vstack(list(mixed.lines.values()))[:, 0]) == pytest.approx(120 + 40 * share, abs=2)
    assert min(bone_along(mixed, label).min() for label in mixed.lines) > 250


def test_each_part_comes_from_its_own_scan(chests):
    mixed = chimera(Donors(chests, chests[0], chests[1]), cage_of(chests[0]))
    assert np.median(mixed.layers[:, 0]) * HU_PER_STEP[0] - 1000 == pytest.approx(-200, abs=16)
    assert [label for label in mixed.lines if bone_along(mixed, label).max() > 900] == ["L4", "R4"]


def test_a_mirrored_scan_keeps_its_lines_on_its_ribs_and_its_left_on_the_left():
    whole = chest(60, 18, 0)
    lopsided = Slabs(np.pad(whole.layers, ((0, 0),) * 3 + ((0, 20),)), {"L4": whole.lines["L4"] - (15, 0, 0)})
    mirrored = lopsided.mirrored()
    assert mirrored.lines["R4"][:, 0].mean() < 0
    assert bone_along(mirrored, "R4").min() > 250


@pytest.mark.parametrize("seed", range(4))
def test_a_random_chimera_has_every_rib_in_order_and_on_bone(chests, seed):
    mixed = chimera(*random_plan(chests[0], chests, np.random.default_rng(seed)))
    assert mixed.lines.keys() == chests[0].lines.keys()
    assert np.diff([mixed.lines[f"R{number}"][0, 1] for number in range(2, 7)]).min() > 10
    assert min(bone_along(mixed, label).min() for label in mixed.lines) > 200


def test_scans_with_few_ribs_in_common_are_not_mixed(chests):
    assert random_plan(chests[0], [chest(80, 26, 0, numbers=[4])], np.random.default_rng(0)) is None
