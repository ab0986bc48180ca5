"""The extension as its CMakeLists.txt files ship it."""

import json
import os
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# Stands in for a Slicer build tree, which copies the named files of all modules into one folder.
SLICER_CONFIG = """
set(Slicer_USE_FILE "${CMAKE_CURRENT_LIST_DIR}/nothing.cmake")
set(Slicer_EXTENSION_GENERATE_CONFIG "${Slicer_USE_FILE}")
set(Slicer_EXTENSION_CPACK "${Slicer_USE_FILE}")
file(WRITE "${Slicer_USE_FILE}" "")
file(WRITE "${CMAKE_BINARY_DIR}/facts.txt" "${EXTENSION_DEPENDS}\\n${EXTENSION_HOMEPAGE}\\n${EXTENSION_ICONURL}")
function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MODULE WITH_GENERIC_TESTS NAME "SCRIPTS;RESOURCES" ${ARGN})
  foreach(file ${MODULE_SCRIPTS} ${MODULE_RESOURCES})
    configure_file(${file} "${CMAKE_BINARY_DIR}/modules/${file}" COPYONLY)
  endforeach()
endfunction()
"""
SELF_TEST = """
import importlib, importlib.util, sys, tempfile
modules, name = sys.argv[1:]
assert importlib.util.find_spec("riblabel") is None
from Testing.slicer_standin import application, base_classes
with tempfile.TemporaryDirectory() as folder:
    application.start_scene(folder)
    sys.path.append(modules)
    module = importlib.import_module(name)
    getattr(module, name)(base_classes.ModuleDescription())
    assert not {"riblabel", "RibLabelingLib", "torch"} & set(sys.modules), "start-up imports nothing of ours"
    widget = application.open_module(name)
    application.settle(widget.panel)
    getattr(module, name + "Test")().runTest()
    application.close_module(widget)
    assert "torch" not in sys.modules
print("passed")
"""


@pytest.fixture(scope="module")
def the_build(tmp_path_factory):
    build = tmp_path_factory.mktemp("build, über")
    (build / "SlicerConfig.cmake").write_text(SLICER_CONFIG)
    cmake = shutil.which("cmake", path=os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]))
    assert cmake, "install the test extra, which brings cmake"
    settings = {"": cmake, "_ID_RUN": 1, "_FORCED": 1}  # nothing is compiled, so no compiler is looked for
    options = [
        f"-DCMAKE_{language}_COMPILER{key}={value}" for language in ("C", "CXX") for key, value in settings.items()
    ]
    subprocess.run([cmake, "-S", ROOT, "-B", build, f"-DSlicer_DIR={build}", *options], check=True)
    return build


@pytest.mark.parametrize("name", ["RibLabeling", "RibLabelingCXR"])
def test_the_self_test_passes_from_the_shipped_files_alone(the_build, tmp_path, name):
    # A bare interpreter finds the libraries through PYTHONPATH, where the .pth file of an editable install is ignored.
    builder = venv.EnvBuilder(symlinks=os.name != "nt")
    builder.create(tmp_path / "bare")
    python = builder.ensure_directories(tmp_path / "bare").env_exe
    shutil.copytree(ROOT / "Testing" / "slicer_standin", tmp_path / "Testing" / "slicer_standin")
    for absent_in_slicer in ("tqdm", "nibabel", "distributed", "matplotlib"):
        (tmp_path / f"{absent_in_slicer}.py").write_text("raise ImportError")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), sysconfig.get_path("purelib")])}
    command = [python, "-c", SELF_TEST, the_build / "modules", name]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stdout.split()[-1:]) == (0, ["passed"]), run.stderr
    assert (the_build / "modules" / "Resources" / "Icons" / f"{name}.png").is_file()


def test_every_file_of_the_packages_is_shipped(the_build):
    source = ROOT / "RibLabeling"
    files = [path for name in ("riblabel", "RibLabelingLib") for path in (source / name).rglob("*.*")]
    needed = [path.relative_to(source) for path in files if path.suffix not in (".pyc", ".typed")]
    assert [path for path in needed if not (the_build / "modules" / path).is_file()] == []


def test_the_catalogue_entry_agrees_with_cmake(the_build):
    entry = json.loads((ROOT / "Resources" / "RibLabeling.json").read_text())
    depends, homepage, icon = (the_build / "facts.txt").read_text().splitlines()
    assert entry["build_dependencies"] == depends.split(";")
    assert entry["scm_url"] == f"{homepage}.git"
    assert (ROOT / icon.partition("/main/")[2]).is_file()
