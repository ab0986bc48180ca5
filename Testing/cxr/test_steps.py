"""The steps around the network, on inputs whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from riblabel.cxr.hypotheses import find_hypotheses
from riblabel.cxr.landmarks import LABELS, keypoint_of, moved, posterior_part
from riblabel.cxr.metrics import keypoints, report, score
from riblabel.cxr.model import load_model
from riblabel.cxr.phantom import make_phantom
from riblabel.cxr.preprocess import content_box, frame
from riblabel.cxr.solve import place
from riblabel.cxr.unet import NetConfig, UNet
from riblabel.models.loading import fold_batch_norm
from riblabel.ribs import Rib, RibSet


def bell(point, cells=128, stride=2):
    x, y = (np.arange(cells) - ((np.asarray(point) + 0.5) / stride - 0.5)[:, None]) ** 2
    return np.exp(-0.5 * (x + y[:, None])).astype(np.float32) + 1e-9 * (x + y[:, None] + 1) ** -1


def placed(heat):
    """With level ribs, whose heads lie as high as their key points."""
    return place(load_model().field, heat, 2, lambda points: points[..., None, :].repeat(12, axis=-2), {})


@pytest.fixture(scope="module")
def some_keypoints():
    return np.array([make_phantom()[1][label].keypoint for label in LABELS]) * 0.64


@pytest.mark.parametrize(("number", "x"), [(2, 70), (3, 60), (4, 50), (9, 50)])
def test_a_key_point_lies_at_the_papers_share_of_the_way_out_in_x(number, x):
    assert keypoint_of(np.array([[100, 0], [90, 40], [0, 40]]), number) == pytest.approx([x, 40])


def test_the_posterior_part_ends_at_the_most_lateral_point():
    angles = np.linspace(0, np.pi, 200)
    part = posterior_part(np.stack([-100 * np.sin(angles), -100 * np.cos(angles)], axis=1), outwards=-1)
    assert part[-1, 0] == pytest.approx(-100, abs=1)
    assert part[-1, 1] <= 0


@given(st.integers(100, 900), st.integers(100, 900), st.floats(0.2, 0.8), st.floats(0.2, 0.8))
def test_a_spot_lies_in_the_square_where_the_frame_says(width, height, across, down):
    spot = np.array([across * width, down * height])
    x, y = np.arange(width) - spot[0], np.arange(height) - spot[1]
    square = frame(
        np.outer(np.exp(-((y / height * 30) ** 2)), np.exp(-((x / width * 30) ** 2))), 256, (3, 5, width, height)
    )
    centre = [np.average(axis, weights=square.pixels) for axis in np.indices((256, 256))[::-1]]
    assert square.from_image(spot) == pytest.approx(centre, abs=0.3)
    assert square.to_image(square.from_image(spot)) == pytest.approx(spot)


def test_flat_borders_are_left_out():
    assert content_box(np.pad(np.random.default_rng(0).random((40, 30)), ((5, 9), (2, 0)))) == (2, 5, 32, 45)


@given(st.floats(10, 110), st.floats(10, 240))
@example(11.5, 11.5)
def test_hypotheses_are_the_peaks_by_height_to_a_fraction_of_a_cell(x, y):
    found = find_hypotheses((0.5 * bell([x, y]) + bell([x + 130, y]))[None], stride=2)
    assert found.positions[0, :2] == pytest.approx(np.array([[x + 130, y], [x, y]]), abs=0.05)
    assert found.heat.shape == (1, 15)
    assert found.heat[0, 2] < 1e-6


@pytest.mark.parametrize("zoom", [0.6, 1.0])
def test_the_crf_overrules_a_hotter_peak_on_the_wrong_rib_at_any_scale(some_keypoints, zoom):
    truth = some_keypoints * zoom
    heat = np.stack([bell(point) for point in truth])
    heat[4] = 0.3 * heat[4] + 0.7 * heat[5]
    placement = placed(heat)
    assert placement.hypotheses.positions[4, 0] == pytest.approx(truth[5], abs=0.1)
    assert placement.refined == pytest.approx(truth, abs=0.1)
    assert placement.exact


def test_no_rib_is_skipped_where_the_maps_count_the_lower_ribs_differently(some_keypoints):
    sides = some_keypoints.reshape(2, -1, 2)
    below = np.pad(sides, ((0, 0), (0, 1), (0, 0)), "reflect", reflect_type="odd")[:, 1:].reshape(-1, 2)
    shares = np.tile([1, 1, 1, 1, 1, 0.4, 0.01, 0.01], 2)
    rows = zip(shares, some_keypoints, below, strict=True)
    heat = np.stack([share * bell(own) + (1 - share) * bell(other) for share, own, other in rows])
    assert placed(heat).refined == pytest.approx(some_keypoints, abs=0.1)


def test_the_second_ribs_keep_their_peaks_when_level_with_the_third(some_keypoints):
    leaning = some_keypoints.copy()
    leaning[[0, 8], 1] = leaning[[1, 9], 1] - 1
    heat = np.stack([0.3 * bell(point) for point in leaning])
    heat[[0, 8]] += np.stack([0.003 * bell(point) for point in some_keypoints[[0, 8]]])
    assert placed(heat).refined == pytest.approx(leaning, abs=0.1)


def test_a_point_with_no_peak_near_its_rib_is_inferred_from_its_neighbours(some_keypoints):
    heat = np.stack([bell(point) for point in some_keypoints])
    heat[12] = 0.5 * bell([200, 240])
    placement = placed(heat)
    assert np.flatnonzero(placement.inferred).tolist() == [12]
    assert placement.refined[12] == pytest.approx(some_keypoints[12], abs=4)


@pytest.mark.parametrize("roughness", [0, 1e-3, 1])
def test_flat_or_noisy_heat_maps_come_to_an_end(roughness):
    heat = 0.5 + 0.5 * roughness * np.random.default_rng(0).random((16, 128, 128), np.float32)
    placement = placed(heat)
    assert np.isfinite(placement.refined[~placement.inferred]).all()
    assert placement.refined.shape == (16, 2)


def test_a_side_that_doubles_a_rib_is_counted_like_the_other(some_keypoints):
    heat = np.stack([bell(point) for point in some_keypoints])
    heat[3:8] = 0.3 * heat[3:8] + 0.7 * heat[2:7]
    assert placed(heat).refined == pytest.approx(some_keypoints, abs=0.1)


def test_folding_the_normalisation_leaves_the_heat_maps_as_they_were():
    torch.manual_seed(0)
    net, images = UNet(NetConfig(size=64, widths=(8, 8, 8, 8, 8))), torch.rand(2, 1, 64, 64)
    net(images)
    before = net.eval().heat_maps(net(images))[0]
    fold_batch_norm(net)
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in net.modules())
    assert torch.allclose(net.heat_maps(net(images))[0], before, rtol=1e-3)


@pytest.mark.parametrize(
    ("offset", "right"), [((14.9, 0), True), ((15.1, 0), False), ((0, 7.4), True), ((0, 7.6), False)]
)
def test_the_criterion_allows_more_along_a_rib_than_across_it(offset, right):
    rib = Rib("L5", [[0, 50], [400, 50]], keypoint=np.array([200.0, 50]))
    reference = RibSet("CXR", (rib,), details={"spacing_mm": 0.5})
    assert score([{"L5": rib.keypoint + np.multiply(offset, 2)}], [reference]).points_right == right


def test_a_missing_rib_and_an_invented_one_are_both_wrong():
    truth = make_phantom()[1]
    short = replace(truth, ribs=truth.ribs[:-1], absent={"R9": "out of view"})
    scored = score([keypoints(short), keypoints(truth), keypoints(short)], [truth, short, short])
    assert scored.right.sum(axis=1).tolist() == [15, 15, 16]
    assert scored.images_right == pytest.approx(1 / 3)


def test_the_report_gives_each_step_and_the_distances():
    truth = replace(make_phantom()[1], details={"spacing_mm": 1.0})
    points = keypoints(truth)
    steps = {
        "unet": points | {"L2": points["L9"], "L3": points["L9"]},
        "crf": {label: point for label, point in points.items() if label != "L2"},
        "bound": {label: [point + 99, point] for label, point in points.items()},
        "refined": points,
    }
    result = replace(moved(truth, lambda points: points + np.array([3, 0])), details={"steps": steps})
    rows = [" ".join(line.split()) for line in report([(result, truth)]).splitlines()]
    assert rows[3:8] == [
        "U-Net alone 87.5% 0.0%",
        "with the CRF 93.8% 0.0%",
        "the CRF's upper bound 100.0% 100.0%",
        "with refinement 100.0% 100.0%",
        "result 100.0% 100.0%",
    ]
    assert rows[-1].startswith("All 100.0% 3.0 3.0")


def test_the_report_counts_the_wrong_points_that_no_mark_gives_away():
    truth = make_phantom()[1]
    astray = moved(truth, lambda points: points + np.array([0, 40]))
    ribs = astray["L2"], replace(astray["L3"], confidence=0.4), replace(truth["L4"], confidence=0.4), truth["L5"]
    assert "Not marked doubtful: 2 points, with 1 of the 14 wrong ones." in report([(RibSet("CXR", ribs), truth)])
