"""The shipped model on a real chest, altered, and on phantoms."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import riblabel
from riblabel import edits
from riblabel.control_points import distances_to_line
from riblabel.ct.inference import Prediction
from riblabel.ct.phantom import make_phantom
from riblabel.ct.preprocess import as_image
from riblabel.ct.retrace import snap_to_bone, trace_from_point
from riblabel.ct.small_body import magnification_of
from riblabel.ct.volume import Volume
from riblabel.io.scan import read_scan
from riblabel.metrics import Counts, compare
from Testing.ct import alterations
from training.ct import clutter, pathology, scanner
from training.ct.case import Case

ALL_24 = [f"{side}{number}" for side in "LR" for number in range(1, 13)]


def extract(hu):
    return riblabel.extract_ribs(as_image(hu))


def assert_right(result, reference):
    comparison = compare(result, reference)
    in_view = [rib.label for rib in reference if rib.length >= alterations.IN_VIEW_MM]
    assert {label: comparison.traced[label] for label in in_view if comparison.traced[label] < 0.8} == {}
    assert (comparison.false_ribs, comparison.misnumbered) == ([], [])


def test_a_whole_chest_gives_24_sure_ribs_that_start_at_the_spine(a_real_chest):
    ribs = a_real_chest[1]
    assert (ribs.labels, ribs.anchor, ribs.absent) == (ALL_24, "both", {})
    assert all(rib.head_in_view and not rib.doubtful for rib in ribs)
    for number in range(1, 13):
        assert 20 < ribs[f"L{number}"].points[0, 0] - ribs[f"R{number}"].points[0, 0] < 55
    np.testing.assert_allclose(np.linalg.norm(np.diff(ribs["L7"].points, axis=0), axis=1), 1, atol=0.02)


def test_centerlines_lie_within_0_6_mm_of_a_phantoms(a_phantom):
    hu, truth = alterations.rotated(*a_phantom)
    total = sum(compare(extract(hu), truth).counts.values(), Counts())
    assert total.distance_mm < 0.6
    assert total.dice > 0.985


def test_a_mirrored_scan_swaps_left_and_right(a_real_chest):
    hu, ribs = alterations.mirrored(*a_real_chest)
    assert_right(extract(hu), ribs)


@pytest.mark.parametrize("side", [1, -1])
def test_ribs_beside_a_lung_without_air_are_traced_whole(a_real_chest, side):
    hu, ribs = a_real_chest
    lungs = ndimage.binary_fill_holes(hu.array > -300, axes=(1, 2)) & (hu.array <= -300)
    x = hu.origin[0] + hu.spacing_mm * np.arange(hu.array.shape[2]) - ribs["L4"].points[0, 0] + 15
    assert_right(extract(replace(hu, array=np.where(lungs & (side * x > 0), np.int16(30), hu.array))), ribs)


def test_permuted_axes_change_nothing(a_real_chest):
    hu, ribs = a_real_chest
    for found, rib in zip(riblabel.extract_ribs(sitk.DICOMOrient(as_image(hu), "IRA")), ribs, strict=True):
        np.testing.assert_allclose(found.points, rib.points, atol=0.05)


def test_arms_table_catheters_and_contrast_are_no_ribs(a_real_chest):
    hu, ribs = a_real_chest
    case = Case.of(replace(hu, array=np.pad(hu.array, ((0, 0), (0, 30), (0, 50)), constant_values=-1000)), ribs)
    for add in (clutter.add_wires, clutter.add_contrast, clutter.add_arms, clutter.add_table):
        add(case, np.random.default_rng(5))
    assert_right(extract(case.hu), ribs)


@pytest.mark.parametrize(("crop", "anchor"), [(alterations.upper_half, "top"), (alterations.lower_half, "bottom")])
def test_half_a_cage_is_numbered_from_its_end_and_says_which(a_real_chest, crop, anchor):
    hu, ribs = crop(*a_real_chest)
    result = extract(hu)
    assert_right(result, ribs)
    assert result.anchor == anchor
    assert sum(compare(result, ribs).counts.values(), Counts()).precision > 0.995
    assert "counted from" in result.warnings[0]
    assert set(result.absent.values()) == {"out of view"}
    if anchor == "bottom":
        assert result["L6"].cut
        assert not result["L6"].head_in_view


def test_a_slab_is_traced_but_not_numbered(a_real_chest):
    hu, ribs = alterations.slab(*a_real_chest)
    result = extract(hu)
    assert result.anchor == "none"
    assert all(rib.number is None for rib in result)
    assert len(result) >= sum(rib.length >= alterations.IN_VIEW_MM for rib in ribs)
    assert not compare(result, ribs).false_ribs


def test_a_rib_that_leaves_the_field_of_view_and_returns_is_one_cut_rib(a_real_chest):
    hu, ribs = a_real_chest
    edge = int(hu.lps_to_index(ribs["L5"].points)[:, 2].max() - 6)
    result = extract(replace(hu, array=hu.array[:, :, :edge].copy()))
    assert result.labels == ALL_24
    assert result["L5"].cut
    assert not result["R5"].cut
    assert np.linalg.norm(result["L5"].points[-1] - ribs["L5"].points[-1]) < 10


def test_a_gap_of_25_mm_is_bridged_and_recorded(a_real_chest):
    hu, ribs = a_real_chest
    result = extract(alterations.erased(hu, [(ribs["L6"], 100, 125), (ribs["R4"], 60, 76)]))
    assert_right(result, ribs)
    np.testing.assert_allclose(result["L6"].bridged, [(100, 125)], atol=7)
    np.testing.assert_allclose(result["R4"].bridged, [(60, 76)], atol=7)
    assert not any(rib.bridged for rib in ribs)


def test_displaced_fractures_leave_each_rib_whole(a_real_chest):
    case = Case.of(*a_real_chest).copy()
    pathology.fracture(case, np.random.default_rng(3))
    broken = [replace(rib, points=line.points) for rib, line in zip(a_real_chest[1], case.lines, strict=True)]
    assert_right(extract(case.hu), replace(a_real_chest[1], ribs=tuple(broken)))


def test_a_missing_rib_has_its_number_skipped(a_real_chest):
    hu, ribs = a_real_chest
    result = extract(alterations.erased(hu, [(ribs["R5"], 0, 999)]))
    assert_right(result, edits.delete(ribs, "R5"))
    assert result.absent == {"R5": "not found"}


@pytest.mark.parametrize(
    ("variant", "note"), [({"pairs": 11}, "11 pairs"), ({"pairs": 13}, "thirteenth"), ({"cervical": True}, "cervical")]
)
def test_variants_in_number_are_reported_as_found(variant, note):
    image, truth = make_phantom(102, **variant)
    result = riblabel.extract_ribs(image)
    assert result.labels == truth.labels
    assert_right(result, truth)
    assert any(note in warning for warning in result.warnings)


@pytest.mark.parametrize("length_mm", [35, 19])
def test_a_stump_rib_is_a_twelfth_rib_with_a_note(a_real_chest, length_mm):
    hu, ribs = a_real_chest
    result = extract(alterations.erased(hu, [(ribs[label], length_mm, 999) for label in ("L12", "R12")]))
    assert result.labels == ALL_24
    assert "A stump rib." in result["L12"].notes


def test_confidence_falls_on_a_ruined_scan(a_real_chest):
    result = extract(alterations.degraded(*a_real_chest, bone_gain=0.1, noise_hu=150, slice_mm=9)[0])
    assert np.mean([rib.confidence for rib in result]) < np.mean([rib.confidence for rib in a_real_chest[1]]) - 0.15
    traced = compare(result, a_real_chest[1]).traced
    failed = [rib for rib in result if traced.get(rib.label, 0) < 0.8]
    assert failed
    assert np.mean([rib.doubtful for rib in failed]) > 0.7


def test_a_scan_without_ribs_is_refused(a_real_chest):
    hu, ribs = a_real_chest
    with pytest.raises(riblabel.InputError, match="No ribs were found"):
        extract(alterations.erased(alterations.cropped(hu, ribs, 0, 0.3)[0], [(rib, 0, 999) for rib in ribs]))


def test_progress_rises_to_one_and_can_cancel(a_real_chest):
    image, fractions = as_image(alterations.slab(*a_real_chest)[0]), []
    riblabel.extract_ribs(image, progress=lambda fraction, step: fractions.append(fraction))
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1

    def cancel(fraction, step):
        if step == "Tracing ribs":
            raise riblabel.Cancelled

    with pytest.raises(riblabel.Cancelled):
        riblabel.extract_ribs(image, progress=cancel)


@pytest.mark.parametrize("label", ["L1", "R7", "L12"])
def test_a_deleted_rib_is_traced_again_from_one_click(a_real_chest, label):
    hu, ribs = a_real_chest
    result = trace_from_point(as_image(hu), edits.delete(ribs, label), ribs[label].points[60] + [1, 1, 2])
    assert_right(result, ribs)


def test_a_click_far_from_bone_traces_nothing(a_real_chest):
    hu, ribs = a_real_chest
    with pytest.raises(riblabel.InputError, match="No rib was found"):
        trace_from_point(as_image(hu), ribs, (ribs["L6"].points[0] + ribs["L6"].points[-1]) / 2 + [30, 0, 0])


def test_a_dragged_curve_snaps_back_to_the_bone(a_real_chest):
    hu, ribs = a_real_chest
    points = ribs["L5"].points
    dragged = points + np.exp(-(((np.arange(len(points)) - 120) / 15) ** 2))[:, None] * [4, 0, 6]
    snapped = snap_to_bone(as_image(hu), edits.set_points(ribs, "L5", dragged), "L5")
    assert distances_to_line(snapped["L5"].points, points).max() < 1.5


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_any_box_cut_from_a_chest_gives_a_result_or_a_refusal_and_no_sure_wrong_number(a_real_chest, seed):
    hu, ribs = a_real_chest
    rng = np.random.default_rng(seed)
    size = rng.integers(8, 130, 3)
    low = rng.integers(0, np.array(hu.array.shape) - size)
    box = Volume(hu.array[tuple(map(slice, low, low + size))].copy(), hu.index_to_lps(low), hu.spacing_mm)
    with suppress(riblabel.InputError):
        result = extract(box)
        assert [label for label in compare(result, ribs).misnumbered if not result[label].doubtful] == []


def shrunk(hu, ribs, size):
    small = [replace(rib, points=rib.points * size) for rib in ribs]
    return Volume(hu.array, hu.origin * size, hu.spacing_mm * size), replace(ribs, ribs=tuple(small))


@pytest.mark.parametrize("size", [0.3, 0.5])
def test_a_childs_chest_gives_the_same_ribs_in_its_own_millimetres(a_real_chest, size):
    hu, ribs = a_real_chest
    small, expected = shrunk(alterations.erased(hu, [(ribs["L7"], 100, 120)]), ribs, size)
    found = extract(small)
    assert found.labels == ALL_24
    assert "as small as a child's" in found.warnings[0]
    for rib in found:
        assert np.median(distances_to_line(rib.points, expected[rib.label].points)) < size
    np.testing.assert_allclose(np.linalg.norm(np.diff(found["L7"].points, axis=0), axis=1), 1, atol=0.02)
    np.testing.assert_allclose(found["L7"].bridged, [(100 * size, 120 * size)], atol=8 * size)


def test_a_childs_ribs_can_be_traced_from_a_click_and_snapped(a_real_chest):
    small = shrunk(*a_real_chest, 0.35)[0]
    ribs = extract(small)
    line = ribs["R6"].points
    traced = trace_from_point(as_image(small), edits.delete(ribs, "R6"), line[30])
    snapped = snap_to_bone(as_image(small), edits.set_points(ribs, "R6", line + np.array([0, 0, 2])), "R6")
    for result in (traced, snapped):
        assert np.median(distances_to_line(line, result["R6"].points)) < 0.5


def test_an_adult_in_a_narrow_field_is_not_taken_for_a_child(a_real_chest, monkeypatch):
    hu, ribs = a_real_chest
    narrow = replace(hu, array=hu.array.copy())
    scanner.narrow_field(narrow, ribs["L6"].points[0], 75)
    assert magnification_of(narrow) > 1.5
    scan = read_scan(as_image(narrow))
    found = riblabel.extract_ribs(scan)
    assert "magnification" not in found.details
    assert compare(found, ribs).misnumbered == []
    monkeypatch.delattr(Prediction, "everywhere")
    assert snap_to_bone(scan, found, "L6")["L6"].edited
