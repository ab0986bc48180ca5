"""Each step of the paper's section 2.3, on faultless probability maps."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from riblabel import curves
from riblabel.control_points import distances_to_line
from riblabel.ct.bone import without_cartilage
from riblabel.ct.cage_box import cage_box
from riblabel.ct.centerline import spline, to_the_ends
from riblabel.ct.fan_search import fan_search
from riblabel.ct.initial_ribs import initial_points
from riblabel.ct.maps import Maps
from riblabel.ct.piece import Piece
from riblabel.ct.response import Response
from riblabel.ct.tracing import trace_pieces
from riblabel.ct.walker import look_ahead, main_direction, walk, weighted_mean
from Testing.ct.ideal import arc, ideal_maps, tubes


def a_cone_of_voxels(heights, half_width):
    return np.array([(x * half_width(z), y * 50.0, z) for z in heights for x, y in ((-1, -1), (1, 1))])


def test_the_box_faces_follow_a_cage_that_narrows_upwards():
    box = cage_box(a_cone_of_voxels(np.arange(0, 150, 1.5), lambda z: 130 - 0.4 * z), 1.5)
    np.testing.assert_allclose(box.section(100), [[-90, -50], [90, 50]], atol=1e-6)


def test_the_box_is_fitted_to_the_tallest_stack_of_large_slices():
    cage = a_cone_of_voxels(np.arange(0, 150, 1.5), lambda z: 100)
    specks = a_cone_of_voxels(np.arange(150, 400, 1.5), lambda z: 5)
    jaw = a_cone_of_voxels(np.arange(400, 430, 1.5), lambda z: 60)
    box = cage_box(np.vstack([cage, specks, jaw]), 1.5)
    assert (box.bottom_mm, box.top_mm) == (0, 148.5)
    assert cage_box(specks, 1.5) is None


def test_the_initial_points_lie_on_one_left_and_one_right_rib(a_phantom):
    hu, ribs = a_phantom
    response = Response(tubes([rib.points for rib in ribs], hu))
    points = initial_points(response, cage_box(response.strong_voxels(), 1.5))
    under = [[rib.side for rib in ribs if distances_to_line(point[None], rib.points)[0] < 3] for point in points]
    assert under == [["left"], ["right"]]


def test_the_weighted_mean_and_covariance_give_a_ribs_centre_and_direction():
    line = curves.resample(np.array([[0.0, 0, 0], [40, 30, 0]]))
    response = Response(tubes([line]))
    centre = weighted_mean(response, line[25] + [0, 0, 2.5])
    assert distances_to_line(centre[None], line)[0] < 0.4
    assert abs(main_direction(response, centre) @ [0.8, 0.6, 0]) > 0.99


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.floats(30, 120), st.floats(0.05, 0.95))
def test_a_rib_is_traced_to_both_ends_from_any_point_on_it(seed, radius, start):
    line = Rotation.random(random_state=seed).apply(arc(radius))
    probability = tubes([line])
    controls = walk(Response(probability), line[int(start * len(line))] + [1.5, 0, 0])
    assert np.linalg.norm(np.diff(controls, axis=0), axis=1).max() < 8.5
    traced = to_the_ends(spline(controls), probability, 0.5)
    assert distances_to_line(traced, line).mean() < 0.2
    assert distances_to_line(line, traced).max() < 2


@pytest.mark.parametrize(("gap_mm", "bridged"), [(14, True), (40, False)])
def test_the_cone_bridges_a_short_drop_out_but_not_a_long_one(gap_mm, bridged):
    line = arc()
    controls = walk(Response(tubes([line[:90], line[90 + gap_mm :]])), line[20])
    assert (distances_to_line(line[-10:-9], controls)[0] < 2) == bridged


def test_the_cone_does_not_see_a_rib_beside_it():
    ended, beside = (curves.resample(np.array([[0.0, 0, z], [length, 0, z]])) for z, length in ((0, 30), (12, 70)))
    assert look_ahead(Response(tubes([ended, beside])), np.array([32.0, 0, 0]), np.array([1.0, 0, 0])) is None


def test_the_walker_keeps_to_its_rib_where_the_next_is_close():
    line = arc()
    assert distances_to_line(walk(Response(tubes([line, arc(z=9)])), line[50] - [0, 0, 1]), line).max() < 1


def test_the_spline_passes_through_its_control_points():
    controls = arc()[::8]
    assert distances_to_line(controls[:-1], spline(controls)).max() < 0.01
    assert distances_to_line(spline(controls), arc()).max() < 0.1


@pytest.mark.parametrize(("upwards", "height"), [(True, 22), (False, -22)])
def test_the_fan_finds_the_nearest_rib_on_the_side_asked_for(upwards, height):
    response = Response(tubes([arc(z=z) for z in (-44, -22, 0, 22, 44)]))
    response.claim(arc())
    assert abs(fan_search(response, arc(), None, upwards)[2] - height) <= 3.1


def test_the_fan_moves_outwards_until_it_meets_a_rib_that_lacks_its_back():
    outer = arc(degrees=(70, 150), z=22)
    response = Response(tubes([arc(), outer]))
    response.claim(arc())
    assert distances_to_line(fan_search(response, arc(), None, True)[None], outer)[0] < 3.1
    assert fan_search(response, arc(), None, False) is None


def test_the_previous_rib_steers_the_fan():
    inner = arc(radius=55, z=8)
    response = Response(tubes([arc(), inner]))
    response.claim(arc())
    assert fan_search(response, arc(), None, True) is None
    assert distances_to_line(fan_search(response, arc(), arc(radius=100, z=-12), True)[None], inner)[0] < 3.1


def test_the_papers_search_alone_finds_all_24_ribs(a_phantom):
    hu, ribs = a_phantom
    pieces = trace_pieces(ideal_maps(ribs, hu), leftovers=False)
    heads = np.array([piece.points[0] for piece in pieces])
    assert len(pieces) == 24
    assert all(np.linalg.norm(heads - rib.points[0], axis=1).min() < 3 for rib in ribs)


@pytest.mark.parametrize(("beyond_mm", "kept"), [(4, False), (30, True)])
def test_a_speck_beyond_the_tip_is_cartilage_and_a_longer_piece_is_rib(beyond_mm, kept):
    line = arc()[: 160 + beyond_mm]
    response = tubes([line[:145], line[160:]])
    piece = without_cartilage(Piece(line, Maps(response, response, response, response)))
    assert piece.length_mm == pytest.approx(len(line) if kept else 146, abs=3)
