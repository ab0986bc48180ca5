import csv
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riblabel import InputError, edits
from riblabel.ct.locate import locate
from riblabel.io.csv_tables import write_table
from riblabel.io.point_list import read_points


def changed(ribs, which, **fields):
    return replace(ribs, ribs=tuple(replace(rib, **fields) if rib.label == which else rib for rib in ribs))


@pytest.mark.parametrize(
    ("anchor", "fields", "sentence"),
    [
        ("both", {}, "Left 7th rib, lateral, 142 mm from the head"),
        ("both", {"confidence": 0.5}, "Left 7th rib (number uncertain), lateral, 142 mm from the head"),
        ("both", {"confidence": 0.5, "reviewed": True}, "Left 7th rib, lateral, 142 mm from the head"),
        ("bottom", {}, "Left 7th rib (counted from below), lateral, 142 mm from the head"),
        ("none", {}, "Left 7th rib (number uncertain; counted from neither end), lateral, 142 mm from the head"),
        ("top", {"label": "L?a"}, "Left rib (number unknown), lateral, 142 mm from the head"),
        ("top", {"head_in_view": False}, "Left 7th rib, lateral"),
    ],
)
def test_the_sentence_carries_every_doubt(a_cage, anchor, fields, sentence):
    found = locate(replace(changed(a_cage, "L7", **fields), anchor=anchor), a_cage["L7"].points[142] + [0, 0, 0.01])
    assert (found.sentence, found.certain) == (sentence, "(" not in sentence)


def test_numbering_one_side_leaves_the_doubt_on_the_other(a_cage):
    ribs = edits.set_number(replace(a_cage, anchor="bottom"), "L7", 7)
    assert locate(ribs, ribs["L3"].points[50]).certain
    assert "counted from below" in locate(ribs, ribs["R3"].points[50]).sentence


def test_ordinals_are_english(a_cage):
    names = [locate(a_cage, a_cage[f"R{n}"].points[40]).sentence.split()[1] for n in (1, 2, 3, 4, 11, 12)]
    assert names == ["1st", "2nd", "3rd", "4th", "11th", "12th"]


def test_a_rib_runs_from_posterior_to_anterior_and_the_twelfth_does_not_get_there(a_cage):
    def course(label):
        return [region for region, _ in groupby(locate(a_cage, at).region for at in a_cage[label].points[::8])]

    assert course("L1") == course("R4") == course("L7") == ["posterior", "lateral", "anterior"]
    assert course("R12")[0] == "posterior" and "anterior" not in course("R12")


def test_a_point_between_two_ribs_names_both(a_cage):
    upper = a_cage["L7"]
    ribs = replace(a_cage, ribs=(upper, replace(upper, label="L8", points=upper.points - [0, 0, 20])))
    sentence = locate(ribs, upper.points[60] - [0, 0, 9.5]).sentence
    assert "7th" in sentence and "8th rib is about as near" in sentence


def test_no_rib_is_named_beyond_15_mm(a_cage):
    point = max(a_cage["L7"].points, key=lambda at: at[0])
    alone = replace(a_cage, ribs=(a_cage["L7"],))
    assert locate(alone, np.add(point, [14.5, 0, 0])).label == "L7"
    assert locate(alone, np.add(point, [15.5, 0, 0])).sentence == "No rib within 15 mm"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("x,y,z\n1.5,-2,30\n", "utf-8"),
        ("\r\nName;X;Y;Z\r\n;;;\r\nFraktur, älter;1,5;-2;30\r\n\r\n", "utf-8-sig"),
        ("Name;X;Y;Z\r\nFraktur, älter;1,5;-2;30\r\n", "cp1252"),
        ("Z (mm)\tx [mm]\ty_mm\n30\t1.5\t-2\n", "utf-16"),
        ('Findings\nx, y, z\n"1,5", -2, 3e1\n', "utf-8"),
        ("label,r,a,s\nF-1,-1.5,2,30\n", "utf-8"),
        ("1,5;-2;30", "utf-8"),
        ("1.5,-2,30", "utf-8"),
    ],
)
def test_a_point_list_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "p.csv").write_bytes(text.encode(encoding))
    assert read_points(tmp_path / "p.csv").points.tolist() == [[1.5, -2, 30]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,z\n1,5,-2,30\n", "Line 2 .* more cells"),
        ("x,y,z\n1,2,3\n1,,3\n", "Line 3 .* where a number belongs"),
        ("x,y,z\n1,nan,3\n", "where a number belongs"),
        ("x;y;z\n1,5;2;1.300\n", "both points and commas"),
        ("i,j,k\n1,2,3\n", "no columns named"),
        ("x,y,z,x\n1,2,3,4\n", "twice"),
        ("x,y,z\n", "no points"),
        ("", "no points"),
    ],
)
def test_an_unclear_point_list_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_points(tmp_path / "p.csv")


@given(st.text('=+-@\t\r\n ;,"a1', max_size=6))
def test_written_text_never_starts_a_formula(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "formula.csv"
    write_table(path, ["name"], [["first", text]])
    for delimiter in ",;\t":
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
        assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)


def test_the_command_answers_for_a_point_in_either_space(run, a_cage, a_result_file):
    x, y, z = a_cage["R4"].points[30]
    answer = (0, "Right 4th rib, posterior, 30 mm from the head\n")
    assert run("locate", a_result_file, "--point", x, y, z) == answer
    assert run("locate", a_result_file.parent, "--ras", "--point", -x, -y, z) == answer


def test_the_command_adds_its_answers_to_a_list(run, a_cage, a_result_file, tmp_path):
    x, y, z = a_cage["R4"].points[30]
    (tmp_path / "in.csv").write_text(f"id,x,y,z\n=1+1,{x},{y},{z}\nfar,-900,0,0\n")
    assert run("locate", a_result_file, "--points", tmp_path / "in.csv", "-o", tmp_path / "out.csv")[0] == 0
    near, far = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (near["id"], near["rib"], near["from_head_mm"], near["certain"]) == ("'=1+1", "R4", "30.0", "yes")
    assert (far["x"], far["rib"], far["sentence"]) == ("-900.0", "", "No rib within 15 mm")
