"""Numbering the cage, on faultless or deliberately faulty maps."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from riblabel import curves
from riblabel.ct.cage import assemble
from riblabel.ct.description import describe
from riblabel.ct.piece import Piece
from riblabel.ct.plausibility import plausible
from riblabel.ct.tubes import tube_voxels
from riblabel.ct.volume import Volume
from riblabel.curves import unit
from riblabel.metrics import compare
from riblabel.ribs import RibSet
from Testing.ct.alterations import cropped
from Testing.ct.ideal import grid_around, ideal_maps


@pytest.fixture(scope="module")
def a_cage(a_phantom):
    hu, ribs = a_phantom
    return hu, ribs, ideal_maps(ribs, hu)


def numbered(ribs, maps, hu):
    return assemble([Piece(rib.points, maps) for rib in ribs], hu)


def assert_same(result, ribs):
    assert sorted(result.labels) == sorted(rib.label for rib in ribs)
    assert not compare(result, RibSet("CT", tuple(ribs))).missed


@settings(max_examples=20)
@given(st.sets(st.integers(0, 23), max_size=3))
def test_missed_ribs_shift_no_number(a_cage, lost):
    hu, ribs, maps = a_cage
    kept = [rib for index, rib in enumerate(ribs) if index not in lost]
    result = numbered(kept, maps, hu)
    assert_same(result, kept)
    assert result.absent == {ribs.labels[index]: "not found" for index in lost}


def test_a_pair_missed_on_both_sides_is_skipped_by_the_spacing(a_cage):
    hu, ribs, maps = a_cage
    kept = [rib for rib in ribs if rib.number != 6]
    assert_same(numbered(kept, maps, hu), kept)


def test_a_second_rib_taken_for_a_first_shifts_no_number(a_cage):
    hu, ribs, maps = a_cage
    confused = ideal_maps([replace(ribs["L2"], label="L1"), ribs["L1"], ribs["R1"]], hu)
    assert_same(numbered(ribs, replace(maps, first=confused.first), hu), ribs)


def test_the_ends_of_the_cage_number_it_without_class_evidence(a_cage):
    hu, ribs, _ = a_cage
    result = numbered(ribs, ideal_maps(ribs, hu, tell_ends=False), hu)
    assert_same(result, ribs)


def test_sides_are_paired_across_a_tilted_spine(a_cage):
    tilt = Rotation.from_euler("y", 28, degrees=True)
    ribs = [replace(rib, points=tilt.apply(rib.points.copy())) for rib in a_cage[1] if rib.label != "R5"]
    tissue = grid_around([rib.points for rib in ribs], 50)
    tissue.array[...] = 300
    assert_same(numbered(ribs, ideal_maps(ribs, tissue), tissue), ribs)


def test_a_rib_without_its_head_takes_its_number_from_its_neighbours(a_cage):
    hu, ribs, maps = a_cage
    shortened = [replace(rib, points=rib.points[120:]) if rib.label in ("L5", "L6") else rib for rib in ribs]
    result = numbered(shortened, maps, hu)
    assert_same(result, shortened)
    assert not result["L5"].head_in_view
    assert result["L5"].confidence < result["R5"].confidence


@settings(max_examples=15)
@given(st.integers(2, 5), st.integers(2, 4))
def test_a_slab_without_either_end_gets_no_numbers(a_cage, first, count):
    hu, ribs, maps = a_cage
    kept = [rib for rib in ribs if first <= rib.number <= first + count]
    top, bottom = (int(hu.lps_to_index(ribs[f"L{n}"].points[0])[0]) for n in (first, first + count))
    slab = Volume(hu.array[bottom - 5 : top + 5], hu.index_to_lps(np.array([bottom - 5, 0, 0])), hu.spacing_mm)
    result = numbered([replace(rib, points=rib.points[slab.room_mm(rib.points) > 0]) for rib in kept], maps, slab)
    assert result.anchor == "none"
    assert len(result) == len(kept)
    assert all(rib.number is None and rib.doubtful for rib in result)


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_slips_at_the_heads_and_specks_by_the_spine_shift_no_number(a_cage, seed):
    hu, ribs, maps = a_cage
    rng = np.random.default_rng(seed)
    slipped = []
    for rib in ribs:
        slip = rng.normal(0, 6, 3) * (rng.random() < 0.3)
        slipped.append(replace(rib, points=curves.resample(np.vstack([rib.points[0] + slip, rib.points[1:]]))))
    pieces = [Piece(rib.points, maps) for rib in slipped]
    for index in rng.choice(np.r_[1:10, 13:22], 3, replace=False):
        pieces.append(Piece(ribs.ribs[index].points[:22] + np.array([0, -4, rng.choice([-9, 9])]), maps))
    for piece in pieces:
        side = "left" if piece.points[-1, 0] > 0 else "right"
        # The network is taken in by all of it.
        vars(piece).update(head_probability=1.0, agreement=1.0, side=side, response=np.ones(len(piece.points)))
    solid = replace(hu, array=np.where(hu.array > -950, 300, hu.array))
    assert_same(assemble(pieces, solid), slipped)


def cut_below(hu, ribs, label):
    """The lower half, down to 20 mm below this rib's head, and the ribs in it."""
    part, kept = cropped(hu, ribs, hu.lps_to_index(ribs[label].points[0] - [0, 0, 20])[0] / len(hu.array), 0.5)
    kept = [rib for rib in kept if rib.length > 20]
    return part, [replace(rib, head_in_view=rib.points[0, 1] < 5 and abs(rib.points[0, 0]) < 25) for rib in kept]


@pytest.mark.parametrize("first_mistaken", [11, 9])
def test_a_cut_eleventh_rib_taken_for_a_twelfth_anchors_nothing(a_cage, first_mistaken):
    part, kept = cut_below(*a_cage[:2], "L11")
    mistaken = [replace(rib, label=f"{rib.label[0]}{rib.number + (rib.number >= first_mistaken)}") for rib in kept]
    result = numbered(kept, ideal_maps(mistaken, part), part)
    assert len(result) == len(kept)
    assert result.anchor == "none"


def test_a_network_that_misnames_every_rib_alike_gives_no_sure_number(a_cage):
    part, kept = cut_below(*a_cage[:2], "L11")
    mistaken = [replace(rib, label=f"{rib.label[0]}{rib.number + 1}") for rib in kept]
    result = numbered(kept, ideal_maps(mistaken, part), part)
    assert len(result) == len(kept)
    assert all(rib.doubtful for rib in result)


def test_cut_twelfth_ribs_anchor_only_doubtful_numbers_and_only_if_every_rib_agrees(a_cage):
    part, kept = cut_below(*a_cage[:2], "L12")
    result = numbered(kept, ideal_maps(kept, part), part)
    assert_same(result, kept)
    assert result.anchor == "bottom"
    assert all(rib.doubtful for rib in result)
    assert any("shapes alone" in warning for warning in result.warnings)


def test_what_only_grazes_the_scans_edge_is_no_rib(a_cage):
    hu, ribs, maps = a_cage
    rim = ribs["L6"].points[:60].copy()
    for depth_mm, found in ((1, False), (4, True)):
        rim[:, 2] = hu.origin[2] - hu.spacing_mm / 2 + depth_mm
        piece = Piece(rim, maps)
        vars(piece).update(head_probability=1.0, agreement=1.0, response=np.ones(len(rim)))
        assert plausible(piece, hu) == found
    vars(piece).update(head_probability=0.0)
    assert plausible(piece, hu)
    sliver = Piece(rim[:30], maps)
    vars(sliver).update(head_probability=0.0, agreement=1.0, response=np.ones(30))
    assert not plausible(sliver, hu)


@pytest.mark.parametrize(
    ("on_rim", "lost", "head", "cut"),
    [((0, 8), 0, True, False), ((0, 40), 40, False, True), ((60, 90), 0, True, True), ((-30, None), 30, True, True)],
)
def test_a_line_along_the_scans_edge_is_the_rim_of_a_rib_that_lies_outside(a_cage, on_rim, lost, head, cut):
    hu, ribs, maps = a_cage
    line = ribs["L6"].points.copy()
    line[slice(*on_rim), 2] = hu.origin[2] - hu.spacing_mm / 2 + 1
    piece = Piece(line, maps)
    vars(piece).update(head_probability=1.0)
    rib = describe(piece, "L6", 1.0, replace(hu, array=np.full_like(hu.array, 400)))
    assert (len(line) - len(rib.points), rib.head_in_view, rib.cut) == (lost, head, cut)


@pytest.mark.parametrize(("depth_mm", "kept"), [(1, 40), (0.8, 26)])
def test_a_short_rib_along_the_scans_edge_keeps_most_of_its_length_unless_it_is_plainly_outside(a_cage, depth_mm, kept):
    hu, ribs, maps = a_cage
    line = ribs["L6"].points[:50].copy()
    line[10:, 2] = hu.origin[2] - hu.spacing_mm / 2 + depth_mm
    assert len(describe(Piece(line, maps), "L6", 1.0, hu).points) == kept


@pytest.mark.parametrize(("bone_hu", "noise_hu", "doubtful"), [(400, 120, False), (130, 15, False), (130, 120, True)])
def test_a_rib_that_is_fainter_than_the_noise_is_doubtful_however_sure_the_network(a_cage, bone_hu, noise_hu, doubtful):
    hu, ribs, maps = a_cage
    voxels = np.random.default_rng(0).normal(40, noise_hu, hu.array.shape)
    voxels[tube_voxels(hu, ribs["L6"].points, 5)[0]] += bone_hu - 40
    rib = describe(Piece(ribs["L6"].points, maps), "L6", 1.0, replace(hu, array=voxels))
    assert (rib.doubtful, "noise" in "".join(rib.notes)) == (doubtful, doubtful)


@pytest.mark.parametrize("step_mm", [23, 38])
def test_a_stump_is_found_at_any_usual_distance_below_the_eleventh_rib(a_cage, step_mm):
    hu, ribs, _ = a_cage
    line = ribs["L11"].points[6:22] + step_mm * unit(ribs["L11"].points[0] - ribs["L10"].points[0])
    whole = [*(rib for rib in ribs if rib.label != "L12"), replace(ribs["L12"], points=line, head_in_view=False)]
    assert "L12" in numbered(whole, ideal_maps(whole, hu), replace(hu, array=np.full_like(hu.array, 400)))


@pytest.mark.parametrize(("last", "labels"), [(12, ["L12"]), (13, [])])
def test_a_very_short_head_is_a_doubtful_stump_only_where_the_twelfth_rib_belongs(a_cage, last, labels):
    hu, ribs, _ = a_cage
    eleven = [rib for rib in ribs if rib.number < 12]
    down = (last - 12) * (ribs["L12"].points[0] - ribs["L11"].points[0])
    with_stump = [*eleven, replace(ribs["L12"], points=ribs["L12"].points[:15] + down)]
    solid = replace(hu, array=np.full_like(hu.array, 400))
    result = numbered(with_stump, ideal_maps(with_stump, hu), solid)
    assert sorted(result.labels) == sorted([rib.label for rib in eleven] + labels)
    assert [rib.label for rib in result if rib.doubtful and "transverse process" in rib.notes[-1]] == labels


@pytest.mark.parametrize(("partner", "found"), [(["R12"], ["L12"]), ([], [])])
def test_a_stump_without_a_head_is_reported_only_opposite_a_twelfth_rib(a_cage, partner, found):
    hu, ribs, _ = a_cage
    whole = [rib for rib in ribs if rib.number < 12 or rib.label in partner]
    with_stump = [*whole, replace(ribs["L12"], points=ribs["L12"].points[8:35], head_in_view=False)]
    result = numbered(with_stump, ideal_maps(with_stump, hu), replace(hu, array=np.full_like(hu.array, 400)))
    assert sorted(result.labels) == sorted([rib.label for rib in whole] + found)
    assert [rib.label for rib in result if rib.doubtful and "transverse process" in "".join(rib.notes)] == found
