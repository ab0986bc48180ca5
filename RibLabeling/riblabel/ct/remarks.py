"""What a reader must know about the cage: which ribs are absent, and what the numbers rest on."""

from __future__ import annotations

from riblabel.ct.numbering import Numbering
from riblabel.ribs import SIDES, Rib, numbered_label

_ANCHOR_WARNINGS = {
    "top": "The numbers are counted from the first rib; the lower end of the cage is not in view.",
    "bottom": "The numbers are counted from below, since the first rib is not in view; "
    "they are off by one if the patient has 11 or 13 pairs.",
    "model": "Neither end of the cage is in view; the numbers rest on how many ribs there are and on their shapes.",
    "none": "The scan does not decide the ribs' numbers, so they have none; a scan that shows the first rib would.",
}
_BY_SHAPE_WARNING = "The scan ends at the lowest ribs, so their number rests on the ribs' shapes alone."


def absent_ribs(ribs: list[Rib], row_numbers: list[int], numbering: Numbering) -> dict[str, str]:
    if numbering.anchor == "none":
        return {}
    # At the scan's edge a head may be in view on one side only.
    low = 1 if numbering.room_above else min(row_numbers) + 1
    high = 12 if numbering.room_below else max(row_numbers) - 1
    labels = {rib.label for rib in ribs}
    return {
        label: "not found" if low <= number <= high else "out of view"
        for side in SIDES
        for number in range(1, 13)
        if (label := numbered_label(side, number)) not in labels
    }


def warnings_about(ribs: list[Rib], absent: dict[str, str], numbering: Numbering) -> tuple[str, ...]:
    def listed(labels: list[str], text: str) -> list[str]:
        return [text.format(", ".join(sorted(labels)))] if labels else []

    missing = [label for label, reason in absent.items() if reason == "not found"]
    eleven = {"L12", "R12"} <= set(missing)
    unplaced = [rib.label for rib in ribs if "?" in rib.label and numbering.anchor != "none"]
    return (
        *([_ANCHOR_WARNINGS[numbering.anchor]] if numbering.anchor in _ANCHOR_WARNINGS else []),
        *([_BY_SHAPE_WARNING] if numbering.by_shape else []),
        *(["No twelfth ribs were found: the cage has 11 pairs, or its last is too faint to see."] if eleven else []),
        *listed([m for m in missing if not (eleven and m[1:] == "12")], "Not found, so the number is skipped: {}."),
        *listed([rib.label for rib in ribs if rib.number == 13], "A thirteenth rib was found: {}."),
        *listed([rib.label for rib in ribs if rib.cervical], "A cervical rib was found above the first: {}."),
        *listed(unplaced, "These pieces could not be given a number: {}."),
    )
