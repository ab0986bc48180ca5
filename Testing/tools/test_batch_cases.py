import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import Dataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

from riblabel import InputError
from riblabel.batch.case import Case, folder_name
from riblabel.batch.case_folder import find_cases
from riblabel.batch.case_list import read_cases


def put(path, content=b"x"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def put_dicom(path, modality, study, rows=4):
    header = Dataset()
    header.update({"SOPClassUID": CTImageStorage, "SOPInstanceUID": generate_uid(), "StudyInstanceUID": study})
    header.update(
        {"Modality": modality, "Rows": rows, "Columns": rows, "BitsAllocated": 8, "PixelData": bytes(rows**2)}
    )
    header.ensure_file_meta()
    header.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    path.parent.mkdir(parents=True, exist_ok=True)
    header.save_as(path, enforce_file_format=True)


def test_a_folder_gives_one_case_for_each_file_and_each_ct_study(tmp_path):
    for name in ("a.nii.gz", "site/b.PNG", "notes.txt", "c.mhd", "c.raw", "._a.nii.gz", "out/x.png", "empty.dcm"):
        put(tmp_path / name)
    for name in ("old/ribs.json", "old/overview.png"):
        put(tmp_path / name)
    for name in ("p1/scout/1", "p1/thin/1", "p1/thin/2"):
        put_dicom(tmp_path / "site" / name, "CT", "1.1")
    for name in ("1.dcm", "2.dcm"):
        put_dicom(tmp_path / "site" / "p2" / name, "CT", "1.2")
        put_dicom(tmp_path / "films" / name, "DX", "1.3")
        put_dicom(tmp_path / "mr" / name, "MR", "1.4")
    put_dicom(tmp_path / "site" / "p2" / "film", "CR", "1.5", rows=64)
    names = [case.name for case in find_cases(tmp_path, skip=tmp_path / "out")]
    assert names == ["a", "c", "empty", "films_1", "films_2", "mr", "site_b", "site_p1", "site_p2", "site_p2_film"]


def test_cases_of_one_name_get_folders_of_their_own(tmp_path):
    for name in ("a.nii.gz", "A.png", "x_y.png", "x/y.png", "summary.csv.png"):
        put(tmp_path / name)
    names = {case.name.casefold() for case in find_cases(tmp_path, skip=tmp_path / "out")}
    assert len(names) == 5 and "summary.csv" not in names


@given(st.text(max_size=300))
def test_any_name_becomes_one_visible_folder(text):
    name = folder_name(text)
    assert name and name[0] != "." and not set(name) & set('/\\:*?"<>|\0') and len(name.encode()) < 140


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('case,path,spacing\nMüller,"scans/a, b.png",0.7\n', "utf-8"),
        ("\r\nSpacing;Case ID;PATH\r\n;;\r\n0,7;Müller;scans/a, b.png\r\n", "utf-8-sig"),
        ("case;path;spacing\r\nMüller;scans/a, b.png;0,7\r\n", "cp1252"),
        ('case,path,spacing\nMu\u0308ller,"scans/a, b.png",0.7\n', "utf-8"),
        ("Cohort 2\nfile\tname\tspacing (mm)\nscans/a, b.png\tMüller\t0.7\n", "utf-16"),
    ],
)
def test_a_case_list_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    put(tmp_path / "list.csv", text.encode(encoding))
    assert read_cases(tmp_path / "list.csv") == [Case("Müller", tmp_path / "scans" / "a, b.png", spacing=0.7)]


@pytest.mark.parametrize("header", ["", "path\n"])
def test_a_list_may_be_one_path_a_line(tmp_path, header):
    put(tmp_path / "a, b.png")
    put(tmp_path / "list.txt", f"{header}a, b.png\n\nc,d.nii\na, b.png\n".encode())
    assert [case.path.name for case in read_cases(tmp_path / "list.txt")] == ["a, b.png", "c,d.nii"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("case,path\na,1.png\nA,2.png\n", "Lines 2 and 3"),
        ("case,path\na,\n", "Line 2 .* no path"),
        ("path,modality\n1.png,MR\n", "CT or CXR"),
        ("patient,location\n1,1.png\n", "column named path"),
    ],
)
def test_an_unclear_case_list_is_refused_with_the_cause(tmp_path, text, cause):
    put(tmp_path / "list.csv", text.encode())
    with pytest.raises(InputError, match=cause):
        read_cases(tmp_path / "list.csv")
