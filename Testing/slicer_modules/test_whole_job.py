"""The CT module on the real demo scan, through its widget."""

import csv
import json

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import vtk
from PySide6 import QtCore
from PySide6.QtTest import QTest
from scipy.spatial import KDTree
from vtk.util.numpy_support import vtk_to_numpy

from riblabel.control_points import distances_to_line
from riblabel.io.export import FORMATS
from riblabel.tables.colours import rib_colour
from Testing.slicer_standin.application import click, load_volume, logics, reopen_scene, select_rows, settle, table_rows

ALL_RIBS = [f"{side}{number}" for side in "LR" for number in range(1, 13)]
FLIP = np.array([-1, -1, 1])


@pytest.fixture
def an_extracted_ct(a_panel, the_demo_ct):
    volume = load_volume(the_demo_ct)
    settle(a_panel)
    click(a_panel, a_panel.run_button)
    return volume


def line_ras(label):
    (curve,) = slicer.util.getNodes(label, useLists=True)[label]
    return slicer.util.arrayFromMarkupsCurvePoints(curve, world=True).astype(float)


def test_extract_ribs_draws_24_curves_that_follow_the_rib_masks(a_panel, an_extracted_ct, the_demo_folder):
    masks = nibabel.load(the_demo_folder / "chest_ct_labels.nii.gz")
    values = np.asanyarray(masks.dataobj).squeeze()
    indices = np.argwhere(values)
    values, voxels_ras = values[tuple(indices.T)], nibabel.affines.apply_affine(masks.affine, indices)
    with (the_demo_folder / "chest_ct_labels.csv").open() as file:
        value_of = {row["structure"]: int(row["id"]) for row in csv.DictReader(file)}
    spine_r = voxels_ras[values == value_of["vertebrae_T6"], 0].mean()

    curves = slicer.util.getNodesByClass("vtkMRMLMarkupsCurveNode")
    assert [curve.GetName() for curve in curves] == ALL_RIBS == list(table_rows(a_panel))
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    assert {tree.GetItemName(tree.GetItemParent(tree.GetItemByDataNode(c))) for c in curves} == {"Ribs of Scan"}
    for curve, label in zip(curves, ALL_RIBS, strict=True):
        line = line_ras(label)
        mask = voxels_ras[values == value_of[f"rib_{'left' if label[0] == 'L' else 'right'}_{label[1:]}"]]
        beyond_the_neck = np.linalg.norm(line - line[0], axis=1) > 40  # the masks stop short of the spine
        assert np.mean(KDTree(mask).query(line[beyond_the_neck])[0] < 3) > 0.85, label
        assert np.mean(distances_to_line(mask[::10], line) < 15) > 0.85, label
        assert (line[:, 0].mean() < spine_r) == (label[0] == "L")
        assert distances_to_line(line * FLIP, a_panel.result.ribs[label].points).max() <= 0.5
        assert np.allclose(curve.GetDisplayNode().GetSelectedColor(), np.divide(rib_colour(label), 255))


def delete_and_trace(panel, view, label):
    before = line_ras(label)
    select_rows(panel, label)
    click(panel, panel.corrections.delete_button)
    assert label not in table_rows(panel)
    click(panel, panel.corrections.trace_button)
    view.click(before[len(before) // 2])
    settle(panel)
    assert panel.table.selected == [label]
    assert np.percentile(distances_to_line(before, line_ras(label)), 85) < 2
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")


def test_a_result_is_corrected_saved_reopened_and_exported(a_panel, an_extracted_ct, open_view, the_user, tmp_path):
    panel, view = a_panel, open_view(an_extracted_ct)

    curve = panel.result.drawing.curves["R4"]
    grabbed = np.array(curve.GetNthControlPointPositionWorld(6))
    dropped = grabbed + np.array([8, 0, 0])
    view.drag(grabbed, dropped)
    settle(panel)
    assert distances_to_line((dropped * FLIP)[None], panel.result.ribs["R4"].points)[0] < 1
    assert "Edited" in table_rows(panel)["R4"][2]

    fifth = line_ras("L5")
    select_rows(panel, "L5")
    assert view.distance_to(panel.result.ribs["L5"].points[len(panel.result.ribs["L5"].points) // 2] * FLIP) < 1.5
    panel.corrections.number.currentIndex = 6
    click(panel, panel.corrections.number_button)
    assert list(table_rows(panel))[:12] == [f"L{number}" for number in range(2, 14)]
    assert np.array_equal(line_ras("L6"), fifth)

    delete_and_trace(panel, view, "R7")
    click(panel, panel.corrections.undo_button)
    assert "R7" not in table_rows(panel)
    click(panel, panel.corrections.redo_button)

    saved, rows = panel.result.ribs, table_rows(panel)
    reopen_scene(panel, tmp_path / "scene.mrb")
    assert table_rows(panel) == rows
    assert all(np.allclose(rib.points, saved[rib.label].points, atol=0.001) for rib in panel.result.ribs)
    delete_and_trace(panel, open_view(panel.volume, "Coronal"), "L9")

    for index, name in enumerate(panel.exchange.names):
        panel.exchange.format.currentIndex = index
        the_user.answers.append(tmp_path / FORMATS[name].file_name)
        click(panel, panel.exchange.export_button)
    assert set(panel.exchange.names) == set(FORMATS)
    check_exports(tmp_path, {label: line_ras(label) * FLIP for label in table_rows(panel)})


def check_exports(folder, shown):
    """Each file, read with another library than wrote it, holds the lines (LPS) that the scene shows."""

    def check(lines):
        assert list(lines) == list(shown)
        for label, line in lines.items():
            assert distances_to_line(np.array(line, float), shown[label]).max() < 1, label
            assert np.linalg.norm(np.array(line, float)[[0, -1]] - shown[label][[0, -1]], axis=1).max() < 1.5, label

    for path in (folder / "ribs.json", folder / "training_case" / "ribs.json"):
        check({rib["label"]: rib["points"] for rib in json.loads(path.read_text())["ribs"]})
    with (folder / "rib_points.csv").open(encoding="utf-8-sig") as file:
        points = list(csv.DictReader(file))
    check({label: [[row[axis] for axis in "lps"] for row in points if row["label"] == label] for label in shown})
    with (folder / "ribs.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    check({row["label"]: [[row[f"{end}_{axis}"] for axis in "lps"] for end in ("start", "end")] for row in rows})

    reader = vtk.vtkPolyDataReader()
    reader.SetFileName(str(folder / "ribs.vtk"))
    reader.Update()
    data = reader.GetOutput()
    names = data.GetCellData().GetAbstractArray("label")
    check({names.GetValue(i): vtk_to_numpy(data.GetCell(i).GetPoints().GetData()).copy() for i in range(len(shown))})

    ids = logics["Markups"].LoadMarkups(str(folder / "ribs.mrk.json"))
    assert ids
    loaded = slicer.util.getNodesByClass("vtkMRMLMarkupsCurveNode")[len(shown) :]
    check({node.GetName().split("_")[0]: slicer.util.arrayFromMarkupsCurvePoints(node) * FLIP for node in loaded})

    tubes, ct = nibabel.load(folder / "rib_tubes.nii.gz"), nibabel.load(folder / "training_case" / "ct.nii.gz")
    assert tubes.shape == ct.shape
    assert np.allclose(tubes.affine, ct.affine)
    values = np.asanyarray(tubes.dataobj)
    indices = np.argwhere(values)
    for row in rows:
        tube = nibabel.affines.apply_affine(tubes.affine, indices[values[tuple(indices.T)] == int(row["label_value"])])
        assert 0 < distances_to_line(tube * FLIP, shown[row["label"]]).max() < 4
    segmentation = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    storage = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationStorageNode")
    storage.SetFileName(str(folder / "ribs.seg.nrrd"))
    assert storage.ReadData(segmentation)
    assert segmentation.GetSegmentation().GetNumberOfSegments() == len(shown)
    term = vtk.reference("")
    segmentation.GetSegmentation().GetNthSegment(0).GetTag("TerminologyEntry", term)
    entry = slicer.vtkSlicerTerminologyEntry()
    assert logics["Terminologies"].DeserializeTerminologyEntry(str(term), entry)
    assert entry.GetTypeObject().GetCodeValue() == "78247007"  # the second rib
    assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(folder / "ribs.seg.nrrd")).T > 0, values > 0)


def test_a_marker_shows_in_its_row_of_the_unfolded_cage_and_leads_back(a_panel, an_extracted_ct, open_view):
    panel, volume = a_panel, an_extracted_ct
    marker = panel.result.ribs["L7"].points[140] * FLIP
    index_to_ras = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(index_to_ras)
    i, j, k = np.rint(np.linalg.inv(slicer.util.arrayFromVTKMatrix(index_to_ras)) @ [*marker, 1])[:3].astype(int)
    marker = np.array(index_to_ras.MultiplyPoint([i, j, k, 1])[:3])
    voxels = slicer.util.arrayFromVolume(volume)
    np.minimum(voxels, 400, out=voxels)
    # Just over white, so that only the marker's middle is brightest; the slices are 2.5 mm apart.
    voxels[k, j - 1 : j + 2, i - 1 : i + 2] = 900
    slicer.util.arrayFromVolumeModified(volume)
    views = [open_view(volume, orientation) for orientation in ("Axial", "Sagittal", "Coronal")]

    panel.unfolded.box.collapsed = False
    settle(panel)
    click(panel, panel.unfolded.enlarge_button)
    for picture, angle in ((panel.unfolded.picture, 0), (panel.unfolded.large_picture, 20)):
        panel.unfolded.slider.value = angle
        shot = picture._real.grab().toImage()
        grey = np.frombuffer(shot.constBits(), np.uint8).reshape(shot.height(), -1, 4)[..., :3].min(axis=2)
        grey[:, : shot.width() // 5] = grey[:, -shot.width() // 5 :] = 0  # the captions
        rows, columns = np.nonzero(grey >= grey.max() - 10)
        at = QtCore.QPoint(round(np.median(columns)), round(np.median(rows)))
        QTest.mouseClick(picture._real, QtCore.Qt.MouseButton.LeftButton, pos=at)
        settle(panel)
        assert panel.table.selected == ["L7"]
        assert np.linalg.norm([view.distance_to(marker) for view in views]) < 2
        assert panel.finding.sentence.text.startswith("Left 7th rib")
