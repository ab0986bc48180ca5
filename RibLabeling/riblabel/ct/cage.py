"""From traced pieces to the labelled cage, with what a reader must know about its numbers."""

from __future__ import annotations

import numpy as np

from riblabel.ct.description import describe, trace_quality
from riblabel.ct.field_of_view import ends_at_edge
from riblabel.ct.joining import join_pieces
from riblabel.ct.levels import Placed, place
from riblabel.ct.numbering import Numbering, number_cage
from riblabel.ct.piece import Piece
from riblabel.ct.spine import Row, rows_of
from riblabel.ct.volume import Volume
from riblabel.ribs import HIGHEST_NUMBER, SIDES, Rib, RibSet, cervical_label, numbered_label, unnumbered_label

UNNUMBERED_CERTAINTY = 0.5
_ANCHOR_CERTAINTY = {"both": 1.0, "top": 0.99, "bottom": 0.92}
"""Counting from below is wrong in the people who have 11 or 13 pairs."""
_SHORTEST_MM = 18
_SHORTEST_AT_EDGE_MM = 10
_SHORTEST_ALONE_MM = 45
_ANCHOR_WARNINGS = {
    "top": "The numbers are counted from the first rib; the lower end of the cage is not in view.",
    "bottom": "The numbers are counted from below, since the first rib is not in view; "
    "they are off by one if the patient has 11 or 13 pairs.",
    "none": "The scan does not decide the ribs' numbers, so they have none; a scan that shows the first rib would.",
}


def assemble(pieces: list[Piece], hu: Volume) -> RibSet:
    pieces = [piece for piece in pieces if piece.agreement > 0.3 and piece.length_mm >= 5]
    pieces = [piece for piece in join_pieces(pieces, hu) if _plausible(piece, hu)]
    rows = rows_of([piece for piece in pieces if piece.head_probability > 0.5])
    in_rows = [rib for row in rows for rib in row.ribs]
    placed, alone = place(rows, [piece for piece in pieces if piece not in in_rows], hu)
    loose = [piece for piece in alone if _stands_alone(piece, hu)]
    numbering = number_cage(placed, rows, hu) if placed else Numbering(0, 0.0, "none", False, False)

    ribs: dict[str, Rib] = {}
    for entry in sorted(placed, key=lambda entry: -entry.piece.length_mm):
        number, side = entry.level + numbering.shift, entry.piece.side
        label = numbered_label(side, number) if number else cervical_label(side)
        if numbering.anchor == "none" or not 0 <= number <= HIGHEST_NUMBER or label in ribs:
            loose.append(entry.piece)
        else:
            ribs[label] = describe(entry.piece, label, _certainty(entry, rows, numbering), hu)
    order = {entry.piece: entry.level for entry in placed}
    for side in SIDES:
        column = sorted((p for p in loose if p.side == side), key=lambda p: (order.get(p, np.inf), -p.points[0, 2]))
        for index, piece in enumerate(column):
            label = unnumbered_label(side, index)
            ribs[label] = describe(piece, label, UNNUMBERED_CERTAINTY, hu)

    found = list(ribs.values())
    absent = _absent(found, [row.level + numbering.shift for row in rows], numbering)
    return RibSet("CT", tuple(found), _warnings(found, absent, numbering), numbering.anchor, absent)


def _plausible(piece: Piece, hu: Volume) -> bool:
    at_edge = ends_at_edge(hu, piece.points) or ends_at_edge(hu, piece.points[::-1])
    long_enough = piece.length_mm >= (_SHORTEST_AT_EDGE_MM if at_edge else _SHORTEST_MM)
    return long_enough and (piece.length_mm > 80 or trace_quality(piece) > 0.5)


def _stands_alone(piece: Piece, hu: Volume) -> bool:
    """A piece with no head and no neighbour is a rib only if it comes in from outside the scan."""
    return (
        piece.length_mm >= _SHORTEST_ALONE_MM and trace_quality(piece) > 0.85 and ends_at_edge(hu, piece.points[::-1])
    )


def _certainty(entry: Placed, rows: list[Row], numbering: Numbering) -> float:
    """That the shift is right, and each step along the spine between the anchoring end and this rib."""
    from_top = float(np.prod([row.certainty for row in rows if row.level <= entry.level]))
    from_bottom = float(np.prod([row.certainty for row in rows if row.level > entry.level]))
    twelve = rows[-1].level + numbering.shift == 12
    counted = {"top": from_top, "bottom": from_bottom, "both": max(from_top, 0.92 * from_bottom * twelve)}
    return numbering.probability * _ANCHOR_CERTAINTY[numbering.anchor] * counted[numbering.anchor] * entry.certainty


def _absent(ribs: list[Rib], row_numbers: list[int], numbering: Numbering) -> dict[str, str]:
    if numbering.anchor == "none":
        return {}
    low = 1 if numbering.room_above else min(row_numbers)
    high = 12 if numbering.room_below else max(row_numbers)
    labels = {rib.label for rib in ribs}
    return {
        label: "not found" if low <= number <= high else "out of view"
        for side in SIDES
        for number in range(1, 13)
        if (label := numbered_label(side, number)) not in labels
    }


def _warnings(ribs: list[Rib], absent: dict[str, str], numbering: Numbering) -> tuple[str, ...]:
    def listed(labels: list[str], text: str) -> list[str]:
        return [text.format(", ".join(sorted(labels)))] if labels else []

    missing = [label for label, reason in absent.items() if reason == "not found"]
    eleven = {"L12", "R12"} <= set(missing)
    unplaced = [rib.label for rib in ribs if "?" in rib.label and numbering.anchor != "none"]
    return (
        *([_ANCHOR_WARNINGS[numbering.anchor]] if numbering.anchor in _ANCHOR_WARNINGS else []),
        *(["No twelfth ribs were found: the cage has 11 pairs."] if eleven else []),
        *listed([m for m in missing if not (eleven and m[1:] == "12")], "Not found, so the number is skipped: {}."),
        *listed([rib.label for rib in ribs if rib.number == 13], "A thirteenth rib was found: {}."),
        *listed([rib.label for rib in ribs if rib.cervical], "A cervical rib was found above the first: {}."),
        *listed(unplaced, "These pieces could not be given a number: {}."),
    )
