"""Doubt about a radiograph's count, and the cause that the user is given."""

import numpy as np
import pytest

from riblabel import edits, label_radiograph
from riblabel.cxr.drawing import draw_chest
from riblabel.cxr.landmarks import LABELS, NUMBERS, control_points
from riblabel.cxr.miscounts import CROWDED_APEX, LORDOTIC, OBLIQUE, UNEVEN, WIDE_APEX, miscount_warnings, miscounts
from riblabel.ribs import Rib
from Testing.cxr.checks import image_of

LINES = {rib.label: control_points(rib.points) for rib in draw_chest(0)[1]}


def causes_of(left, right=NUMBERS):
    """By label, where the 16 centerlines lie on the drawn ribs with these numbers. ``None`` is an absent rib."""
    sides = ("L", left), ("R", right)
    controls = [LINES[f"{side}{n}"] if n else LINES["L2"] * np.nan for side, numbers in sides for n in numbers]
    return {label: cause for label, cause in zip(LABELS, miscounts(np.array(controls)), strict=True) if cause}


@pytest.mark.parametrize(
    ("left", "suspects"),
    [
        ([2, 3, 4, 5, 6, 7, 8, 9], []),
        ([2, 3, 4, 5, 6, 7, 9, 10], ["L8", "L9"]),
        ([2, 3, 4, 5, 6, 7, 8, 8], ["L9"]),
        ([3, 4, 5, 6, 7, 8, 9, 10], ["L5", "L9", "R5", "R9"]),
        ([2, 2, 3, 4, 5, 6, 7, 8], ["L3", "L9", "R9"]),
    ],
)
def test_ribs_below_a_doubled_or_skipped_one_are_suspect(left, suspects):
    flagged = causes_of(left)
    assert flagged.keys() >= set(suspects)
    assert bool(flagged) == bool(suspects)


@pytest.mark.parametrize(
    ("numbers", "cause"), [([2, 2, 3, 4, 5, 6, 7, 8], CROWDED_APEX), ([2, 4, 5, 6, 7, 8, 9, 10], WIDE_APEX)]
)
@pytest.mark.parametrize("absent", [0, 1, 8])
def test_a_doubtful_apex_is_named_as_the_cause_for_every_rib_even_if_one_side_lacks_ribs(numbers, cause, absent):
    assert causes_of(numbers, [None] * absent + numbers[absent:]) == dict.fromkeys(LABELS, cause)


@pytest.mark.parametrize(("left", "right"), [(0, 8), (1, 0), (2, 3)])
def test_absent_ribs_are_no_sign_of_a_miscount(left, right):
    assert causes_of(*([None] * absent + list(NUMBERS[absent:]) for absent in (left, right))) == {}


@pytest.mark.parametrize(("left_width", "cause"), [(0.5, OBLIQUE), (0.8, ""), (1.25, ""), (2, OBLIQUE)])
def test_sides_of_very_different_width_put_every_rib_in_doubt(left_width, cause):
    controls = np.array([LINES[label] for label in LABELS])
    left = controls[: len(NUMBERS), :, 0]
    left[:] = left.min() + (left - left.min()) * left_width
    controls[-1] = np.nan
    assert miscounts(controls) == [cause] * len(LABELS)
    assert miscount_warnings([Rib("L5", LINES["L5"], notes=(cause,))]) == [cause] * bool(cause)


@pytest.mark.parametrize(("fall", "cause"), [(-0.1, LORDOTIC), (0.15, LORDOTIC), (0.25, ""), (0.6, "")])
@pytest.mark.parametrize("tilt", [0, 0.15])
def test_level_ribs_put_every_rib_in_doubt_however_the_image_is_tilted(fall, cause, tilt):
    controls = np.array([LINES[label] for label in LABELS])
    x, y = np.moveaxis(controls, -1, 0)
    y[:] = y[:, :1] + fall * abs(x - x[:, :1]) + tilt * x
    controls[-1] = np.nan
    assert miscounts(controls) == [cause] * len(LABELS)
    assert miscount_warnings([Rib("L5", LINES["L5"], notes=(cause,))]) == [cause] * bool(cause)


def test_the_warning_names_the_ribs_below_an_uneven_gap():
    ribs = [Rib(label, LINES[label], notes=(UNEVEN,) * (label in ("L8", "L9"))) for label in LABELS]
    (warning,) = miscount_warnings(ribs)
    assert warning.endswith(": L8, L9.")


def test_the_result_warns_of_a_crowded_apex_until_both_sides_are_numbered_by_hand(the_pixels, monkeypatch):
    monkeypatch.setattr("riblabel.cxr.miscounts._NARROWEST_FIRST_GAP", np.inf)
    result = label_radiograph(image_of(the_pixels))
    assert result.warnings.count(CROWDED_APEX) == 1
    left = edits.shift_side(result, "left", 1)
    assert CROWDED_APEX in left.warnings
    both = edits.shift_side(left, "right", 1)
    assert CROWDED_APEX not in both.warnings
    assert not any(CROWDED_APEX in rib.notes for rib in both)
