"""Keeps what a result says about itself true while its ribs are corrected."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from riblabel.levels import Levels
from riblabel.ribs import HIGHEST_NUMBER, SIDES, Anchor, Rib, RibSet, Side, numbered_label

ABOUT_NUMBERS = re.compile(r"number|counted", re.IGNORECASE)
"""Notes and warnings that no longer hold once a person has set the numbers."""

_EXPECTED = {"CT": range(1, 13), "CXR": range(2, 10)}
_LABELS = re.compile(r"\b[LR](?:\d+|c|\?[a-z]+)\b")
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
    renamed = _renamed(changes)
    gained = set(revised.labels) - set(ribs.labels)
    warnings = [
        _LABELS.sub(lambda match: renamed.get(match[0]) or match[0], warning)
        for warning in ribs.warnings
        if not warning.startswith(_SIDES_DIFFER) and _still_holds(warning, renamed, gained)
    ]
    return replace(revised, absent=_absent(ribs, revised), warnings=(*warnings, *_sides_differ(revised)))


def _renamed(changes: Mapping[Rib, Rib | None]) -> dict[str, str | None]:
    """The new label for each old one. Those of missing ribs move with their side."""
    shifts = {(old.side, new.number - old.number) for old, new in changes.items() if new and new.number and old.number}
    renamed: dict[str, str | None] = {
        numbered_label(side, number): numbered_label(side, number + by) if 0 < number + by <= HIGHEST_NUMBER else None
        for side, by in sorted(shifts)
        for number in range(1, HIGHEST_NUMBER + 1)
        if by
    }
    return renamed | {old.label: new.label if new else None for old, new in changes.items()}


def _still_holds(warning: str, renamed: Mapping[str, str | None], gained: set[str]) -> bool:
    """A warning goes when every rib that it names has been deleted, or was missing and is now there."""
    named = _LABELS.findall(warning)
    return not named or any(renamed.get(label, label not in gained) for label in named)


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
