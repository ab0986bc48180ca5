"""``riblabel ct`` and ``riblabel cxr``."""

import json
import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest
import SimpleITK as sitk
from PIL import Image

import riblabel
from riblabel import Rib, RibSet
from riblabel.cli import main
from riblabel.cli.report import progress_bar, summary
from riblabel.io.results import FILES
from Testing.inputs.dicom_files import SECRETS, ct_slices, dicom, write


def run(*arguments, python=()):
    command = [sys.executable, *python, "-m", "riblabel.cli", *arguments]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "ascii"}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def assert_no_identifier(folder, *texts):
    for content in [*(path.read_bytes() for path in folder.iterdir()), *(text.encode() for text in texts)]:
        assert not [secret for secret in SECRETS if secret.encode() in content]


def test_a_dicom_study_becomes_three_files_and_a_summary_without_identifiers(the_full_ct, tmp_path):
    study, output = write(ct_slices(the_full_ct[::2, 60:460:2, :]), tmp_path / "study"), tmp_path / "Ergebnis, 結果"
    done = run("ct", study, "-o", output)
    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(path.name for path in output.iterdir()) == sorted(FILES)
    ribs = riblabel.load(output)
    assert ribs["L7"].points[:, 0].mean() > ribs["R7"].points[:, 0].mean() + 100
    assert "DICOM series 2 (axial, 133 slices" in done.stdout
    assert " ".join(rib.label for rib in ribs.on_side("left")) in done.stdout
    assert len(json.loads((output / "ribs.mrk.json").read_text())["markups"]) == len(ribs)
    with Image.open(output / "overview.png") as overview:
        overview.load()
    assert_no_identifier(output, done.stdout)


@pytest.mark.filterwarnings("error::UserWarning:pydicom")
def test_a_header_that_pydicom_would_quote_reaches_no_log(the_picture, tmp_path, capfd, caplog):
    path = dicom(tmp_path, the_picture, SpecificCharacterSet="ISO_IR 100")
    path.write_bytes(path.read_bytes().replace(b"ISO_IR 100", b"Quixote 10"))
    with caplog.at_level(logging.DEBUG):
        assert main(["cxr", str(path), "-o", str(tmp_path / "out"), "--spacing", "1.6"]) == 0
    assert_no_identifier(tmp_path / "out", *capfd.readouterr(), caplog.text)
    assert riblabel.load(tmp_path / "out").details["input"] == "DICOM radiograph, 231 x 245 pixels of 1.6 mm"


def test_a_result_is_replaced_only_with_overwrite(the_picture, tmp_path, capsys):
    Image.fromarray(the_picture).save(tmp_path / "x.png")
    (tmp_path / "ribs.json").write_text("corrected")
    command = ["cxr", str(tmp_path / "x.png"), "-o", str(tmp_path)]
    assert main(command) == 3
    assert "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "ribs.json").read_text() == "corrected"
    assert main([*command, "--overwrite"]) == 0
    assert riblabel.load(tmp_path).modality == "CXR"


def test_an_existing_result_is_refused_before_the_scan_is_opened(tmp_path, capsys):
    (tmp_path / "ribs.json").touch()
    assert main(["ct", "absent.nii", "-o", str(tmp_path)]) == 3
    assert "already holds a result" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["cxr", "ct.nii"], "riblabel ct"),
        (["ct", "absent.nii"], "does not exist"),
        (["ct", "ct.nii", "--orientation", "up"], "not an orientation"),
        (["ct", "ct.nii", "--model", "absent.pt"], "no model file"),
        (["ct", "ct.nii", "--device", "abacus"], "no device"),
        (["ct", "study", "--series", "7"], "no CT series 7"),
    ],
)
def test_a_refusal_is_one_line_and_status_3_and_writes_nothing(
    arguments, words, the_small_ct, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    sitk.WriteImage(the_small_ct, "ct.nii")
    write(ct_slices(the_small_ct), Path("study"))
    assert main([*arguments, "-o", "out"]) == 3
    out, err = capfd.readouterr()
    assert (out, err.count("\n"), words in err) == ("", 1, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ct.nii", "study"]


def test_the_process_ends_with_status_3_for_a_refusal_and_2_for_wrong_usage(the_demo_radiograph, tmp_path):
    refused = run("ct", the_demo_radiograph, "-o", tmp_path / "out")
    assert (refused.returncode, refused.stderr.count("\n"), "riblabel cxr" in refused.stderr) == (3, 1, True)
    assert run("ct", the_demo_radiograph).returncode == run().returncode == 2


def test_a_decoder_s_own_complaints_do_not_join_the_refusal(the_demo_folder, tmp_path):
    content = (the_demo_folder / "leg_radiograph.dcm").read_bytes()
    size_marker = content.index(b"\xff\x4f\xff\x51") + 8
    (tmp_path / "x.dcm").write_bytes(content[:size_marker] + bytes(8) + content[size_marker + 8 :])
    refused = run("cxr", tmp_path / "x.dcm", "-o", tmp_path / "out")
    assert (refused.returncode, refused.stderr.count("\n"), "damaged" in refused.stderr) == (3, 1, True)


def test_help_imports_no_heavy_library():
    done = run("--help", python=["-X", "importtime"])
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "argparse" in imported) == (0, True)
    assert not imported & {"torch", "SimpleITK", "scipy", "pydicom"}


def test_the_summary_names_doubts_and_an_empty_side():
    line = [[0, 0, 0], [1, 0, 0]]
    ribs = RibSet("CT", (Rib("L1", line), Rib("L2", line, 0.5)), ("Mind this.",), "top", details={"input": "a scan"})
    assert summary(ribs, Path("out")).splitlines() == [
        "Read:     a scan",
        "Left:     2 ribs: L1 L2",
        "Right:    no ribs",
        "Numbers:  counted down from the first rib",
        "Doubtful: L2 (check these on the overview)",
        "Warning:  Mind this.",
        "Written:  ribs.json, ribs.mrk.json, overview.png in out",
    ]


@pytest.mark.parametrize("terminal", [False, True])
def test_the_progress_bar_shows_only_on_a_terminal(terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with progress_bar() as progress:
        progress(0.5, "Tracing")
    shown = capsys.readouterr().err
    assert "50%" in shown and "Tracing" in shown if terminal else shown == ""
