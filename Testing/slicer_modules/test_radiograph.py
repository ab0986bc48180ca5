"""The radiograph module on the real demo image, through its widget."""

import json

import numpy as np
import pydicom
import pytest
import slicer
from PIL import Image

from riblabel.control_points import distances_to_line
from riblabel.cxr.landmarks import LABELS
from riblabel.io.export import FORMATS
from Testing.slicer_standin.application import click, load_volume, logics, reopen_scene, select_rows, settle, table_rows


@pytest.fixture
def a_panel(open_module):
    return open_module("RibLabelingCXR")


def labelled(panel, path):
    panel.selector.setCurrentNode(load_volume(path))
    settle(panel)
    click(panel, panel.run_button)
    return panel.result.ribs


def key_points_ras(node):
    points = slicer.util.arrayFromMarkupsControlPoints(node, world=True)
    return {node.GetNthControlPointLabel(index): point for index, point in enumerate(points)}


def to_pixels(volume, points_ras):
    import vtk

    matrix = vtk.vtkMatrix4x4()
    volume.GetRASToIJKMatrix(matrix)
    return np.array([matrix.MultiplyPoint([*point, 1])[:3] for point in points_ras])


def drag_onto(panel, view, label, other):
    """Drag one point to a place on another's rib."""
    curve = slicer.util.arrayFromMarkupsCurvePoints(panel.result.drawing.curves[other], world=True)
    target = curve[len(curve) * 2 // 5]
    view.drag(key_points_ras(panel.result.drawing.key_points)[label], target)
    settle(panel)
    return target


def test_a_radiograph_is_labelled_corrected_saved_and_exported(
    a_panel, the_demo_radiograph, open_view, the_user, tmp_path
):
    panel = a_panel
    first = labelled(panel, the_demo_radiograph)
    width = first.geometry.size[0]
    assert list(table_rows(panel)) == list(LABELS) == list(key_points_ras(panel.result.drawing.key_points))
    assert all((rib.keypoint[0] > width / 2) == (rib.side == "left") for rib in first)

    view = open_view(panel.volume)
    target = drag_onto(panel, view, "L6", "L7")
    second = panel.result.ribs
    assert np.linalg.norm(second["L6"].keypoint - to_pixels(panel.volume, [target])[0, :2]) < width / 200
    assert np.median(distances_to_line(second["L6"].points, first["L7"].points)) < width / 100
    assert second["L7"].keypoint[1] > second["L6"].keypoint[1] + width / 50
    click(panel, panel.corrections.undo_button)
    assert panel.result.ribs is first
    click(panel, panel.corrections.redo_button)

    select_rows(panel, "R9")
    click(panel, panel.corrections.delete_button)
    reopen_scene(panel, tmp_path / "scene.mrb")
    drag_onto(panel, view, "R5", "R5")
    third = panel.result.ribs
    assert [rib.label for rib in third if rib.edited] == ["L6", "R5"]
    assert np.allclose(third["L6"].keypoint, second["L6"].keypoint, atol=0.01)
    assert "R9" not in third

    click(panel, panel.corrections.shift_buttons["right", -1])
    shown = key_points_ras(panel.result.drawing.key_points)
    assert np.allclose(to_pixels(panel.volume, [shown["R4"]])[0], [*third["R5"].keypoint, 0], atol=0.1)

    for index, name in enumerate(panel.exchange.names):
        panel.exchange.format.currentIndex = index
        the_user.answers.append(tmp_path / FORMATS[name].file_name)
        click(panel, panel.exchange.export_button)
    written = json.loads((tmp_path / "ribs.json").read_text())["ribs"]
    assert [rib["label"] for rib in written] == list(shown)
    assert np.allclose([rib["keypoint"] for rib in written], to_pixels(panel.volume, shown.values())[:, :2], atol=0.1)
    assert Image.open(tmp_path / "training_case" / "image.png").size == first.geometry.size[:2]

    click(panel, panel.corrections.undo_button)
    the_user.answers += [[tmp_path / "ribs.mrk.json"], True]
    click(panel, panel.exchange.import_button)
    assert "Replace the ribs" in the_user.messages.pop()
    assert list(table_rows(panel)) == list(shown)


@pytest.mark.parametrize("stored", ["as it is", "mirrored, with a spacing and tags that say so"])
def test_the_command_lines_markups_lie_on_the_ribs_beside_the_same_file(a_panel, the_demo_radiograph, tmp_path, stored):
    from riblabel.cli import main

    path = the_demo_radiograph
    if stored != "as it is":
        dataset, path = pydicom.dcmread(path), tmp_path / "mirrored.dcm"
        dataset.PixelData = dataset.pixel_array[:, ::-1].tobytes()
        dataset.PatientOrientation, dataset.ImagerPixelSpacing = ["R", "F"], [0.2, 0.2]
        del dataset.PixelSpacing
        dataset.save_as(path)
    assert main(["cxr", str(path), "-o", str(tmp_path / "result")]) == 0
    logics["Markups"].LoadMarkups(str(tmp_path / "result" / "ribs.mrk.json"))
    curves = slicer.util.getNodesByClass("vtkMRMLMarkupsCurveNode")
    ribs = labelled(a_panel, path)

    assert [curve.GetName() for curve in curves] == ribs.labels == list(LABELS)
    pixels = slicer.util.arrayFromVolume(a_panel.volume)[0].astype(float)
    ridge = []
    for curve, rib in zip(curves, ribs, strict=True):
        line = to_pixels(a_panel.volume, slicer.util.arrayFromMarkupsCurvePoints(curve, world=True))
        assert np.abs(line[:, 2]).max() < 0.5
        assert np.median(distances_to_line(line[:, :2], rib.points)) < pixels.shape[1] / 200
        columns, rows = np.rint(line[: len(line) * 2 // 3, :2]).astype(int).T
        apart = pixels.shape[0] // 40
        ridge.append(np.mean(2 * pixels[rows, columns] - pixels[rows - apart, columns] - pixels[rows + apart, columns]))
    assert np.mean(np.array(ridge) > 0) >= 0.75, "ribs are brighter than the spaces between them"


def test_a_shifted_side_outlasts_a_new_solution_until_a_point_contradicts_it(a_panel, the_demo_radiograph):
    first = labelled(a_panel, the_demo_radiograph)
    click(a_panel, a_panel.corrections.shift_buttons["left", -1])
    kept = a_panel.logic.fix_points(a_panel.volume, {"R5": first["R5"].keypoint}).wait()
    assert all(np.array_equal(kept[f"L{n - 1}"].points, first[f"L{n}"].points) for n in range(2, 10))
    again = a_panel.logic.fix_points(a_panel.volume, {"L6": first["L6"].keypoint}).wait()
    assert [rib.label for rib in again if rib.edited] == ["L6", "R5"]
    assert np.median(distances_to_line(again["L5"].points, first["L5"].points)) < first.geometry.size[0] / 100


def test_a_colour_picture_is_labelled(a_panel):
    import SimpleITK as sitk

    from riblabel.cxr.phantom import make_phantom

    image, truth = make_phantom()
    grey = (sitk.GetArrayFromImage(image) // 16).astype(np.uint8)
    index_to_ras = np.diag([-1.0, -1, 1, 1])
    slicer.util.addVolumeFromArray(np.stack([grey] * 3, -1)[None], index_to_ras, "RGB", "vtkMRMLVectorVolumeNode")
    settle(a_panel)
    click(a_panel, a_panel.run_button)
    assert list(table_rows(a_panel)) == truth.labels
    assert "right is taken to be on the image's left" in a_panel.overview.text


def test_a_ct_is_sent_to_the_other_module(a_panel, a_phantom, the_user):
    settle(a_panel)
    click(a_panel, a_panel.run_button)
    assert "use the Rib Labeling module" in the_user.messages.pop()
