from dataclasses import replace

import numpy as np
import pytest

from riblabel import metrics
from riblabel.cli import main
from riblabel.ribs import Rib, RibSet


def a_rib(label, z, length=100, y=0.0):
    return Rib(label, [[0, y, z], [length, y, z]])


def cage(*ribs):
    return RibSet("CT", ribs)


REFERENCE = cage(a_rib("L1", 0), a_rib("L2", -20))


def test_distance_is_from_the_point_to_the_line():
    counts = metrics.compare(cage(Rib("L1", [[0.5, 2, 0], [99.5, 2, 0]])), REFERENCE).counts["L1"]
    assert counts.dice == 1
    assert counts.distance_mm == pytest.approx(2, abs=1e-3)


def test_what_lies_more_than_5_mm_from_the_result_is_a_false_negative():
    comparison = metrics.compare(cage(a_rib("L1", 0, length=40), a_rib("L2", -20)), REFERENCE)
    counts = comparison.counts["L1"]
    assert (counts.true_positives, counts.false_positives, counts.false_negatives) == (41, 0, 55)
    assert comparison.missed == ["L1"]


def test_a_well_traced_rib_with_the_wrong_number_is_missed():
    comparison = metrics.compare(cage(a_rib("L2", 0), a_rib("L3", -20)), REFERENCE)
    assert comparison.missed == ["L1", "L2"]
    assert comparison.misnumbered == ["L2", "L3"]
    assert not comparison.false_ribs
    assert sum(comparison.counts.values(), metrics.Counts()).dice == 0


def test_an_unnumbered_rib_is_missed_but_not_misnumbered_and_a_stray_one_is_false():
    comparison = metrics.compare(cage(a_rib("L?a", 0), a_rib("L2", -20), a_rib("L?b", 90)), REFERENCE)
    assert (comparison.missed, comparison.misnumbered, comparison.false_ribs) == (["L1"], [], ["L?b"])


def test_voxel_scores_count_each_class_and_any_rib():
    scores = metrics.voxel_scores(np.array([1, 3, 3, 0, 3]), np.array([1, 1, 3, 3, 0]))
    assert (scores["first rib"].sensitivity, scores["first rib"].precision) == (0.5, 1)
    assert scores["intermediate rib"].dice == pytest.approx(0.4)
    assert scores["rib"].dice == 0.75
    assert "twelfth rib" not in scores


def test_evaluate_counts_a_case_without_a_result_as_missed(tmp_path, capsys):
    for name in "ab":
        REFERENCE.save(tmp_path / "references" / f"{name}.json")
    replace(REFERENCE, ribs=(a_rib("L1", 0, y=1), a_rib("L2", -20, y=1))).save(tmp_path / "results" / "a" / "ribs.json")
    assert main(["evaluate", str(tmp_path / "results"), str(tmp_path / "references")]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["all", "ribs", "0.500", "1.000", "1.000", "0.667"] in rows
    assert ["0", "50.0%"] in rows
    assert ["2", "50.0%"] in rows


def test_evaluate_refuses_folders_without_a_common_case(tmp_path, capsys):
    REFERENCE.save(tmp_path / "x" / "a.json")
    REFERENCE.save(tmp_path / "y" / "b.json")
    assert main(["evaluate", str(tmp_path / "x"), str(tmp_path / "y")]) == 3
    assert "no case in common" in capsys.readouterr().err
