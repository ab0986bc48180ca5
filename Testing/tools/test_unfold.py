from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from riblabel import InputError, curves, edits
from riblabel.ct.unfold import PIXEL_MM, UnfoldedCage
from riblabel.ct.unfold_frames import frames_along
from riblabel.ct.unfold_rows import arrange
from riblabel.ribs import Rib

MARKER_HU = 20000


@pytest.fixture(scope="module")
def a_view(the_ct_image, a_result):
    return UnfoldedCage(the_ct_image, a_result)


def painted(image, point):
    marked = sitk.Image(image)
    x, y, z = image.TransformPhysicalPointToIndex(point.tolist())
    marked[x - 2 : x + 3, y - 2 : y + 3, z : z + 1] = MARKER_HU
    return marked, np.array(image.TransformIndexToPhysicalPoint((x, y, z)))


@pytest.mark.parametrize(
    ("label", "along", "angle"), [("L7", 142, 0), ("R3", 60, 90), ("R11", 100, -135), ("L1", 40, 30)]
)
def test_a_marker_shows_in_its_ribs_row_and_a_click_leads_back(the_ct_image, a_result, label, along, angle):
    image, marker = painted(the_ct_image, a_result[label].points[along])
    view = UnfoldedCage(image, a_result)
    hu = view.hu(angle)
    row, column = ndimage.center_of_mass(hu > max(hu.max(), MARKER_HU / 2) / 2)
    caption = min(view.captions, key=lambda caption: (abs(caption.row - row), abs(caption.column - column)))
    assert caption.text == view.label_at(column, row) == label
    assert (column > view.size[0] / 2) == (label[0] == "L")
    assert np.linalg.norm(view.pixel_to_lps(column, row, angle) - marker) < 2
    assert np.linalg.norm(np.subtract(view.lps_to_pixel(marker, angle), (column, row))) * PIXEL_MM < 2


@given(st.floats(0, 1), st.floats(0, 1), st.sampled_from([0, 77]))
def test_every_pixel_shows_the_voxels_at_the_point_it_leads_to(a_view, the_ct_image, across, down, angle):
    column, row = round(across * (a_view.size[0] - 1)), round(down * (a_view.size[1] - 1))
    point, value = a_view.pixel_to_lps(column, row, angle), a_view.hu(angle)[row, column]
    if point is None:
        assert value == -1000
    else:
        index = the_ct_image.TransformPhysicalPointToContinuousIndex(point.tolist())
        if all(0 <= i <= n - 1 for i, n in zip(index, the_ct_image.GetSize(), strict=True)):
            assert value == pytest.approx(the_ct_image.EvaluateAtContinuousIndex(index), abs=0.6)


def test_frames_do_not_twist_and_mirror_with_the_side(a_cage):
    rib = a_cage["L6"]
    frames, mirrored = frames_along(rib, 1.0), frames_along(Rib("R6", rib.points * [-1, 1, 1]), 1.0)
    twist = (np.diff(frames.up, axis=0) * (frames.outward[1:] + frames.outward[:-1]) / 2).sum(axis=1)
    assert np.degrees(np.abs(twist).sum()) < 0.5
    assert np.abs((frames.up * curves.tangents(frames.centres)).sum(axis=1)).mean() < 0.05
    assert frames.up[:, 2].mean() > 0.7 and frames.outward[150, 0] > 0.5
    assert np.allclose(mirrored.outward * [-1, 1, 1], frames.outward, atol=1e-6)


def test_ribs_show_as_bone(a_view):
    hu, middle = a_view.hu(), a_view.size[0] // 2
    for caption in a_view.captions[2:-2]:
        column = middle + (150 if caption.label[0] == "L" else -150)
        assert hu[caption.row - 12 : caption.row + 13, column - 20 : column + 20].max(axis=0).mean() > 200


def test_the_window_widens_for_dense_bone(a_view, the_ct_image, a_result):
    dense = UnfoldedCage(the_ct_image * 3, a_result)
    assert dense.window_hu[0] > 1.8 * a_view.window_hu[0]
    assert (np.asarray(dense.picture())[dense.hu() > 300] == 255).mean() < 0.03


def test_a_missing_rib_keeps_its_place_and_a_doubtful_one_is_marked(the_ct_image, a_result):
    ribs = edits.delete(edits.delete(a_result, "L5"), "R5")
    ribs = replace(ribs, ribs=tuple(replace(rib, confidence=0.3) if rib.label == "R6" else rib for rib in ribs))
    texts = [caption.text for caption in UnfoldedCage(the_ct_image, ribs).captions]
    assert texts[8:12] == ["L5 not found", "R5 not found", "L6", "R6!"]


def test_unnumbered_ribs_are_ordered_and_paired_by_place(a_cage):
    names = {"L5": "L?c", "L6": "L?a", "L7": "L?b", "R4": "R?b", "R5": "R?c", "R7": "R?a"}
    slab = replace(a_cage, ribs=tuple(replace(a_cage[old], label=new) for old, new in names.items()))
    rows = [sorted(rib.label for rib in row.values()) for _, row in arrange(slab)]
    assert rows == [["R?b"], ["L?c", "R?c"], ["L?a"], ["L?b", "R?a"]]


def test_another_scan_is_refused(the_ct_image, a_result):
    with pytest.raises(InputError, match="not the one"):
        UnfoldedCage(the_ct_image[:, :, 5:], a_result)


def test_the_command_writes_a_picture_and_a_volume_of_the_same_view(run, a_coarse_ct, a_result_file, tmp_path):
    for name in ("cage.png", "cage.nii.gz"):
        assert (
            run("unfold", a_coarse_ct, a_result_file, "-o", tmp_path / name, "--angle", -20, "--window", 1000, 350)[0]
            == 0
        )
    picture = np.asarray(Image.open(tmp_path / "cage.png").convert("L"))
    volume = np.asarray(nibabel.load(tmp_path / "cage.nii.gz").dataobj)
    middle = volume[:, :, volume.shape[2] // 2].T
    bone = (middle > 0) & (middle < 800)
    assert np.median(np.abs(picture[bone] - ((middle[bone] - 350) * 0.255 + 127.5))) < 1
    status, said = run("unfold", a_coarse_ct, a_result_file, "-o", tmp_path / "cage.png")
    assert status == 3 and "--overwrite" in said
