import json
from dataclasses import replace

import numpy as np
import pytest
import slicer
from hypothesis import given
from hypothesis import strategies as st

from riblabel import InputError, curves
from riblabel.control_points import distances_to_line, from_control_points, to_control_points
from riblabel.io import markups_json


def apart(first, second):
    return max(distances_to_line(first, second).max(), distances_to_line(second, first).max())


def drawn_by_slicer(controls):
    node = slicer.vtkMRMLMarkupsCurveNode()
    slicer.util.updateMarkupsControlPointsFromArray(node, controls)
    return slicer.util.arrayFromMarkupsCurvePoints(node).astype(float)


@pytest.fixture
def a_markups_logic():
    scene, logic = slicer.vtkMRMLScene(), slicer.vtkSlicerMarkupsLogic()
    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    logic.SetMRMLApplicationLogic(application)
    logic.SetMRMLScene(scene)
    yield logic


def opened(logic, path):
    logic.LoadMarkups(str(path))
    return {node.GetName(): node for node in logic.GetMRMLScene().GetNodesByClass("vtkMRMLMarkupsNode")}


def test_slicers_curve_through_few_control_points_keeps_to_the_centerline(a_cage):
    controls = [to_control_points(rib.points) for rib in a_cage]
    for rib, points in zip(a_cage, controls, strict=True):
        assert apart(drawn_by_slicer(points), rib.points) <= 0.5
        assert apart(drawn_by_slicer(points), from_control_points(points)) < 0.1
    assert 14 <= sum(rib.length for rib in a_cage) / sum(len(points) - 1 for points in controls) <= 20


@given(st.integers(0, 1000), st.integers(2, 9))
def test_a_line_with_sharp_steps_comes_back_from_its_control_points(seed, corners):
    steps = np.random.default_rng(seed).normal([20, 0, 0], 7, (corners, 3))
    line = curves.resample(np.cumsum(steps, axis=0))
    assert apart(from_control_points(to_control_points(line)), line) <= 0.55


def test_plain_slicer_opens_one_named_curve_a_rib(a_cage, a_markups_logic, tmp_path):
    markups_json.save(a_cage, tmp_path / "ribs.mrk.json")
    nodes = opened(a_markups_logic, tmp_path / "ribs.mrk.json")
    assert list(nodes) == a_cage.labels
    for rib in a_cage:
        assert apart(slicer.util.arrayFromMarkupsCurvePoints(nodes[rib.label]) * [-1, -1, 1], rib.points) <= 0.5


def test_an_import_keeps_the_doubts(a_cage, tmp_path):
    unsure = replace(a_cage["L7"], confidence=0.4, head_in_view=False)
    markups_json.save(replace(a_cage, ribs=(unsure,), anchor="bottom"), tmp_path / "ribs.mrk.json")
    back = markups_json.load(tmp_path / "ribs.mrk.json")
    assert (back.anchor, back["L7"].confidence, back["L7"].head_in_view) == ("bottom", 0.4, False)
    assert apart(back["L7"].points, unsure.points) <= 0.5


@pytest.mark.parametrize("system", ["RAS", "LPS"])
def test_curves_saved_by_slicer_are_read(a_cage, a_markups_logic, tmp_path, system):
    markups_json.save(a_cage, tmp_path / "ribs.mrk.json")
    nodes = opened(a_markups_logic, tmp_path / "ribs.mrk.json")
    for label, name in (("L7", "my curve"), ("R3", "r4_1")):
        storage = slicer.vtkMRMLMarkupsJsonStorageNode()
        storage.SetScene(a_markups_logic.GetMRMLScene())
        getattr(storage, f"Use{system}On")()
        storage.SetFileName(str(tmp_path / f"{name}.mrk.json"))
        assert storage.WriteData(nodes[label])
    assert system in (tmp_path / "r4_1.mrk.json").read_text()
    back = markups_json.load(tmp_path / "my curve.mrk.json", tmp_path / "r4_1.mrk.json")
    assert back.labels == ["L7", "R4"]
    assert apart(back["L7"].points, a_cage["L7"].points) <= 0.5


def test_a_radiographs_markups_lie_on_its_pixels(a_radiograph_result, a_markups_logic, tmp_path):
    markups_json.save(a_radiograph_result, tmp_path / "ribs.mrk.json")
    points = opened(a_markups_logic, tmp_path / "ribs.mrk.json")["Key points"]
    column, row = a_radiograph_result["L2"].keypoint
    assert points.GetNthControlPointLabel(0) == "L2"
    assert np.allclose(points.GetNthControlPointPosition(0), [-5 - 0.8 * column, 7 - 0.9 * row, 0], atol=0.01)
    back = markups_json.load(tmp_path / "ribs.mrk.json")
    assert np.allclose(back["L2"].keypoint, [column, row], atol=0.01)
    assert apart(back["R5"].points, a_radiograph_result["R5"].points) < 0.7


def curve(name, *positions):
    return {"type": "Curve", "name": name, "controlPoints": [{"position": position} for position in positions]}


@pytest.mark.parametrize("step", [1, -1])
def test_a_drawn_curve_starts_at_the_spine_whichever_way_it_was_drawn(a_cage, tmp_path, step):
    drawn = [curve(rib.label, *to_control_points(rib.points)[::step].tolist()) for rib in a_cage]
    (tmp_path / "x.mrk.json").write_text(json.dumps({"markups": drawn}))
    for rib in markups_json.load(tmp_path / "x.mrk.json"):
        assert np.allclose(rib.points[0], a_cage[rib.label].points[0], atol=0.01)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "damaged"),
        ("[]", "damaged"),
        ({"markups": []}, "no curve"),
        ({"markups": [curve("OC", [0, 0, 0], [1, 1, 1])]}, "not named after a rib"),
        ({"markups": [curve("L1", [0, 0, 0])]}, "fewer than two"),
        ({"markups": [curve("L1", [0, 0, 0], [1e12, 0, 0])]}, "far outside"),
        ({"markups": [curve("L1", [0, 0, 0], [1, 1, 1])] * 2}, "Two ribs"),
    ],
)
def test_unusable_markups_are_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "x.mrk.json").write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(InputError, match=cause):
        markups_json.load(tmp_path / "x.mrk.json")
