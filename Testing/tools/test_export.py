import csv
import gzip
import json
from dataclasses import replace
from pathlib import Path

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from PIL import Image
from scipy.spatial import KDTree
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOLegacy import vtkPolyDataReader

import riblabel
from riblabel import InputError, curves
from riblabel.grid import PIXEL_GRID
from riblabel.io.export import FORMATS, export, read_result
from riblabel.tables import terminology
from training.ct.datasets import find_cases
from training.cxr.datasets import read_exports


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_the_tables_hold_every_point_and_every_rib(a_cage, tmp_path):
    export(a_cage, "points", tmp_path / "p.csv")
    export(a_cage, "measurements", tmp_path / "m.csv")
    points = [[float(row[axis]) for axis in "lps"] for row in rows_of(tmp_path / "p.csv") if row["label"] == "R7"]
    assert np.allclose(points, a_cage["R7"].points, atol=1e-3)
    rows = {row["label"]: row for row in rows_of(tmp_path / "m.csv")}
    assert list(rows) == a_cage.labels
    assert float(rows["R7"]["length_mm"]) == pytest.approx(len(points) - 1, abs=0.2)
    assert (rows["R7"]["label_value"], rows["R7"]["doubtful"]) == ("19", "no")


def test_vtk_reads_one_labelled_line_a_rib(a_slab, tmp_path):
    export(a_slab, "vtk", tmp_path / "ribs.vtk")
    reader = vtkPolyDataReader()
    reader.SetFileName(str(tmp_path / "ribs.vtk"))
    reader.Update()
    lines = reader.GetOutput()
    assert vtk_to_numpy(lines.GetCellData().GetArray("label_value")).tolist() == [29, 30, 31, 32]
    for index, rib in enumerate(a_slab):
        assert lines.GetCellData().GetAbstractArray("label").GetValue(index) == rib.label
        assert np.allclose(vtk_to_numpy(lines.GetCell(index).GetPoints().GetData()), rib.points, atol=1e-3)


def test_the_label_map_is_the_3_mm_tubes_on_the_scans_grid(a_result_file, a_coarse_ct, tmp_path):
    ribs = riblabel.load(a_result_file)
    export(ribs, "labelmap", tmp_path / "tubes.nii.gz")
    image = nibabel.load(tmp_path / "tubes.nii.gz")
    labels = np.asarray(image.dataobj)
    assert labels.shape == sitk.ReadImage(a_coarse_ct).GetSize()
    assert np.flatnonzero(np.bincount(labels.ravel())).tolist() == list(range(25))
    for label, value in (("L7", 7), ("R12", 24)):
        found = np.argwhere(labels == value)
        box = tuple(slice(max(a - 2, 0), b + 3) for a, b in zip(found.min(axis=0), found.max(axis=0), strict=True))
        lps = nibabel.affines.apply_affine(image.affine, np.moveaxis(np.mgrid[box], 0, -1)) * [-1, -1, 1]
        distances = KDTree(curves.resample(ribs[label].points, 0.1)).query(lps, distance_upper_bound=4)[0]
        assert (labels[box][distances < 2.8] == value).all() and (labels[box][distances > 3.01] != value).all()


def test_unusual_ribs_have_their_own_values(a_cage):
    labels = ["Lc", "L13", "L?a", "Rc", "R1", "R13", "R?a"]
    ribs = replace(a_cage, ribs=tuple(replace(a_cage["L1"], label=label) for label in labels))
    assert list(terminology.label_values(ribs).values()) == [27, 25, 29, 28, 13, 26, 30]


def test_slicer_reads_the_segmentation_with_its_snomed_terms(a_result_file, tmp_path):
    ribs, path = riblabel.load(a_result_file), tmp_path / "ribs.seg.nrrd"
    export(ribs, "segmentation", path)
    scene = slicer.vtkMRMLScene()
    node, storage = (scene.AddNewNodeByClass(f"vtkMRMLSegmentation{kind}Node") for kind in ("", "Storage"))
    storage.SetFileName(str(path))
    assert storage.ReadData(node)
    assert list(node.GetSegmentation().GetSegmentIDs()) == ribs.labels
    segment = node.GetSegmentation().GetSegment("R7")
    assert "~SCT^24915002^Seventh rib~SCT^24028007^Right~" in segment.GetTerminology()
    in_slicer = vtk_to_numpy(segment.GetRepresentation("Binary labelmap").GetPointData().GetScalars())
    labels, header = nrrd.read(str(path))
    assert (in_slicer == segment.GetLabelValue()).sum() == (labels == 19).sum()
    lps = np.argwhere(labels == 19) @ header["space directions"] + header["space origin"]
    assert KDTree(ribs["R7"].points).query(lps)[0].max() < 3.1


def test_slicer_finds_every_term_in_the_shipped_terminology(a_cage, a_slab):
    logic = slicer.vtkSlicerTerminologiesModuleLogic()
    assert logic.LoadTerminologyFromFile(str(Path(terminology.__file__).with_name("ribs.term.json")))
    for rib in (*a_cage, *a_slab, replace(a_cage["L1"], label="L13")):
        entry = slicer.vtkSlicerTerminologyEntry()
        assert logic.DeserializeTerminologyEntry(terminology.terminology_entry(rib), entry)
        assert logic.UpdateEntryFromLoadedTerminologies(entry, [terminology.CONTEXT], [])
        assert entry.GetTypeModifierObject().GetCodeMeaning().lower() == rib.side


def test_a_training_case_has_the_voxels_and_nothing_of_the_header(run, a_result_file, a_coarse_ct, tmp_path):
    assert b"Doe^Jane" in a_coarse_ct.read_bytes()
    assert run("export", a_result_file, "-f", "training", "--scan", a_coarse_ct, "-o", tmp_path / "case")[0] == 0
    assert sorted(path.name for path in (tmp_path / "case").iterdir()) == ["ct.nii.gz", "ribs.json"]
    assert b"Doe" not in gzip.decompress((tmp_path / "case" / "ct.nii.gz").read_bytes())[:1000]
    image = nibabel.load(tmp_path / "case" / "ct.nii.gz")
    points = np.array(json.loads((tmp_path / "case" / "ribs.json").read_text())["ribs"][6]["points"])
    indices = nibabel.affines.apply_affine(np.linalg.inv(image.affine), points * [-1, -1, 1])
    assert np.median(np.asarray(image.dataobj)[tuple(np.rint(indices).astype(int).T)]) > 100
    ((name, read),) = find_cases(tmp_path / "case")
    assert name == "case" and len(read().ribs) == 24


def test_a_turned_radiographs_training_case_is_upright_with_its_points(a_radiograph_result, tmp_path):
    column, row = np.rint(a_radiograph_result["L4"].keypoint).astype(int)
    pixels = np.zeros((380, 400), np.uint8)
    pixels[row, column] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels).save(tmp_path / "turned.png", exif=exif)
    ribs = replace(a_radiograph_result, geometry=replace(PIXEL_GRID, size=(400, 380, 1)))
    export(ribs, "training", tmp_path / "case", scan=tmp_path / "turned.png")
    shown = np.asarray(Image.open(tmp_path / "case" / "image.png"))
    assert shown.shape == (400, 380)
    assert np.allclose(riblabel.load(tmp_path / "case")["L4"].keypoint, np.argwhere(shown)[0, ::-1], atol=0.51)
    (example,) = read_exports(tmp_path / "case")
    assert example.ribs.labels == ribs.labels


def test_a_radiograph_exports_its_pixels_coordinates_and_no_label_map(run, a_radiograph_result, tmp_path):
    a_radiograph_result.save(tmp_path / "ribs.json")
    assert run("export", tmp_path, "-o", tmp_path / "out")[0] == 0
    row = rows_of(tmp_path / "out" / "ribs.csv")[0]
    keypoint = [float(row["keypoint_column"]), float(row["keypoint_row"])]
    assert np.allclose(keypoint, a_radiograph_result["L2"].keypoint, atol=1e-3)
    status, said = run("export", tmp_path, "-o", tmp_path / "x.nii.gz")
    assert status == 3 and "only for CT" in said


def test_the_command_writes_every_format_and_overwrites_none_unasked(run, a_result_file, tmp_path):
    out = tmp_path / "Ausgabe, größer"
    out.mkdir()
    (out / "ribs.vtk").write_text("mine")
    status, said = run("export", a_result_file, "-o", out)
    assert status == 3 and "--overwrite" in said and [path.read_text() for path in out.iterdir()] == ["mine"]
    assert run("export", a_result_file, "-o", out, "--overwrite")[0] == 0
    assert {path.name for path in out.iterdir()} == {kind.file_name for kind in FORMATS.values() if kind.suffixes}
    assert read_result(out / "ribs.mrk.json").geometry == read_result(out).geometry


@pytest.mark.parametrize(
    ("name", "start"), [("a.mrk.json", b'{"@schema'), ("a.json", b'{"format'), ("A.NRRD", b"NRRD")]
)
def test_a_files_name_tells_the_format(run, a_result_file, tmp_path, name, start):
    assert run("export", a_result_file, "-o", tmp_path / name)[0] == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_scan_that_is_not_the_results_is_refused(a_result_file, a_coarse_ct, tmp_path):
    ribs, moved = riblabel.load(a_result_file), sitk.ReadImage(a_coarse_ct)
    moved.SetOrigin(np.add(moved.GetOrigin(), [0, 0, 2]))
    with pytest.raises(InputError, match="not the one"):
        export(ribs, "training", tmp_path / "case", scan=moved)
    with pytest.raises(InputError, match="--scan"):
        export(ribs, "training", tmp_path / "case")
    assert not (tmp_path / "case").exists()


def test_a_place_that_cannot_be_written_gets_a_sentence(run, a_result_file):
    status, said = run("export", a_result_file, "-o", a_result_file / "ribs.csv")
    assert status == 3 and "could not be written" in said
