"""Runs in the child process: staying warm, Cancel, failures, and installing torch."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from urllib.request import url2pathname

import numpy as np
import pytest
import slicer

import riblabel
from Testing.slicer_standin.application import click, select_rows, settle, table_rows


@pytest.fixture
def the_requests(monkeypatch):
    from RibLabelingLib.worker import Worker

    sent, send = [], Worker.send
    monkeypatch.setattr(Worker, "send", lambda self, task, **rest: (sent.append(task), send(self, task, **rest)))
    return sent


@pytest.fixture
def a_cold_panel(a_panel):
    """Its worker is yet to start, and the warm one is spared for later tests."""
    warm, a_panel.logic.jobs.worker = a_panel.logic.jobs.worker, None
    yield a_panel
    a_panel.logic.jobs.close()
    a_panel.logic.jobs.worker = warm


def test_the_voxels_are_sent_again_only_when_they_change(a_panel, a_result, the_requests, open_view):
    a_panel.logic.snap(a_result.volume, "L5").wait()
    open_view(a_result.volume).picture()
    process = a_panel.logic.jobs.worker.process
    a_panel.logic.snap(a_result.volume, "L6").wait()
    slicer.util.arrayFromVolumeModified(a_result.volume)
    a_panel.logic.snap(a_result.volume, "L7").wait()
    assert [task for task in the_requests if task != "warm_up"] == ["hold", "snap", "snap", "hold", "snap"]
    assert a_panel.logic.jobs.worker.process is process


def test_cancel_ends_the_worker_and_the_next_click_works(a_cold_panel, a_phantom, tmp_path, monkeypatch):
    panel = a_cold_panel
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    settle(panel)
    panel.run_button.click()
    slicer.app.processEvents()
    assert panel.cancel_button.visible
    assert not panel.run_button.enabled
    cancelled = panel.logic.jobs.worker
    click(panel, panel.cancel_button)
    assert not cancelled.alive
    assert not table_rows(panel)
    assert not panel.cancel_button.visible
    click(panel, panel.run_button)
    assert len(table_rows(panel)) == 24
    assert not [path for path in tmp_path.rglob("*") if path.is_file()], "no copy of the scan is ever written"


@pytest.mark.skipif(os.name == "nt", reason="the launcher is a shell script")
def test_cancel_also_ends_an_interpreter_behind_slicers_launcher(a_cold_panel, a_phantom, tmp_path, monkeypatch):
    launcher = tmp_path / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o700)
    (tmp_path / "torch.py").write_text(f"import time\nopen({str(tmp_path / 'started')!r}, 'w')\ntime.sleep(600)")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    job = a_cold_panel.logic.extract(a_phantom)
    while not (tmp_path / "started").exists():
        assert job.poll(0.05) is None
    job.cancel()
    # The output pipe closes only when the interpreter, too, has ended.
    assert a_cold_panel.logic.jobs.worker.receive(60)["kind"] == "died"


@pytest.mark.parametrize("interrupt", [lambda scene, volume: scene.Clear(), lambda scene, v: scene.RemoveNode(v)])
def test_closing_the_scene_or_removing_the_volume_ends_a_run(a_cold_panel, a_phantom, a_scene, interrupt):
    settle(a_cold_panel)
    a_cold_panel.run_button.click()
    interrupt(a_scene, a_phantom)
    settle(a_cold_panel)
    assert not a_cold_panel.logic.jobs.worker.alive
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsNode")
    assert not a_cold_panel.run_button.enabled
    assert a_cold_panel.sample_button.visible


@pytest.mark.parametrize(
    ("torch", "words"),
    [("raise OSError('no DLL')", "PyTorch cannot be loaded"), ("import os; os._exit(9)", "worker process stopped")],
)
def test_a_broken_worker_is_explained(a_cold_panel, a_phantom, the_user, tmp_path, monkeypatch, torch, words):
    (tmp_path / "torch.py").write_text(torch)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    settle(a_cold_panel)
    click(a_cold_panel, a_cold_panel.run_button)
    assert words in the_user.messages.pop()
    assert a_cold_panel.run_button.enabled


def test_a_refusal_becomes_a_dialog_and_leaves_the_worker_warm(a_panel, a_result, the_user, tmp_path):
    a_panel.model_path.currentPath = str(tmp_path / "mine.pt")
    click(a_panel, a_panel.run_button)
    assert "mine." in the_user.messages.pop()
    assert a_panel.logic.jobs.worker.alive
    assert len(table_rows(a_panel)) == 24


def test_the_panel_runs_another_model_file(a_panel, a_phantom, tmp_path):
    shipped = Path(riblabel.__file__).parent / "models"
    shutil.copy(shipped / "ct.pt", tmp_path / "mine.pt")
    (tmp_path / "mine.json").write_text(json.dumps(json.loads((shipped / "ct.json").read_bytes()) | {"name": "mine"}))
    a_panel.model_path.currentPath = str(tmp_path / "mine.pt")
    settle(a_panel)
    click(a_panel, a_panel.run_button)
    assert a_panel.result.ribs.model.startswith("mine ")


def test_a_change_during_a_run_is_not_overwritten(a_panel, a_result, the_user):
    select_rows(a_panel, "L5")
    a_panel.corrections.snap_button.click()
    slicer.mrmlScene.RemoveNode(a_result.drawing.curves["R2"])
    settle(a_panel)
    assert "changed during the run" in the_user.messages.pop()
    assert "R2" not in table_rows(a_panel)


@pytest.fixture
def the_installer(a_panel, a_phantom, monkeypatch):
    """Slicer with the PyTorch extension and no torch. Installing records pip's constraints and then fails."""
    from RibLabelingLib import torch_setup

    constraints = []

    def install(askConfirmation=False, forceComputationBackend=None, torchVersionRequirement=None):
        address = os.environ["PIP_CONSTRAINT"].split()[-1]
        constraints.extend(Path(url2pathname(address.removeprefix("file:"))).read_text().split())
        raise OSError("no network")

    monkeypatch.setattr(torch_setup, "torch_installed", lambda: False)
    extension = SimpleNamespace(PyTorchUtilsLogic=lambda: SimpleNamespace(installTorch=install))
    monkeypatch.setitem(sys.modules, "PyTorchUtils", extension)
    settle(a_panel)
    return constraints


def test_torch_is_not_installed_unasked(a_panel, the_installer, the_user):
    the_user.answers.append(False)
    click(a_panel, a_panel.run_button)
    assert "Click again to install" in the_user.messages.pop()
    assert "install it now?" in the_user.messages.pop()
    assert not the_installer


def test_installing_torch_pins_slicers_libraries_and_explains_a_failure(a_panel, the_installer, the_user):
    the_user.answers.append(True)
    click(a_panel, a_panel.run_button)
    assert "Check the network" in the_user.messages.pop()
    the_user.messages.pop()
    assert f"numpy=={np.__version__}" in the_installer
    assert {"simpleitk", "vtk"} < {line.partition("==")[0] for line in the_installer}


def test_a_missing_pytorch_extension_is_named(a_panel, the_installer, the_user, monkeypatch):
    monkeypatch.delitem(sys.modules, "PyTorchUtils")
    click(a_panel, a_panel.run_button)
    assert "Extensions Manager" in the_user.messages.pop()
