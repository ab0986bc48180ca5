"""Results in the scene: whose they are, where they lie, and what happens to them there."""

from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import vtk

from riblabel import InputError, edits
from riblabel.control_points import distances_to_line
from Testing.slicer_standin.application import click, load_volume, reopen_scene, settle, table_rows

FLIP = np.array([-1, -1, 1])
QUARTER_TURN = np.array([[1, 0, 0, 30], [0, 0, -1, -20], [0, 1, 0, 50], [0, 0, 0, 1.0]])


def put_under(volume, matrix):
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, matrix)
    volume.SetAndObserveTransformNodeID(transform.GetID())
    return transform


def miss_mm(result, rib, matrix):
    """How far the displayed curve lies from where the matrix takes the rib."""
    shown = slicer.util.arrayFromMarkupsCurvePoints(result.drawing.curves[rib.label], world=True)
    return np.median(distances_to_line(shown, nibabel.affines.apply_affine(matrix, rib.points * FLIP)))


def test_ribs_are_found_and_located_under_a_linear_transform(a_panel, a_phantom, the_phantom):
    put_under(a_phantom, QUARTER_TURN)
    settle(a_panel)
    click(a_panel, a_panel.run_button)
    assert max(miss_mm(a_panel.result, rib, QUARTER_TURN) for rib in the_phantom[1]) < 2
    click(a_panel, a_panel.finding.place_button)
    point = nibabel.affines.apply_affine(QUARTER_TURN, the_phantom[1]["R3"].points[80] * FLIP)
    a_panel.finding.picker.node.AddControlPointWorld(point)
    settle(a_panel)
    assert a_panel.finding.sentence.text.startswith("Right 3rd rib")


@pytest.mark.parametrize("hardened", ["nothing", "the volume", "the curves, then the volume"])
def test_curves_stay_on_their_bones_when_a_transform_comes_later(a_panel, a_result, the_phantom, hardened):
    put_under(a_result.volume, QUARTER_TURN)
    for node in [*a_result.drawing.nodes * ("curves" in hardened), *[a_result.volume] * ("volume" in hardened)]:
        node.HardenTransform()
    settle(a_panel)
    assert max(miss_mm(a_result, rib, QUARTER_TURN) for rib in the_phantom[1]) < 0.5
    assert not a_panel.logic.jobs.has_corrections(a_result.volume)


def test_a_mirroring_or_non_linear_transform_is_refused(a_panel, a_phantom, the_user):
    transform = put_under(a_phantom, np.diag([-1.0, 1, 1, 1]))
    settle(a_panel)
    click(a_panel, a_panel.run_button)
    assert "swaps left and right" in the_user.messages.pop()
    transform.SetAndObserveTransformToParent(vtk.vtkThinPlateSplineTransform())
    click(a_panel, a_panel.run_button)
    assert "non-linear transform" in the_user.messages.pop()


def test_mirroring_a_volume_after_the_run_is_warned_of(a_panel, a_result):
    put_under(a_result.volume, np.diag([-1.0, 1, 1, 1]))
    settle(a_panel)
    assert "mirror" in a_panel.cautions.text
    a_result.volume.HardenTransform()
    settle(a_panel)
    assert "sides are wrong" in a_panel.cautions.text


def test_two_scans_keep_their_own_ribs_also_after_reopening(a_panel, a_result, the_phantom, tmp_path):
    from RibLabelingLib.volumes import add_volume

    a_panel.selector.setCurrentNode(add_volume(the_phantom[0], "Second"))
    settle(a_panel)
    assert not table_rows(a_panel)
    a_panel.logic.results.put(a_panel.volume, edits.delete(the_phantom[1], "L3"))
    settle(a_panel)
    reopen_scene(a_panel, tmp_path / "two.mrb")
    assert a_panel.volume.GetName() == "Second"
    for name, count in (("Second", 23), ("Phantom", 24)):
        a_panel.selector.setCurrentNode(slicer.util.getNode(name))
        settle(a_panel)
        visible = [c for c in slicer.util.getNodesByClass("vtkMRMLMarkupsCurveNode") if c.GetDisplayVisibility()]
        assert len(visible) == len(table_rows(a_panel)) == count
        assert a_panel.logic.jobs.has_corrections(a_panel.volume) == (name == "Second")


def test_a_scene_added_to_its_own_copy_keeps_both_results_apart(a_panel, a_result, a_scene, tmp_path):
    assert a_scene.WriteToMRB(str(tmp_path / "one.mrb"))
    assert a_scene.ReadFromMRB(str(tmp_path / "one.mrb"), False)
    settle(a_panel)
    (other,) = set(a_panel.logic.results.all()) - {a_result}
    assert len(other.edit(edits.delete, "L4")) == 23
    assert len(a_result.ribs) == 24
    assert [curve.GetName() for curve in other.drawing.nodes] == other.ribs.labels


def test_odd_text_in_a_result_survives_saving(a_panel, a_phantom, the_phantom, tmp_path):
    warning = '<b>Röntgen</b> & "100%"; 肋骨'
    ribs = (replace(the_phantom[1]["L5"], label="L?a"),)
    a_panel.logic.results.put(a_phantom, replace(the_phantom[1], ribs=ribs, warnings=(warning,)))
    reopen_scene(a_panel, tmp_path / "text.mrb")
    assert a_panel.cautions.text == f"Check before use: L?a.\n{warning}"


def test_a_curve_whose_file_was_not_saved_is_drawn_again(a_panel, a_result):
    from RibLabelingLib.result import Results

    a_panel.logic.results.close()
    a_result.drawing.curves["L8"].RemoveAllControlPoints()
    assert len(Results("CT").ribs_of(a_result.volume)) == 24
    assert a_result.drawing.curves["L8"].GetNumberOfControlPoints() > 5


def test_slicers_own_tools_are_corrections_that_can_be_undone(a_panel, a_result):
    curves, before = a_result.drawing.curves, a_result.ribs
    controls = slicer.util.arrayFromMarkupsControlPoints(curves["L8"])
    curves["L8"].RemoveNthControlPoint(len(controls) - 1)
    settle(a_panel)
    assert a_result.ribs["L8"].length < before["L8"].length - 5
    assert np.array_equal(slicer.util.arrayFromMarkupsControlPoints(curves["L8"]), controls[:-1])
    slicer.mrmlScene.RemoveNode(curves["R1"])
    curves["R2"].SetName("R3")
    settle(a_panel)
    assert "R1" not in table_rows(a_panel)
    assert curves["R2"].GetName() == "R2"
    click(a_panel, a_panel.corrections.undo_button)
    click(a_panel, a_panel.corrections.undo_button)
    assert a_result.ribs is before
    assert np.allclose(slicer.util.arrayFromMarkupsControlPoints(curves["L8"]), controls)
    assert not a_panel.corrections.undo_button.enabled


@pytest.mark.parametrize("seed", range(3))
def test_the_curves_show_the_result_after_any_run_of_corrections(a_result, seed):
    rng, original = np.random.default_rng(seed), a_result.ribs
    steps = (
        lambda label: a_result.edit(edits.set_number, label, int(rng.integers(1, 14))),
        lambda label: a_result.edit(edits.delete, label),
        lambda label: slicer.mrmlScene.RemoveNode(a_result.drawing.curves[label]),
        lambda label: a_result.drawing.curves[label].AddControlPoint(rng.normal(0, 50, 3)),
        lambda label: a_result.undo(),
        lambda label: a_result.redo(),
    )
    for _ in range(25):
        steps[rng.integers(len(steps))](str(rng.choice(a_result.ribs.labels)))
        ribs, curves = a_result.ribs, slicer.util.getNodesByClass("vtkMRMLMarkupsCurveNode")
        assert sorted(curve.GetName() for curve in curves) == sorted(ribs.labels)
        assert max(miss_mm(a_result, rib, np.eye(4)) for rib in ribs) < 0.5
    while a_result.history.can_undo:
        a_result.undo()
    assert a_result.ribs is original


def test_an_edit_made_without_the_module_is_found_later(a_panel, a_result):
    from RibLabelingLib.result import Results

    a_panel.logic.results.close()
    a_result.drawing.curves["L8"].AddControlPoint(0, 0, 0)
    ribs = Results("CT").ribs_of(a_result.volume)
    assert [rib.label for rib in ribs if rib.edited] == ["L8"]


def test_extracting_again_asks_before_it_discards_corrections(a_panel, a_result, the_user):
    a_result.edit(edits.delete, "L4")
    with pytest.raises(InputError, match="corrected"):
        a_panel.logic.extract(a_result.volume)
    for agreed in (False, True):
        the_user.answers.append(agreed)
        click(a_panel, a_panel.run_button)
        assert "Replace the ribs" in the_user.messages.pop()
        assert ("L4" in table_rows(a_panel)) == agreed
    click(a_panel, a_panel.corrections.undo_button)
    assert "L4" not in table_rows(a_panel)


def test_a_scan_with_a_wrong_header_gets_its_ribs_once_the_orientation_is_stated(a_panel, the_demo_ct, the_user):
    from RibLabelingLib.volumes import add_volume

    image = sitk.ReadImage(the_demo_ct)
    image.SetDirection((np.diag([1, -1, -1]) @ np.reshape(image.GetDirection(), (3, 3))).ravel().tolist())
    add_volume(image, "Upside down")
    settle(a_panel)
    click(a_panel, a_panel.run_button)
    refusal = the_user.messages.pop()
    assert "Advanced section" in refusal
    assert "--" not in refusal
    a_panel.orientation.sides["P"].currentText = "front"
    a_panel.orientation.sides["S"].currentText = "feet"
    click(a_panel, a_panel.orientation.button)
    assert a_panel.volume.GetName() == "Upside down reoriented"
    assert len(table_rows(a_panel)) == 24
    assert "stated orientation" in a_panel.cautions.text


def test_a_file_without_orientation_is_refused_though_slicer_shows_it(a_panel, the_phantom, the_user, tmp_path):
    bare = nibabel.Nifti1Image(sitk.GetArrayFromImage(the_phantom[0]).T, None)
    bare.header.set_zooms(the_phantom[0].GetSpacing())
    nibabel.save(bare, tmp_path / "bare.nii")
    volume = load_volume(tmp_path / "bare.nii")
    settle(a_panel)
    click(a_panel, a_panel.run_button)
    assert "left and right cannot be known" in the_user.messages.pop()
    click(a_panel, a_panel.orientation.button)
    assert a_panel.volume is volume
    assert len(table_rows(a_panel)) == 24
