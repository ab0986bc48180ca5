from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage

from riblabel import curves
from riblabel.ct.volume import Volume
from riblabel.cxr.phantom import make_phantom
from riblabel.ribs import Rib, RibSet
from training.cxr.build import AS_SCANNED, Build
from training.cxr.dice import Dice
from training.cxr.example import Example
from training.cxr.pool import pool_of_examples, pool_of_projections
from training.cxr.projection import Beam, attenuation, project, project_ribs, tissues
from training.cxr.shells import project_shells
from training.cxr.slabs import Slabs, set_of
from training.cxr.warp import Augmentation, warp

CPU = torch.device("cpu")


@pytest.mark.parametrize("seed", [None, 0, 1, 2, 3])
@pytest.mark.parametrize("beam", [Beam(), Beam(1000, False, -8, 12)])
def test_projected_centerlines_lie_on_the_projected_bone_in_any_build(a_pair_of_ribs, beam, seed, tmp_path):
    a_pair_of_ribs.save(tmp_path / "ct.npz")
    slabs = Slabs.load(tmp_path / "ct.npz")
    build = AS_SCANNED if seed is None else Build.random(slabs, np.random.default_rng(seed))
    bone = tissues(project(attenuation(slabs), beam, 320, build))[1].numpy()
    ribs = project_ribs(slabs, beam, 320, build)
    left, right = (ndimage.map_coordinates(bone, ribs[label].points.T[::-1], order=1) for label in ("L5", "R5"))
    assert right.min() > 1
    assert np.median(left) > 1.4 * np.median(right)
    assert ribs["L5"].keypoint[0] > ribs["R5"].keypoint[0]
    assert ribs["L5"].points[-1, 0] == pytest.approx(np.flatnonzero(bone.max(axis=0) > 1)[-1], abs=3)


def test_one_rib_slips_and_fades_while_its_neighbours_stay():
    angles = np.linspace(0.15, 2.6, 150)
    hoop = np.stack([70 * np.sin(angles), 50 * np.cos(angles), -3 * angles], axis=1)
    lines = {f"{s}{n}": hoop * (x, 1, 1) + (0, 0, 130 - 25 * n) for s, x in (("L", 1), ("R", -1)) for n in (4, 5, 6)}
    volume = Volume(np.zeros((70, 90, 110), np.int16), np.array([-80.0, -65, -45]), 1.5)
    volume.array[tuple(np.rint(volume.lps_to_index(np.vstack(list(lines.values())))).astype(int).T)] = 900
    volume.array[:] = ndimage.grey_dilation(volume.array, 3)
    slabs = Slabs.of(volume, RibSet("CT", tuple(Rib(label, curves.resample(line)) for label, line in lines.items())))
    uneven = Build(slips=((), (), ((7.0, 0, 0, np.pi / 2),)), fading=((), (), ((np.log(0.5), 0, 0, np.pi / 2),)))

    def rows_and_densities(build):
        bone = tissues(project(attenuation(slabs), Beam(), 480, build))[1].numpy()
        ribs = project_ribs(slabs, Beam(), 480, build).on_side("left")
        densities = [ndimage.map_coordinates(bone, rib.points.T[::-1], order=1).mean() for rib in ribs]
        return np.array([rib.keypoint[1] for rib in ribs]), np.array(densities)

    (rows, densities), (new_rows, new_densities) = map(rows_and_densities, (AS_SCANNED, uneven))
    np.testing.assert_allclose(rows - new_rows, [0, 7.7, 0], atol=0.5)
    np.testing.assert_allclose(new_densities / densities, [1, 0.5, 1], atol=0.05)


def test_the_projection_of_a_long_scan_is_centred_on_the_chest():
    hoop = np.stack(
        [70 * np.sin(angles := np.linspace(0.15, 2.6, 150)), 50 * np.cos(angles), 600 - 18 * angles], axis=1
    )
    ribs = RibSet("CT", (Rib("L2", curves.resample(hoop)), Rib("R2", curves.resample(hoop * (-1, 1, 1)))))
    slabs = Slabs.of(Volume(np.zeros((500, 90, 110), np.int16), np.array([-80.0, -65, 0]), 1.5), ribs)
    assert 60 < project_ribs(slabs, Beam(), 480)["L2"].keypoint[1] < 140


@pytest.mark.parametrize("seed", range(6))
def test_a_wider_first_gap_lifts_the_first_rib_and_leaves_the_third(seed):
    angles = np.linspace(0.15, 2.6, 150)
    lines = {
        f"{side}{number}": np.stack([x * 70 * np.sin(angles), 22 * number + 12 * angles - 150, 50 * np.cos(angles)], 1)
        for side, x in (("L", 1), ("R", -1))
        for number in (1, 2, 3)
    }
    build = Build.random(Slabs(np.zeros(0), lines), np.random.default_rng(seed))
    usual, wide = (replace(build, first_gap=gap) for gap in (0, 10))
    first, third = (usual.centerline(n, lines[n]) - wide.centerline(n, lines[n]) for n in ("L1", "L3"))
    assert first[10:90, 1].mean() > 6
    assert np.abs(third[10:90]).max() < 0.5
    _, height, depth = wide.centerline("L1", lines["L1"])[10:90].T
    np.testing.assert_allclose(wide.of_ribs(1).scanned_height(height, depth), lines["L1"][10:90, 1], atol=0.3)


@pytest.mark.parametrize("seed", range(4))
def test_shells_lie_about_their_centerlines_in_their_own_set_with_bright_edges(a_pair_of_ribs, seed):
    random = np.random.default_rng(seed)
    beam, build = Beam.random(random, 0.3, 20), Build.random(a_pair_of_ribs, random)
    layers = project_shells(a_pair_of_ribs, beam, 480, build, random)
    ribs = project_ribs(a_pair_of_ribs, beam, 480, build)
    assert not layers[:2].any()
    for rib in ribs:
        x, y = rib.points[:30].T[..., None]
        profile = ndimage.map_coordinates(layers[2], np.broadcast_arrays(y + np.arange(-12, 13), x), order=1).mean(0)
        inside = np.flatnonzero(profile > 0.5)
        assert inside.mean() == pytest.approx(12, abs=1.5)
        assert 5 < len(inside) < 20
        assert profile.max() > 1.1 * profile[12]


def test_each_label_follows_its_own_rib_when_the_ribs_slip():
    truth = make_phantom()[1]
    pool = pool_of_examples([Example("chest", np.eye(400), truth)], 320, CPU)
    dots = np.zeros((5, 320, 320), np.float32)
    for rib in truth:
        dots[1 + set_of(rib.label), *np.rint(rib.keypoint[::-1] * 0.8).astype(int)] = 1
    dots = ndimage.gaussian_filter(dots, (0, 2.4, 2.4))
    pool = replace(pool, images=torch.from_numpy(dots / dots.max())[None])
    even, slipped = (warp(pool, 320, Augmentation(slip=slip), Dice(0, 8, CPU)) for slip in (0, 0.01))
    at_points = torch.nn.functional.grid_sample(slipped.rib_sets, slipped.keypoints, align_corners=False)
    own = torch.stack([at_points[:, number % 3, :, number - 2] for number in range(2, 10)], dim=2)
    assert own[slipped.shows(slipped.keypoints)].min() > 0.6
    assert (slipped.keypoints - even.keypoints).abs().max() > 0.05


def test_a_pool_holds_the_same_distinct_views_whatever_the_number_of_cores(a_pair_of_ribs, monkeypatch):
    def pool_on(cores):
        monkeypatch.setattr("training.cxr.pool.cpu_count", lambda: cores)
        return pool_of_projections([a_pair_of_ribs] * 4, 12, 0, 48, 0, CPU)

    alone, shared = pool_on(1), pool_on(2)
    torch.testing.assert_close(vars(shared), vars(alone), equal_nan=True)
    assert len(alone.images.unique(dim=0)) == len(alone) == 48
