"""Corrections. Each takes a ``RibSet`` and returns a new one; what cannot be done raises ``InputError``."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count

import numpy as np
from numpy.typing import ArrayLike, NDArray

from riblabel import curves
from riblabel.control_points import distances_to_line
from riblabel.errors import InputError
from riblabel.levels import Levels
from riblabel.revision import ABOUT_NUMBERS, numbered_by_user, revise
from riblabel.ribs import HIGHEST_NUMBER, Rib, RibSet, Side, cervical_label, numbered_label, unnumbered_label

_SAME_RIB_MM = 4.0
_LONGEST_JOIN_MM = 80.0
_COUNTED_ACROSS_A_GAP = 0.7


def set_number(ribs: RibSet, label: str, number: int) -> RibSet:
    """Give one rib its number; the others of its side follow and keep their gaps.

    A rib that would get a number outside 1 to 13 is kept, unnumbered, with a note.
    """
    if not 1 <= number <= HIGHEST_NUMBER:
        raise InputError(f"A rib cannot have the number {number}; choose one from 1 to {HIGHEST_NUMBER}.")
    return _count_from(ribs, _rib(ribs, label), number)


def set_cervical(ribs: RibSet, label: str) -> RibSet:
    """Call the top rib of a side cervical; the one below it becomes the first."""
    rib = _rib(ribs, label)
    if not rib.cervical and cervical_label(rib.side) in ribs:
        raise InputError(f"The {rib.side} side has a cervical rib already; renumber or delete that one first.")
    if Levels(ribs).order[rib.side][0] is not rib:
        raise InputError(f"{label} is not the top rib of its side, so it cannot be cervical; select the top rib.")
    return _count_from(ribs, rib, 0)


def shift_side(ribs: RibSet, side: Side, by: int) -> RibSet:
    """Add ``by`` to every number of a side."""
    numbered = [rib for rib in ribs.on_side(side) if rib.number and 1 <= rib.number + by <= HIGHEST_NUMBER]
    if not numbered:
        raise InputError(f"No {side} rib would have a number after this shift; set the number of one rib instead.")
    return _count_from(ribs, numbered[0], (numbered[0].number or 0) + by, vouched=False)


def delete(ribs: RibSet, label: str) -> RibSet:
    """Remove a rib; the others keep their numbers."""
    return revise(ribs, {_rib(ribs, label): None})


def add_rib(ribs: RibSet, rib: Rib) -> RibSet:
    """Add a rib, of whose label only the side counts; ``added_label`` tells the label that it got.

    It takes the free number that its neighbours leave it, or else stays unnumbered.
    """
    if ribs.modality == "CT":
        for other in ribs:
            if np.median(distances_to_line(rib.points[::4], other.points)) < _SAME_RIB_MM:
                raise InputError(f"This is rib {other.label}, which is traced already; delete it to trace it anew.")
    new = replace(rib, label=next(_free_labels(rib.side, ribs.labels)), edited=True, reviewed=False)
    grown = replace(ribs, ribs=(*ribs, new))
    levels = Levels(grown)
    numbers = {other: other.number for other in ribs.on_side(rib.side) if other.number}
    number = levels.number_for(new, numbers)
    if number is None or not 1 <= number <= HIGHEST_NUMBER or number in numbers.values():
        return revise(grown, {new: new})
    # The number is no surer than that of the neighbour it was counted from.
    beside = [other for other in levels.neighbours(new, numbers) if other and abs(numbers[other] - number) == 1]
    trust = max((1.0 if other.reviewed else other.confidence for other in beside), default=_COUNTED_ACROSS_A_GAP)
    label = numbered_label(rib.side, number)
    return revise(grown, {new: replace(new, label=label, confidence=min(new.confidence, trust))})


def added_label(before: RibSet, after: RibSet) -> str:
    """The label of the rib that ``add_rib`` added."""
    (label,) = set(after.labels) - set(before.labels)
    return label


def join(ribs: RibSet, label: str, other_label: str) -> RibSet:
    """Make one rib of two pieces. It keeps ``label``, unless only the other piece has a number."""
    first, second = _rib(ribs, label), _rib(ribs, other_label)
    if first is second or first.side != second.side:
        raise InputError("Only two pieces on the same side can be joined; select two of one side.")
    kept, lost = (second, first) if second.number and not first.number else (first, second)
    inner, outer = min((first, second), (second, first), key=lambda pair: _distance_to_join(*pair))
    # Where the pieces overlap, the outer one is taken from the end of the inner one on.
    start = _nearest(outer.points, inner.points[-1])
    rest = outer.points[start + 1 if start else 0 :]
    gap = np.linalg.norm(outer.points[start] - inner.points[-1])
    too_far = ribs.modality == "CT" and gap > (2 * _SAME_RIB_MM if start > 2 * _SAME_RIB_MM else _LONGEST_JOIN_MM)
    if too_far or len(rest) == 0:
        raise InputError(f"{label} and {other_label} do not lie end to end; select two pieces of one rib.")
    points = np.vstack([inner.points, rest])
    resumes = float(curves.arc_lengths(points)[len(inner.points)])
    shift = curves.length(points) - outer.length
    later = [(max(a + shift, resumes), b + shift) for a, b in outer.bridged if b + shift > resumes]
    stretches = [*inner.bridged, *([] if start else [(inner.length, resumes)]), *later]
    notes = [note for note in inner.notes if "stump" not in note] + [note for note in outer.notes if "head" not in note]
    notes = [note for note in notes if note in kept.notes or not ABOUT_NUMBERS.search(note)]
    joined = replace(
        kept,
        points=_evenly(ribs, points),
        head_in_view=inner.head_in_view,
        cut=inner.cut or outer.cut,
        bridged=tuple((round(a, 1), round(b, 1)) for a, b in stretches if b - a > 2 and ribs.modality == "CT"),
        notes=tuple(dict.fromkeys([*notes, "Joined from two pieces."])),
        edited=True,
        reviewed=False,
    )
    return revise(ribs, {kept: _with_bridges_noted(joined), lost: None})


def set_points(ribs: RibSet, label: str, points: ArrayLike) -> RibSet:
    """Give a rib another centerline. Its bridged stretches and its key point move onto the new line."""
    rib = _rib(ribs, label)
    line = _evenly(ribs, replace(rib, points=np.asarray(points)).points)
    along = curves.arc_lengths(line)
    ends = (curves.points_at(rib.points, np.array(stretch)) for stretch in rib.bridged)
    stretches = ((float(along[_nearest(line, a)]), float(along[_nearest(line, b)])) for a, b in ends)
    moved = replace(
        rib,
        points=line,
        keypoint=None if rib.keypoint is None else line[_nearest(line, rib.keypoint)],
        bridged=tuple((round(a, 1), round(b, 1)) for a, b in stretches if b > a),
        edited=True,
    )
    return revise(ribs, {rib: _with_bridges_noted(moved)})


def set_reviewed(ribs: RibSet, label: str, reviewed: bool = True) -> RibSet:
    """Record that a person has checked a rib and its number."""
    rib = _rib(ribs, label)
    return replace(ribs, ribs=tuple(replace(rib, reviewed=reviewed) if other is rib else other for other in ribs))


def _count_from(ribs: RibSet, pivot: Rib, number: int, *, vouched: bool = True) -> RibSet:
    """Renumber the pivot's side so that the pivot gets ``number``, where 0 stands for cervical."""
    levels = Levels(ribs)
    order = [rib for rib in levels.order[pivot.side] if rib is pivot or not rib.cervical]
    numbers = _relative_numbers(levels, order, pivot)
    numbers = {rib: value + number - numbers[pivot] for rib, value in numbers.items()}
    pushed_out = {rib for rib, value in numbers.items() if not 1 <= value <= HIGHEST_NUMBER and rib is not pivot}
    labels = {rib: numbered_label(rib.side, value) for rib, value in numbers.items() if rib not in pushed_out}
    if number == 0:
        labels[pivot] = cervical_label(pivot.side)
    spare = _free_labels(pivot.side, ribs.labels)
    guessed = _beyond_a_guessed_gap(numbers, pivot)
    changes = {}
    for rib in order:
        label = labels.get(rib) or (next(spare) if rib.number else rib.label)
        changes[rib] = new = rib if label == rib.label else _relabelled(rib, label, rib in pushed_out)
        if rib in guessed and rib in labels:
            notes = (*new.notes, "Counted across a wide space, where a rib seems to be missing.")
            changes[rib] = replace(new, confidence=min(new.confidence, _COUNTED_ACROSS_A_GAP), notes=notes)
    if vouched:
        changes[pivot] = replace(_relabelled(pivot, labels[pivot], False), confidence=1.0)
    return revise(numbered_by_user(ribs, pivot.side), changes)


def _relative_numbers(levels: Levels, order: list[Rib], pivot: Rib) -> Mapping[Rib, int]:
    """Numbers that are right but for a common offset, for every rib whose place decides one."""
    numbered = [rib for rib in order if rib.number]
    # Handed out again from the top, which also mends two swapped neighbours.
    numbers = dict(zip(numbered, sorted(rib.number or 0 for rib in numbered), strict=True))
    waiting = [rib for rib in order if rib not in numbers]
    while waiting:
        placed = [order.index(rib) for rib in numbers or [pivot]]
        rib = min(waiting, key=lambda rib: (min(abs(order.index(rib) - place) for place in placed), rib is not pivot))
        waiting.remove(rib)
        number = levels.number_for(rib, numbers)
        if number is None and rib is pivot:
            above, below = levels.neighbours(rib, numbers)
            number = numbers[above] + 1 if above else numbers[below] - 1 if below else 0
            if number in numbers.values():
                numbers = {other: value + (value >= number) for other, value in numbers.items()}
        if number is not None:
            numbers[rib] = number
    return numbers


def _beyond_a_guessed_gap(numbers: Mapping[Rib, int], pivot: Rib) -> set[Rib]:
    """The newly numbered ribs that a skipped number parts from the pivot and from every rib numbered before."""
    sure = {number for rib, number in numbers.items() if rib.number or rib is pivot}
    while reached := ({number + step for number in sure for step in (-1, 1)} & set(numbers.values())) - sure:
        sure |= reached
    return {rib for rib, number in numbers.items() if number not in sure}


def _relabelled(rib: Rib, label: str, pushed_out: bool) -> Rib:
    notes = [note for note in rib.notes if not ABOUT_NUMBERS.search(note)]
    if pushed_out:
        notes.append(f"Was {rib.label}; renumbering left no number from 1 to {HIGHEST_NUMBER} for it.")
    return replace(rib, label=label, notes=tuple(notes), edited=True, reviewed=rib.reviewed and label == rib.label)


def _with_bridges_noted(rib: Rib) -> Rib:
    notes = [note for note in rib.notes if "bridged" not in note]
    notes += [f"No bone seen from {start:.0f} to {end:.0f} mm; bridged." for start, end in rib.bridged]
    return replace(rib, notes=tuple(notes))


def _free_labels(side: Side, taken: list[str]) -> Iterator[str]:
    return (label for index in count() if (label := unnumbered_label(side, index)) not in taken)


def _rib(ribs: RibSet, label: str) -> Rib:
    if label not in ribs:
        raise InputError(f"There is no rib {label}; choose one of {', '.join(ribs.labels)}.")
    return ribs[label]


def _distance_to_join(inner: Rib, outer: Rib) -> float:
    return float(np.linalg.norm(outer.points[0] - inner.points[-1]))


def _nearest(line: NDArray, point: NDArray) -> int:
    return int(np.linalg.norm(line - point, axis=1).argmin())


def _evenly(ribs: RibSet, points: NDArray) -> NDArray:
    return curves.resample(points) if ribs.modality == "CT" else points
