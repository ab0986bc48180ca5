"""The shipped model, on a real radiograph and on the drawn one."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from scipy import ndimage

import riblabel
from riblabel import Cancelled, InputError, edits, label_radiograph
from riblabel.control_points import distances_to_line
from riblabel.cxr.landmarks import LABELS, moved
from riblabel.cxr.overview import render_overview
from riblabel.cxr.phantom import make_phantom
from riblabel.tables.colours import rib_colour
from Testing.cxr.checks import image_of, wrong_labels
from training.cxr.evaluation import ALL_AT_ONCE


@pytest.mark.parametrize("seed", [0, 1])
def test_the_drawn_chest_is_labelled_and_traced(seed):
    image, truth = make_phantom(seed)
    result = label_radiograph(image)
    assert wrong_labels(result, truth) == []
    assert result.warnings == ()
    assert not any(rib.doubtful for rib in result)
    for rib in result:
        assert np.median(distances_to_line(rib.points, truth[rib.label].points)) < 2
        assert rib.length == pytest.approx(truth[rib.label].length, rel=0.2)


def test_a_real_chest_gets_sixteen_ribs_in_order_from_the_spine_outwards(the_result):
    assert the_result.labels == list(LABELS)
    assert the_result.details["orientation_assumed"]
    middle = np.mean([rib.points[0, 0] for rib in the_result])
    for side, outwards in (("left", 1), ("right", -1)):
        ribs = the_result.on_side(side)
        assert (np.diff([rib.keypoint[1] for rib in ribs]) > 0).all()
        for rib in ribs:
            assert (
                np.diff(outwards * np.array([middle, rib.points[0, 0], rib.keypoint[0], rib.points[-1, 0]])) > 0
            ).all()
            assert distances_to_line(rib.keypoint[None], rib.points)[0] < 1


def test_the_dicom_file_gives_the_same_ribs_on_its_own_grid(the_demo_radiograph, the_pixels, the_result, tmp_path):
    label_radiograph(the_demo_radiograph).save(tmp_path / "ribs.json")
    stored = riblabel.load(tmp_path / "ribs.json")
    factor = stored.geometry.size[0] / the_pixels.shape[1]
    assert wrong_labels(moved(stored, lambda points: points / factor), the_result) == []


def test_a_wrong_spacing_changes_no_point(the_pixels, the_result):
    result = label_radiograph(image_of(the_pixels), spacing=0.3)
    assert all(np.array_equal(rib.points, the_result[rib.label].points) for rib in result)
    assert result.details["spacing_mm"] == pytest.approx(0.3)


def test_an_altered_mirror_image_has_the_same_ribs_and_a_warning_about_the_heart(the_pixels, the_result):
    result = label_radiograph(image_of(ALL_AT_ONCE.apply(the_pixels)))
    assert wrong_labels(ALL_AT_ONCE.undo(result, the_pixels), the_result) == []
    assert result["L5"].keypoint[0] > result["R5"].keypoint[0]
    assert any("heart" in warning for warning in result.warnings)
    assert not any("heart" in warning for warning in the_result.warnings)


@pytest.mark.parametrize(("turns", "inverted"), [(0, True), (1, False), (2, False), (3, False), (1, True)])
def test_a_turned_or_inverted_image_is_put_right(the_pixels, the_result, turns, inverted):
    result = label_radiograph(image_of(np.rot90(1 - the_pixels if inverted else the_pixels, turns)))
    rows, columns = (np.rot90(axis, turns) for axis in np.indices(the_pixels.shape))

    def back(points):
        return np.stack([ndimage.map_coordinates(axis, points.T[::-1].reshape(2, -1)) for axis in (columns, rows)]).T

    assert wrong_labels(moved(result, lambda points: back(points).reshape(points.shape)), the_result) == []
    assert (result.details["quarter_turns"], result.details["inverted"]) == (turns, inverted)
    assert any("turned" in warning for warning in result.warnings) == bool(turns)
    assert any("inverted" in warning for warning in result.warnings) == inverted


@pytest.mark.parametrize(("shade", "grain"), [(0, 0), (1, 0), (0.1, 0.02)])
def test_a_small_chest_in_a_wide_border_gives_the_same_ribs(the_pixels, the_result, shade, grain):
    margin = len(the_pixels) // 3
    padded = np.pad(the_pixels, margin, constant_values=shade)
    result = label_radiograph(image_of(padded + np.random.default_rng(0).normal(0, grain, padded.shape)))
    assert wrong_labels(moved(result, lambda points: points - margin), the_result) == []


def test_ribs_below_the_image_are_absent_and_not_invented(the_pixels, the_result):
    edge = int(np.mean([the_result[label].keypoint[1] for label in ("L7", "L8", "R7", "R8")]))
    result = label_radiograph(image_of(the_pixels[:edge]))
    absent = dict.fromkeys(("L8", "L9", "R8", "R9"), "out of view")
    assert result.absent == absent
    assert wrong_labels(result, replace(the_result, ribs=[rib for rib in the_result if rib.label not in absent])) == []
    assert result["L7"].cut
    assert max(rib.points[:, 1].max() for rib in result) < edge


def test_half_a_chest_gets_that_sides_ribs_and_the_advice_to_check_the_marker():
    image, truth = make_phantom()
    result = label_radiograph(image[: image.GetWidth() // 2])
    assert wrong_labels(result, replace(truth, ribs=truth.on_side("right"))) == []
    assert result.absent == {label: "out of view" for label in LABELS if label.startswith("L")}
    (warning,) = result.warnings
    assert "side marker" in warning


@pytest.mark.parametrize("side", ["L", "R"])
@pytest.mark.parametrize("mirrored", [False, True])
def test_the_heart_tells_whether_half_a_real_chest_is_mirrored(the_pixels, the_result, side, mirrored):
    right, left = (int(the_result[label].points[0, 0]) for label in ("R6", "L6"))
    half = the_pixels[:, right:] if side == "L" else the_pixels[:, :left]
    result = label_radiograph(image_of(half[:, ::-1] if mirrored else half))
    assert any("heart" in warning for warning in result.warnings) == mirrored


@pytest.mark.parametrize(("label", "above"), [("L4", 0), ("L2", 6)])
def test_without_the_top_of_the_chest_no_number_passes_as_sure(the_pixels, the_result, label, above):
    result = label_radiograph(image_of(the_pixels[int(the_result[label].keypoint[1]) - above :]))
    assert any("counted" in warning for warning in result.warnings)
    assert all(rib.doubtful for rib in result)


def test_a_leg_is_refused(the_demo_folder):
    with pytest.raises(InputError, match="frontal chest"):
        label_radiograph(the_demo_folder / "leg_radiograph.dcm")


@pytest.mark.parametrize("blur", [0, 3, 25])
def test_noise_is_refused(blur):
    with pytest.raises(InputError, match="frontal chest"):
        label_radiograph(image_of(ndimage.gaussian_filter(np.random.default_rng(blur).random((400, 380)), blur)))


def test_a_screenshot_is_refused_with_the_advice_to_crop_it(the_pixels):
    rows, columns = the_pixels.shape
    screen = np.pad(the_pixels, ((rows, rows), (2 * columns, 2 * columns)), constant_values=the_pixels.min())
    screen[: rows // 8] = screen[:, : columns // 3] = the_pixels.max()
    with pytest.raises(InputError, match="screenshot, crop"):
        label_radiograph(image_of(screen))


def test_a_lateral_view_is_refused(the_demo_ct):
    ct = sitk.DICOMOrient(sitk.ReadImage(the_demo_ct), "LPI")
    side = torch.from_numpy(sitk.GetArrayFromImage(ct).clip(-1000).sum(axis=2) / 1e6)[None, None]
    with pytest.raises(InputError, match="lateral"):
        label_radiograph(image_of(torch.nn.functional.interpolate(side, (333, 360), mode="bilinear")[0, 0].numpy()))


def test_a_point_fixed_where_it_is_leaves_the_others_alone(the_pixels, the_result):
    point = the_result["L5"].keypoint + np.array([6, 1])
    result = label_radiograph(image_of(the_pixels), fixed={"L5": point})
    assert result["L5"].keypoint == pytest.approx(point)
    assert [rib.label for rib in result if rib.edited] == ["L5"]
    assert wrong_labels(result, the_result) == []


@pytest.mark.parametrize("step", [-1, 1])
def test_a_point_fixed_on_the_next_rib_renumbers_its_neighbours(the_pixels, the_result, step):
    result = label_radiograph(image_of(the_pixels), fixed={"R6": the_result[f"R{6 + step}"].keypoint})
    for number in (5, 6, 7, 8):
        assert distances_to_line(result[f"R{number}"].keypoint[None], the_result[f"R{number + step}"].points)[0] < 6


@pytest.mark.parametrize("step", [-1, 1])
def test_a_doubtful_rib_names_the_number_that_the_network_gives_it(step):
    image, truth = make_phantom()
    result = label_radiograph(image, fixed={"R6": truth[f"R{6 + step}"].keypoint})
    assert result["R6"].notes == ()
    for number in (5, 7):
        assert f"The number is unsure; this could be rib {number + step}." in result[f"R{number}"].notes
    assert not any("could be" in note for note in edits.shift_side(result, "right", step)[f"R{5 + step}"].notes)


def test_each_doubtful_rib_in_a_blurred_part_says_why_and_no_sure_rib_has_a_note():
    image, truth = make_phantom()
    pixels, row = sitk.GetArrayFromImage(image), int(truth["L7"].keypoint[1])
    pixels[row:] = ndimage.gaussian_filter(pixels, 12)[row:]
    result = label_radiograph(image_of(pixels))
    doubtful = [rib.label for rib in result if rib.doubtful]
    assert 0 < len(doubtful) < len(result)
    assert [rib.label for rib in result if rib.notes] == doubtful
    assert set(wrong_labels(result, truth)) <= set(doubtful)


def test_a_rib_whose_point_lies_under_a_mask_is_inferred_and_doubtful():
    image, truth = make_phantom()
    pixels, (column, row) = sitk.GetArrayFromImage(image), truth["L6"].keypoint.astype(int)
    hidden = pixels[row - 12 : row + 13, column - 14 : column + 15]
    hidden[:] = hidden.min()
    result = label_radiograph(image_of(pixels))
    assert [rib.label for rib in result if rib.inferred] == ["L6"]
    assert result["L6"].doubtful


@pytest.mark.parametrize("fixed", [{"L10": [50, 50]}, {"L5": [-9, 50]}, {"L5": [np.nan, 5]}, {"L5": [1, 2, 3]}])
def test_an_impossible_fixed_point_is_refused(the_pixels, fixed):
    with pytest.raises(InputError, match=next(iter(fixed))):
        label_radiograph(image_of(the_pixels), fixed=fixed)


def test_the_progress_callback_can_cancel(the_pixels):
    def cancel_halfway(fraction, step):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        label_radiograph(image_of(the_pixels), progress=cancel_halfway)


def test_the_overview_of_a_turned_image_is_upright_with_each_point_in_place(the_pixels, the_result):
    turned = image_of(np.rot90(the_pixels))
    picture = render_overview(turned, label_radiograph(turned))
    for label in ("L4", "R8"):
        x, y = np.rint(the_result[label].keypoint * picture.width / the_pixels.shape[1]).astype(int)
        assert (np.asarray(picture)[y - 4 : y + 5, x - 4 : x + 5] == rib_colour(label)).all(axis=-1).any()
