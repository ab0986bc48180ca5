"""The CT panel on a phantom's exact ribs."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import qt
import slicer
from PySide6 import QtWidgets

from riblabel.control_points import distances_to_line
from riblabel.grid import geometry_of
from riblabel.io import markups_json
from Testing.slicer_standin.application import click, select_rows, settle, table_rows

FLIP = np.array([-1, -1, 1])


def test_the_stand_in_keeps_pythonqts_rules():
    button = qt.QPushButton("Go")
    with pytest.raises(TypeError):
        button.text()
    with pytest.raises(AttributeError):
        button.enabld = False
    with pytest.raises(AttributeError):
        qt.Qt.CheckState  # noqa: B018
    with pytest.raises(ValueError, match="no signal"):
        button.connect("clicked(int)", print)
    button.enabled = False
    assert not button.isEnabled()


def test_the_panel_starts_calm_and_every_control_has_a_tooltip(a_panel):
    settle(a_panel)
    assert all(box.collapsed for box in (a_panel.advanced, *(section.box for section in a_panel.sections)))
    panel = a_panel.run_button._real.window()
    enabled = [b.text() for b in panel.findChildren(QtWidgets.QPushButton) if b.toolTip() and b.isEnabled()]
    assert set(enabled) == {"Load a sample chest CT", "Cancel"}
    untold = [b.text() for b in panel.findChildren(QtWidgets.QPushButton) if not b.toolTip()]
    assert all(text[:1] in "▸▾" for text in untold), "only the stand-in's section headers have none"


def test_doubt_stands_out_until_the_rib_is_reviewed(a_panel, a_phantom, the_phantom):
    ribs = tuple(replace(rib, confidence=0.4) if rib.label == "L2" else rib for rib in the_phantom[1].ribs[1:])
    doubts = {"anchor": "bottom", "absent": {"L1": "out of view"}, "warnings": ("Metal is near.",)}
    a_panel.logic.results.put(a_phantom, replace(the_phantom[1], ribs=ribs, **doubts))
    settle(a_panel)
    table = a_panel.table.widget
    assert "counted up from the lowest rib. Out of view: L1." in a_panel.overview.text
    assert a_panel.cautions.text == "Check before use: L2.\nMetal is near."
    assert [row for row in range(table.rowCount) if table.item(row, 0).background().style()] == [0]
    table.item(0, 4).setCheckState(qt.Qt.Checked)
    settle(a_panel)
    assert a_panel.result.ribs["L2"].reviewed
    assert a_panel.cautions.text == "Metal is near."
    assert not table.item(0, 0).background().style()
    click(a_panel, a_panel.corrections.shift_buttons["right", 1])
    assert "Left numbers counted up from the lowest rib; right numbers set by you." in a_panel.overview.text


def test_the_selected_rib_is_highlighted_through_a_shift_of_its_side(a_panel, a_result):
    select_rows(a_panel, "R5")
    click(a_panel, a_panel.corrections.shift_buttons["right", 1])
    assert a_panel.table.selected == ["R6"]
    assert max(a_result.drawing.nodes, key=lambda curve: curve.GetDisplayNode().GetGlyphScale()).GetName() == "R6"
    assert "Not found: R1." in a_panel.overview.text


def test_two_pieces_are_joined(a_panel, a_phantom, the_phantom):
    whole = the_phantom[1]["L6"]
    pieces = replace(whole, points=whole.points[:100]), replace(whole, label="L?a", points=whole.points[115:])
    others = (rib for rib in the_phantom[1] if rib is not whole)
    a_panel.logic.results.put(a_phantom, replace(the_phantom[1], ribs=(*others, *pieces)))
    settle(a_panel)
    select_rows(a_panel, "L6", "L?a")
    click(a_panel, a_panel.corrections.join_button)
    assert len(slicer.util.getNodesByClass("vtkMRMLMarkupsCurveNode")) == 24
    assert float(table_rows(a_panel)["L6"][0]) == pytest.approx(whole.length, abs=2)


def test_a_dragged_curve_snaps_back_to_the_bone(a_panel, a_result, the_phantom):
    curve = a_result.drawing.curves["L6"]
    curve.SetNthControlPointPosition(7, np.add(curve.GetNthControlPointPosition(7), [-6, 0, 0]))
    select_rows(a_panel, "L6")
    assert distances_to_line(a_result.ribs["L6"].points, the_phantom[1]["L6"].points).max() > 4
    click(a_panel, a_panel.corrections.snap_button)
    assert distances_to_line(a_result.ribs["L6"].points[20:-20], the_phantom[1]["L6"].points).max() < 2


def test_a_clicked_point_is_named_copied_and_not_saved(a_panel, a_result, open_view, tmp_path):
    view, point = open_view(a_result.volume), a_result.ribs["L7"].points[142] * FLIP
    click(a_panel, a_panel.finding.place_button)
    view.click(point)
    settle(a_panel)
    click(a_panel, a_panel.finding.copy_button)
    assert slicer.app.clipboard().text().startswith("Left 7th rib")
    click(a_panel, a_panel.corrections.shift_buttons["left", -1])
    assert a_panel.finding.sentence.text.startswith("Left 6th rib")
    a_panel.finding.picker.node.SetNthControlPointPosition(0, point + np.array([60, 0, 0]))
    settle(a_panel)
    assert a_panel.finding.sentence.text == "No rib within 15 mm"
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    settle(a_panel)
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")


@pytest.mark.parametrize("name", ["ribs.json", "ribs.mrk.json"])
def test_a_batchs_result_is_imported(a_panel, a_phantom, the_phantom, the_user, tmp_path, name):
    ribs = replace(the_phantom[1], geometry=geometry_of(the_phantom[0]))
    ribs.save(tmp_path / "ribs.json")
    markups_json.save(ribs, tmp_path / "ribs.mrk.json")
    settle(a_panel)
    the_user.answers.append([tmp_path / name])
    click(a_panel, a_panel.exchange.import_button)
    assert list(table_rows(a_panel)) == ribs.labels
    assert distances_to_line(a_panel.result.ribs["R9"].points, ribs["R9"].points).max() < 0.6


def test_another_scans_result_or_a_damaged_one_is_not_imported_silently(a_panel, a_result, the_user, tmp_path):
    before = a_result.ribs
    replace(before, geometry=replace(before.geometry, origin=(1, 2, 3))).save(tmp_path / "other.json")
    the_user.answers += [[tmp_path / "other.json"], False]
    click(a_panel, a_panel.exchange.import_button)
    assert "another patient's" in the_user.messages.pop()
    (tmp_path / "cut.json").write_text("{")
    the_user.answers.append([tmp_path / "cut.json"])
    click(a_panel, a_panel.exchange.import_button)
    assert "cut.json" in the_user.messages.pop()
    assert a_result.ribs is before


def test_an_export_replaces_no_file_that_the_dialog_did_not_ask_about(a_panel, a_result, the_user, tmp_path):
    (tmp_path / "mine.json").write_text("kept")
    the_user.answers.append(tmp_path / "mine")
    click(a_panel, a_panel.exchange.export_button)
    assert the_user.messages.pop().endswith("exists already; choose another name.")
    assert (tmp_path / "mine.json").read_text() == "kept"


def test_the_sample_is_offered_while_no_volume_is_loaded(a_panel, the_phantom, the_user, monkeypatch):
    from RibLabelingLib.volumes import add_volume

    samples = {}
    monkeypatch.setitem(sys.modules, "SampleData", SimpleNamespace(downloadSample=lambda name: samples[name]()))
    click(a_panel, a_panel.sample_button)
    assert "could not be downloaded" in the_user.messages.pop()
    samples["CTChest"] = lambda: add_volume(the_phantom[0], "CTChest")
    click(a_panel, a_panel.sample_button)
    assert a_panel.run_button.enabled
    assert not a_panel.sample_button.visible
