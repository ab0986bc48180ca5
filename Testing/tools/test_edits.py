from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riblabel import InputError, edits
from riblabel.history import History
from riblabel.revision import anchor_of, is_corrected
from riblabel.ribs import Rib


def label_of(ribs, rib):
    return next(other.label for other in ribs if np.array_equal(other.points, rib.points))


def without(ribs, *labels):
    return replace(ribs, ribs=tuple(rib for rib in ribs if rib.label not in labels))


def relabelled(ribs, **names):
    return replace(ribs, ribs=tuple(replace(rib, label=names.get(rib.label, rib.label)) for rib in ribs))


def test_the_others_follow_a_set_number_and_keep_their_gaps(a_cage):
    after = edits.set_number(without(a_cage, "L5"), "L3", 4)
    assert [rib.number for rib in after.on_side("left")] == [2, 3, 4, 5, 7, 8, 9, 10, 11, 12, 13]
    assert after.absent == {"L1": "not found", "L6": "not found"}
    assert all(rib.edited for rib in after.on_side("left"))
    assert after.on_side("right") == a_cage.on_side("right")


def test_a_rib_shifted_out_of_range_is_kept_and_comes_back(a_cage):
    up = edits.shift_side(a_cage, "right", -1)
    assert label_of(up, a_cage["R1"]) == "R?a"
    assert up["R?a"].doubtful and "Was R1" in up["R?a"].notes[0]
    back = edits.shift_side(up, "right", 1)
    assert [label_of(back, rib) for rib in a_cage] == a_cage.labels
    assert back["R1"].notes == () and not back.absent


def test_sides_that_disagree_are_warned_of_until_they_agree(a_cage):
    one = edits.shift_side(a_cage, "left", 1)
    assert any("level with" in warning for warning in one.warnings)
    assert edits.shift_side(one, "right", 1).warnings == ()


def test_the_anchor_is_the_users_only_on_the_side_they_numbered(a_cage):
    one = edits.set_number(replace(a_cage, anchor="bottom"), "L7", 7)
    assert (one.anchor, anchor_of(one, "left"), anchor_of(one, "right")) == ("bottom", "user", "bottom")
    assert edits.set_number(one, "R7", 7).anchor == "user"


def test_unnumbered_ribs_are_numbered_by_place_and_skip_a_missing_rib(a_cage, a_slab):
    after = edits.set_number(a_slab, "L?a", 5)
    assert [label_of(after, a_cage[label]) for label in ("L4", "L5", "L7", "L8")] == ["L4", "L5", "L7", "L8"]
    assert (after.absent["L3"], after.absent["L6"]) == ("out of view", "not found")
    assert after.warnings == () and after["L4"].notes == ()
    assert [rib.label for rib in after if rib.doubtful] == ["L7", "L8"]


def test_setting_a_number_mends_two_swapped_ribs(a_cage):
    after = edits.set_number(relabelled(a_cage, L1="L2", L2="L1"), "L2", 1)
    assert [label_of(after, rib) for rib in a_cage] == a_cage.labels


def test_a_rib_that_the_count_missed_makes_room_for_itself(a_cage):
    miscounted = relabelled(without(a_cage, "L6"), **{f"L{n}": f"L{n - 1}" for n in range(7, 13)})
    added = edits.add_rib(miscounted, a_cage["L6"])
    assert edits.added_label(miscounted, added) == "L?a"
    after = edits.set_number(added, "L?a", 6)
    assert [label_of(after, rib) for rib in a_cage] == a_cage.labels


def test_a_cervical_rib_makes_the_next_one_the_first_and_is_never_shifted(a_cage):
    after = edits.set_cervical(a_cage, "L1")
    assert [label_of(after, a_cage[label]) for label in ("L1", "L2", "L12")] == ["Lc", "L1", "L11"]
    assert label_of(edits.shift_side(after, "left", 1), a_cage["L1"]) == "Lc"
    with pytest.raises(InputError, match="top rib"):
        edits.set_cervical(a_cage, "L5")


@pytest.mark.parametrize("missing", [["L1"], ["R12"], ["L7"], ["R6", "R5"], ["R5", "R6"], ["L11", "L12"]])
def test_a_deleted_rib_gets_its_number_back(a_cage, missing):
    ribs = a_cage
    for label in missing:
        ribs = edits.delete(ribs, label)
    assert set(ribs.absent) == set(missing) and is_corrected(ribs)
    after = edits.add_rib(ribs, replace(a_cage[missing[0]], label=f"{missing[0][0]}3"))
    assert edits.added_label(ribs, after) == missing[0]
    assert set(after.absent) == set(missing[1:])


def test_a_rib_counted_from_doubtful_neighbours_is_doubtful(a_cage):
    unsure = replace(a_cage, ribs=tuple(replace(rib, confidence=0.5) for rib in without(a_cage, "L7")))
    assert edits.add_rib(unsure, a_cage["L7"])["L7"].doubtful


def test_a_rib_cannot_be_added_twice(a_cage):
    with pytest.raises(InputError, match="rib L7"):
        edits.add_rib(a_cage, Rib("L?a", a_cage["L7"].points + 0.5))


@pytest.mark.parametrize("cut", [(100, 120), (100, 85)])
def test_two_pieces_join_into_the_rib(a_cage, cut):
    whole = a_cage["L7"]
    broken = edits.set_points(edits.delete(a_cage, "L8"), "L7", whole.points[: cut[0]])
    pieces = edits.add_rib(broken, Rib("L?a", whole.points[cut[1] :]))
    assert edits.added_label(broken, pieces) == "L?a"
    after = edits.join(pieces, "L?a", "L7")
    assert after.labels == broken.labels
    assert after["L7"].length == pytest.approx(whole.length, abs=1.5)
    assert np.allclose(after["L7"].bridged, [(99, 120)] if cut[1] > cut[0] else [], atol=1)


@pytest.mark.parametrize("other", ["L8", "R7", "L7"])
def test_whole_ribs_are_not_joined(a_cage, other):
    with pytest.raises(InputError, match="pieces"):
        edits.join(a_cage, "L7", other)


def test_a_bridged_stretch_stays_in_place_when_the_line_changes(a_cage):
    ribs = replace(a_cage, ribs=(replace(a_cage["L7"], bridged=((50, 60),), notes=("50 to 60 mm; bridged.",)),))
    after = edits.set_points(ribs, "L7", a_cage["L7"].points[20:])
    assert np.allclose(after["L7"].bridged, [(30, 40)], atol=1) and after["L7"].edited
    assert after["L7"].notes == ("No bone seen from 30 to 40 mm; bridged.",)


def test_warnings_stop_naming_ribs_that_were_corrected(a_cage):
    odd, missing = "Check L5, R5 and their neighbours.", "Not found: L9."
    ribs = replace(without(a_cage, "L9"), warnings=(odd, missing))
    assert edits.delete(ribs, "L5").warnings == ("Check R5 and their neighbours.", missing)
    assert edits.add_rib(ribs, a_cage["L9"]).warnings == (odd,)
    assert edits.shift_side(edits.shift_side(ribs, "left", 1), "right", 1).warnings == ()


def test_a_review_clears_doubt_until_the_number_changes(a_cage):
    ribs = edits.set_reviewed(replace(a_cage, ribs=tuple(replace(rib, confidence=0.4) for rib in a_cage)), "L7")
    assert not ribs["L7"].doubtful and ribs["L6"].doubtful
    assert edits.shift_side(ribs, "left", 1)["L8"].doubtful


@pytest.mark.parametrize("turn", [[[1, 0], [0, 1]], [[0, 1], [-1, 0]], [[-1, 0], [0, -1]]])
def test_a_radiograph_is_renumbered_however_it_is_stored(a_radiograph_result, turn):
    ribs = replace(a_radiograph_result, ribs=tuple(replace(r, points=r.points @ turn) for r in a_radiograph_result))
    after = edits.set_number(ribs, "L4", 5)
    assert [label_of(after, rib) for rib in ribs.on_side("left")] == [f"L{n}" for n in range(3, 11)]
    assert after.absent == {"L2": "not found"}


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(-2, 13)), max_size=5))
def test_no_run_of_edits_loses_a_rib_or_puts_numbers_out_of_order(a_cage, steps):
    ribs = replace(a_cage, ribs=tuple(a_cage.on_side("left")))
    for pick, number in steps:
        label, count = ribs.labels[pick % len(ribs)], len(ribs)
        picked = ribs[label]
        ribs = edits.set_number(ribs, label, number) if number > 0 else edits.delete(ribs, label)
        assert len(ribs) == count - (number <= 0)
        assert number <= 0 or label_of(ribs, picked) == f"L{number}"
    truth = [int(label_of(a_cage, rib)[1:]) for rib in ribs if rib.number]
    assert truth == sorted(truth)


def test_undo_and_redo_walk_the_states(a_cage):
    history = History(a_cage)
    assert not history.can_undo and history.undo() is a_cage
    second = history.push(edits.delete(a_cage, "L1"))
    assert history.undo() is a_cage and history.redo() is second
    history.undo()
    history.push(edits.delete(a_cage, "L2"))
    assert not history.can_redo and history.undo() is a_cage
