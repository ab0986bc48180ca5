"""Keeps what a result says about itself true while its ribs are corrected."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from riblabel.levels import Levels
from riblabel.ribs import SIDES, Anchor, Rib, RibSet, Side, numbered_label

ABOUT_NUMBERS = re.compile(r"number|counted", re.IGNORECASE)
"""Notes and warnings that no longer hold once a person has set the numbers."""

_EXPECTED = {"CT": range(1, 13), "CXR": range(2, 10)}
_LABEL = r"\b[LR](?:\d+|c|\?[a-z]+)\b"
_LIST_OF_LABELS = re.compile(rf"{_LABEL}(?:, {_LABEL})*")
_SIDES_DIFFER = "The sides' numbers differ: "


def is_corrected(ribs: RibSet) -> bool:
    """Whether a person's work is in this result, a deletion or a review included."""
    return bool(ribs.details.get("corrected")) or any(rib.edited or rib.reviewed for rib in ribs)


def anchor_of(ribs: RibSet, side: Side) -> Anchor:
    """What one side was counted from. ``RibSet.anchor`` turns to ``user`` only when both sides have."""
    return "user" if side in ribs.details.get("numbered_by_user", ()) else ribs.anchor


def numbered_by_user(ribs: RibSet, side: Side) -> RibSet:
    sides = sorted({side, *ribs.details.get("numbered_by_user", ())})
    ribs = replace(ribs, details={**ribs.details, "numbered_by_user": sides})
    if any(rib.side not in sides for rib in ribs):
        return ribs
    return replace(ribs, anchor="user", warnings=tuple(w for w in ribs.warnings if not ABOUT_NUMBERS.search(w)))


def revise(ribs: RibSet, changes: Mapping[Rib, Rib | None]) -> RibSet:
    """The result with some ribs replaced or, for ``None``, removed."""
    kept = tuple(new for rib in ribs if (new := changes.get(rib, rib)))
    revised = replace(ribs, ribs=kept, details={**ribs.details, "corrected": True})
    if revised.labels == ribs.labels and all(new and new.label == old.label for old, new in changes.items()):
        return revised
    touched = set(revised.labels) ^ set(ribs.labels)
    touched |= {old.label for old, new in changes.items() if new and new.label != old.label}
    rest = (_without(warning, touched) for warning in ribs.warnings if not warning.startswith(_SIDES_DIFFER))
    return replace(revised, absent=_absent(ribs, revised), warnings=(*filter(None, rest), *_sides_differ(revised)))


def _without(warning: str, labels: set[str]) -> str:
    """A warning no longer names ribs that were renumbered, deleted or added; it goes with the last of them."""
    if "twelfth" in warning and labels & {"L12", "R12"}:
        return ""
    listed = _LIST_OF_LABELS.search(warning)
    if not listed:
        return warning
    rest = ", ".join(label for label in listed[0].split(", ") if label not in labels)
    return rest and warning[: listed.start()] + rest + warning[listed.end() :]


def _absent(before: RibSet, after: RibSet) -> dict[str, str]:
    """The missing numbers. Those beyond the first or last rib are out of view if that end of the cage was."""
    expected = _EXPECTED[after.modality]
    absent = {}
    for side in SIDES:
        numbers = [rib.number for rib in after.on_side(side) if rib.number]
        counted_before = any(rib.number for rib in before.on_side(side))
        renumbered = anchor_of(after, side) == "user"
        for number in expected:
            label = numbered_label(side, number)
            if not numbers or (not renumbered and label in before):
                reason = "not found" if label in before else before.absent.get(label)
            elif min(numbers) <= number <= max(numbers):
                reason = "not found"
            else:
                end = numbered_label(side, expected[0] if number < min(numbers) else expected[-1])
                beyond = before.absent.get(end, "not found" if counted_before else "out of view")
                reason = beyond if renumbered else before.absent.get(label)
            if reason:
                absent[label] = reason
    return absent


def _sides_differ(ribs: RibSet) -> list[str]:
    """A warning if most ribs lie level with a rib of another number on the other side."""
    left, right = ([rib for rib in ribs.on_side(side) if rib.number and rib.head_in_view] for side in SIDES)
    if not left or not right or "numbered_by_user" not in ribs.details:
        return []
    levels = Levels(ribs)
    pairs = [(rib, levels.level_with(rib, right)) for rib in left]
    pairs = [(rib, other) for rib, other in pairs if levels.level_with(other, left) is rib]
    unlike = [(rib, other) for rib, other in pairs if rib.number != other.number]
    if 2 * len(unlike) <= len(pairs):
        return []
    rib, other = unlike[len(unlike) // 2]
    return [f"{_SIDES_DIFFER}{rib.label} lies level with {other.label}."]
