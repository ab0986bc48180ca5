import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import riblabel
from riblabel import Rib, RibSet
from riblabel.io.results import FILES, check_destination, write_result
from Testing.inputs.checks import refusal

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits or permissions")


def write(folder, label, **options):
    noise = np.random.default_rng(int(label[1:])).integers(0, 255, (200, 200), np.uint8)
    write_result(RibSet("CT", (Rib(label, [[0, 0, 0], [9, 0, 0]]),)), Image.fromarray(noise), folder, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*") if path.is_file()}


@pytest.fixture
def an_old_result(tmp_path):
    folder = tmp_path / "Ergebnis, 結果"
    write(folder, "L1")
    (folder / "notes.txt").write_text("mine")
    return folder


def test_a_result_is_three_files_with_ordinary_permissions(tmp_path):
    write(tmp_path / "new" / "deeper", "L1")
    (tmp_path / "plain").mkdir()
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["deeper"]
    assert sorted(path.name for path in (tmp_path / "new" / "deeper").iterdir()) == sorted(FILES)
    assert (tmp_path / "new" / "deeper").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_result_is_replaced_only_on_request_and_other_files_stay(an_old_result):
    before = contents(an_old_result)
    refusal("--overwrite", write, an_old_result, "L2")
    assert contents(an_old_result) == before
    write(an_old_result, "L2", overwrite=True)
    after = contents(an_old_result)
    assert [name for name in before if before[name] == after[name]] == ["notes.txt"]
    assert riblabel.load(an_old_result).labels == ["L2"]
    assert len(list(an_old_result.iterdir())) == 4


def test_markups_that_someone_kept_are_not_overwritten_either(an_old_result):
    (an_old_result / "ribs.json").unlink()
    refusal("--overwrite", check_destination, an_old_result, overwrite=False)


def test_a_file_or_folder_in_the_way_is_refused(an_old_result):
    refusal("not a folder", check_destination, an_old_result / "notes.txt" / "result", overwrite=True)
    (an_old_result / "other" / "overview.png").mkdir(parents=True)
    refusal("is a folder", check_destination, an_old_result / "other", overwrite=True)


@posix_only
def test_a_full_disk_leaves_the_old_result_and_no_new_one(an_old_result, tmp_path):
    import resource

    before, limits = contents(an_old_result), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        refusal("could not be written", write, an_old_result, "L2", overwrite=True)
        refusal("could not be written", write, tmp_path / "new", "L2")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(an_old_result) == before
    assert list(tmp_path.iterdir()) == [an_old_result]
    assert len(list(an_old_result.iterdir())) == 4


@pytest.mark.parametrize("failing", range(6))
def test_a_file_that_another_program_holds_open_leaves_the_old_result(failing, an_old_result, monkeypatch):
    before, rename, calls = contents(an_old_result), Path.rename, iter(range(99))

    def rename_or_fail(source, target):
        if next(calls) == failing:
            raise PermissionError(13, "The file is in use")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", rename_or_fail)
    refusal("in use", write, an_old_result, "L2", overwrite=True)
    assert contents(an_old_result) == before


KILLED_AT_EACH_RENAME = """
import itertools, os, shutil, signal, sys
from pathlib import Path
from Testing.inputs.test_results import write

old, folder = map(Path, sys.argv[1:])
for kind in ("old", "new"):
    for fatal in itertools.count():
        target = folder / f"{kind}-{fatal:02}"
        if kind == "old":
            shutil.copytree(old, target)
        if not os.fork():
            calls = itertools.count()
            sys.addaudithook(
                lambda event, _: event == "os.rename" and next(calls) == fatal and os.kill(os.getpid(), signal.SIGKILL)
            )
            write(target, "L2", overwrite=True)
            os._exit(0)
        if not os.WIFSIGNALED(os.wait()[1]):
            break
"""


@posix_only
def test_a_kill_at_any_step_never_mixes_results_or_leaves_half_of_one_with_ribs_json(an_old_result, tmp_path):
    write(tmp_path / "whole", "L2")
    old, new = contents(an_old_result), contents(tmp_path / "whole")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    script = [sys.executable, "-c", KILLED_AT_EACH_RENAME, an_old_result, tmp_path / "killed"]
    subprocess.run(script, env=environment, check=True)
    assert [contents(folder) for folder in (tmp_path / "killed").glob("new-*")] == [new]
    states = [contents(folder) for folder in sorted((tmp_path / "killed").glob("old-*"))]
    assert len(states) > 6
    for state in states:
        assert state.pop("notes.txt") == b"mine"
        assert state.items() <= old.items() or state.items() <= new.items()
        assert "ribs.json" not in state or len(state) == 3
    assert states[-1] == new
